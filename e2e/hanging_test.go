package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestDialogsNeverHangACall(t *testing.T) {
	v := visit(t, `<button onclick="setTimeout(() => out.textContent = 'Answer ' + confirm('Proceed?'))">Ask</button>
		<button onclick="out.textContent = 'Name ' + prompt('Who?')">Prompt</button><p id=out>-</p>
		<button onclick="onbeforeunload = e => e.preventDefault(); out.textContent = 'Guarded'">Guard</button>`,
		rig.Routes{"/alert": rig.HTML(`<script>alert('Welcome')</script><p>Loaded</p>`)})
	dialog := func(r rig.Reply, want string) {
		t.Helper()
		if d, _ := r.Fields["dialog"].(obj); d["type"] != want {
			t.Fatalf("no %s dialog in %s", want, r.Text)
		}
	}
	dialog(v.Click("Ask"), "confirm")
	if r := v.Read(obj{}); r.Fields["frozen"] != true || !strings.Contains(r.Text, "Proceed?") {
		t.Errorf("a read behind a dialog gave %s", r.Text)
	}
	v.Fails(v.Act(obj{"action": "click", "target_id": 2}), "dialog_open", "")
	v.Expect(v.Act(obj{"action": "dismiss_dialog"}), "changes", "Answer false")
	dialog(v.Click("Prompt"), "prompt")
	v.Expect(v.Act(obj{"action": "accept_dialog", "value": "Kim"}), "changes", "Name Kim")
	v.Fails(v.Act(obj{"action": "accept_dialog"}), "no_dialog", "")

	v.Click("Guard")
	leave := func() rig.Reply { return v.Call("navigate", obj{"url": v.site.URL + "/alert"}) }
	dialog(leave(), "beforeunload")
	v.OK(v.Act(obj{"action": "dismiss_dialog"}))
	v.Expect(v.Read(obj{}), "page", "Guarded")
	dialog(leave(), "beforeunload")
	dialog(v.Act(obj{"action": "accept_dialog"}), "alert")
	v.Expect(v.Act(obj{"action": "accept_dialog"}), "page", "^Loaded$")
	dialog(v.OK(leave()), "alert")
}

func TestAHungTabSparesTheOthersAndIsReplaced(t *testing.T) {
	spinner := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<button onclick="for(;;);">Spin</button>`)})
	other := spinner.CrossSiteURL()
	v := visit(t, `<a href="`+other+`/" target=_blank>Open</a><button onclick="this.after(' Works')">Try</button>`)
	v.Click("Open")
	v.Expect(v.Act(obj{"action": "click", "target": obj{"name": "Spin"}}), "code", "tab_unresponsive")
	if r := v.Call("session", obj{"op": "list"}); !strings.Contains(r.Text, "not responding") || !strings.Contains(r.Text, `"tab":1`) {
		t.Errorf("the tabs are %s", r.Text)
	}
	v.OK(v.Act(obj{"action": "switch_tab", "value": "1"}))
	v.Expect(v.Click("Try"), "changes", "Works")
	v.Fails(v.Act(obj{"action": "switch_tab", "value": "7"}), "no_such_tab", "1, 2")
	v.OK(v.Act(obj{"action": "switch_tab", "value": "2"}))
	v.Expect(v.Call("navigate", obj{"url": v.site.URL + "/"}), "page", "button Try")
	v.OK(v.Act(obj{"action": "close_tab", "value": "1"}))
	if r := v.Call("session", obj{"op": "list"}); strings.Count(r.Text, `"tab":`) != 1 || !strings.Contains(r.Text, `"tab":3`) {
		t.Errorf("the tabs are %s", r.Text)
	}
}

func TestALoadThatNeverEndsGivesWhatThereIs(t *testing.T) {
	endless := func(prefix string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			rig.HTML(prefix)(w, r)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}
	v := visit(t, `<p>Here</p><img src=/image>`, rig.Routes{
		"/image":  endless(""),
		"/stream": endless("<p>So far</p>" + strings.Repeat(" ", 2048)),
		"/app":    rig.HTML(`<p>Stays</p><button onclick="location = 'x-fixture://a'">Launch</button>`),
	})
	v.Expect(v.opened, "page", "^Here")
	r := v.Call("navigate", obj{"url": v.site.URL + "/stream"})
	if v.Expect(r, "page", "^So far$"); r.Fields["loading"] != true {
		t.Errorf("got %s", r.Text)
	}
	v.OK(v.Call("navigate", obj{"url": v.site.URL + "/app"}))
	r = v.Act(obj{"action": "click", "target": obj{"name": "Launch"}})
	v.Expect(r, "status", "blocked")
	v.Expect(r, "message", "x-fixture")
	v.Expect(v.Read(obj{}), "page", "^Stays")
}

func TestSessionsOnOneConnectionShareNothing(t *testing.T) {
	v := visit(t, `<p id=p></p><script>p.textContent = 'I am ' + document.cookie + '/' + localStorage.user</script>`,
		rig.Routes{"/login": rig.HTML(`<script>document.cookie = localStorage.user = location.search.slice(1); location = '/'</script>`)})
	sessions := map[string]string{}
	for _, user := range []string{"ana", "ben"} {
		sessions[user] = v.OK(v.Call("session", obj{"op": "open"})).Str("session")
		v.OK(v.Call("navigate", obj{"url": v.site.URL + "/login?" + user, "session": sessions[user]}))
	}
	for user, session := range sessions {
		v.Expect(v.Call("navigate", obj{"url": v.site.URL + "/", "session": session}), "page", "^I am "+user+"/"+user+"$")
	}
	v.Expect(v.Call("navigate", obj{"url": v.site.URL + "/"}), "page", "^I am /undefined$")
	v.OK(v.Call("session", obj{"op": "close", "session": sessions["ana"]}))
	v.Expect(v.Read(obj{"session": sessions["ana"]}), "status", "failed")
	v.Expect(v.Read(obj{"session": sessions["ben"]}), "page", "ben/ben")
}

func TestEachNavigationFromAPageThatAsksWhetherToLeaveSaysSo(t *testing.T) {
	v := visit(t, `<button onclick="onbeforeunload = e => e.preventDefault()">Edit</button>`)
	v.Click("Edit")
	for range 4 {
		v.Expect(v.Call("navigate", obj{"url": v.site.URL + "/away"}), "code", "^dialog_open$")
	}
}
