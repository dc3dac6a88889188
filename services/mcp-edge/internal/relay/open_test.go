package relay_test

import (
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
)

func TestOpensRunSideBySideAndALaterCallWaitsForThem(t *testing.T) {
	f := setUp(t, false)
	var (
		opening  sync.WaitGroup
		requests []events.Event
	)
	defer opening.Wait()
	for range 3 {
		sent := make(chan struct{})
		call := relay.Call{Tool: session, Args: args{"op": "open"}, Deadline: time.Now().Add(f.limit), Sent: func() { close(sent) }, Progress: func(string) {}}
		opening.Go(func() {
			if a := f.client.Call(t.Context(), call); a.Status != events.StatusOK {
				t.Errorf("open gave %s", a.JSON)
			}
		})
		requests = append(requests, f.Next(events.KindSessionRequested))
		select {
		case <-sent: // which lets the connection's next call start
		case <-time.After(testkit.Patience):
			t.Fatal("an open kept the next one waiting")
		}
	}
	want := f.start(read, args{}) // if it did not wait, it would ask for a default session
	key, err := curve.NewKey()
	testkit.Must(t, err)
	for _, request := range requests {
		f.Say(request, events.SessionOpened{Worker: "test", Key: key.Public()})
	}
	want("several sessions are open")
}
