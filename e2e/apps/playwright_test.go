//go:build apps

package apps

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestPlaywrightConnectsThroughManagedCDP(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<p>Total: $900</p><a href="/popup" target="_blank">Policy</a>
		<form method="post" action="/expenses"><label>Note <input name="note"></label><button>Confirm expense</button></form>
		<iframe></iframe><script>document.querySelector("iframe").src = "http://localhost:" + location.port + "/frame"</script>`)})
	other := rig.NewSite(t, nil)
	home := rig.NewHome(t, "NAVIGATION_ALLOW_PRIVATE_NETWORK=false", "NAVIGATION_ALLOWED_ORIGINS="+site.URL+","+site.CrossSiteURL())

	if out, err := exec.CommandContext(t.Context(), "node", "testdata/playwright/debug.mjs", home.CDP().URL, site.URL, other.URL).CombinedOutput(); err != nil {
		t.Fatalf("playwright-core (make test-apps installs it): %v\n%s", err, out)
	}
	if got := site.Bodies("POST /expenses"); !slices.Equal(got, []string{"note=D%C3%AEner+%F0%9F%90%89"}) {
		t.Errorf("the expense, which no rule holds here, arrived as %q", got)
	}
	if site.Hits("GET /second") != 1 || other.Total() != 0 {
		t.Errorf("the debugger's own context made %d requests to the admitted site, and %d reached the other", site.Hits("GET /second"), other.Total())
	}
}
