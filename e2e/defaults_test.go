package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// approve answers a held result, and returns what came of the call.
func (v browsing) approve(held rig.Reply, flags ...string) rig.Reply {
	v.T.Helper()
	v.Run(append([]string{"approvals", "approve", v.Held(held)}, flags...)...)
	return v.OK(v.Ask().In("result"))
}

// raise brings a write that is held quietly to a person, and does not wait for the answer.
func (v browsing) raise() rig.Reply {
	v.T.Helper()
	return v.Call("ask_human", obj{"reason": "the task needs it", "wait_ms": 0})
}

// lists ends the test unless a result's list has exactly one line, with some text.
func (v browsing) lists(r rig.Reply, key, text string) {
	v.T.Helper()
	if lines, _ := r.Fields[key].([]any); len(lines) != 1 || !strings.Contains(fmt.Sprint(lines[0]), text) {
		v.T.Fatalf("want %s with %q in %s", key, text, r.Text)
	}
}

const userForm = `<form method=post action=/users/7/edit>
	<input type=hidden name=csrf_token value=k3J9xQ2mZp8vL4nR7tYw>
	<label>Nimi <input name=name value=Kim></label> <label>Esittely <textarea name=bio>Hei</textarea></label>
	<label><input type=checkbox name=is_admin> Ylläpitäjä</label>
	<input type=hidden name=role value=viewer><button type=button onclick="this.form.role.value = 'owner'">Valitse</button>
	<button>Tallenna</button></form>`

func TestAnAnswerForASaveCoversNoGraveWriteFromTheSameForm(t *testing.T) {
	v := visit(t, userForm)
	v.OK(v.On("fill", "Nimi", "Kai"))
	held := v.Expect(v.On("click", "Tallenna", nil), "class", "^change$")
	v.arrived("POST /users/7/edit", 0)
	v.lists(v.approve(held, "--for", "always"), "sent", "/users/7/edit (200)")

	v.Open(v.site.URL)
	v.OK(v.On("fill", "Nimi", "Kaisa"))
	v.lists(v.Click("Tallenna"), "sent", "/users/7/edit (200)")

	for reason, change := range map[string]func(){
		"access.*Ylläpitäjä": func() { v.OK(v.On("check", "Ylläpitäjä", nil)) },
		"access.*role":       func() { v.Click("Valitse") },
		"Esittely.*emptied":  func() { v.OK(v.On("fill", "Esittely", "")) },
	} {
		v.Open(v.site.URL)
		v.OK(v.On("fill", "Nimi", "Kaisa"))
		change()
		held := v.Expect(v.Expect(v.On("click", "Tallenna", nil), "class", "^grave$"), "reason", reason)
		if why := v.Run("policy", "explain", v.Held(held)); !strings.Contains(why, "class: grave") || !strings.Contains(why, "has been") {
			t.Errorf("policy explain says:\n%s", why)
		}
	}
	v.arrived("POST /users/7/edit", 2)
}

func TestSigningInSearchingAndAPagesOwnTrafficAskNobody(t *testing.T) {
	v := visit(t, `<form method=post action=/in><input name=u aria-label=Nimi><input type=password name=p aria-label=Salasana autocomplete=current-password><button>Sisään</button></form>`,
		rig.Routes{"/in": rig.HTML(`<script>const rpc = (op) => fetch('/rpc', {method: 'POST', body: JSON.stringify({fn: op, t: Date.now()})}); rpc('rows')</script>
			<button onclick="rpc('rows')">Päivitä</button> <button onclick="rpc('wipe')">Tyhjennä</button>
			<form role=search method=post action=/etsi><input name=s aria-label=Haku><button>Hae</button></form>`)})
	v.OK(v.On("fill", "Nimi", "kim"))
	v.OK(v.On("fill", "Salasana", "tulip-gravel-42"))
	v.Click("Sisään")
	if r := v.Click("Päivitä"); r.Fields["sent"] != nil {
		t.Errorf("the page's own traffic is listed: %s", r.Text)
	}
	v.Held(v.On("click", "Tyhjennä", nil))
	v.arrived("POST /rpc", 2)
	v.OK(v.On("fill", "Haku", "delete"))
	v.Click("Hae")
	v.arrived("POST /etsi", 1)
}

