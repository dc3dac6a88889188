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

// longTableWith is longTable with something in its first part too.
func longTableWith(first, after string) string {
	return strings.Replace(longTable(after), "<p id=state>Up to date</p>", first, 1)
}

// visitLongTableThen has the page run a script once its first part has been read.
func visitLongTableThen(t *testing.T, script string) browsing {
	shown := make(chan struct{})
	v := visit(t, longTable(`<script>new EventSource('/news').onmessage = e => { e.target.close(); `+script+` }</script>`),
		rig.Routes{"/news": rig.Gated(shown, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: now\n\n")
		})})
	v.Expect(v.opened, "left", "very long page")
	close(shown)
	return v
}

func TestAVeryLongPageComesInPartsWithEachLineOnce(t *testing.T) {
	v := visit(t, longTable(""))
	part := v.Expect(v.opened, "left", "very long page")
	hasNone(t, part.Text, "partial")
	all := part.Str("page")
	for part.Str("next_cursor") != "" {
		part = v.Call("get_state", obj{"cursor": part.Str("next_cursor"), "budget": 9000})
		hasNone(t, part.Text, "warning", "partial", "very long page")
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
	v := visitLongTableThen(t, `state.textContent = 'Two new orders'; fetch('/heard')`)
	testkit.Eventually(t, "the page has changed", func() bool { return v.site.Hits("GET /heard") == 1 })
	third := regexp.MustCompile(`Order 3\..*?\[(\d+) button`).FindStringSubmatch(v.opened.Str("page"))[1]
	changes := v.Act(obj{"action": "click", "target_id": json.Number(third)}).Str("changes")
	hasAll(t, changes, "Two new orders", "Opened 3")
	hasNone(t, changes, "Order ", "more")
}

func TestAnImageDoesNotComeOrGoWithTheWordsThatRepeatIt(t *testing.T) {
	const top = `<p><svg role=img aria-label="The end" width=20 height=20></svg></p><button onclick="note.hidden = !note.hidden">Toggle</button>`
	v := visit(t, longTableWith(top, ""))
	v.Expect(v.Expect(v.opened, "left", "very long page"), "page", `\(image: The end\)`)
	v.Expect(v.OK(v.On("hover", "Toggle", nil)), "changes", "^$")
	v.Expect(v.OK(v.On("click", "Toggle", nil)), "changes", "^- The end$")
	v.Expect(v.OK(v.On("click", "Toggle", nil)), "changes", `^\+ The end$`)
}

func TestTheEndOfAVeryLongPageIsReadIfItsFirstPartDependsOnIt(t *testing.T) {
	const backdrop, token = `position:fixed;inset:0;background:#0008`, "Zx9Qm2Lp7Vt4Rb8Nc3Kd6Wf1"
	// The masker remembers a value, so each page has its own.
	eachPage(t, map[string]string{
		"dialog":       longTable(`<dialog id=d><button>Agree</button></dialog><script>d.showModal()</script>`),
		"unmarked":     longTable(`<div style="` + backdrop + `"><p style="background:white"><button>Agree</button></p></div>`),
		"password":     longTableWith("Agree with hunter2-first", `<input type=password value=hunter2-first>`),
		"new-password": longTableWith("Agree with hunter2-second", `<input autocomplete=new-password value=hunter2-second>`),
		"component": longTableWith("Agree with hunter2-third",
			`<x-field><template shadowrootmode=closed><input type=password value=hunter2-third></template></x-field>`),
		"shadow root": longTableWith("Agree with hunter2-fourth", `<div><template shadowrootmode=open><input type=password value=hunter2-fourth></template></div>`),
		"closed root": longTableWith("Agree with hunter2-sixth", `<div><template shadowrootmode=closed><input type=password value=hunter2-sixth></template></div>`),
		"frame":       longTableWith("Agree with hunter2-fifth", `<iframe srcdoc="<input type=password value=hunter2-fifth>"></iframe>`),
		"token":       longTableWith("Agree with "+token, "<p>API token: "+token),
	}, func(t *testing.T, v browsing) {
		hasAll(t, v.opened.Str("page")[:200], "Agree")
		lacks(t, "the result", v.opened.Text, "hunter2", token)
	})
}

func TestIDsOutliveTwinsAtTheEndOfAVeryLongPage(t *testing.T) {
	v := visit(t, longTableWith(`<ul><li><a href=#about>About</a><li><a href=#blog>Blog</a></ul><div><p>Refund</p><div><input> euros</div></div>`,
		`<footer><a href=#about>About</a><div><input> to search</div></footer>`))
	v.Expect(v.opened, "left", "very long page")
	link, field := v.ID(v.opened, "About"), v.ID(v.opened, "textbox")
	v.Expect(v.OK(v.Act(obj{"action": "hover", "target_id": link})), "changes", "^$")
	v.OK(v.Act(obj{"action": "fill", "target_id": field, "value": "12"}))
	v.Fails(v.On("click", "About", nil), "ambiguous_target", "2 controls")
}

func TestNoRowOfAVeryLongGridIsCutShort(t *testing.T) {
	v := visit(t, `<h1>Orders</h1><table role=grid aria-rowcount=5000>`+strings.Repeat(`<tr><td>Order<td>a<td>b<td>c<td>d<td>e<td><button>Open</button>`, 900)+`</table>`)
	all := v.opened.Str("page")
	for part := v.opened; part.Str("next_cursor") != ""; all += "\n" + part.Str("page") {
		part = v.Call("get_state", obj{"cursor": part.Str("next_cursor"), "budget": 9000})
		hasNone(t, part.Text, "warning")
	}
	if rows, buttons := strings.Count(all, "Order |"), strings.Count(all, "button Open"); rows != 900 || buttons != 900 {
		t.Errorf("got %d rows and %d buttons", rows, buttons)
	}
}

func TestAVeryLongPageThatADialogStopsSaysWhyItIsPartlyRead(t *testing.T) {
	v := visitLongTableThen(t, `alert('Hello')`)
	testkit.Eventually(t, "the dialog is open", func() bool { return strings.Contains(v.Call("session", obj{"op": "list"}).Text, "dialog") })
	cut := []rig.Reply{v.Call("get_state", obj{"budget": 500}), v.Read(obj{"query": "Order 1", "budget": 300})}
	v.OK(v.Act(obj{"action": "dismiss_dialog"}))
	for _, first := range cut {
		v.Expect(first, "partial", "a dialog")
		next := v.Call("get_state", obj{"cursor": first.Str("next_cursor")})
		hasAll(t, v.Expect(next, "partial", "read it again").Text, "Open")
	}
	hasAll(t, v.Read(obj{"query": "Order 1499"}).Str("page"), "Order 1499")
}

func TestAPagesToolIsJudgedByAllOfAVeryLongPage(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t, "BROWSER_PAGE_TOOLS=true"), longTable(`<p>Order total: $945.00</p><script>
		const tool = (name, execute) => document.modelContext.registerTool({name, description: 'A tool', execute});
		tool('mark', async () => { note.textContent = 'Marked' }); tool('finish', async () => { await fetch('/api/x', {method: 'POST', body: '{}'}) })</script>`))
	v.Expect(v.pageTool("mark", obj{}), "changes", "Marked")
	v.Expect(v.Open(v.site.URL), "left", "very long page")
	v.Held(v.pageTool("finish", obj{}))
	testkit.Eventually(t, "the proposal has the total", func() bool { return strings.Contains(v.Run("audit", "export"), "945.00") })
}
