package events

import "fmt"

// Range is the messages from one sequence to another, both included.
type Range struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// String gives the range in words.
func (r Range) String() string {
	if r.First == r.Last {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprintf("%d to %d", r.First, r.Last)
}

// LogDamaged records that a log has lost messages. A server writes it about a store that it has
// passed over, and `audit repair` writes it, with RepairedBy, in the damaged log itself.
type LogDamaged struct {
	Log       string  `json:"log"` // the origin in its checkpoints
	Lost      []Range `json:"lost"`
	OpenEnded bool    `json:"open_ended,omitempty"` // its end was unreadable, so later messages may be lost too
	// Unproved lists what was sealed together with lost messages, and so cannot be checked against its seal.
	Unproved   []Stretch `json:"unproved,omitempty"`
	RepairedBy string    `json:"repaired_by,omitempty"`
}

// Stretch is a range of a log, with the root hash of its lines alone.
type Stretch struct {
	Range
	Root string `json:"root"`
}

// Kind implements Payload.
func (LogDamaged) Kind() Kind { return KindLogDamaged }
