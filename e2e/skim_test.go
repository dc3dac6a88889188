package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// longTable is a page whose first read ends early.
func longTable(after string) string {
	var rows strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&rows, `<tr><td>Order %d.<td>shipped<td><button onclick="note.textContent='Opened %[1]d'">Open</button>`, i)
	}
	return `<nav><a href=/home>Home</a></nav><main><h1>Orders</h1><p id=state>Up to date</p><table>` + rows.String() + `</table><p id=note>The end</p></main>` + after
}

func TestAVeryLongPageComesInPartsWithEachLineOnce(t *testing.T) {
	v := visit(t, longTable(""))
	part := v.Expect(v.opened, "left", "very long page")
	lacks(t, part.Text, "partial")
	all := part.Str("page")
	for part.Str("next_cursor") != "" {
		part = v.Call("get_state", obj{"cursor": part.Str("next_cursor"), "budget": 9000})
		lacks(t, part.Text, "warning", "partial", "very long page")
		all += "\n" + part.Str("page")
	}
	orders := regexp.MustCompile(`Order (\d+)\. ?\| ?shipped ?\| ?\[\d+ button Open\]`).FindAllStringSubmatch(all, -1)
	for i, order := range orders {
		if order[1] != fmt.Sprint(i) {
			t.Fatalf("order %s stands in place %d", order[1], i)
		}
	}
	if len(orders) != 1500 || strings.Count(all, "Order ") != 1500 {
		t.Errorf("got %d orders", len(orders))
	}
	hasAll(t, all, "The end", "Home]")
}

func TestChangesToAVeryLongPageLeaveOutWhatWasOnlyUnread(t *testing.T) {
	// The page changes by itself once it has been shown, and again for the click.
	shown := make(chan struct{})
	const listen = `<script>new EventSource('/news').onmessage = e => { e.target.close(); state.textContent = e.data; fetch('/heard') }</script>`
	v := visit(t, longTable(listen), rig.Routes{"/news": func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-shown:
		case <-r.Context().Done():
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: Two new orders\n\n")
	}})
	v.Expect(v.opened, "left", "very long page")
	close(shown)
	testkit.Eventually(t, "the page has changed", func() bool { return v.site.Hits("GET /heard") == 1 })
	third := regexp.MustCompile(`Order 3\..*?\[(\d+) button`).FindStringSubmatch(v.opened.Str("page"))[1]
	changes := v.Act(obj{"action": "click", "target_id": json.Number(third)}).Str("changes")
	hasAll(t, changes, "Two new orders", "Opened 3")
	lacks(t, changes, "Order ", "more")
}

func TestTheEndOfAVeryLongPageIsReadIfItsFirstPartDependsOnIt(t *testing.T) {
	const backdrop = `position:fixed;inset:0;background:#0008`
	eachPage(t, map[string]string{
		"dialog":   longTable(`<dialog id=d><button>Agree</button></dialog><script>d.showModal()</script>`),
		"unmarked": longTable(`<div style="` + backdrop + `"><p style="background:white"><button>Agree</button></p></div>`),
		"password": strings.Replace(longTable(`<input type=password value=hunter2hunter2>`), "Up to date", "Agree with hunter2hunter2", 1),
	}, func(t *testing.T, v browsing) {
		hasAll(t, v.opened.Str("page")[:200], "Agree")
		lacks(t, v.opened.Text, "hunter2")
	})
}
