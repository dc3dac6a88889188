package gate

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

// Hold is an effect that waits for a person.
type Hold struct {
	ID       string // of the approval
	Effect   events.Effect
	Decision events.Decision
	Expires  time.Time

	once     sync.Once
	end      resolution // set before resolved is closed
	resolved chan struct{}
	unwatch  context.CancelFunc
}

type resolution struct {
	outcome    events.Outcome
	note       string
	event      string // the approval.resolved, if it was that
	grant      string // the earlier approval that answered it, if one did
	withdrawn  string // why, if the browser gave up
	remembered bool   // an earlier rejection answered it
}

// resolve decides the race between the reviewer and a withdrawal: the first wins.
func (h *Hold) resolve(end resolution) {
	h.once.Do(func() {
		h.end = end
		close(h.resolved)
		h.unwatch()
	})
}

// Withdraw gives the effect up, unless it is resolved already.
func (h *Hold) Withdraw(reason string) {
	h.resolve(resolution{outcome: events.Withdrawn, withdrawn: reason})
}

// GivenUp is the outcome of a held request that its page no longer wants. The log has it as withdrawn, but its call goes on, since the page may have sent others.
const GivenUp events.Outcome = "given up"

// lapse ends the hold of an effect that can no longer happen.
func (h *Hold) lapse(reason string) {
	end := resolution{outcome: events.Withdrawn, withdrawn: reason}
	if h.Effect.Request != nil {
		end.outcome = GivenUp
	}
	h.resolve(end)
}

// Resolved is closed when the hold has an outcome.
func (h *Hold) Resolved() <-chan struct{} { return h.resolved }

// Outcome returns the outcome, or "" while there is none, and the reviewer's note.
func (h *Hold) Outcome() (outcome events.Outcome, note string) {
	select {
	case <-h.resolved:
		return h.end.outcome, h.end.note
	default:
		return "", ""
	}
}

// Pending reports whether the hold has no outcome yet.
func (h *Hold) Pending() bool {
	outcome, _ := h.Outcome()
	return outcome == ""
}

// Deferred ends the passage of a Quiet request that needs a person. Nobody has been asked, and it may be proposed again.
type Deferred struct {
	// Behind is the held write that the same action sent first, if that is why it was quiet.
	Behind   *Hold
	Decision events.Decision
}

func (*Deferred) Error() string { return "it needs a person, who has not been asked" }

// heldSibling returns a pending hold of another request that the action behind e has sent, or nil.
func (g *Gate) heldSibling(e events.Effect) *Hold {
	if e.Trigger == nil || e.Is(events.EffectConnection) {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.tickets {
		if other := t.whole.Trigger; t.asked && other != nil && other.Effect == e.Trigger.Effect && t.hold.Pending() {
			return t.hold
		}
	}
	return nil
}

// maxQuoted bounds the bytes of a URL or a name in a message.
const maxQuoted = 200

// Describe puts an effect into a few words.
func Describe(e events.Effect) string {
	switch {
	case e.Is(events.EffectWidening):
		return "widening the limits to " + limits.Describe(e.Session.Limits)
	case e.Verb == events.VerbDownload && e.Value != nil:
		return fmt.Sprintf("the download of %q", view.Clip(e.Value.Files[0], maxQuoted))
	case e.Request != nil && e.Request.URL != "":
		return e.Request.Method + " " + view.Clip(e.Request.URL, maxQuoted)
	case e.Request != nil:
		return fmt.Sprintf("a connection to %s:%d", e.Request.Host, e.Request.Port)
	case e.Target != nil && e.Target.Name != "":
		return fmt.Sprintf("%s on %q", e.Verb, view.Clip(e.Target.Name, maxQuoted))
	}
	return e.Verb
}
