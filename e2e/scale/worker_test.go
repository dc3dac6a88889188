//go:build scale

package scale

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// standIn uses the log as a browser worker does, with no browser: it takes sessions from
// the queue, follows each with a worker's filters, and answers every call with the session's handle.
type standIn struct {
	conn *bus.Conn
	id   string
	key  *curve.Key
}

func startStandIn(t *testing.T, conn *bus.Conn) {
	key, err := curve.NewKey()
	testkit.Must(t, err)
	w, ctx := &standIn{conn: conn, id: events.NewID(), key: key}, t.Context()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for tick := time.Tick(live.HeartbeatInterval); ctx.Err() == nil; <-tick {
			_ = rpc.SendHeartbeat(conn, live.Heartbeat{Worker: w.id, Room: true}) // audit ends the sessions if too many fail
		}
	})
	running.Go(func() {
		if err := conn.WorkWhen(ctx, bus.SessionQueue, 8, context.Context.Err, w.open); err != nil {
			t.Error(err)
		}
	})
}

func (w *standIn) open(ctx context.Context, request events.Event, counted func()) error {
	counted()
	_, err := w.conn.PublishOnce(ctx, request.Next(), events.SessionOpened{Worker: w.id, Key: w.key.Public()})
	if errors.Is(err, bus.ErrConflict) {
		return nil
	} else if err != nil {
		return err
	}
	selection := bus.Select(request.Session, request.Seq,
		events.KindCallRequested, events.KindCallCancelled, events.KindSessionLost,
		events.KindPolicyDecided, events.KindApprovalRequested, events.KindApprovalResolved, events.KindGrantRevoked,
		events.KindSessionStopped, events.KindTakeoverStarted, events.KindTakeoverEnded,
	)
	selection.Filters = append(selection.Filters, events.KindPolicyLoaded.Filter(""), events.KindGrantRevoked.Filter(""))
	selection.NoHistory = true
	life, end := context.WithCancel(ctx)
	_, err = w.conn.Follow(life, selection, func(ctx context.Context, e events.Event) { w.answer(ctx, e, end) })
	return err
}

// answer ignores the errors of writes: the caller then gets no answer, which fails the test.
func (w *standIn) answer(ctx context.Context, e events.Event, end func()) {
	call, err := events.Decode[events.CallRequested](e)
	if err != nil {
		return
	}
	result := json.RawMessage(`{"status":"ok","answered_by":"` + e.Session + `"}`)
	_, _ = w.conn.Publish(ctx, e.Next(), events.CallCompleted{Reply: events.Reply{Tool: call.Tool, Status: events.StatusOK, Result: result}})
	if call.Tool == "session" { // the test's only op in an open session is close
		_, _ = w.conn.Publish(ctx, events.Scope{Session: e.Session, Caller: e.Caller}, events.SessionClosed{Reason: events.CloseRequested})
		end()
	}
}
