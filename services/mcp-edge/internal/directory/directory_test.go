package directory_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/directory"
)

func TestAReplicaListsExactlyTheCallersLiveSharedSessions(t *testing.T) {
	b := testkit.NewBus(t)
	edge, worker, audit := b.As(events.Edge), b.As(events.Browser), b.As(events.Audit)
	early, err := directory.Open(t.Context(), b.As(events.Edge))
	testkit.Must(t, err)
	want := map[string][]string{}
	check := func(fail func(string, ...any), d *directory.Directory, caller string) {
		entries, err := d.Of(t.Context(), caller)
		if err != nil || !slices.EqualFunc(entries, want[caller], func(e directory.Entry, id string) bool { return e.Session == id }) {
			fail("%s has %v (%v), want %v", caller, entries, err, want[caller])
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		scope := events.Scope{Session: events.NewID(), Caller: rapid.SampledFrom([]string{"billing", "oidc:7 é"}).Draw(r, "caller")}
		shared, overdue := rapid.Bool().Draw(r, "shared"), rapid.Bool().Draw(r, "overdue")
		opened, end := rapid.Bool().Draw(r, "opened"), rapid.SampledFrom([]string{"", "closed", "lost"}).Draw(r, "end")
		request := events.SessionRequested{Deadline: time.Now().Add(time.Hour)}
		if shared {
			request.IdleMS = 1000
		}
		if overdue {
			request.Deadline = time.Now().Add(-time.Second)
		}
		_, err := edge.Publish(t.Context(), scope, request)
		if testkit.Must(t, err); opened {
			_, err = worker.Publish(t.Context(), scope, events.SessionOpened{})
		}
		switch testkit.Must(t, err); {
		case end == "closed":
			_, err = worker.Publish(t.Context(), scope, events.SessionClosed{})
		case end == "lost":
			_, err = audit.Publish(t.Context(), scope, events.SessionLost{})
		case shared && (opened || !overdue):
			want[scope.Caller] = append(want[scope.Caller], scope.Session)
		}
		testkit.Must(t, err)
		check(r.Fatalf, early, scope.Caller)
	})

	testkit.Eventually(t, "there is a checkpoint", func() bool {
		seq, err := replay.Checkpoint{Owner: events.Edge, Version: 2}.Load(t.Context(), edge, new(any))
		return err == nil && seq > 0
	})
	late, err := directory.Open(t.Context(), edge)
	testkit.Must(t, err)
	for caller := range want {
		check(t.Fatalf, late, caller)
	}
}

func TestAnOlderEdgesCheckpointHidesNoLimits(t *testing.T) {
	b := testkit.NewBus(t)
	edge, scope, readOnly := b.As(events.Edge), events.Scope{Session: "s", Caller: "billing"}, events.Limits{Mode: events.ModeRead}
	_, err := edge.Publish(t.Context(), scope, events.SessionRequested{IdleMS: 1000, Limits: readOnly})
	testkit.Must(t, err)
	opened, err := b.As(events.Browser).Publish(t.Context(), scope, events.SessionOpened{Limits: readOnly})
	testkit.Must(t, err)
	testkit.Must(t, replay.Checkpoint{Owner: events.Edge, Version: 1}.Save(t.Context(), edge, opened.Seq, []byte(`{"billing": [{"session": "s"}]}`)))
	d, err := directory.Open(t.Context(), edge)
	testkit.Must(t, err)
	if entries, err := d.Of(t.Context(), "billing"); err != nil || len(entries) != 1 || !entries[0].Limits.Equal(readOnly) {
		t.Errorf("the caller has %+v (%v)", entries, err)
	}
}

func TestALimitedSessionCountsFromItsFirstEffectUntilItsIdleTimeAfterItsEnd(t *testing.T) {
	b := testkit.NewBus(t)
	edge, worker := b.As(events.Edge), b.As(events.Browser)
	d, err := directory.Open(t.Context(), edge)
	testkit.Must(t, err)
	readOnly, scope := events.Limits{Mode: events.ModeRead}, events.Scope{Session: events.NewID(), Caller: "billing"}
	counts := func(caller string) bool {
		read, err := d.ReadUnder(t.Context(), caller)
		testkit.Must(t, err)
		return slices.ContainsFunc(read, readOnly.Equal)
	}
	_, err = edge.Publish(t.Context(), scope, events.SessionRequested{Deadline: time.Now().Add(time.Hour), IdleMS: 2000, Limits: readOnly})
	testkit.Must(t, err)
	for _, step := range []struct {
		event        events.Payload
		open, counts bool
	}{
		{events.SessionOpened{Limits: readOnly}, true, false},
		{events.EffectStarted{Kinds: []events.EffectKind{events.EffectWidening}}, true, false},
		{events.EffectStarted{Kinds: []events.EffectKind{events.EffectNavigation}}, true, true},
		{events.SessionClosed{}, false, true},
	} {
		_, err := worker.Publish(t.Context(), scope, step.event)
		testkit.Must(t, err)
		open, err := d.Of(t.Context(), "billing")
		if testkit.Must(t, err); (len(open) == 1) != step.open || counts("billing") != step.counts || counts("support") {
			t.Errorf("after %+v the caller has %v, and its limits count: %v", step.event, open, counts("billing"))
		}
	}
	testkit.Eventually(t, "the limits have lapsed", func() bool { return !counts("billing") })
}
