package notify

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
)

func TestRivalsSendEachMessageOnce(t *testing.T) {
	b := testkit.NewBus(t)
	ctx, stop := context.WithCancel(t.Context())
	var (
		running sync.WaitGroup
		mu      sync.Mutex
		sent    = map[string]int{}
		want    = map[string]int{}
	)
	defer running.Wait()
	defer stop()
	for i := range 6 {
		conn, name := b.As(events.HITL), fmt.Sprint("channel", i%2)
		channel := Channel{Name: name, Pace: rate.NewLimiter(1000, 1), Send: func(_ context.Context, n notice.Notice, ref string) (string, error) {
			mu.Lock()
			defer mu.Unlock()
			sent[name+n.ID+n.Status+ref]++
			return "ref", nil
		}}
		running.Go(func() {
			if err := Run(ctx, conn, channel, testkit.Logger(t)); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		})
	}
	conn := b.As(events.HITL)
	for _, stage := range []struct {
		payload events.Payload
		told    string
	}{
		{events.ApprovalRequested{Expires: time.Now().Add(time.Hour)}, "pending"},
		{events.ApprovalResolved{Outcome: events.Approved}, "approvedref"},
	} {
		for i := range 20 {
			id := fmt.Sprint("a", i)
			_, err := conn.Publish(ctx, events.Scope{Session: "s", Approval: id}, stage.payload)
			testkit.Must(t, err)
			want["channel0"+id+stage.told], want["channel1"+id+stage.told] = 1, 1
		}
		testkit.Eventually(t, "all are told "+stage.told, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(sent) >= len(want)
		})
	}
	stop()
	running.Wait()
	if !maps.Equal(sent, want) {
		t.Errorf("sent %v", sent)
	}
}

func TestTheBoardForgetsWhatEndedADayAgo(t *testing.T) {
	b, start := newBoard("slack", "self"), time.Now()
	apply := func(after time.Duration, id string, p events.Payload) {
		e, err := events.New(events.Scope{Session: "s", Approval: id}, p)
		testkit.Must(t, err)
		e.Time = start.Add(after)
		testkit.Must(t, b.apply(e))
	}
	week := events.ApprovalRequested{Expires: start.Add(7 * horizon)}
	apply(0, "waits", week)
	apply(0, "ended", week)
	apply(0, "ended", events.ApprovalResolved{Outcome: events.Rejected})
	apply(0, "granted", events.ApprovalResolved{Outcome: events.Approved})
	apply(0, "granted", week)
	apply(0, "", events.TakeoverRequested{Expires: start})
	if it := b.items["granted"]; it.ID != "" || len(b.items) != 4 {
		t.Errorf("%d items, and a request that came after its outcome is %+v", len(b.items), it)
	}
	apply(horizon+2*time.Hour, "new", week)
	if len(b.items) != 2 || b.items["waits"] == nil || len(b.takeovers) != 0 {
		t.Errorf("left are %v and %v", b.items, b.takeovers)
	}
}
