package runner

import (
	"sync"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// widening is a person's leave to use a session that is wider than limits under which its agent has read pages.
type widening struct {
	mu       sync.Mutex
	approved events.Limits // the narrowest that a person has let the session exceed
	asking   bool
	hold     *gate.Hold // once a person has been asked
}

// widen returns nil once a person has let the session exceed the limits that the call names. One call asks at a time.
func (c *Call) widen() error {
	w := &c.runner.widening
	if needed, err := w.begin(c.exceeds); !needed || err != nil {
		return err
	}
	err := c.runner.cfg.Gate.Pass(c.ctx, gate.Passage{
		Scope: c.scope, Effect: events.Effect{Kinds: []events.EffectKind{events.EffectWidening}, Verb: events.VerbWiden, Widens: c.exceeds},
		Held: func(h *gate.Hold) {
			w.mu.Lock()
			w.hold = h
			w.mu.Unlock()
			c.waitFor(h)
		},
		Do: func(gate.Permit) error { return nil },
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asking, w.hold = false, nil
	if err == nil {
		w.approved = limits.Narrow(w.approved, c.exceeds)
	}
	return err
}

// begin reports whether a person must be asked, and fails if another call is asking.
func (w *widening) begin(exceeds events.Limits) (needed bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case limits.Within(w.approved, exceeds):
		return false, nil
	case w.hold != nil:
		return true, &result.Failure{Status: events.StatusHeld, Details: w.hold.Terms(),
			Message: "This call did nothing: the session's wider limits wait for a person. Call ask_human, and then repeat it."}
	case w.asking:
		return true, result.Fail("busy", "This call did nothing: an earlier one is asking a person for the session's wider limits. Call ask_human, and then repeat it.")
	}
	w.asking = true
	return true, nil
}
