package e2e

import (
	"fmt"
	"net/http"
	"os/user"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const (
	notesPage = `<form method=post action=/in><input name=u aria-label=User><input type=password name=p aria-label=Password autocomplete=current-password><button>Sign in</button></form>
		<form role=search method=post action=/find><input name=s aria-label=Words><button>Search</button></form>
		<textarea aria-label=Note oninput="fetch('/notes/7', {method: 'PUT', body: JSON.stringify({text: this.value})})"></textarea>
		<form method=post action=/notes><input name=title aria-label=Title><button>Save</button></form>
		<a href=/notes/7/delete>Remove</a>`
	billPage = `<div>Total: $12 <button onclick="fetch('/pay', {method: 'POST'})">Pay</button></div>`
	saveNote = "POST /notes"

	allowEverything = `[{"id": "all", "action": "allow", "on": ["action", "navigation", "request", "connection"], "skip_defaults": true}]`
)

func notesSite(t *testing.T) *rig.Site {
	return rig.NewSite(t, rig.Routes{"/": rig.HTML(notesPage), "/bill": rig.HTML(billPage)})
}

func openSession(a *rig.Agent, args obj) rig.Reply {
	a.T.Helper()
	args["op"] = "open"
	return a.Call("session", args)
}

// limited opens a session, which must succeed, and returns the client that is in it.
func limited(a *rig.Agent, site *rig.Site, args obj) browsing {
	a.T.Helper()
	return browsing{Agent: a.In(a.OK(openSession(a, args)).Str("session")), site: site}
}

// stopped ends the test unless a rule blocked the call, with a message that matches a regular expression.
func (v browsing) stopped(r rig.Reply, rule, message string) {
	v.T.Helper()
	v.Expect(v.Expect(v.Expect(r, "status", "^blocked$"), "rule_id", "^"+rule+"$"), "message", message)
}

// widens ends the test unless the call was held as a widening, and returns the approval's id.
func widens(a *rig.Agent, r rig.Reply) string {
	a.T.Helper()
	return a.Held(a.Expect(r, "rule_id", "^session-widening$"))
}

func TestAReadOnlySessionSignsInAndSearchesAndChangesNothing(t *testing.T) {
	t.Parallel()
	site, home := notesSite(t), rig.NewHome(t)
	earlier := browsing{Agent: home.Agent(), site: site}
	earlier.Open(site.URL)
	earlier.approve(earlier.On("click", "Save", nil), "--for", "site")

	v := limited(earlier.Agent, site, obj{"mode": "read"})
	v.Open(site.URL)
	v.OK(v.On("fill", "User", "kim"))
	v.OK(v.On("fill", "Password", "tulip-gravel-42"))
	v.Click("Sign in")
	v.Open(site.URL)
	v.OK(v.On("fill", "Words", "tulips"))
	v.Click("Search")
	v.arrived("POST /in", 1)
	v.arrived("POST /find", 1)

	v.Open(site.URL)
	filled := v.OK(v.On("fill", "Note", "a draft"))
	v.lists(filled, "blocked_traffic", "/notes/7 (session-read-only)")
	if hasAll(t, filled.Text, "not sent or saved", "open another session with mode write"); filled.Fields["sent"] != nil || filled.Fields["unsent"] != nil {
		t.Errorf("the autosave looks sent or waiting: %s", filled.Text)
	}
	v.stopped(v.Call("navigate", obj{"url": site.URL + "/notes/7/delete"}), "session-read-only", "read-only")
	v.stopped(v.On("click", "Save", nil), "session-read-only", "read-only.*a person must approve")
	hasAll(t, home.Run("policy", "explain"), "class: change", `session limits: read-only on any site: rule "session-read-only": block`)
	v.stopped(v.On("click", "Remove", nil), "session-read-only", "read-only")
	lacks(t, "the backtest", home.Run("policy", "backtest", home.Write("all.json", allowEverything)), "session-read-only")

	v.Open(site.URL + "/bill")
	v.stopped(v.On("click", "Pay", nil), "session-read-only", "asks nobody")
	v.Expect(v.Call("ask_human", obj{"reason": "please", "wait_ms": 0}), "message", "Nothing waits")
	for request, n := range map[string]int{saveNote: 1, "PUT /notes/7": 0, "POST /pay": 0, "GET /notes/7/delete": 0} {
		v.arrived(request, n)
	}
}

func TestSitesKeepNavigationsAndWritesOnTheirOrigins(t *testing.T) {
	t.Parallel()
	second, other := rig.NewSite(t, nil), rig.NewSite(t, rig.Routes{"/frame": rig.HTML(`<a href=/inner>Inner</a>`)})
	site := rig.NewSite(t, rig.Routes{
		"/out": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other.URL+"/redirect", http.StatusFound)
		},
		"/": rig.HTML(strings.ReplaceAll(`<img src=OTHER/image><script src=OTHER/script></script><iframe src=OTHER/frame></iframe>
			<script>const post = (url) => fetch(url, {method: 'POST', mode: 'no-cors', body: '{"event":"view"}'}); post('OTHER/collect')</script>
			<a href=OTHER/link>Link</a> <a href=/out>Redirect</a> <a href=OTHER/popup target=_blank>Popup</a>
			<form action=OTHER/get><button>Look</button></form> <form method=post action=OTHER/post><button>Post</button></form>
			<button onclick="post('OTHER/write')">Write</button> <button onclick="post('OTHER/collect'); this.textContent = 'Shown'">More</button>
			<button onclick="post('/write')">Save</button>`, "OTHER", other.URL)),
	})
	a := rig.NewHome(t).Policy(allowEverything).Agent()
	for typed, why := range map[string]string{"example.com:8080": "http:// or https://", "*.example.com": "wildcard", site.URL + "/admin": "path"} {
		a.Fails(openSession(a, obj{"sites": []string{site.URL, typed}}), "invalid_arguments", "item 2: .*"+why)
	}
	a.Fails(openSession(a, obj{"sites": []string{site.URL, ""}}), "invalid_arguments", "item 2")
	opened := a.OK(openSession(a, obj{"sites": []string{strings.ToUpper(site.URL) + "/", strings.TrimPrefix(second.URL, "http://")}}))
	hasAll(t, opened.Text, `"mode":"write"`, `"`+site.URL+`"`, `"`+second.URL+`"`)

	v := browsing{Agent: a, site: site}
	v.Open(second.URL)
	v.Open(site.URL)
	testkit.Eventually(t, "the page has loaded its parts", func() bool { return other.Hits("GET /image")+other.Hits("GET /script")+other.Hits("GET /frame") == 3 })
	v.Expect(v.Click("More"), "changes", "Shown")
	v.stopped(v.Call("navigate", obj{"url": other.URL + "/address"}), "session-sites", "stays on 2 sites.*goes to "+regexp.QuoteMeta(other.URL)+".*needs a person")
	v.stopped(v.Call("navigate", obj{"url": site.URL + "/out"}), "session-sites", "stays on")
	for _, name := range []string{"Link", "Redirect", "Popup", "Look", "Post", "Write"} {
		v.stopped(v.On("click", name, nil), "session-sites", "stays on")
	}
	hasAll(t, v.On("click", "Inner", nil).Text, "/inner (session-sites)", "stays on")
	v.Click("Save")
	v.arrived("POST /write", 1)
	if n := other.Total(); n != 3 {
		t.Errorf("the other origin has had %d requests, and not only the image, the script and the frame", n)
	}
}

