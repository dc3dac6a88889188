package calls

import (
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// Phase is how far a call has come.
type Phase int

// The phases of a call.
const (
	Queued  Phase = iota // it waits for its turn, for the call that it repeats, or for the hold that it asks about
	Running              // its tool is at work
	Held                 // it waits for a person, and has left the queue
	Resumed              // its hold has ended, and it waits for its turn again
	Done
)

// Kind says how a call uses the page, and so what it must wait for.
type Kind int

// The kinds of call.
const (
	Manage  Kind = iota // does not use the page, and so runs during a takeover
	Inspect             // reads, even while the agent has yet to hear of a hold
	Read                // reads
	Dialog              // answers a dialog, ahead of the queue, since the queue may be waiting for that dialog
	Act                 // acts, in its turn
	Skill               // acts, in its turn, and may outlast its deadline
	Ask                 // waits for the end of a hold
	Input               // gives the page one input from the person who has taken it over
)

// Acts reports whether the agent's call may have an effect, so that a repeat must not run it twice.
func (k Kind) Acts() bool { return k == Dialog || k == Act || k == Skill }

// Interruptible reports whether a held request or a blocked navigation is reported in place of running the call.
func (k Kind) Interruptible() bool { return k == Read || k.Acts() }

func (k Kind) queues() bool { return k == Act || k == Skill || k == Input }

// stopsForTakeover reports whether the call would show the agent a page that a person has.
func (k Kind) stopsForTakeover() bool { return k != Manage && k != Input }

// Request is a call as it arrives.
type Request struct {
	ID   string
	Kind Kind

	// For a call that acts:
	Fingerprint string // equal for identical calls
	Navigates   bool   // it leaves the page, so it is turned back for a held request only once
	CallID      string // the agent's call_id, if it gave one

	// For an Ask:
	Reason      string
	WithContext bool
}

type call struct {
	Request
	phase    Phase
	hold     *hold         // the latest that it was held for
	original *call         // the call that it repeats
	about    *hold         // the hold that it asks about
	document string        // the one that it was held in, or left the tab in
	result   result.Object // once it is Done

	outlasted         bool // it was answered with "running"
	collected         bool // ask_human has given the agent its result
	stoppedByTakeover bool
}

// answered reports whether the agent has had an interim answer, so that nobody waits for the call's own result.
func (c *call) answered() bool { return c.hold != nil || c.outlasted }

// Outcome is how a call's tool ended.
type Outcome struct {
	Result    result.Object
	Acted     bool // an effect of it has started
	Skipped   bool // it was turned back before its tool ran
	TakenOver bool // a person has the page now
}

// Verb is what an order tells the caller to do.
type Verb int

// The verbs of orders.
const (
	Run        Verb = iota // let Call run, or go on after its hold; it ends with Finish
	Answer                 // send Result, which ends Call
	Interim                // send Result, while Call goes on
	Stop                   // cancel the work of Call; it still ends with Finish
	Withdraw               // withdraw Hold for Reason, and report its outcome with Resolve: a person's answer may have come first
	Screenshot             // log a picture of the page, whose hold Call has just told the agent of
)

// Order is one thing that the caller must do.
type Order struct {
	Do     Verb
	Call   string
	Hold   string
	Result result.Object
	Reason string

	// With Run:
	Renew bool      // the call was answered already, so its time starts afresh
	Since time.Time // for an Ask: the page sent an approved request after this, and the call reports what came of it
}
