// Package screenshots logs masked pictures of the page for the audit report: when a call is held, and after an action.
// It takes them in the background. There is none while a person has the page, or while the page is frozen and so cannot be masked.
package screenshots

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/camera"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/tasks"
)

const (
	takeLimit = 10 * time.Second
	// waitLimit is how long an approved action, or the session's end, waits for a picture of what was before it.
	waitLimit = 2 * time.Second
)

// Logger takes the pictures of one session.
type Logger struct {
	Bus      *bus.Conn
	Tabs     *tabs.Set
	Takeover *takeover.State
	Tasks    *tasks.Group
	Log      *slog.Logger
	// OfHolds asks for pictures around each held action, and OfAll for one after every action.
	OfHolds, OfAll bool

	taking  sync.Mutex
	mu      sync.Mutex
	pending []request
}

// A request for a picture lasts until that has been taken or abandoned.
type request struct {
	ctx     context.Context
	abandon context.CancelFunc
}

// Held pictures the page of a call that has told the agent of a hold.
func (l *Logger) Held(trace context.Context, scope events.Scope) {
	if l.OfHolds {
		l.request(trace, scope, "held", true)
	}
}

// After pictures the page that a call has acted on. Unless the call was held, that is skipped while another picture is being taken.
func (l *Logger) After(trace context.Context, scope events.Scope, wasHeld bool) {
	if l.OfAll || l.OfHolds && wasHeld {
		l.request(trace, scope, "after", wasHeld)
	}
}

func (l *Logger) request(trace context.Context, scope events.Scope, moment string, needed bool) {
	ctx, abandon := context.WithTimeout(trace, takeLimit)
	l.mu.Lock()
	l.pending = append(slices.DeleteFunc(l.pending, func(r request) bool { return r.ctx.Err() != nil }), request{ctx, abandon})
	l.mu.Unlock()
	take := func() {
		defer abandon()
		if needed {
			l.taking.Lock()
		} else if !l.taking.TryLock() {
			return
		}
		defer l.taking.Unlock()
		if err := l.take(trace, ctx, scope, moment); err != nil {
			l.Log.DebugContext(trace, "no picture for the log", "session", scope.Session)
		}
	}
	if l.Takeover.Active() || !l.Tasks.Go(take) {
		abandon()
	}
}

// take logs a picture, unless it is no longer wanted: it may then show a later moment than it claims.
func (l *Logger) take(trace, wanted context.Context, scope events.Scope, moment string) (err error) {
	// A page that finds a fault of ours must not end every other session with it.
	defer func() {
		if fault := recover(); fault != nil {
			l.Log.ErrorContext(trace, "panic: a picture failed", "fault", l.Tabs.Masker.Text(fmt.Sprint(fault), ""), "stack", string(debug.Stack()))
		}
	}()
	tab := l.Tabs.Current()
	if tab == nil || wanted.Err() != nil {
		return wanted.Err()
	}

	ctx, cancel := context.WithTimeout(trace, takeLimit)
	defer cancel()
	facts := l.Tabs.PageFacts(tab, "")
	exposure, err := camera.Take(ctx, l.Tabs.Reader(tab), l.Tabs.Masker, camera.Subject{})
	if err != nil {
		return err
	}
	png, _, err := exposure.PNG(nil)
	if err != nil || wanted.Err() != nil {
		return cmp.Or(err, wanted.Err())
	}
	digest, err := blob.Put(ctx, l.Bus, png)
	if err == nil {
		_, err = l.Bus.Publish(ctx, scope, events.PageChanged{Tab: tab.Number, URL: facts.URL, Document: facts.Document, Image: digest, Moment: moment})
	}
	return err
}

// Wait gives the pictures that are being taken a moment to finish, and abandons the rest.
func (l *Logger) Wait() { l.end(waitLimit) }

// Abandon gives up the pictures that are being taken.
func (l *Logger) Abandon() { l.end(0) }

func (l *Logger) end(limit time.Duration) {
	l.mu.Lock()
	pending := slices.Clone(l.pending)
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, r := range pending {
		select {
		case <-r.ctx.Done():
		case <-ctx.Done():
			r.abandon()
		}
	}
}
