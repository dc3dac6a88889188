//go:build apps

package apps

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// openLongPage opens a page that has a number of elements between its first words and its last.
func openLongPage(t *testing.T, elements int) (*rig.Agent, rig.Reply) {
	t.Helper()
	var page strings.Builder
	page.WriteString("<h1>The beginning</h1>")
	for i := range elements / 5 {
		fmt.Fprintf(&page, "<p><b>Row</b> <i>%d</i> <b>of</b> <i>many</i></p>", i)
	}
	page.WriteString("<button>The end</button>")
	a := rig.NewHome(t).Agent()
	return a, a.Expect(a.Open(rig.NewSite(t, rig.Routes{"/": rig.HTML(page.String())}).URL), "page", "^# The beginning")
}

func TestLargePageIsReadToItsEnd(t *testing.T) {
	a, opened := openLongPage(t, 50_000)
	if warning := opened.Str("partial"); warning != "" {
		t.Errorf("a page within the limit is called partial: %s", warning)
	}
	a.Expect(a.Read(obj{"query": "The end"}), "page", "button The end")
}

func TestPagePastTheLimitSaysItIsPartial(t *testing.T) {
	const warning = "200,000 elements.*end is missing"
	a, opened := openLongPage(t, 201_000)
	a.Expect(opened, "partial", warning)
	if search := a.Expect(a.Read(obj{"query": "The end"}), "partial", warning); search.Str("page") != "" {
		t.Errorf("the page was read past the limit: %s", search.Text)
	}
}
