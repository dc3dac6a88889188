package relay_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/directory"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/workertest"
)

type args = map[string]any

const (
	act, read, ask, session = toolspec.Act, toolspec.GetState, toolspec.AskHuman, toolspec.Session

	lost    = `^{"status":"failed","code":"session_lost"`
	unknown = `^{"status":"outcome_unknown","code":"session_lost"`
)

var crash = events.SessionClosed{Reason: events.CloseCrashed, Message: "Chromium crashed (restart #1)."}

type fixture struct {
	*workertest.Worker
	t      *testing.T
	client *relay.Client
	limit  time.Duration // of each call
}

func setUp(t *testing.T, trust bool) *fixture {
	t.Parallel()
	w := workertest.New(t)
	client, err := relay.NewClient(w.As(events.Edge), "owner", trust, nil)
	testkit.Must(t, err)
	return &fixture{Worker: w, t: t, client: client, limit: testkit.Patience}
}

// start sends a call, and returns a function that waits for its answer, which must match a pattern.
func (f *fixture) start(tool string, a args) func(pattern string) {
	call := relay.Call{Tool: tool, Args: a, Acts: tool == act || tool == session, Deadline: time.Now().Add(f.limit), Sent: func() {}, Progress: func(string) {}}
	done := make(chan *relay.Answer, 1)
	go func() { done <- f.client.Call(f.t.Context(), call) }()
	return func(pattern string) {
		f.t.Helper()
		if got := (<-done).JSON; !regexp.MustCompile(pattern).Match(got) {
			f.t.Fatalf("%s gave %s, want %s", tool, got, pattern)
		}
	}
}

// openOwn makes a call that must open the client's own session, and returns the request for it.
func (f *fixture) openOwn() events.Event {
	f.t.Helper()
	want := f.start(read, args{})
	request := f.Open()
	f.Complete(f.Take(), `{}`)
	want(`^{}$`)
	return request
}

func (f *fixture) hold(approval string) workertest.Call {
	f.t.Helper()
	want := f.start(act, args{})
	call := f.Take()
	f.Hold(call, approval)
	want("requires_human_approval")
	return call
}

func TestAFailedOpenIsExplainedAndTriedAgain(t *testing.T) {
	f := setUp(t, false)
	want := f.start(act, args{})
	f.Say(f.Next(events.KindSessionRequested), events.SessionClosed{Reason: events.CloseUnavailable, Message: "Install <chromium>."})
	want(`^{"status":"failed","code":"browser_unavailable","message":"Install <chromium>."}$`)
	f.openOwn()
}

func TestOpeningEndsWithTheCallsDeadline(t *testing.T) {
	f := setUp(t, false)
	f.limit = 2 * time.Second
	f.start(act, args{})(`"failed","code":"browser_unavailable".*browser service.* within [12]s`)
}

func TestAtTheDeadlineOnlyAnActionIsUnknown(t *testing.T) {
	f := setUp(t, false)
	f.openOwn()
	f.limit = 2 * time.Second
	for tool, status := range map[string]string{act: "outcome_unknown", read: "failed"} {
		f.start(tool, args{})(`^{"status":"` + status + `","code":"timeout"`)
		if call := f.Take(); f.Next(events.KindCallCancelled).Call != call.Call {
			t.Error("another call was cancelled")
		}
	}
	f.limit = 0
	f.start(act, args{})(`"failed","code":"timeout","message":"Nothing was done`)
}

func TestALossInFlightIsUnknownOnlyAfterAnActionStarted(t *testing.T) {
	f := setUp(t, false)
	audit := f.As(events.Audit)
	for _, tc := range []struct {
		tool    string
		started bool
		want    string
	}{{act, true, unknown}, {act, false, lost}, {read, true, lost}} {
		request := f.openOwn()
		want := f.start(tc.tool, args{})
		if call := f.Take(); tc.started {
			f.Say(call.Event, events.EffectStarted{})
		}
		_, err := audit.Publish(t.Context(), request.Next(), events.SessionLost{})
		testkit.Must(t, err)
		want(tc.want)
	}
}

