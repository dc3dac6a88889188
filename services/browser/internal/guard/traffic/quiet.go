package traffic

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
)

const (
	maxUnsent   = 16 // past it the oldest is dropped
	unsentLimit = 15 * time.Minute
)

// errDropped ends a request that waited unsent. The agent hears of it under "unsent", and no call fails for it.
var errDropped = errors.New("it was held quietly, and dropped")

// unsent is a write that is held quietly: nobody has been asked about it.
type unsent struct {
	effect  events.Effect
	request *driver.Request
	next    chan bool // gets true to ask a person, and false to drop it
	// replaced says that a later write has the same fields, so the agent need not hear that this one was dropped.
	replaced bool
}

// postpone keeps a request that the gate has deferred, and returns nil when it is to be proposed again.
func (m *Monitor) postpone(ctx context.Context, o *outbound, deferred *gate.Deferred) error {
	if o.request == nil && deferred.Behind == nil {
		return errDropped
	}
	if deferred.Behind == nil && o.urgent && !deferred.Decision.Has(events.SignTracker) {
		o.effect.Quiet = false
		return nil
	}
	o.findStall(ctx)
	if deferred.Behind == nil && o.effect.Leaving != nil && (o.stalls != nil || delaysLoad(o.effect)) {
		m.update(func() { m.news.dropped = appendBounded(m.news.dropped, describeUnsent(o.effect)) })
		return errDropped
	}
	if deferred.Behind == nil && o.stalls != nil {
		o.effect.Quiet = false // the agent could do nothing meanwhile
		return nil
	}
	if o.stalls != nil {
		defer o.stalls.Freeze()()
	}
	if deferred.Behind != nil {
		return m.awaitSibling(o, deferred.Behind)
	}
	defer o.request.Park()()
	u := &unsent{effect: o.effect, request: o.request, next: make(chan bool, 1)}
	m.update(func() {
		m.supersede(o.effect)
		if len(m.unsent) >= maxUnsent {
			m.release(m.unsent[0], false)
		}
		m.unsent = append(m.unsent, u)
		if o.parked != nil {
			o.parked()
		}
	})
	m.decided()
	if !m.awaitAsk(u, o) {
		return errDropped
	}
	if o.revise != nil {
		o.effect, o.real = o.revise()
	}
	o.effect.Quiet = false
	return nil
}

// awaitSibling waits for the held write that the same click sent first, whose approval may cover this one. If the page gives that up, this one stands by itself.
func (m *Monitor) awaitSibling(o *outbound, first *gate.Hold) error {
	m.update(func() { m.awaited = append(m.awaited, first) })
	m.decided()
	<-first.Resolved()
	m.deciding.Add(1)
	m.update(func() { m.awaited = slices.DeleteFunc(m.awaited, func(h *gate.Hold) bool { return h == first }) })
	m.AwaitResolved()
	if outcome, _ := first.Outcome(); outcome == events.Approved || outcome == gate.GivenUp {
		return nil
	}
	m.update(func() { m.news.dropped = appendBounded(m.news.dropped, describeUnsent(o.effect)) })
	return errDropped
}

// awaitAsk reports whether the agent has asked for an unsent write. Either way, release has counted it as deciding again.
func (m *Monitor) awaitAsk(u *unsent, o *outbound) bool {
	ctx, cancel := context.WithTimeout(cmp.Or(o.open, m.life), unsentLimit)
	defer cancel()
	tab := cmp.Or(o.request.Tab, m.tabs.Current())
	_ = m.cfg.Changed.Until(ctx, func() bool { // it is dropped when the time is up
		return len(u.next) > 0 || !slices.Contains(m.tabs.Tabs(), tab) || tab.State().Document != u.effect.Page.Document
	})
	m.update(func() { m.release(u, false) })
	return <-u.next
}

// release ends the wait of an unsent write, if it still waits. m.mu is held.
func (m *Monitor) release(u *unsent, ask bool) {
	i := slices.Index(m.unsent, u)
	if i < 0 {
		return
	}
	m.unsent = slices.Delete(m.unsent, i, i+1)
	m.deciding.Add(1)
	u.next <- ask
	if !ask && !u.replaced {
		m.news.dropped = appendBounded(m.news.dropped, describeUnsent(u.effect))
	}
}

// supersede drops the unsent writes that a later one replaces. Sent after it, they would put older values back. m.mu is held.
func (m *Monitor) supersede(later events.Effect) {
	if later.Request.Method == events.MethodMessage {
		return // messages keep their order, and each builds on the last
	}
	for _, u := range slices.Clone(m.unsent) {
		if r := u.effect.Request; r.Path == later.Request.Path && r.PathDigest == later.Request.PathDigest && sameRecord(r, later.Request) {
			u.replaced = true
			m.release(u, false)
		}
	}
}

// sameRecord reports whether two writes set the same fields of the same record, as far as their ids tell.
func sameRecord(a, b *events.Request) bool {
	return shape.Outline(a) == shape.Outline(b) && slices.Equal(shape.IDs(a), shape.IDs(b)) && slices.Equal(columns(a), columns(b))
}

// columns lists the fields by which an editor of one value at a time says which value it sets.
func columns(r *events.Request) []events.Field {
	return slices.DeleteFunc(slices.Clone(r.Fields), func(f events.Field) bool {
		return f.Entered || !slices.Contains([]string{"name", "field", "column", "property", "attribute", "setting"}, strings.ToLower(f.Name))
	})
}

// HasUnsent reports whether any write is held quietly.
func (m *Monitor) HasUnsent() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.unsent) > 0
}

// AskForUnsent brings a write that is held quietly to a person: the oldest that carries what the agent entered and takes no value to another site, or else the oldest.
// It returns when that is held or has ended.
func (m *Monitor) AskForUnsent() {
	m.update(func() {
		if len(m.unsent) == 0 {
			return
		}
		entered := func(u *unsent) bool {
			return u.effect.Leaving == nil && slices.ContainsFunc(u.effect.Request.Fields, func(f events.Field) bool { return f.Entered })
		}
		m.release(m.unsent[max(0, slices.IndexFunc(m.unsent, entered))], true)
	})
	_ = m.cfg.Changed.Until(m.life, func() bool { return !m.Deciding() }) // the gate has a limit of its own
}

func appendBounded(list []string, line string) []string {
	if len(list) >= maxBlocked || slices.Contains(list, line) {
		return list
	}
	return append(list, line)
}