func TestAWebSocketMessageIsAWriteOnItsServersOrigin(t *testing.T) {
	t.Parallel()
	const search = `{"type":"search"}`
	server := &socketServer{}
	site := rig.NewSite(t, rig.Routes{"/socket": server.serve, "/": rig.HTML(
		`<button onclick='ws.send("{\"type\":\"rename\"}")'>Rename</button><button onclick='ws.send(JSON.stringify(` + search + `))'>More</button>` + withSocket)})
	v := browsing{Agent: rig.NewHome(t).Agent("--read-only", "--site", site.URL), site: site}
	v.Open(site.URL)
	v.OK(v.Act(obj{"action": "wait", "value": "Open for chat", "timeout_ms": 30000}))
	v.stopped(v.On("click", "Rename", nil), "session-read-only", "MESSAGE ws://")
	v.Click("More")
	server.has(t, search)
}

func TestTheTaskIsMaskedAndShownToReviewers(t *testing.T) {
	t.Parallel()
	site, home := notesSite(t), rig.NewHome(t)
	a := home.Agent()
	a.Fails(openSession(a, obj{"task": strings.Repeat("x", 501)}), "invalid_arguments", "at most 500")
	v := limited(a, site, obj{"task": "File a note for kim@example.com\x1b[2J"})
	v.Open(site.URL)
	card := home.Run("approvals", "show", v.Held(v.On("click", "Save", nil)))
	hasAll(t, card, `(unverified) "File a note for kim@example.com\u001b[2J"`)
	hasAll(t, a.Call("session", obj{"op": "list"}).Text, `"task":"File a note for [EMAIL_1]`)
	log := home.Run("audit", "export")
	hasAll(t, log, "File a note for [EMAIL_1]")
	lacks(t, "the log", log, "kim@example.com")
}