func TestALossAfterApprovalNeverReadsAsNothingDone(t *testing.T) {
	f := setUp(t, false)
	resume := func() (request events.Event, held workertest.Call) {
		request, held = f.openOwn(), f.hold("a")
		f.Say(held.Event, events.EffectStarted{Approval: "a"})
		return request, held
	}
	loseDuring := func(request events.Event, tool, pattern string) {
		t.Helper()
		want := f.start(tool, args{})
		f.Take()
		f.Say(request, crash)
		want(pattern)
	}
	for tool, pattern := range map[string]string{ask: unknown, act: unknown, read: lost + ".*had been approved and started"} {
		request, _ := resume()
		loseDuring(request, tool, pattern)
	}

	// Once the agent has heard the end, a loss is only a loss.
	request, held := resume()
	f.Complete(held, `{}`)
	want := f.start(ask, args{})
	f.Complete(f.Take(), `{"approved":true}`)
	want(`^{"approved":true}$`)
	loseDuring(request, act, lost+`.*#1\)\."}$`)
}

func TestALossIsReportedOnceButItsHandleStaysDead(t *testing.T) {
	f := setUp(t, false)
	request := f.openOwn()
	want := f.start(session, args{"op": "list"})
	f.Take()
	f.Say(request, crash)
	want(`"sessions":\[\]`)
	f.start(act, args{})(lost + ".*restart #1")
	f.openOwn()
	f.start(read, args{"session": request.Session})(lost)
	f.start(read, args{"session": "*"})(`"session_not_found"`)
}

func TestSessionsAreOpenedListedAndClosed(t *testing.T) {
	f := setUp(t, false)
	own := f.openOwn().Session
	want := f.start(session, args{"op": "open"})
	other := f.Open().Session
	want(`^{"status":"ok","session":"` + other + `","message":"[^"]*still go to ` + own + `\."}$`)

	want = f.start(session, args{"op": "list"})
	f.Complete(f.Take(), `{"tabs":["Q&A"]}`)
	f.Complete(f.Take(), `{"tabs":["Q&A"]}`)
	want(regexp.QuoteMeta(fmt.Sprintf(`{"untrusted_content":true,"sessions":[{"session":%q,"default":true,"tabs":["Q&A"]},{"session":%q,"tabs":["Q&A"]}]}`, own, other)))

	want = f.start(session, args{"op": "close", "session": own})
	call := f.Take()
	if call.Session != own || call.Args != `{"op":"close"}` {
		t.Errorf("session %s got %s", call.Session, call.Args)
	}
	f.Complete(call, `{"status":"ok"}`)
	want("ok")
	f.reaches(events.Event{Scope: events.Scope{Session: other}}) // a close that was asked for is no loss to report
}

// open opens a session by name, and returns the request for it.
func (f *fixture) open(profile string) events.Event {
	f.t.Helper()
	want := f.start(session, args{"op": "open", "profile": profile})
	request := f.Open()
	want(`"ok"`)
	return request
}

// reaches checks where a call without a handle goes.
func (f *fixture) reaches(request events.Event) {
	f.t.Helper()
	want := f.start(read, args{})
	call := f.Take()
	if call.Session != request.Session {
		f.t.Errorf("the call went to %s, want %s", call.Session, request.Session)
	}
	f.Complete(call, `{}`)
	want(`^{}$`)
}

// crashUnnoticed ends sessions, and waits until the edge knows. The agent is not told.
func (f *fixture) crashUnnoticed(open int, requests ...events.Event) {
	f.t.Helper()
	want := f.start(session, args{"op": "list"})
	for range open {
		call := f.Take()
		if slices.ContainsFunc(requests, func(e events.Event) bool { return e.Session == call.Session }) {
			f.Say(call.Event, crash)
		} else {
			f.Complete(call, `{}`)
		}
	}
	want("sessions")
}

func TestALostSessionIsReportedBeforeACallGoesToAnother(t *testing.T) {
	f := setUp(t, false)
	work, other := f.open("work"), f.open("")
	f.crashUnnoticed(2, work)
	f.start(act, args{})(lost + ".*op open and profile work.*" + work.Session + ".*still open: " + other.Session)
	f.reaches(other)

	f.crashUnnoticed(3, other, f.open(""), f.open(""))
	f.start(act, args{})(lost) // once for all three
	f.openOwn()
}