func TestAConfirmationIsGraveWhateverItsMarkupAndLanguage(t *testing.T) {
	v := visit(t, `<script>const go = () => fetch('/x', {method: 'POST'})</script>
		<button onclick="confirm('Oletko varma?') && go()">Yksi</button>
		<button onclick="two.hidden = false">Löschen</button><div id=two hidden>Sicher? <button onclick="go()">Ja</button></div>
		<button onclick="three.hidden = false">Kolme</button><div id=three hidden>Kirjoita demo-repo <input aria-label=Nimi> <button onclick="go()">Kyllä</button></div>`)
	v.Click("Yksi")
	v.Expect(v.Act(obj{"action": "accept_dialog"}), "reason", "asked for confirmation")
	v.Click("Löschen")
	v.Expect(v.On("click", "Ja", nil), "reason", "opened its dialog says \"Löschen\"")
	v.Click("Kolme")
	v.OK(v.On("fill", "Nimi", "demo-repo"))
	v.Expect(v.On("click", "Kyllä", nil), "reason", "a name was typed")
	v.arrived("POST /x", 0)
}

func TestAGetThatChangesSomethingIsHeld(t *testing.T) {
	v := visit(t, `<a href="/p?id=5&_nonce=k3J9xQ2mZp8v">Yksi</a> <button onclick="fetch('/api/remove?id=5')">Kaksi</button> <button onclick="fetch('/api/rows?id=5')">Kolme</button>`)
	v.Held(v.On("click", "Yksi", nil))
	held := v.On("click", "Kaksi", nil)
	v.arrived("GET /api/remove", 0)
	v.lists(v.approve(held), "sent", "/api/remove?id=5 (200)")
	v.Click("Kolme")
	v.arrived("GET /api/rows", 1)
	v.Held(v.Call("navigate", obj{"url": v.site.URL + "/users/5/delete"}))
	v.arrived("GET /p", 0)
	v.arrived("GET /users/5/delete", 0)
}

const autosaving = `<textarea aria-label=Note oninput="fetch('/notes/7', {method: 'PUT', body: JSON.stringify({text: this.value})})"></textarea> <a href=/next>Away</a>`

func TestAnAutosaveWaitsQuietlyUntilTheAgentAsks(t *testing.T) {
	v := visit(t, autosaving, rig.Routes{"/notes/7": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }})
	v.lists(v.OK(v.On("fill", "Note", "first")), "unsent", "PUT "+v.site.URL+"/notes/7")
	v.lists(v.OK(v.On("fill", "Note", "second")), "unsent", "ask_human")
	if waiting := v.Run("approvals", "list", "--json"); waiting != "" {
		t.Fatalf("somebody was asked: %s", waiting)
	}
	v.arrived("PUT /notes/7", 0)

	asked := v.Call("ask_human", obj{"reason": "save the note", "wait_ms": 0})
	v.Run("approvals", "approve", asked.Str("approval_id"), "--for", "session")
	v.lists(v.OK(v.Ask().In("result")), "sent", "(202)")
	v.lists(v.OK(v.On("fill", "Note", "third")), "sent", "(202)")
	if got := strings.Join(v.site.Bodies("PUT /notes/7"), " "); got != `{"text":"second"} {"text":"third"}` {
		t.Errorf("the site has had %s", got)
	}
}

func TestAnUnsentWriteIsDroppedWithItsPageAndTheAgentIsTold(t *testing.T) {
	v := visit(t, autosaving)
	v.OK(v.On("fill", "Note", "first"))
	v.Click("Away")
	testkit.Eventually(t, "the agent is told", func() bool {
		v.Read(obj{})
		return strings.Contains(v.Transcript(), "/notes/7 (dropped)")
	})
	v.arrived("PUT /notes/7", 0)
}

func TestAClickThatSendsSeveralWritesAsksOnce(t *testing.T) {
	v := visit(t, `<script>const post = (path) => fetch(path, {method: 'POST'})</script>
		<button onclick="post('/a').then(() => post('/c')); post('/b')">Tallenna</button>`)
	held := v.On("click", "Tallenna", nil)
	if waiting := v.Run("approvals", "list", "--json"); strings.Count(waiting, "\n") != 1 {
		t.Fatalf("waiting:\n%s", waiting)
	}
	v.approve(held)
	for _, path := range []string{"/a", "/b", "/c"} {
		v.arrived("POST "+path, 1)
	}
}

