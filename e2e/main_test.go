package e2e

import (
	"maps"
	"os"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type obj = rig.Obj

// browsing is an agent on the front page of a site.
type browsing struct {
	*rig.Agent
	site   *rig.Site
	opened rig.Reply
}

// visit runs the test in parallel, in a new home with the default settings.
func visit(t *testing.T, page string, more ...rig.Routes) browsing {
	t.Helper()
	t.Parallel()
	return visitFrom(rig.NewHome(t), page, more...)
}

// visitWithoutDefaults is visit for a test about something else than which writes ask.
func visitWithoutDefaults(t *testing.T, page string, more ...rig.Routes) browsing {
	t.Helper()
	t.Parallel()
	return visitFrom(rig.NewHome(t, noDefaults), page, more...)
}

const noDefaults = "POLICY_DEFAULTS=off"

func visitFrom(home *rig.Home, page string, more ...rig.Routes) browsing {
	home.T.Helper()
	routes := rig.Routes{"/": rig.HTML(page)}
	for _, r := range more {
		maps.Copy(routes, r)
	}
	v := browsing{site: rig.NewSite(home.T, routes), Agent: home.Agent()}
	v.opened = v.Open(v.site.URL + "/")
	return v
}

// arrived ends the test unless the site has had exactly n requests of a kind.
func (v browsing) arrived(request string, n int) {
	v.T.Helper()
	if got := v.site.Hits(request); got != n {
		v.T.Fatalf("the site has had %s %d times, want %d", request, got, n)
	}
}
