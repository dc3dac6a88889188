package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

var kills = flag.Int("kills", 4, "how often to kill the server")

func TestWhatArrivedIsInTheLogHoweverTheServerIsKilled(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	arrived, first := map[string]int{}, make(chan struct{}, 1)
	note := func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		arrived[r.Method+" "+r.URL.RequestURI()]++
		mu.Unlock()
		select {
		case first <- struct{}{}:
		default:
		}
		rig.HTML(fmt.Sprintf(`<form method=post action="/form?%s"><button>Next</button></form>
			<button onclick="fetch('/api?%[1]s', {method: 'PUT'})">Note</button>`, r.URL.RawQuery))(w, r)
	}
	site, home := rig.NewSite(t, rig.Routes{"/page": note, "/form": note, "/api": note}), rig.NewHome(t).Policy("[]")
	random := rand.New(rand.NewPCG(1, 2))
	for round := range *kills {
		agent, dead := home.Agent(), make(chan struct{})
		select {
		case <-first:
		default:
		}
		go func() {
			defer close(dead)
			for n, err := 0, error(nil); err == nil; n++ {
				_, err = agent.Try(t.Context(), "navigate", obj{"url": fmt.Sprintf("%s/page?n=%d-%d", site.URL, round, n)})
				for _, name := range []string{"Note", "Next"} {
					_, _ = agent.Try(t.Context(), "act", obj{"action": "click", "target": obj{"name": name}})
				}
			}
		}()
		if round%10 != 3 { // the others are killed while they start
			<-first
		}
		<-time.After(time.Duration(random.IntN(600)) * time.Millisecond) // the random moment
		testkit.Must(t, agent.Cmd.Process.Kill())
		<-dead
		_ = agent.Session.Close() // it was killed
	}
	testkit.Must(t, visitFrom(home, "<h1>After</h1>").Session.Close())

	type event struct {
		Type, Effectid string
		Data           struct {
			Effect struct{ Request struct{ Method, URL string } }
		}
	}
	proposed, started := map[string]string{}, map[string]bool{}
	for _, e := range jsonLines[event](t, home.Run("audit", "export")) {
		switch e.Type {
		case "dragonhead.effect.proposed.v1":
			proposed[e.Effectid] = e.Data.Effect.Request.Method + " " + strings.TrimPrefix(e.Data.Effect.Request.URL, site.URL)
		case "dragonhead.effect.started.v1":
			started[proposed[e.Effectid]] = true
		}
	}
	mu.Lock()
	defer mu.Unlock()
	for request, n := range arrived {
		if n != 1 || !started[request] {
			t.Errorf("%s arrived %d times; started in the log: %v", request, n, started[request])
		}
	}
	for _, r := range jsonLines[verified](t, home.Run("audit", "verify", "--json")) {
		if r.Faults != 0 || r.Sealed == 0 {
			t.Errorf("verify: %+v", r)
		}
	}
	if t.Logf("%d kills, %d requests", *kills, len(arrived)); len(arrived) == 0 {
		t.Error("nothing arrived")
	}
}
