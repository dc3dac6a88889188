package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// framed puts a page's content between a site's navigation and its footer. more is in the middle of the navigation.
func framed(content, more string) string {
	links := func(names ...string) (list string) {
		for _, name := range names {
			list += fmt.Sprintf(`<li><a href="/%s">All the %[1]s</a>`, name)
		}
		return list
	}
	return `<nav><ul>` + links("orders", "invoices", "customers", "products", "returns") + more + links("reports", "coupons", "suppliers", "parcels", "reviews") +
		`</ul></nav><main>` + content + `</main><footer><p><a href="javascript:void 0">Archive this</a><p><button>Delete this</button></footer>`
}

func TestASitesNavigationIsSentOnce(t *testing.T) {
	const admin = `<li><a href="/admin">Admin</a>`
	v := visit(t, framed("<h1>Home</h1>", admin), rig.Routes{
		"/orders": rig.HTML(framed("<h1>Orders</h1>", admin)), "/reviews": rig.HTML(framed("<h1>Reviews</h1>", "")),
		"/long": rig.HTML(framed("<h1>Long</h1>"+strings.Repeat("<p>Some words that fill the page", 600), "")),
	})
	id := func(name string) int { return v.ID(v.opened, name) }
	click := func(name string) rig.Reply { return v.Act(obj{"action": "click", "target_id": id(name)}) }
	asBefore := func(from, to string) string {
		return fmt.Sprintf("--- as on the last page: [%d All the %s] … [%d All the %s] ---\n", id("All the "+from), from, id("All the "+to), to)
	}
	starts := func(r rig.Reply, want string) {
		t.Helper()
		if !strings.HasPrefix(r.Str("page"), want) {
			t.Errorf("want the page to start with\n%s\ngot %s", want, r.Text)
		}
	}

	orders := v.OK(click("All the orders"))
	starts(orders, asBefore("orders", "reviews")+"# Orders")
	// What may do another thing on each page is sent again, under a new id.
	hasAll(t, orders.Text, "Archive this", "Delete this")
	v.Fails(click("Archive this"), "stale_target", "")
	v.Fails(click("button Delete this"), "stale_target", "")

	starts(v.OK(click("All the reviews")), asBefore("orders", "returns")+asBefore("reports", "reviews")+"# Reviews")
	v.Fails(click("Admin"), "stale_target", "")

	whole := fmt.Sprintf("[%d All the orders][", id("All the orders"))
	starts(v.Call("get_state", obj{"format": "outline"}), whole)
	starts(v.Call("navigate", obj{"url": v.site.URL + "/orders", "budget": 5000}), whole)

	// Another site's is not known, nor is one that a budget has cut off.
	lacks(t, "another site's page", v.Open(v.site.CrossSiteURL()+"/long").Text, "as on the last page", "All the")
	hasAll(t, v.Open(v.site.CrossSiteURL()+"/orders").Text, "All the orders", "All the reviews")
}
