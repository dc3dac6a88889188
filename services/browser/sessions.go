package browser

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/supervisor"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

// maxOpening is how many sessions a worker opens at once.
const maxOpening = 8

var errFull = errors.New("this worker is full, and another has room")

// Run serves sessions until ctx ends. It then takes no new one, gives its own the time to drain, and closes those that are left.
func (w *Worker) Run(ctx context.Context, conn *bus.Conn) error {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer w.running.Wait()
	defer cancel()
	if err := rpc.OnHeartbeat(life, conn, w.capacity.Heard); err != nil {
		return err
	}
	w.running.Go(func() {
		w.capacity.Beat(life, func(beat live.Heartbeat) { _ = rpc.SendHeartbeat(conn, beat) }) // ignore the error: audit detects missed heartbeats
	})
	grace := w.settings.Serve.Drain
	if w.settings.NATSURL == "" {
		grace = 0 // the only edge has stopped
	}
	defer context.AfterFunc(ctx, func() {
		w.capacity.Shut()
		time.AfterFunc(grace, cancel)
	})()
	w.log.Info("taking sessions", "worker", w.id)
	err := conn.WorkWhen(ctx, bus.SessionQueue, maxOpening, w.capacity.AwaitTurn, func(_ context.Context, e events.Event, counted func()) error {
		return w.open(telemetry.Continue(life, e.TraceParent), conn, e, counted)
	})
	if err == nil && grace > 0 {
		w.log.Info("draining: no new sessions", "grace", grace)
		_ = w.capacity.AwaitEmpty(life) // those that are left are closed
	}
	return err
}

// open handles session.requested, which is acknowledged once the log has its
// answer. If it is delivered twice, only the first session.opened is stored,
// and the other context is thrown away unused. Until it calls counted, no other request is handled.
func (w *Worker) open(ctx context.Context, conn *bus.Conn, e events.Event, counted func()) error {
	request, err := events.Decode[events.SessionRequested](e)
	if err != nil || w.capacity.Has(e.Session) || time.Now().After(request.Deadline) {
		return nil //nolint:nilerr // another delivery would be no better
	}
	ceiling := limits.Narrow(request.Ceiling, w.settings.Ceilings[e.Caller])
	granted, err := limits.Under(request.Limits, ceiling)
	if err != nil {
		return refuse(ctx, conn, e, events.SessionClosed{Reason: events.CloseBeyondCeiling, Message: fmt.Sprintf("No session was opened: %v. %s", err, limits.RaiseCeiling)})
	}
	if here, elsewhere := w.capacity.Free(); !here && elsewhere {
		return errFull
	} else if !here {
		return refuse(ctx, conn, e, events.SessionClosed{Reason: events.CloseFull,
			Message: "Every browser worker is at capacity, so no session was opened. Close one that you no longer need, or try again in a while."})
	}
	w.capacity.Enter(e.Session)
	counted()
	var s *session.Session
	defer w.chromium.Use()()
	instance, err := w.chromium.Get()
	if err == nil {
		opening, cancel := context.WithDeadline(ctx, request.Deadline)
		defer cancel()
		s, err = w.newSession(opening, conn, instance.Browser, e, request.Profile, granted, ceiling)
	}
	if err != nil {
		w.capacity.Leave(e.Session) // before the agent hears, and asks again
		return refuse(ctx, conn, e, unopened(err))
	}
	err = claim(ctx, conn, e, events.SessionOpened{Worker: w.id, Key: w.template.Key.Public(), Browser: instance.Product, Sandbox: w.sandbox, Limits: granted})
	if err != nil {
		s.Close(nil)
		w.capacity.Leave(e.Session)
		if errors.Is(err, bus.ErrConflict) {
			return nil
		}
		return err
	}
	done := w.chromium.Use()
	w.running.Go(func() {
		defer done()
		defer w.capacity.Leave(e.Session)
		keep(ctx, s, instance, e.Seq, time.Duration(request.IdleMS)*time.Millisecond)
	})
	return nil
}

// claim makes a session this worker's, or returns bus.ErrConflict. It does not leave that in doubt while the
// worker lives, since a session that the log gives to a worker that does not have it would never end.
func claim(ctx context.Context, conn *bus.Conn, request events.Event, opened events.SessionOpened) error {
	doubt := false // an earlier attempt may have been stored
	return retry.Every(time.Second).Do(ctx, func() error {
		winner, err := conn.PublishOnce(ctx, request.Next(), opened)
		if errors.Is(err, bus.ErrConflict) {
			if theirs, _ := events.Decode[events.SessionOpened](winner); doubt && theirs.Worker == opened.Worker {
				return nil
			}
			return retry.Permanent(err)
		}
		if !doubt && errors.Is(err, bus.ErrRefused) {
			return retry.Permanent(err)
		}
		doubt = true
		return err
	})
}

// refuse answers a request with the reason for no session, unless an earlier delivery has opened one.
func refuse(ctx context.Context, conn *bus.Conn, request events.Event, why events.SessionClosed) error {
	if _, err := conn.PublishUnless(ctx, events.KindSessionOpened, request.Next(), why); !errors.Is(err, bus.ErrConflict) {
		return err
	}
	return nil
}

// keep sees a session to its end. With an idle limit of 0, it never expires.
func keep(ctx context.Context, s *session.Session, instance *supervisor.Instance, after uint64, idle time.Duration) {
	telemetry.Sessions(ctx, 1)
	defer telemetry.Sessions(context.WithoutCancel(ctx), -1)
	if err := s.Start(after); err != nil {
		s.Close(&events.SessionClosed{Reason: events.CloseUnavailable, Message: "The session could not start: " + err.Error()})
	}
	select {
	case <-s.Done():
	case <-s.Unused(idle):
		s.Close(&events.SessionClosed{Reason: events.CloseIdle, Message: fmt.Sprintf("The session was closed after %v without a call, and its pages and cookies are gone.", idle)})
	case <-ctx.Done():
		s.Close(&events.SessionClosed{Reason: events.CloseShutdown, Message: "The browser service has stopped, and the session's pages, cookies and pending approvals are lost."})
	case <-instance.Crashed():
		s.Close(new(instance.Crash))
	}
}
