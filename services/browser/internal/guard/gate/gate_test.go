package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const timeout = 5 * time.Second

// fault is what becomes of one write.
type fault int

const (
	acknowledged fault = iota
	dropped            // fails, and is not stored
	storedAnyway       // fails, and is stored
)

// memoryLog keeps events in memory, and fails the writes of each kind as it is told to.
type memoryLog struct {
	mu     sync.Mutex
	faults map[events.Kind]fault
	stored []events.Event
	lost   bool // the session has been declared lost

	synced  int // how many effect.started the last Sync covered
	syncErr error
}

func (l *memoryLog) Sync() error {
	l.synced = len(l.all(events.KindEffectStarted))
	return l.syncErr
}

func (*memoryLog) Timeout() time.Duration { return timeout }

func (l *memoryLog) Publish(_ context.Context, scope events.Scope, p events.Payload) (events.Event, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e, err := events.New(scope, p)
	if err != nil {
		panic(err)
	}
	if l.faults[e.Kind] != dropped {
		l.stored = append(l.stored, e)
	}
	if l.faults[e.Kind] != acknowledged {
		return events.Event{}, errors.New("no acknowledgement")
	}
	return e, nil
}

func (l *memoryLog) PublishUnless(ctx context.Context, _ events.Kind, scope events.Scope, p events.Payload) (events.Event, error) {
	l.mu.Lock()
	lost := l.lost
	l.mu.Unlock()
	if lost {
		return events.Event{}, bus.ErrConflict
	}
	return l.Publish(ctx, scope, p)
}

func (l *memoryLog) all(kind events.Kind) []events.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.stored), func(e events.Event) bool { return e.Kind != kind })
}

// trial is one effect on its way through a gate. The test plays policy, hitl and the caller.
type trial struct {
	t        *rapid.T
	log      *memoryLog
	gate     *Gate
	hold     *Hold
	done     int
	returned atomic.Bool
	err      error

	// What the gate has been given; only the first of each counts.
	decision events.Action
	outcome  events.Outcome
	givenUp  bool // a withdrawal won, or the session ended
}

// deliver answers the proposal, if the log has one.
func (tr *trial) deliver(answer func(events.Effect) events.Payload) (delivered bool, err error) {
	proposals := tr.log.all(events.KindEffectProposed)
	if len(proposals) == 0 {
		return false, nil
	}
	proposed, err := events.Decode[events.EffectProposed](proposals[0])
	if err != nil {
		tr.t.Fatal(err)
	}
	scope := proposals[0].Next()
	scope.Approval = events.ApprovalID(scope.Effect)
	e, err := events.New(scope, answer(proposed.Effect))
	if err != nil {
		tr.t.Fatal(err)
	}
	return true, tr.gate.Deliver(e)
}

func (tr *trial) decide(action events.Action) {
	if tr.decision == "" {
		tr.decision = action
	}
	_, _ = tr.deliver(func(e events.Effect) events.Payload {
		return events.PolicyDecided{Decision: events.Decision{Action: action, Rule: "r"}, Effect: e}
	})
}

func (tr *trial) answer(outcome events.Outcome) {
	if tr.outcome == "" {
		tr.outcome = outcome
	}
	_, _ = tr.deliver(func(events.Effect) events.Payload { return events.ApprovalResolved{Outcome: outcome} })
}

// forge gives an allowing decision about other facts.
func (tr *trial) forge() {
	delivered, err := tr.deliver(func(e events.Effect) events.Payload {
		e.Verb = "hover"
		return events.PolicyDecided{Decision: events.Decision{Action: events.Allow}, Effect: e}
	})
	if delivered && !tr.returned.Load() && err == nil {
		tr.t.Fatal("a decision about other facts was accepted")
	}
}

func TestAnEffectHappensOnlyIfAllowedAndRecordedAndAtMostOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			rapid.SyncTest(t, playTrial)
		}
	})
}

func playTrial(t *rapid.T) {
	faults := rapid.SampledFrom([]fault{acknowledged, acknowledged, acknowledged, acknowledged, dropped, storedAnyway})
	log := &memoryLog{faults: map[events.Kind]fault{
		events.KindEffectProposed: faults.Draw(t, "proposed"), events.KindEffectStarted: faults.Draw(t, "started"), events.KindEffectWithdrawn: faults.Draw(t, "withdrawn"),
	}}
	life, end := context.WithCancel(context.Background())
	ctx, cancel := context.WithCancel(life)
	defer cancel()
	tr := &trial{t: t, log: log, gate: New(life, log, events.SessionFacts{Caller: "agent"}, nil)}
	changed, refused := rapid.IntRange(0, 4).Draw(t, "changed") == 2, rapid.IntRange(0, 9).Draw(t, "refused") == 5
	effect := events.Effect{Kinds: []events.EffectKind{events.EffectRequest}, Verb: "request", Request: &events.Request{Method: "POST", URL: "https://shop.example/pay"}}
	if refused {
		effect.Request.Refused = "a private address"
	}
	var wrongly string
	go func() {
		tr.err = tr.gate.Pass(ctx, Passage{
			Scope: events.Scope{Session: "s", Caller: "agent"}, Effect: effect,
			Held: func(h *Hold) { tr.hold = h },
			Recheck: func(bool) error {
				if changed {
					return &result.Failure{Status: events.StatusVoid}
				}
				return nil
			},
			Do: func(Permit) error {
				tr.done++
				allowed := tr.decision == events.Allow || tr.decision == events.RequireApproval && tr.outcome == events.Approved
				if !allowed || changed || refused || tr.givenUp || log.lost {
					wrongly = "it was not allowed"
				}
				return nil
			},
		})
		tr.returned.Store(true)
	}()
	steps := []func(){
		func() { tr.decide(events.RequireApproval) },
		func() {
			_, _ = tr.deliver(func(events.Effect) events.Payload {
				return events.ApprovalRequested{Expires: time.Now().Add(time.Minute)}
			})
		},
		func() { tr.answer(events.Approved) },
		func() { tr.decide(events.Allow) },
		func() { tr.decide(events.Block) },
		func() { tr.answer(events.Rejected) },
		func() { tr.givenUp = tr.hold != nil && tr.hold.Pending() || tr.givenUp; withdraw(tr.hold) },
		func() { tr.givenUp = true; end() },
		func() { log.lost = true },
		func() { time.Sleep(timeout) },
		tr.forge,
		cancel,
	}
	for _, step := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-1), 0, 8).Draw(t, "steps") {
		synctest.Wait()
		steps[step]()
	}
	time.Sleep(time.Hour) // every timeout passes
	synctest.Wait()
	end()
	if wrongly != "" {
		t.Fatalf("the effect happened, and %s", wrongly)
	}
	tr.checkEnd()
}

