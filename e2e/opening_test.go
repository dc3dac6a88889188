package e2e

import (
	"sync"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestABurstOfOpensFillsAWorkerExactly(t *testing.T) {
	t.Parallel()
	const room, asked = 4, 9
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(staysOnPage)})
	a := rig.NewHome(t, "BROWSER_MAX_SESSIONS=4").Agent()
	if r := a.Call("session", obj{"op": "open", "profile": "missing"}); r.Str("status") != "failed" { // it must give its place back
		t.Fatalf("a missing profile gave %s", r.Text)
	}
	replies := make([]rig.Reply, asked)
	var opening sync.WaitGroup
	for i := range replies {
		opening.Go(func() {
			var err error
			if replies[i], err = a.Try(t.Context(), "session", obj{"op": "open"}); err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	opened := 0
	for _, r := range replies {
		if r.Str("status") == "ok" {
			opened++
			a.In(r.Str("session")).Open(site.URL)
		} else {
			a.Fails(r, "at_capacity", "at capacity")
		}
	}
	if opened != room {
		t.Errorf("%d sessions opened on a worker for %d", opened, room)
	}
}
