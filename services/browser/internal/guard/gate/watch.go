package gate

import (
	"context"
	"errors"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	checkInterval = time.Second
	checkLimit    = 2 * time.Second
)

// ErrNotWaiting means that an effect is not at the gate, or has its outcome.
var ErrNotWaiting = errors.New("the page changed or gave it up, or it has been answered")

// Waiting is an effect that waits for a person.
type Waiting struct {
	Decision events.Decision
	Effect   events.Effect // with what is withheld from the log
	Real     Real
}

// held returns the ticket of an effect that waits for a person. A reviewer can hear of one a moment before the gate does.
func (g *Gate) held(ctx context.Context, approval string) (*ticket, error) {
	t := g.find(approval)
	if t == nil {
		return nil, ErrNotWaiting
	}
	select {
	case <-t.judged:
	case <-t.watching.Done():
	case <-ctx.Done():
	}
	if t.watching.Err() != nil || ctx.Err() != nil {
		return nil, ErrNotWaiting
	}
	return t, nil
}

// Waiting returns a held effect, by its approval's id.
func (g *Gate) Waiting(ctx context.Context, approval string) (Waiting, error) {
	t, err := g.held(ctx, approval)
	if err != nil {
		return Waiting{}, err
	}
	return Waiting{t.hold.Decision, t.whole, t.real}, nil
}

// Check says why a held effect can no longer happen, and withdraws it; or else returns nil.
func (g *Gate) Check(ctx context.Context, approval string) error {
	t, err := g.held(ctx, approval)
	if err != nil {
		return err
	}
	why := t.obstacle(ctx, true)
	if why == "" {
		return nil
	}
	t.hold.lapse(why)
	return errors.New(why)
}

// obstacle runs the passage's check, one at a time and only while the hold has no outcome.
func (t *ticket) obstacle(ctx context.Context, afresh bool) string {
	t.checking.Lock()
	defer t.checking.Unlock()
	if t.check == nil || !t.hold.Pending() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	defer context.AfterFunc(t.watching, cancel)()
	return t.check(ctx, afresh)
}

// watch withdraws a held effect once it cannot happen, so that nobody is left to decide on it. A change that lasts only a moment is let pass.
func (t *ticket) watch() {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for suspect := false; ; {
		select {
		case <-t.hold.resolved:
			return
		case <-ticker.C:
		}
		why := t.obstacle(t.watching, suspect)
		if why != "" && suspect {
			t.hold.lapse(why)
		}
		suspect = why != ""
	}
}

// endChecks returns when no check is running, and none will.
func (t *ticket) endChecks() {
	t.checking.Lock()
	defer t.checking.Unlock()
	t.check = nil
}
