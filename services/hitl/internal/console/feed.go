package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

const (
	// changeInterval is the least time between two notices to one browser.
	changeInterval = 250 * time.Millisecond
	keepAlive      = 20 * time.Second
	catchUpLimit   = 5 * time.Second
)

// feed is the present state of one running log. The Console's mutex guards it.
type feed struct {
	conn    *bus.Conn
	reader  *replay.Reader
	state   *approval.State
	reasons map[string]string  // by approval: what the agent has said since the feed began
	steps   map[string]*record // by approval: what had led to it when it was first shown
}

// Attach shows a running log until ctx ends.
func (c *Console) Attach(ctx context.Context, conn *bus.Conn) (err error) {
	f := &feed{conn: conn, state: approval.NewState(), reasons: map[string]string{}, steps: map[string]*record{}}
	f.reader, err = replay.Start(ctx, conn, replay.Config{
		Kinds:      append(slices.Clone(approval.Kinds), events.KindCallAccepted, events.KindSessionStopped, events.KindEffectStarted, events.KindEffectEnded),
		Checkpoint: review.Checkpoint, State: f.state,
		Apply: func(e events.Event) error {
			c.change(func() bool { return f.apply(e) })
			return nil
		},
	})
	if err != nil {
		return err
	}
	defer f.reader.Stop()
	c.change(func() bool { c.feeds = append(c.feeds, f); return true })
	<-ctx.Done()
	c.change(func() bool {
		c.feeds = slices.DeleteFunc(c.feeds, func(other *feed) bool { return other == f })
		c.detached++
		return true
	})
	return context.Cause(ctx)
}

func (c *Console) change(apply func() (visible bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if apply() {
		close(c.advanced)
		c.advanced = make(chan struct{})
	}
}

// apply reports whether e may have changed what a page shows.
func (f *feed) apply(e events.Event) bool {
	if slices.Contains(approval.Kinds, e.Kind) {
		_ = f.state.Apply(e) // one that cannot be decoded is for the audit to show
	}
	switch e.Kind {
	case events.KindPolicyDecided:
		return false
	case events.KindEffectStarted:
		started, _ := events.Decode[events.EffectStarted](e)
		return started.Approval != ""
	case events.KindApprovalResolved:
		delete(f.reasons, e.Approval)
		delete(f.steps, e.Approval)
	case events.KindCallAccepted:
		call, _ := events.Decode[events.CallAccepted](e)
		reason := approval.AgentReason(call)
		if reason == "" {
			return false
		}
		for id, h := range f.state.Holds {
			if h.Scope.Session == e.Session {
				f.reasons[id] = reason
			}
		}
	}
	return true
}

// await waits a while for the log to be read up to seq, so that the next page shows an order's effect.
func (f *feed) await(ctx context.Context, seq uint64) {
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	_ = f.reader.Await(ctx, seq) // otherwise the page is reloaded when the event comes
}

// updates is a stream of server-sent events, each of which says only that the page is worth loading again.
func (c *Console) updates(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(w)
	for ctx := r.Context(); ctx.Err() == nil && signin.Valid(ctx); {
		c.mu.Lock()
		advanced := c.advanced
		c.mu.Unlock()
		_, err := fmt.Fprint(w, "retry: 1000\ndata: changed\n\n")
		if errors.Join(err, control.Flush()) != nil {
			break
		}
		time.Sleep(changeInterval)
		select {
		case <-advanced:
		case <-time.After(keepAlive):
		case <-ctx.Done():
		}
	}
	return nil
}