func TestARuleFileAddsToTheDefaults(t *testing.T) {
	t.Parallel()
	const page = `<button onclick="fetch('/a/1', {method: 'POST'})">A</button> <button onclick="fetch('/b/1', {method: 'POST'})">B</button>
		<button onclick="fetch('/c/1', {method: 'DELETE'})">C</button>`
	home := rig.NewHome(t)
	home.Env("POLICY_FILE=" + home.Write("rules.json", `[
		{"id": "a", "path_prefix": "/a", "action": "allow", "skip_defaults": true},
		{"id": "rest", "on": ["request"], "action": "allow"}]`))
	v := visitFrom(home, page)
	v.Click("A")
	v.Expect(v.On("click", "B", nil), "rule_id", "^hold-change$")

	v = visitFrom(rig.NewHome(t, "POLICY_DEFAULTS=grave"), page)
	v.Click("B")
	v.Expect(v.On("click", "C", nil), "rule_id", "^hold-grave$")
}

func TestAFormThatWasSentIsOKThoughThePageGaveUpAnotherHeldRequest(t *testing.T) {
	v := visit(t, `<form id=f method=post action=/notes><input name=note value=x></form><button onclick="const c = new AbortController();
		fetch('/draft', {method: 'POST', signal: c.signal}).catch(() => {}); setTimeout(() => { c.abort(); f.submit() }, 300)">Tallenna</button>`)
	held := v.On("click", "Tallenna", nil)
	testkit.Eventually(t, "the form waits behind it", func() bool { return strings.Contains(v.Run("audit", "export"), `"outcome":"deferred"`) })
	draft, form := v.Held(held), ""
	v.cannotApprove(draft)
	testkit.Eventually(t, "the form is asked about by itself", func() bool { form = v.raise().Str("approval_id"); return form != draft })
	v.Run("approvals", "approve", form)
	r := v.OK(v.Ask().In("result"))
	v.lists(r, "sent", "/notes (200)")
	hasAll(t, v.Transcript(), "/draft (dropped)")
	v.arrived("POST /draft", 0)
}

func TestAHeaderTellsOneOperationOfAnEndpointFromAnother(t *testing.T) {
	v := visit(t, `<button onclick="call('7f3a9c1e55d04b6a8e21', 7)">Lähetä</button><script>
		const call = (action, id) => fetch('/', {method: 'POST', headers: {'Next-Action': action}, body: JSON.stringify([id])}); call('00b1c2d3e4f5a6b7c8d9', 1)</script>`)
	v.arrived("POST /", 1)
	v.Held(v.On("click", "Lähetä", nil))
	v.arrived("POST /", 1)
}

func TestEachValueThatAnEditorSavesByItselfWaits(t *testing.T) {
	v := visit(t, `<input aria-label=Title name=title><input aria-label=Town name=town>
		<script>oninput = e => fetch('/edit', {method: 'POST', body: JSON.stringify({pk: 1, name: e.target.name, value: e.target.value})})</script>`)
	v.OK(v.On("fill", "Title", "Report"))
	v.OK(v.On("fill", "Town", "Oulu"))
	for range 2 {
		v.Run("approvals", "approve", v.raise().Str("approval_id"))
		v.Ask()
	}
	v.arrived("POST /edit", 2)
}

func TestAlwaysRemembersTheWritesOfItsStepAndNoOthers(t *testing.T) {
	v := visit(t, `<input type=hidden id=live><button onclick="live.value = 1">Julkaise</button><button id=b>Tallenna</button><script>
		b.onclick = async () => { for (const path of ['/post', '/tags', ...live.value ? ['/live'] : []]) await fetch(path, {method: 'POST'}) }</script>`)
	held := v.On("click", "Tallenna", nil)
	v.approve(held, "--for", "always")
	v.Open(v.site.URL)
	v.Click("Tallenna")
	v.arrived("POST /tags", 2)
	v.Click("Julkaise")
	v.Expect(v.On("click", "Tallenna", nil), "message", "Held.*/live")
	v.arrived("POST /live", 0)
	v.Run("approvals", "revoke", v.Held(held))
	lacks(t, "the list of grants", v.Run("approvals", "grants"), v.Held(held))
}

func TestOneYesToDeletingSeveralAsksOnce(t *testing.T) {
	v := visit(t, `<button onclick="d.showModal()">Poista</button><dialog id=d><p>Delete 3 files?</p>
		<button onclick="for (const n of [1, 2, 3]) fetch('/files/' + n, {method: 'DELETE'})">OK</button></dialog>`)
	v.Click("Poista")
	held := v.On("click", "OK", nil)
	hasAll(t, v.Run("approvals", "show", v.Held(held)), "Delete 3 files?", "more deletions")
	v.approve(held)
	for _, n := range "123" {
		v.arrived("DELETE /files/"+string(n), 1)
	}
}
