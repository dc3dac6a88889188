//go:build apps

package apps

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// ticketSite bundles and serves testdata/react.
func ticketSite(t *testing.T) *rig.Site {
	t.Helper()
	dir := t.TempDir()
	bundle := exec.Command("node_modules/.bin/esbuild", "app.jsx", "--bundle", "--minify", "--jsx=automatic", "--outdir="+dir)
	bundle.Dir = "testdata/react"
	if out, err := bundle.CombinedOutput(); err != nil {
		t.Fatalf("esbuild (make test-apps installs it): %v\n%s", err, out)
	}
	files := http.FileServer(http.Dir(dir)).ServeHTTP
	return rig.NewSite(t, rig.Routes{
		"/":       rig.HTML(`<title>Tickets</title><link rel="stylesheet" href="/app.css"><div id="root"></div><script src="/app.js"></script>`),
		"/app.js": files, "/app.css": files,
	})
}

// saveTicket saves through the dialog, and compares the state that the app posts.
func saveTicket(a *reader, site *rig.Site, want string, changes ...string) {
	a.t.Helper()
	a.act(a.step("click", `button Save\]`))
	a.sees(`Save this ticket\?`)
	id := a.Held(a.try("act", a.step("click", "button Yes, save")))
	shown := a.Run("approvals", "show", id)
	for _, change := range changes {
		if !strings.Contains(shown, change+"\n") {
			a.t.Errorf("the reviewer does not see %s in\n%s", change, shown)
		}
	}
	a.Run("approvals", "approve", id)
	a.call("ask_human", obj{"reason": "save the ticket"})
	a.sees("Ticket saved")
	if got := site.Bodies("POST /tickets"); !slices.Equal(got, []string{want}) {
		a.t.Errorf("the app posted\n%s\nwant\n%s", got, want)
	}
}

// Each list is opened, read and clicked, as a person does.
func TestReactWidgetsByHand(t *testing.T) {
	t.Parallel()
	site, a := ticketSite(t), newReader(t)
	a.call("navigate", obj{"url": site.URL})

	a.act(a.step("fill", "textbox Title =Untitled", "Printer on fire"), a.step("click", "combobox Priority =Low"))
	a.act(a.step("click", "option High"))
	a.sees("combobox Priority =High")
	a.act(a.step("type", "combobox City", "Li"))
	a.act(a.step("click", "option Lisbon"), a.step("check", `checkbox Urgent\]`), a.step("uncheck", "switch Notify me ✓"))
	a.sees("combobox City =Lisbon")

	a.act(a.step("click", "tab Details"))
	a.act(a.step("click", "combobox Team"))
	a.act(a.step("click", "option Platform"), a.step("type", "combobox Labels", "reg"))
	a.act(a.step("click", "option Regression"), a.step("click", "combobox Labels"))
	a.act(a.step("click", "option Bug"))

	editor := "textbox[^\\]]*Describe the problem"
	a.act(a.step("type", editor, "It is "), a.step("click", "button bold"), a.step("type", editor, "hot"))
	a.sees("=It is hot")

	saveTicket(a, site, `{"title":"Printer on fire","priority":"high","city":"Lisbon","urgent":true,"notify":false,"team":"platform","labels":["regression","bug"],`+
		`"body":[{"insert":"It is "},{"attributes":{"bold":true},"insert":"hot"},{"insert":"\n"}]}`,
		`Priority: "Low" → "High"`, `Notify me: "checked" → "not checked"`, `Labels: set to "Regression, Bug"`, `(empty) → "It is hot"`)
}

// The select verb works each list in one step, and fill replaces an editor's text.
func TestReactWidgetsBySelectAndFill(t *testing.T) {
	t.Parallel()
	site, a := ticketSite(t), newReader(t)
	a.call("navigate", obj{"url": site.URL})

	a.act(a.step("select", "combobox Priority", "Normal"), a.step("select", "combobox City", "Oslo"), a.step("click", "tab Details"))
	editor := "textbox[^\\]]*Describe the problem"
	a.act(
		a.step("select", "combobox Team", "Security"),
		a.step("select", "combobox Labels", "Docs", "Bug"),
		a.step("fill", editor, "A draft"),
		a.step("fill", editor, "First line\nSecond line"),
	)
	a.sees("Security")
	a.sees("=First line ⏎ Second line")
	a.act(a.step("click", "button Remove Docs"))

	saveTicket(a, site, `{"title":"Untitled","priority":"normal","city":"Oslo","urgent":false,"notify":true,"team":"security","labels":["bug"],`+
		`"body":[{"insert":"First line\nSecond line\n"}]}`, `City: set to "Oslo"`, `Labels: set to "Bug"`, "+ Second line")
}
