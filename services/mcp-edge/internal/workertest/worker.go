// Package workertest lets a test play the browser service, one event at a time, over a real bus.
package workertest

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Worker hears everything that the edge publishes, in order.
type Worker struct {
	*testkit.Bus
	Conn *bus.Conn

	t     testing.TB
	key   *curve.Key
	inbox chan events.Event
}

// New starts a bus with a Worker on it.
func New(t testing.TB) *Worker {
	t.Helper()
	key, err := curve.NewKey()
	testkit.Must(t, err)
	w := &Worker{Bus: testkit.NewBus(t), t: t, key: key, inbox: make(chan events.Event, 1024)}
	w.Conn = w.As(events.Browser)
	_, err = w.Conn.Follow(t.Context(), bus.Selection{}, func(_ context.Context, e events.Event) {
		if e.Kind.Publisher() == events.Edge {
			w.inbox <- e
		}
	})
	testkit.Must(t, err)
	return w
}

// Next returns the edge's next event, which must be of the given kind.
func (w *Worker) Next(kind events.Kind) events.Event {
	w.t.Helper()
	var e events.Event
	select {
	case e = <-w.inbox:
	case <-time.After(testkit.Patience):
	}
	if e.Kind != kind {
		w.t.Fatalf("the edge published %q, want %s", e.Kind, kind)
	}
	return e
}

// Say publishes an event that cause led to.
func (w *Worker) Say(cause events.Event, p events.Payload) {
	w.t.Helper()
	_, err := w.Conn.Publish(w.t.Context(), cause.Next(), p)
	testkit.Must(w.t, err)
}

// Open grants the next request for a session, and returns it.
func (w *Worker) Open() events.Event {
	w.t.Helper()
	request := w.Next(events.KindSessionRequested)
	w.Say(request, events.SessionOpened{Worker: "test", Key: w.key.Public()})
	return request
}

// Call is a call.requested, decrypted.
type Call struct {
	events.Event
	Request events.CallRequested
	Args    string
}

// Take returns the next call.
func (w *Worker) Take() Call {
	w.t.Helper()
	e := w.Next(events.KindCallRequested)
	request, err := events.Decode[events.CallRequested](e)
	testkit.Must(w.t, err)
	args, err := w.key.Open(request.Args, request.Key)
	testkit.Must(w.t, err)
	return Call{e, request, string(args)}
}

// Reply is an answer to c.
func (c Call) Reply(status events.Status, result string) events.Reply {
	return events.Reply{Tool: c.Request.Tool, Status: status, Result: json.RawMessage(result)}
}

// Complete answers c with the status ok.
func (w *Worker) Complete(c Call, result string) {
	w.t.Helper()
	w.Say(c.Event, events.CallCompleted{Reply: c.Reply(events.StatusOK, result)})
}

// Hold answers that c waits for an approval.
func (w *Worker) Hold(c Call, approval string) {
	w.t.Helper()
	w.Say(c.Event, events.CallHeld{Reply: c.Reply(events.StatusHeld, `{"status":"requires_human_approval"}`), Approval: approval})
}

// Seal encrypts text to the edge that sent c.
func (w *Worker) Seal(c Call, text string) []byte {
	w.t.Helper()
	sealed, err := w.key.Seal([]byte(text), c.Request.Key)
	testkit.Must(w.t, err)
	return sealed
}
