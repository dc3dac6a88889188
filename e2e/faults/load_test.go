//go:build faults

package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/toolspec"
)

type obj = rig.Obj

const (
	jobsPerPage = 10
	// resendPause keeps an agent from spinning while there is nobody to answer it.
	resendPause = 50 * time.Millisecond
)

// load is the agents, their reviewer and the site that they work on.
type load struct {
	m        *team
	site     *rig.Site
	stopping atomic.Bool
	cancel   context.CancelFunc
	running  sync.WaitGroup
	agents   []*agent

	mu       sync.Mutex
	deeds    []*deed
	toldLost map[string]bool // sessions
	lapped   tally
	total    tally
}

// deed is something that an agent set out to do, which the site sees as one request that is like no other.
type deed struct {
	request  string // such as "POST /pay/3-17-0"
	session  string
	approval string // if it was held
	approve  bool   // what the reviewer makes of it
	answered bool   // the reviewer was told that the answer counts
	status   string // as the agent last heard
	doubtful bool   // the agent was told to check, lost an answer, saw a load fail, or did not see its post received
}

type tally struct {
	calls, resent int
	slowest       time.Duration
	troubles      map[string]int // by code
}

func (y tally) String() string {
	return fmt.Sprintf("%5d calls, %3d resent, slowest %4.1f s, %v", y.calls, y.resent, y.slowest.Seconds(), y.troubles)
}

// form has a pair of buttons for each job, and shows what became of the last post.
func form(w http.ResponseWriter, r *http.Request) {
	var page strings.Builder
	page.WriteString(`<p id=news></p><script>const post = (to) => fetch(to, {method: 'POST'})
		.then((r) => news.textContent = (r.ok ? 'Received POST ' : 'Refused ') + to, () => news.textContent = 'Failed ' + to)</script>`)
	for n := range jobsPerPage {
		fmt.Fprintf(&page, `<p><button onclick="post('/save/%s-%d')">Save %[2]d</button> <button onclick="post('/pay/%[1]s-%[2]d')">Pay %[2]d</button>`, path.Base(r.URL.Path), n)
	}
	rig.HTML(page.String())(w, r)
}

func startLoad(m *team) *load {
	l := &load{m: m, toldLost: map[string]bool{}, lapped: tally{troubles: map[string]int{}}, total: tally{troubles: map[string]int{}}}
	l.site = rig.NewSite(m.T, rig.Routes{"/form/": form})
	ctx, cancel := context.WithCancel(m.T.Context())
	l.cancel = cancel
	m.T.Cleanup(func() {
		cancel()
		l.running.Wait()
	})
	for i := range *sessions {
		a := &agent{load: l, name: i, random: rand.New(rand.NewPCG(*seed, uint64(i+1)))}
		l.agents = append(l.agents, a)
		l.running.Go(func() { a.work(ctx) })
	}
	return l
}

// awaitProgress waits until every agent has begun and finished a job.
func (l *load) awaitProgress() {
	l.m.T.Helper()
	begun := make([]int64, len(l.agents))
	for i, a := range l.agents {
		begun[i] = a.begun.Load()
	}
	for i, a := range l.agents {
		testkit.Eventually(l.m.T, fmt.Sprintf("agent %d finishes a new job", i), func() bool { return a.finished.Load() > begun[i] })
	}
}

// lap returns the tally since the last one.
func (l *load) lap() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	lapped := l.lapped
	l.lapped = tally{troubles: map[string]int{}}
	return lapped
}

func (l *load) stop() {
	l.stopping.Store(true)
	defer time.AfterFunc(2*testkit.Patience, func() {
		l.m.T.Error("an agent could not finish its job and close its session")
		l.cancel()
	}).Stop()
	l.running.Wait()
}

// agent works as docs/http.md advises: each acting call has a call_id, and is sent again if its answer is lost.
type agent struct {
	*load
	name            int
	random          *rand.Rand
	client          *rig.Agent
	session         string
	begun, finished atomic.Int64
}

// work loads one form after another, and now and then changes sessions.
func (a *agent) work(ctx context.Context) {
	working := func() bool { return !a.stopping.Load() && ctx.Err() == nil }
	for pages := 0; working(); pages++ {
		page := fmt.Sprintf("%d-%d", a.name, pages)
		ok := a.do(ctx, "GET /form/"+page, "navigate", obj{"url": a.site.URL + "/form/" + page})
		for n := a.random.IntN(jobsPerPage); ok && n < jobsPerPage && working(); n++ {
			ok = a.job(ctx, page, n)
		}
		if a.random.IntN(4) == 0 {
			a.leave(ctx)
		}
	}
	a.leave(ctx)
}

