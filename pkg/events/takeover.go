package events

import "time"

// TakeoverRequested is an agent's request that a person drive its session for a while.
type TakeoverRequested struct {
	Reason  string    `json:"reason"` // the agent's words, masked; unverified
	URL     string    `json:"url,omitempty"`
	Expires time.Time `json:"expires"`
}

// TakeoverStarted gives a session's mouse and keys to one person.
type TakeoverStarted struct {
	Driver  string    `json:"driver"`
	Expires time.Time `json:"expires"`
}

// TakeoverEnded gives the session back to its agent, or closes a request that nobody took up.
type TakeoverEnded struct {
	Outcome  TakeoverOutcome `json:"outcome"`
	Reviewer string          `json:"reviewer,omitempty"`
	Note     string          `json:"note,omitempty"`
}

// TakeoverOutcome is how a takeover, or the request for one, ended.
type TakeoverOutcome string

// The outcomes of a takeover.
const (
	TakeoverDone        TakeoverOutcome = "done"
	TakeoverDeclined    TakeoverOutcome = "declined"
	TakeoverExpired     TakeoverOutcome = "expired"
	TakeoverInterrupted TakeoverOutcome = "interrupted" // by a reviewer other than the driver
)

// Kind implements Payload.
func (TakeoverRequested) Kind() Kind { return KindTakeoverRequested }

// Kind implements Payload.
func (TakeoverStarted) Kind() Kind { return KindTakeoverStarted }

// Kind implements Payload.
func (TakeoverEnded) Kind() Kind { return KindTakeoverEnded }
