package bus_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var scope = events.Scope{Session: "s1", Effect: "e1", Approval: "a1"}

func publish(t *testing.T, c *bus.Conn, p events.Payload) events.Event {
	t.Helper()
	e, err := c.Publish(t.Context(), scope, p)
	testkit.Must(t, err)
	return e
}

// put stores e as it is, with a connection that is allowed on its subject.
func put(t *testing.T, c *bus.Conn, e events.Event) {
	t.Helper()
	_, err := c.NATS().RequestMsgWithContext(t.Context(), &nats.Msg{Subject: e.Subject(), Header: e.Header(), Data: e.Data})
	testkit.Must(t, err)
}

func TestEachRolePublishesOnlyItsOwnEvents(t *testing.T) {
	b := testkit.NewBus(t)
	for _, role := range bus.Roles {
		nc := b.As(role).NATS()
		var denied atomic.Int32
		nc.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				denied.Add(1)
			}
		})
		var forbidden []string
		for _, kind := range events.Kinds() {
			if kind.Publisher() != role {
				forbidden = append(forbidden, events.Event{Kind: kind, Scope: scope}.Subject())
			}
		}
		if role != bus.Setup {
			forbidden = append(forbidden, "$JS.API.STREAM.DELETE.DH", "$JS.API.STREAM.UPDATE.DH", "$JS.API.STREAM.PURGE.DH",
				"$JS.API.STREAM.CREATE.X", "$JS.API.STREAM.MSG.DELETE.DH", "$JS.API.CONSUMER.DELETE.DH.proposals")
		}
		if role != bus.Operator {
			forbidden = append(forbidden, "dhvault.secret.key")
		}
		if role != bus.Operator && role != events.Browser && role != bus.Setup {
			forbidden = append(forbidden, "dhvault.profile.work", "$JS.API.STREAM.MSG.GET.DH_VAULT", "$JS.API.CONSUMER.CREATE.DH_VAULT.x")
		}
		if role != bus.Operator && role != events.HITL && role != bus.Setup {
			forbidden = append(forbidden, "dhanswer.answer.x", "$JS.API.STREAM.MSG.GET.DH_ANSWERS", "$JS.API.CONSUMER.CREATE.DH_ANSWERS.x")
		}
		for _, subject := range forbidden {
			testkit.Must(t, nc.Publish(subject, []byte("{}")))
		}
		testkit.Eventually(t, string(role)+" was denied each subject", func() bool { return int(denied.Load()) == len(forbidden) })
	}
	if head, err := b.As(bus.Operator).Head(t.Context()); head != 0 || err != nil {
		t.Fatalf("head = %d, %v; want an empty log", head, err)
	}
}

func TestFollowSkipsForgeriesAndCopies(t *testing.T) {
	b := testkit.NewBus(t)
	policy := b.As(events.Policy)
	first := publish(t, policy, events.PolicyLoaded{Digest: "first"})
	put(t, policy, first)
	unsigned, err := events.New(scope, events.PolicyLoaded{Digest: "unsigned"})
	testkit.Must(t, err)
	put(t, policy, unsigned)
	browser, err := bus.LoadIdentity(b.KeysDir, events.Browser)
	testkit.Must(t, err)
	unsigned.Sign(browser.Signing)
	put(t, policy, unsigned)
	last := publish(t, policy, events.PolicyLoaded{Digest: "last"})

	var got []string
	f, err := b.As(events.HITL).Follow(t.Context(), bus.Selection{}, func(_ context.Context, e events.Event) { got = append(got, e.ID) })
	testkit.Must(t, err)
	<-f.CaughtUp()
	if len(got) != 2 || got[0] != first.ID || got[1] != last.ID {
		t.Errorf("handled %v, want %s and %s", got, first.ID, last.ID)
	}
	want := []error{nil, bus.ErrCopy, bus.ErrUnsigned, bus.ErrUnsigned, nil}
	testkit.Must(t, b.As(bus.Operator).Scan(t.Context(), bus.Selection{}, func(r bus.Record) error {
		if !errors.Is(r.Fault, want[0]) {
			t.Errorf("record %d: fault %v, want %v", r.Seq, r.Fault, want[0])
		}
		want = want[1:]
		return nil
	}))
	if len(want) > 0 {
		t.Errorf("the scan missed %d records", len(want))
	}
}

