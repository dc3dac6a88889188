package events

// ApprovalNotified records what a chat channel or webhook has been told of an approval. For
// the request for a takeover, the id of that event stands in for the approval's.
type ApprovalNotified struct {
	Channel string `json:"channel"`           // "slack", "teams" or "webhook"
	Sender  string `json:"sender"`            // the run of the hitl service that sends these messages
	Status  string `json:"status,omitempty"`  // "pending" or the outcome; with none, nothing has been sent yet
	Votes   int    `json:"votes,omitempty"`   // how many the channel was told of
	Ref     string `json:"ref,omitempty"`     // the channel's name for the message
	Refused string `json:"refused,omitempty"` // why the channel will never take this message
}

// Kind implements Payload.
func (ApprovalNotified) Kind() Kind { return KindApprovalNotified }