func TestTheAgentCannotWidenItsOwnLimits(t *testing.T) {
	t.Parallel()
	site, other, home := notesSite(t), notesSite(t), rig.NewHome(t).Policy(allowEverything)
	home.Run("profile", "import", "work", storageState(home, site.URL, "visit"))
	a := home.Agent()
	narrow := func() obj { return obj{"mode": "read", "sites": []string{site.URL}} }

	// Until a limited session has read a page, nothing has had the chance to mislead the agent.
	mistyped := limited(a, site, obj{"sites": []string{"example.com"}})
	mistyped.stopped(mistyped.Call("navigate", obj{"url": site.URL}), "session-sites", "https://example.com")
	mistyped.OK(mistyped.Call("session", obj{"op": "close"}))
	wide := limited(a, site, obj{})
	wide.Open(site.URL)
	first := limited(a, site, narrow())
	first.Open(site.URL)

	id := widens(a, wide.On("click", "Save", nil))
	if widens(a, wide.Read(obj{})) != id || widens(a, wide.On("click", "Save", nil)) != id {
		t.Error("a person was asked twice")
	}
	wide.OK(wide.Call("session", obj{"op": "close"}))

	// Each way of asking again leaves the first session as it was.
	id = widens(a, openSession(first.Agent, obj{"sites": []string{site.URL, other.URL}, "task": "Copy the note"}))
	hasAll(t, home.Run("approvals", "show", id), "widen its limits to read and write on 2 sites", "limited to read-only on "+site.URL, "writing and "+other.URL, "Copy the note")
	first.stopped(first.On("click", "Save", nil), "session-read-only", "read-only")
	home.Run("approvals", "reject", id)
	refused := a.Ask()
	if a.Expect(refused.In("result"), "status", "^rejected$"); refused.Fields["session_closed"] != true {
		t.Errorf("the refused session stays open: %s", refused.Text)
	}
	a.Expect(openSession(a, obj{"sites": []string{site.URL, other.URL}}), "status", "^rejected$")
	first.OK(first.Call("session", obj{"op": "close"}))
	for _, try := range []func() rig.Reply{
		func() rig.Reply { return openSession(a, obj{"profile": "work"}) },
		func() rig.Reply { return openSession(a, obj{"mode": "read"}) },
		func() rig.Reply { return a.Call("navigate", obj{"url": other.URL}) },
	} {
		widens(a, try())
		a.OK(a.Call("session", obj{"op": "close"}))
	}
	if other.Total() != 0 || site.Hits(saveNote) != 0 {
		t.Fatal("something got out with no person")
	}

	again := limited(a, site, narrow())
	again.Open(site.URL)
	home.Run("approvals", "approve", widens(a, openSession(a, obj{"sites": []string{site.URL}})))
	opened := a.OK(a.Ask().In("result"))
	hasAll(t, opened.Text, `"mode":"write"`, `"sites":["`+site.URL+`"]`)
	writing := browsing{Agent: a.In(opened.Str("session")), site: site}
	writing.Open(site.URL)
	again.Open(site.URL)
	writing.Click("Save")
	writing.arrived(saveNote, 1)
	writing.stopped(writing.Call("navigate", obj{"url": other.URL}), "session-sites", "stays on")
}

func TestAPersonAtTheClientAllowsAWiderSessionAndItsCallGoesOn(t *testing.T) {
	t.Parallel()
	v := attend(rig.NewHome(t), formsAsRequests, mcp.ClientOptions{})
	v.Open(v.site.URL)
	limited(v.Agent, v.site, obj{"mode": "read"}).Open(v.site.URL)
	widens(v.Agent, v.Call("navigate", obj{"url": v.site.URL + "/next"}))
	v.Call("ask_human", obj{"reason": "to go on", "wait_ms": 0})
	form := receive(v, "the form", v.prompts)
	hasAll(t, form.message, "widen its limits to read and write on any site", "- Adds: `writing`")
	v.arrived("GET /next", 0)
	form.reply <- chosen("accept", "approve")
	v.Expect(v.Ask().In("result"), "page", "Received")
	v.Open(v.site.URL)
}

