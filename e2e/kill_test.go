package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	kills    = flag.Int("kills", 4, "how often to kill the server")
	killSeed = flag.Uint64("kill-seed", 1, "picks the moments of the kills, the clicks and the reviewer's answers")
)

// killPage has a button for each of killWrites.
const killPage = `<form method=post action="/form?%[1]s"><button>Next</button></form>
	<button onclick="fetch('/api?%[1]s', {method: 'PUT'})">Note</button>
	<button onclick="ws.send(JSON.stringify({type: 'search'}))">Look</button>
	<button onclick="ws.send(JSON.stringify({type: 'order', amount: 900}))">Offer</button>
	<p id=out></p><script>const ws = new WebSocket(origin.replace('http', 'ws') + '/socket?%[1]s');
	ws.onopen = () => out.append('Open'); ws.onmessage = () => out.append(' Echo')</script>`

// killWrite is a kind of write, and what the default rules and the reviewer make of it.
type killWrite struct {
	button, request string // the request has a place for the page's query
	harmless        bool
	always          bool // the reviewer gives a standing answer; otherwise approves or rejects it each time
}

var killWrites = []killWrite{
	{button: "Look", request: "MESSAGE /socket?%s search", harmless: true},
	{button: "Offer", request: "MESSAGE /socket?%s order"},
	{button: "Note", request: "PUT /api?%s", always: true},
	{button: "Next", request: "POST /form?%s"},
}

// killSite counts what arrives, over HTTP and WebSockets.
type killSite struct {
	*rig.Site
	news chan struct{} // one for each arrival

	mu      sync.Mutex
	arrived map[string]int
}

func newKillSite(t *testing.T) *killSite {
	s := &killSite{arrived: map[string]int{}, news: make(chan struct{}, 100)}
	page := func(w http.ResponseWriter, r *http.Request) {
		s.note(r.Method + " " + r.URL.RequestURI())
		rig.HTML(fmt.Sprintf(killPage, r.URL.RawQuery))(w, r)
	}
	s.Site = rig.NewSite(t, rig.Routes{"/page": page, "/form": page, "/api": page, "/socket": s.socket})
	return s
}

func (s *killSite) socket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	for {
		kind, data, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		var message struct{ Type string }
		_ = json.Unmarshal(data, &message) // a garbled one counts as a request that nobody meant
		s.note("MESSAGE " + r.URL.RequestURI() + " " + message.Type)
		_ = conn.Write(r.Context(), kind, data) // the next read fails too
	}
}

func (s *killSite) note(request string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrived[request]++
	select {
	case s.news <- struct{}{}:
	default:
	}
}

// workUntilKilled loads pages and writes from them. It enters in meant whether the reviewer set out to approve each write that is not harmless.
func workUntilKilled(agent *rig.Agent, site string, round int, meant map[string]bool) {
	ctx, random := agent.T.Context(), rand.New(rand.NewPCG(*killSeed, uint64(round)+1))
	for n := 0; ; n++ {
		query := fmt.Sprintf("n=%d-%d", round, n)
		if _, err := agent.Try(ctx, "navigate", obj{"url": site + "/page?" + query}); err != nil {
			return
		}
		_, _ = agent.Try(ctx, "act", obj{"action": "wait", "value": "Open"}) // the next load finds the server dead
		for _, i := range random.Perm(len(killWrites)) {
			w := killWrites[i]
			approve := w.always || random.IntN(4) > 0
			if !w.harmless {
				meant[fmt.Sprintf(w.request, query)] = approve
			}
			r, _ := agent.Try(ctx, "act", obj{"action": "click", "target": obj{"name": w.button}})
			if id := r.Str("approval_id"); id != "" {
				answer := []string{"approvals", "reject", id}
				if w.always {
					answer = []string{"approvals", "approve", id, "--for", "always"}
				} else if approve {
					answer = []string{"approvals", "approve", id}
				}
				if agent.Command(answer...).Run() == nil {
					_, _ = agent.Try(ctx, "ask_human", obj{"reason": "a write"})
				}
			}
			if w.button == "Next" { // the page may have gone
				break
			}
		}
	}
}

