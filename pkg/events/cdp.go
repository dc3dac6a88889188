package events

// CDPOpened says that a session belongs to an operator's debugger. It follows the session's
// SessionOpened, which has no Key. No rule applies to the session, and what is done in it is not logged.
type CDPOpened struct {
	Remote bool `json:"remote"` // its URL was offered beyond the machine's loopback
}

// Kind implements Payload.
func (CDPOpened) Kind() Kind { return KindCDPOpened }