// job makes a post, with a click that is allowed or held.
func (a *agent) job(ctx context.Context, page string, n int) bool {
	job, button := a.begun.Add(1), "Save"
	if a.random.IntN(4) == 0 {
		button = "Pay"
	}
	request := fmt.Sprintf("POST /%s/%s-%d", strings.ToLower(button), page, n)
	ok := a.do(ctx, request, "act", obj{"action": "click", "target": obj{"name": fmt.Sprintf("%s %d", button, n)}})
	if ok {
		a.finished.Store(job)
	}
	return ok
}

func (a *agent) leave(ctx context.Context) {
	for a.session != "" && ctx.Err() == nil {
		if r, _ := a.call(ctx, "session", obj{"op": "close"}); r.Str("status") == "ok" {
			a.session = ""
		}
	}
}

// do reports whether a deed came to the end that was meant for it.
func (a *agent) do(ctx context.Context, request, tool string, args obj) bool {
	d := &deed{request: request, approve: a.random.IntN(4) > 0}
	args["call_id"] = request
	d.session = a.session
	r, resent := a.call(ctx, tool, args)
	a.session = cmp.Or(r.Str("session"), a.session)
	if d.session = cmp.Or(d.session, a.session); r.Str("status") == "requires_human_approval" {
		d.approval = r.Str("approval_id")
	}
	for r.Str("status") == "requires_human_approval" && ctx.Err() == nil {
		if !d.answered {
			verb := map[bool]string{true: "approve", false: "reject"}[d.approve]
			d.answered = a.m.reviewer.Load().Command("approvals", verb, d.approval).Run() == nil
		}
		switch asked, _ := a.call(ctx, "ask_human", obj{"reason": "a payment", "wait_ms": 2000}); {
		case asked.Fields["result"] != nil:
			r = asked.In("result")
		case asked.Str("code") == "session_lost":
			r, d.doubtful = asked, true
		case asked.Fields["pending"] == false: // the result went into an answer that was lost
			r, resent = a.call(ctx, tool, args)
		}
	}
	d.status = r.Str("status")
	d.doubtful = d.doubtful || d.status == "outcome_unknown" || r.Str("code") == "navigation_failed" || resent && r.Str("code") == "session_lost"
	if tool == "act" && d.status == "ok" && !strings.Contains(r.Text, "Received "+request) { // ok is about the click
		d.doubtful = true
		a.m.T.Logf("agent %d did not see %s received: %.300s", a.name, request, r.Text)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.deeds = append(a.deeds, d)
	return d.status == "ok" || d.status == "rejected"
}

// call sends a call until it gets an answer.
func (a *agent) call(ctx context.Context, tool string, args obj) (r rig.Reply, resent bool) {
	for ; ctx.Err() == nil; resent = true {
		began := time.Now()
		r, err := a.send(ctx, tool, args)
		a.note(r, time.Since(began), resent)
		if err == nil {
			return r, resent
		}
		<-time.After(resendPause)
	}
	return r, resent
}

func (a *agent) send(ctx context.Context, tool string, args obj) (r rig.Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, toolspec.CallLimit+time.Second)
	defer cancel()
	if a.client == nil {
		transport := &mcp.StreamableClientTransport{Endpoint: a.m.balancer.URL, DisableStandaloneSSE: true, MaxRetries: -1}
		transport.HTTPClient = &http.Client{Transport: rig.Remote{Token: rig.Token("team")}}
		protocol := []string{"", "2025-11-25"}[a.name%2]
		session, err := mcp.NewClient(&mcp.Implementation{Name: "busy agent", Version: "1"}, nil).Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
		if err != nil {
			return r, err
		}
		a.client = &rig.Agent{Home: a.m.Home, Session: session}
	}
	if r, err = a.client.In(a.session).Try(ctx, tool, args); err != nil {
		_ = a.client.Session.Close() // it has failed already
		a.client = nil
	}
	return r, err
}

func (a *agent) note(r rig.Reply, took time.Duration, resent bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	code := cmp.Or(r.Str("code"), r.In("result").Str("code"))
	for _, y := range []*tally{&a.lapped, &a.total} {
		y.calls, y.slowest = y.calls+1, max(y.slowest, took)
		if resent {
			y.resent++
		}
		if code != "" {
			y.troubles[code]++
		}
	}
	if code == "session_lost" {
		a.toldLost[a.session], a.session = true, ""
	} else if code != "" {
		a.m.T.Logf("agent %d: %.300s", a.name, r.Text)
	}
}
