//go:build faults

package faults

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// history is the log at the end.
type history struct {
	*team
	stopped time.Time // when the services were told to
	all     []bus.Record
	byKind  map[events.Kind][]events.Event
}

func check(m *team, l *load, w *witness) history {
	h := history{team: m, stopped: time.Now(), byKind: map[events.Kind][]events.Event{}}
	// A worker ends its sessions as it stops, and an auditor seals.
	for _, name := range []string{"mcp-edge", "browser", "policy", "hitl", "audit"} {
		for _, s := range m.replicas[name] {
			s.Stop()
		}
	}
	testkit.Must(m.T, m.operator.Scan(m.T.Context(), bus.Selection{}, func(r bus.Record) error {
		h.all, h.byKind[r.Kind] = append(h.all, r), append(h.byKind[r.Kind], r.Event)
		return nil
	}))
	arrived := h.checkDeeds(l)
	approved, rejected := h.checkApprovals(l)
	h.checkNothingIsLost(w)
	lost := h.checkSessions(l)
	h.checkSeals()
	if l.total.slowest > toolspec.CallLimit {
		m.T.Errorf("a call took %v", l.total.slowest)
	}
	m.T.Logf("%-38s %s", "in all", l.total)
	m.T.Logf("%d requests arrived; %d payments approved and %d rejected; %d sessions, %d of them lost; %d events, %d of them the witness's",
		arrived, approved, rejected, len(h.byKind[events.KindSessionOpened]), lost, len(h.all), len(w.acknowledged))
	return h
}

func payload[P events.Payload](h history, e events.Event) P {
	p, err := events.Decode[P](e)
	testkit.Must(h.T, err)
	return p
}

// checkDeeds holds what the site got against what the log recorded and what the agents were told.
func (h history) checkDeeds(l *load) (arrived int) {
	proposed, started := map[string]string{}, map[string]bool{}
	for _, e := range h.byKind[events.KindEffectProposed] {
		if r := payload[events.EffectProposed](h, e).Effect.Request; r != nil {
			proposed[e.Effect] = r.Method + " " + strings.TrimPrefix(r.URL, l.site.URL)
		}
	}
	for _, e := range h.byKind[events.KindEffectStarted] {
		started[proposed[e.Effect]] = true
	}
	for _, d := range l.deeds {
		n := l.site.Hits(d.request)
		switch arrived += n; {
		case n > 1:
			h.T.Errorf("%+v arrived %d times", *d, n)
		case n == 1 && !started[d.request]:
			h.T.Errorf("%+v arrived, and the log has no effect.started for it", *d)
		case !d.doubtful && (n == 1) != (d.status == "ok"):
			h.T.Errorf("%+v arrived %d times, which is not what its agent was told", *d, n)
		}
	}
	if other := l.site.Total() - arrived - l.site.Hits("GET /favicon.ico"); other != 0 {
		h.T.Errorf("%d requests arrived that no agent meant", other)
	}
	return arrived
}

func (h history) checkApprovals(l *load) (approved, rejected int) {
	outcomes, used := map[string]events.Event{}, map[string]uint64{}
	for _, e := range h.byKind[events.KindApprovalResolved] {
		if _, twice := outcomes[e.Approval]; twice {
			h.T.Errorf("approval %s has two outcomes", e.Approval)
		}
		outcomes[e.Approval] = e
	}
	for _, e := range h.byKind[events.KindEffectStarted] {
		used[payload[events.EffectStarted](h, e).Approval] = e.Seq
	}
	for _, d := range l.deeds {
		var outcome events.Outcome
		if e, resolved := outcomes[d.approval]; resolved {
			outcome = payload[events.ApprovalResolved](h, e).Outcome
		}
		if d.answered && outcome != map[bool]events.Outcome{true: events.Approved, false: events.Rejected}[d.approve] {
			h.T.Errorf("%+v was answered, and the log has the outcome %q", *d, outcome)
		}
		if outcome == events.Rejected {
			rejected++
		}
		if !strings.HasPrefix(d.request, "POST /pay/") || l.site.Hits(d.request) == 0 {
			continue
		}
		if approved++; !d.approve || outcome != events.Approved || used[d.approval] < outcomes[d.approval].Seq {
			h.T.Errorf("%+v arrived without an approval before it", *d)
		}
	}
	if approved == 0 || rejected == 0 {
		h.T.Errorf("%d payments were approved and %d rejected, which proves nothing", approved, rejected)
	}
	return approved, rejected
}