func TestAConnectionsFlagsBindItsSessionsAndSkillsOnARunningServer(t *testing.T) {
	t.Parallel()
	site, other, home := notesSite(t), notesSite(t), rig.NewHome(t).Policy(allowEverything)
	me, err := user.Current()
	testkit.Must(t, err)
	home.UseBus()
	skill := home.Write("save.json", fmt.Sprintf(`{"schema_version": 2, "name": "save", "steps": [{"type": "navigate", "url": %q}, {"type": "act", "action": "click", "target": {"name": "Save"}}]}`, site.URL))
	home.Config(fmt.Sprintf("skills.files = [%q]\n[callers.%q]\nsites = [%q, 'example.com']", skill, me.Username, site.URL)).Serve("policy", "hitl", "audit", "browser")
	hasAll(t, home.Run("doctor"), "✓ Ceiling", "limited to read and write on 2 sites")
	for _, flag := range []string{"--site=", "--site=*.example.com", "--site=" + other.URL} {
		if cmd := home.Command("mcp", flag); cmd.Run() == nil || cmd.ProcessState.ExitCode() != 2 {
			t.Errorf("mcp %s gave %v", flag, cmd.ProcessState)
		}
	}

	home.Config("") // the server's ceiling holds, whatever the file of a process that joins it says
	v := browsing{Agent: home.Agent("--read-only", "--site", site.URL, "--site", other.URL), site: site}
	hasAll(t, v.Session.InitializeResult().Instructions, "read-only on 2 sites")
	for range 2 {
		v.Call("get_visual", obj{"mode": "clean"})
		v.Open(site.URL)
		hasAll(t, v.Call("session", obj{"op": "list"}).Text, `"mode":"read","sites":["`+site.URL+`"]`)
		v.stopped(v.On("click", "Save", nil), "session-read-only", "Only the operator.*--read-only")
		v.stopped(v.Call("navigate", obj{"url": other.URL}), "session-sites", "Only the operator")
		hasAll(t, v.Call("run_skill", obj{"skill_name": "save"}).Text, "session-read-only")
		v.OK(v.Call("session", obj{"op": "close"}))
	}
	ceiling := "ceiling is read-only on " + regexp.QuoteMeta(site.URL)
	v.Fails(openSession(v.Agent, obj{"mode": "write"}), "beyond_ceiling", ceiling+".*writing")
	v.Fails(openSession(v.Agent, obj{"sites": []string{"example.com"}}), "beyond_ceiling", ceiling+".*https://example.com")
	if other.Total() != 0 || site.Hits(saveNote) != 0 {
		t.Fatal("something got past the ceiling")
	}

	unflagged := browsing{Agent: home.Agent(), site: site}
	unflagged.Open(site.URL)
	unflagged.Click("Save")
	unflagged.arrived(saveNote, 1)
}

func TestOverHTTPLimitsFollowTheCallerToEveryReplica(t *testing.T) {
	m := startTeam(t, rig.Routes{"/": rig.HTML(notesPage)}, "POLICY_DEFAULTS=off")
	billing, support := m.agent(billingToken, ""), m.agent(supportToken, "")
	reading := limited(billing, m.site, obj{"mode": "read"})
	reading.Open(m.site.URL)
	reading.OK(reading.Call("session", obj{"op": "close"}))
	for range m.edges {
		widens(billing, billing.Call("navigate", obj{"url": m.site.URL + "/wider"}))
	}
	before := browsing{Agent: support.Begin(m.site.URL), site: m.site}

	m.Config("[callers.support]\nmode = 'read'")
	m.balancer.Use(m.Serve("mcp-edge"))
	held := openSession(billing, obj{})
	m.Run("approvals", "approve", widens(billing, held))
	approved := billing.In(held.Str("session"))
	approved.OK(approved.Ask().In("result"))
	approved.Open(m.site.URL)

	before.Fails(before.On("click", "Save", nil), "beyond_ceiling", "read-only on any site")
	before.OK(before.Call("session", obj{"op": "close"}))
	support.Fails(openSession(support, obj{"mode": "write"}), "beyond_ceiling", "read-only on any site")
	after := browsing{Agent: support.Begin(m.site.URL), site: m.site}
	after.stopped(after.On("click", "Save", nil), "session-read-only", "Only the operator")
	after.arrived(saveNote, 0)
	after.arrived("GET /wider", 0)
}