func TestPublishOnceHasOneWinnerDespiteAForgery(t *testing.T) {
	b := testkit.NewBus(t)
	hitl := b.As(events.HITL)
	forged, err := events.New(scope, events.ApprovalResolved{Outcome: events.Approved})
	testkit.Must(t, err)
	put(t, hitl, forged)

	var wg sync.WaitGroup
	var wins atomic.Int32
	for range 20 {
		wg.Go(func() {
			e, err := hitl.PublishOnce(t.Context(), scope, events.ApprovalResolved{Outcome: events.Rejected})
			if err == nil {
				wins.Add(1)
			} else if !errors.Is(err, bus.ErrConflict) {
				t.Error(err)
			}
			if e.Seq != 2 {
				t.Errorf("outcome is event %d, want 2", e.Seq)
			}
		})
	}
	wg.Wait()
	if wins.Load() != 1 {
		t.Errorf("%d winners", wins.Load())
	}
}

func TestALostSessionIsFenced(t *testing.T) {
	b := testkit.NewBus(t)
	start := func() error {
		_, err := b.As(events.Browser).PublishUnless(t.Context(), events.KindSessionLost, scope, events.EffectStarted{})
		return err
	}
	testkit.Must(t, start())
	testkit.Must(t, start())
	publish(t, b.As(events.Audit), events.SessionLost{})
	if err := start(); !errors.Is(err, bus.ErrConflict) {
		t.Errorf("after session.lost: %v", err)
	}
}

func TestWorkRedeliversUntilTheJobSucceeds(t *testing.T) {
	b := testkit.NewBus(t)
	publish(t, b.As(events.Browser), events.EffectProposed{})
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var runs atomic.Int32
	testkit.Must(t, b.As(events.Policy).Work(ctx, bus.ProposalQueue, func(context.Context, events.Event) error {
		if runs.Add(1) == 1 {
			return errors.New("not yet")
		}
		cancel()
		return nil
	}))
	if runs.Load() != 2 {
		t.Errorf("ran %d times", runs.Load())
	}
}

func TestCommandsAndBlobs(t *testing.T) {
	b := testkit.NewBus(t)
	ctx, hitl, operator := t.Context(), b.As(events.HITL), b.As(bus.Operator)

	if _, err := rpc.Command[int, int](ctx, operator, "double", 2); !errors.Is(err, rpc.ErrNoService) {
		t.Errorf("with nobody serving: %v", err)
	}
	testkit.Must(t, rpc.Serve(ctx, hitl, "double", func(_ context.Context, n int) (int, error) { return 2 * n, nil }))
	if n, err := rpc.Command[int, int](ctx, operator, "double", 2); n != 4 || err != nil {
		t.Errorf("command gave %d, %v", n, err)
	}
	unsigned, err := operator.NATS().RequestWithContext(ctx, "dhctl.double", []byte("2"))
	if err != nil || string(unsigned.Data) != `{"error":"message on dhctl.double is not signed by operator"}` {
		t.Errorf("an unsigned command gave %v, %v", unsigned, err)
	}

	name, err := blob.Put(ctx, b.As(events.Browser), []byte("picture"))
	testkit.Must(t, err)
	if data, err := blob.Get(ctx, b.As(events.Edge), name); string(data) != "picture" || err != nil {
		t.Errorf("blob is %q, %v", data, err)
	}
}

func TestAReaderOutlastsItsConsumerAndAnEventOutlastsARefusal(t *testing.T) {
	b := testkit.NewBus(t)
	ctx, policy := t.Context(), b.As(events.Policy)
	got := make(chan uint64, 10)
	_, err := b.As(events.HITL).Follow(ctx, bus.Selection{}, func(_ context.Context, e events.Event) { got <- e.Seq })
	testkit.Must(t, err)
	expect := func(want uint64) {
		t.Helper()
		testkit.Eventually(t, "an event comes", func() bool { return len(got) > 0 })
		if seq := <-got; seq != want {
			t.Fatalf("got event %d, want %d", seq, want)
		}
	}
	expect(publish(t, policy, events.PolicyLoaded{}).Seq)

	js, err := jetstream.New(b.As(bus.Setup).NATS())
	testkit.Must(t, err)
	log, err := js.Stream(ctx, bus.LogStream)
	testkit.Must(t, err)
	for name := range log.ConsumerNames(ctx).Name() {
		testkit.Must(t, log.DeleteConsumer(ctx, name))
	}
	limit := func(size int32) {
		cfg := log.CachedInfo().Config
		cfg.MaxMsgSize = size
		_, err := js.UpdateStream(ctx, cfg)
		testkit.Must(t, err)
	}
	limit(1)
	if err := policy.PublishEventually(ctx, scope, events.PolicyLoaded{}); !errors.Is(err, bus.ErrRefused) {
		t.Fatalf("a full log gave %v", err)
	}
	limit(-1)
	expect(2)
}
