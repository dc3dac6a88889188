//go:build apps

package apps

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// longPage has a number of elements between its first words and its last.
func longPage(t *testing.T, elements int) *rig.Agent {
	t.Helper()
	var page strings.Builder
	page.WriteString("<h1>The beginning</h1>")
	for i := range elements / 5 {
		fmt.Fprintf(&page, "<p><b>Row</b> <i>%d</i> <b>of</b> <i>many</i></p>", i)
	}
	page.WriteString("<button>The end</button>")
	a := rig.NewHome(t).Agent()
	a.Expect(a.Open(rig.NewSite(t, rig.Routes{"/": rig.HTML(page.String())}).URL), "page", "^# The beginning")
	return a
}

func TestLargePageIsReadToItsEnd(t *testing.T) {
	a := longPage(t, 50_000)
	if end := a.Expect(a.Read(obj{"query": "The end"}), "page", "button The end"); end.Str("partial") != "" {
		t.Errorf("a page within the limit is called partial: %s", end.Text)
	}
}

func TestPagePastTheLimitSaysItIsPartial(t *testing.T) {
	a := longPage(t, 201_000)
	for _, args := range []obj{{"format": "outline"}, {"format": "outline", "query": "The end"}, {"format": "json"}} {
		reply := a.Expect(a.Call("get_state", args), "partial", "200,000 elements.*end is missing")
		if strings.Contains(reply.Text, "button The end") {
			t.Errorf("the page was read past the limit: %s", reply.Text)
		}
	}
}
