package events

// ApprovalNotified records that a channel has been told of an approval.
type ApprovalNotified struct {
	Channel string `json:"channel"`
	Ref     string `json:"ref,omitempty"`   // the channel's name for the message
	Final   bool   `json:"final,omitempty"` // it was told of the outcome
}

// Kind implements Payload.
func (ApprovalNotified) Kind() Kind { return KindApprovalNotified }