func TestWhatArrivedIsInTheLogHoweverTheServerIsKilled(t *testing.T) {
	t.Parallel()
	site, home, meant := newKillSite(t), rig.NewHome(t), map[string]bool{}
	random := rand.New(rand.NewPCG(*killSeed, 0))
	for round := range *kills {
		agent, dead := home.Agent(), make(chan struct{})
		for len(site.news) > 0 {
			<-site.news
		}
		go func() {
			defer close(dead)
			workUntilKilled(agent, site.URL, round, meant)
		}()
		// Counting arrivals spreads the kills over the work, however fast the machine is.
		arrivals := 1 + random.IntN(3)
		if round == 0 { // so that even a short run has approved writes and messages
			arrivals = 8
		} else if round%10 == 3 { // killed while it starts
			arrivals = 0
		}
		for range arrivals {
			select {
			case <-site.news:
			case <-time.After(testkit.Patience):
				t.Fatalf("nothing more arrives in round %d:\n%.3000s", round, agent.Transcript())
			}
		}
		<-time.After(time.Duration(random.IntN(300)) * time.Millisecond) // the random moment
		testkit.Must(t, agent.Cmd.Process.Kill())
		<-dead
		_ = agent.Session.Close() // it was killed
	}
	testkit.Must(t, visitFrom(home, "<h1>After</h1>").Session.Close())

	started, approved := startedRequests(t, home)
	site.mu.Lock()
	defer site.mu.Unlock()
	byMethod, asked := map[string]int{}, 0
	for request, n := range site.arrived {
		byMethod[strings.Fields(request)[0]]++
		if n != 1 || !started[request] {
			t.Errorf("%s arrived %d times; started in the log: %v", request, n, started[request])
		}
		approve, asks := meant[request]
		if asks {
			asked++
		}
		if asks && (!approve || !approved[request]) {
			t.Errorf("%s arrived; approved by the reviewer: %v, and in the log before it started: %v", request, approve, approved[request])
		}
	}
	for _, r := range jsonLines[verified](t, home.Run("audit", "verify", "--json")) {
		if r.Faults != 0 || r.Sealed == 0 {
			t.Errorf("verify: %+v", r)
		}
	}
	t.Logf("%d kills; %d requests arrived, %v; %d of them needed an approval", *kills, len(site.arrived), byMethod, asked)
	if asked == 0 || byMethod["MESSAGE"] == 0 {
		t.Error("no approved write arrived, or no message, which proves nothing")
	}
}

// startedRequests returns the requests that the log has as started, and those of them that it has as approved before that.
func startedRequests(t *testing.T, home *rig.Home) (started, approved map[string]bool) {
	type event struct {
		Type, Effectid string
		Data           struct {
			Effect   struct{ Request events.Request }
			Outcome  events.Outcome
			Approval string
		}
	}
	proposed, outcomes := map[string]string{}, map[string]events.Outcome{}
	started, approved = map[string]bool{}, map[string]bool{}
	for _, e := range jsonLines[event](t, home.Run("audit", "export")) {
		switch e.Type {
		case "dragonhead.effect.proposed.v1":
			r := e.Data.Effect.Request
			address, err := url.Parse(r.URL)
			testkit.Must(t, err)
			proposed[e.Effectid] = r.Method + " " + address.RequestURI()
			for _, f := range r.Fields {
				if f.Name == "type" {
					proposed[e.Effectid] += " " + f.Value
				}
			}
		case "dragonhead.approval.resolved.v1":
			outcomes[events.ApprovalID(e.Effectid)] = e.Data.Outcome
		case "dragonhead.effect.started.v1":
			started[proposed[e.Effectid]] = true
			approved[proposed[e.Effectid]] = outcomes[e.Data.Approval] == events.Approved
		}
	}
	return started, approved
}