func (h history) checkNothingIsLost(w *witness) {
	for i, r := range h.all {
		if r.Seq != uint64(i+1) || r.Fault != nil {
			h.T.Fatalf("message %d of the log has the sequence %d and the fault %v", i+1, r.Seq, r.Fault)
		}
	}
	for how, seen := range map[string]map[uint64]string{"acknowledged": w.acknowledged, "delivered": w.delivered} {
		if len(seen) == 0 {
			h.T.Errorf("no event was %s", how)
		}
		for seq, id := range seen {
			if seq > uint64(len(h.all)) || h.all[seq-1].ID != id {
				h.T.Errorf("event %s was %s as number %d, and is not there now", id, how, seq)
			}
		}
	}
	for seq := range uint64(len(w.delivered)) {
		if w.delivered[seq+1] == "" {
			h.T.Errorf("a reader missed event %d", seq+1)
		}
	}
}

// checkSessions sees that each session ended as its agent asked, or else with its worker.
func (h history) checkSessions(l *load) (lost int) {
	ends := map[string]bus.Record{}
	for _, r := range h.all {
		_, ended := ends[r.Session]
		switch {
		case ended && r.Kind == events.KindEffectStarted:
			h.T.Errorf("session %s started an effect after its end", r.Session)
		case !ended && (r.Kind == events.KindSessionClosed || r.Kind == events.KindSessionLost):
			ends[r.Session] = r
		}
	}
	for _, opened := range h.byKind[events.KindSessionOpened] {
		end, ended := ends[opened.Session]
		if !ended {
			h.T.Errorf("session %s never ended", opened.Session)
			continue
		}
		if end.Kind == events.KindSessionClosed && payload[events.SessionClosed](h, end.Event).Reason == events.CloseRequested {
			continue
		}
		// A call that failed may have opened a session. Nobody can close that, so it lasts until the workers stop.
		if end.Time.After(h.stopped) && !slices.ContainsFunc(l.deeds, func(d *deed) bool { return d.session == opened.Session }) {
			continue
		}
		// One that was still opening when the whole log went down must be refused, and have done nothing.
		if end.Time.After(h.logDown.from) && opened.Time.Before(h.logDown.to) &&
			!slices.ContainsFunc(h.byKind[events.KindCallAccepted], func(e events.Event) bool { return e.Session == opened.Session }) {
			continue
		}
		worker := payload[events.SessionOpened](h, opened).Worker
		if lost++; !slices.ContainsFunc(h.outages, func(o outage) bool {
			// A worker may finish opening a session before it notices that Chromium has died.
			return o.worker == worker && opened.Time.Before(o.to.Add(time.Second)) && end.Time.After(o.from)
		}) {
			h.T.Errorf("session %s of a sound worker ended with %s %s", opened.Session, end.Kind, end.Data)
		}
	}
	for session := range l.toldLost {
		if _, ended := ends[session]; session != "" && !ended {
			h.T.Errorf("an agent was told that session %s is lost, and the log does not say so", session)
		}
	}
	if lost == 0 && len(h.outages) > 0 {
		h.T.Error("no session was lost, so the dead worker had none")
	}
	return lost
}

func (h history) checkSeals() {
	var report struct{ Sealed, Faults int }
	testkit.Must(h.T, json.Unmarshal([]byte(h.Run("audit", "verify", "--json")), &report))
	if report.Faults != 0 || slices.ContainsFunc(h.all[report.Sealed:], func(r bus.Record) bool { return r.Kind != events.KindLogSealed }) {
		h.T.Errorf("of %d events, audit verify finds %+v", len(h.all), report)
	}
}