func TestASessionThatIsBeingClosedGetsNoCallWithoutAHandle(t *testing.T) {
	f := setUp(t, false)
	first, second := f.open(""), f.open("")
	want := f.start(session, args{"op": "close", "session": first.Session})
	closing := f.Take()
	f.reaches(second)
	f.Say(closing.Event, events.CallCompleted{Reply: closing.Reply(events.StatusFailed, `{"status":"failed"}`)})
	want("failed")
	f.start(act, args{})(`"session_required".*` + first.Session + ", " + second.Session)
}

func TestAClientHasALimitedNumberOfSessions(t *testing.T) {
	f := setUp(t, false)
	for range 200 {
		want := f.start(session, args{"op": "open"})
		f.Open()
		want(`"ok"`)
	}
	f.start(session, args{"op": "open"})(`"too_many_sessions"`)
	f.start(read, args{})(`"session_required".*session: (\w+, ){10}and more`)
}

func TestAskHumanIsRelayedOnlyForATrustedClientsOpenApprovals(t *testing.T) {
	for _, trust := range []bool{false, true} {
		t.Run(fmt.Sprint(trust), func(t *testing.T) {
			f := setUp(t, trust)
			f.openOwn()
			scope := f.hold("settled").Next()
			scope.Approval = "settled"
			_, err := f.As(events.HITL).Publish(t.Context(), scope, events.ApprovalResolved{Outcome: events.Rejected})
			testkit.Must(t, err)
			f.hold("open")
			want := f.start(ask, args{})
			if trust {
				var relayed events.ApprovalRelayed
				e := f.Next(events.KindApprovalRelayed)
				testkit.Must(t, json.Unmarshal(e.Data, &relayed))
				if e.Approval != "open" || relayed != (events.ApprovalRelayed{Approve: true, Channel: "ask_human"}) {
					t.Errorf("relayed %s for %s", e.Data, e.Approval)
				}
			}
			f.Complete(f.Take(), `{}`)
			want(`^{}$`)
		})
	}
}

func TestARefusedWriteSaysThatNothingWasDone(t *testing.T) {
	f := setUp(t, false)
	f.openOwn()
	js, err := jetstream.New(f.As(bus.Setup).NATS())
	testkit.Must(t, err)
	stream, err := js.Stream(t.Context(), bus.LogStream)
	testkit.Must(t, err)
	cfg := stream.CachedInfo().Config
	cfg.MaxMsgSize = 1
	_, err = js.UpdateStream(t.Context(), cfg)
	testkit.Must(t, err)
	const refused = `"failed","code":"log_unavailable","message":"Nothing was done`
	f.start(act, args{})(refused)
	f.start(session, args{"op": "open"})(refused)
}

func TestACallEndsByItsDeadlineWhileTheLogIsAway(t *testing.T) {
	f := setUp(t, false)
	f.openOwn()
	f.Server.Shutdown()
	f.limit = time.Second
	f.start(act, args{})(`"outcome_unknown","code":"timeout","message":"The log did not answer`)
}

func TestASharedSessionThatOpensLateServesUntilItIsLost(t *testing.T) {
	f := setUp(t, false)
	conn := f.As(events.Edge)
	sessions, err := directory.Open(t.Context(), conn)
	testkit.Must(t, err)
	f.client, err = relay.NewClient(conn, "owner", false, &relay.Shared{Directory: sessions, MaxSessions: 1, Idle: time.Hour})
	testkit.Must(t, err)
	f.limit = 2 * time.Second
	f.start(session, args{"op": "open"})(`browser_unavailable`)
	request := f.Open()

	f.limit = testkit.Patience
	want := f.start(read, args{"session": request.Session})
	f.Complete(f.Take(), `{"status":"ok"}`)
	want(`"ok"`)
	f.Say(request, crash)
	f.start(act, args{"session": request.Session, "call_id": "pay"})(lost + ".*sent this call before")
}
