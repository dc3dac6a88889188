package replay_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var checkpoint = replay.Checkpoint{Owner: events.HITL, Version: 1}

// counter is a state that lists the sequences of its events, and knows which of them it has read itself.
type counter struct {
	*replay.Reader
	state, applied []uint64
}

func start(ctx context.Context, t *testing.T, conn *bus.Conn, saveEvery time.Duration) *counter {
	t.Helper()
	c := new(counter)
	var err error
	c.Reader, err = replay.Start(ctx, conn, replay.Config{
		Kinds: []events.Kind{events.KindPolicyLoaded}, Checkpoint: checkpoint, State: &c.state, SaveEvery: saveEvery,
		Apply: func(e events.Event) error {
			c.state, c.applied = append(c.state, e.Seq), append(c.applied, e.Seq)
			return nil
		},
	})
	testkit.Must(t, err)
	t.Cleanup(c.Stop)
	return c
}

func TestARestartReadsOnlyWhatFollowsTheCheckpoint(t *testing.T) {
	b := testkit.NewBus(t)
	policy, hitl := b.As(events.Policy), b.As(events.HITL)
	publish := func() events.Event {
		e, err := policy.Publish(t.Context(), events.Scope{}, events.PolicyLoaded{})
		testkit.Must(t, err)
		return e
	}
	subject := publish().Subject()
	starting, cancel := context.WithCancel(t.Context())
	first := start(starting, t, hitl, time.Hour)
	cancel() // the reader goes on

	publish()
	_, err := policy.NATS().Request(subject, []byte("a forgery"), testkit.Patience)
	testkit.Must(t, err)
	testkit.Must(t, first.CatchUp(t.Context()))
	first.Stop()

	publish()
	second := start(t.Context(), t, b.As(bus.Operator), 0)
	if !slices.Equal(second.state, []uint64{1, 2, 4}) || !slices.Equal(second.applied, []uint64{4}) {
		t.Errorf("the state is %v, of which %v was read from the log", second.state, second.applied)
	}

	start(t.Context(), t, hitl, time.Millisecond)
	testkit.Eventually(t, "a running owner has saved", func() bool {
		seq, err := checkpoint.Load(t.Context(), hitl, new(any))
		return err == nil && seq == 4
	})
}

func TestOnlyTheOwnersCheckpointOfThisVersionIsLoaded(t *testing.T) {
	ctx, hitl := t.Context(), testkit.NewBus(t).As(events.HITL)
	for range 7 {
		_, err := hitl.Publish(ctx, events.Scope{}, events.GrantRevoked{})
		testkit.Must(t, err)
	}
	expect := func(c replay.Checkpoint, wantSeq uint64, want string) {
		t.Helper()
		var state string
		if seq, err := c.Load(ctx, hitl, &state); seq != wantSeq || state != want || err != nil {
			t.Errorf("loaded %d %q %v", seq, state, err)
		}
	}
	expect(checkpoint, 0, "")

	// The stored format, spelt out.
	msg, err := hitl.SignMessage("dhstate.hitl", map[string]any{"version": 1, "seq": 6, "state": "old"})
	testkit.Must(t, err)
	_, err = hitl.Put(ctx, "", msg)
	testkit.Must(t, err)
	expect(checkpoint, 6, "old")

	testkit.Must(t, checkpoint.Save(ctx, hitl, 7, []byte(`"new"`)))
	expect(checkpoint, 7, "new")
	expect(replay.Checkpoint{Owner: events.HITL, Version: 2}, 0, "")
	testkit.Must(t, checkpoint.Save(ctx, hitl, 8, []byte(`"ahead of the log"`)))
	expect(checkpoint, 0, "")

	_, err = hitl.Put(ctx, "", &nats.Msg{Subject: msg.Subject, Data: msg.Data})
	testkit.Must(t, err)
	expect(checkpoint, 0, "")
}