func withdraw(h *Hold) {
	if h != nil {
		h.Withdraw("other input")
	}
}

func (tr *trial) checkEnd() {
	log := tr.log
	started, withdrawn := len(log.all(events.KindEffectStarted)), len(log.all(events.KindEffectWithdrawn))
	_, explained := errors.AsType[*result.Failure](tr.err)
	switch {
	case !tr.returned.Load():
		tr.t.Fatal("Pass has not returned")
	case tr.done > 1 || (tr.done == 1) != (tr.err == nil):
		tr.t.Fatalf("done %d times, and Pass returned %v", tr.done, tr.err)
	case tr.err != nil && !explained:
		tr.t.Fatalf("%v is not in the agent's terms", tr.err)
	case tr.done == 1 && (started != 1 || log.faults[events.KindEffectStarted] != acknowledged):
		tr.t.Fatal("done without an acknowledged effect.started")
	case started+withdrawn > 1:
		tr.t.Fatalf("the log has %d effect.started and %d effect.withdrawn", started, withdrawn)
	case log.faults[events.KindEffectProposed] == storedAnyway && log.faults[events.KindEffectWithdrawn] != dropped && withdrawn == 0:
		tr.t.Fatal("a proposal that nobody waits for was left for a person to answer")
	case tr.gate.facts(events.Effect{}).Requests != tr.done:
		tr.t.Fatalf("the tally has %d requests after %d", tr.gate.facts(events.Effect{}).Requests, tr.done)
	}
	if _, waits := tr.gate.Facts(events.ApprovalID(firstEffect(log))); waits {
		tr.t.Fatal("the gate still knows the effect")
	}
}

func firstEffect(log *memoryLog) string {
	for _, e := range log.all(events.KindEffectProposed) {
		return e.Effect
	}
	return ""
}

func TestAnApprovedEffectHappensWithItsApproval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &memoryLog{}
		tr := &trial{log: log, gate: New(t.Context(), log, events.SessionFacts{Caller: "agent"}, nil)}
		var permit Permit
		go func() {
			tr.err = tr.gate.Pass(t.Context(), Passage{
				Scope: events.Scope{Session: "s", Caller: "agent"}, Effect: events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: "click"},
				Held: func(h *Hold) { tr.hold = h },
				Do:   func(p Permit) error { permit = p; return nil },
			})
		}()
		synctest.Wait()
		tr.decide(events.RequireApproval)
		_, _ = tr.deliver(func(events.Effect) events.Payload {
			return events.ApprovalRequested{Expires: time.Now().Add(time.Hour)}
		})
		time.Sleep(time.Minute)
		synctest.Wait()
		if tr.hold == nil || permit.Effect != "" {
			t.Fatal("the effect is not held")
		}
		tr.answer(events.Approved)
		synctest.Wait()
		if tr.err != nil || permit.Approval != tr.hold.ID || tr.gate.facts(events.Effect{}).Actions != 1 {
			t.Errorf("got %v and %+v", tr.err, permit)
		}
	})
}

func TestOnlyAWriteThatIsNotHarmlessWaitsForTheDisk(t *testing.T) {
	for class, synced := range map[events.Class]int{"": 0, events.Harmless: 0, events.Change: 1, events.Grave: 1} {
		for _, syncErr := range []error{nil, errors.New("the disk has failed")} {
			synctest.Test(t, func(t *testing.T) {
				log := &memoryLog{syncErr: syncErr}
				tr := &trial{log: log, gate: New(t.Context(), log, events.SessionFacts{Caller: "agent"}, nil)}
				go func() {
					tr.err = tr.gate.Pass(t.Context(), Passage{
						Scope: events.Scope{Session: "s", Caller: "agent"}, Effect: events.Effect{Kinds: []events.EffectKind{events.EffectRequest}, Request: &events.Request{}},
						Do: func(Permit) error {
							if tr.done++; log.synced != synced {
								t.Errorf("a %q write went out with %d records synced", class, log.synced)
							}
							return nil
						},
					})
				}()
				synctest.Wait()
				_, _ = tr.deliver(func(e events.Effect) events.Payload {
					return events.PolicyDecided{Decision: events.Decision{Action: events.Allow, Class: class}, Effect: e}
				})
				synctest.Wait()
				if stopped := syncErr != nil && synced > 0; (tr.err != nil) != stopped || (tr.done == 0) != stopped {
					t.Errorf("a %q write was done %d times, with %v", class, tr.done, tr.err)
				}
			})
		}
	}
}
