package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// holdSaves holds every write, and a click on Confirm.
const holdSaves = `[{"id":"clicks","role":"button","text_regex":"(?i)confirm","action":"require_human_approval","scope":{"type":"action_only"}},
	{"id":"writes","on":["request"],"when":"request.method == 'POST'","action":"require_human_approval","scope":{"type":"action_only"},"reason":"Writes need a person."}]`

// refusal ends the test unless a command fails, and returns what it said.
func refusal(home *rig.Home, args ...string) string {
	home.T.Helper()
	var said testkit.Buffer
	cmd := home.Command(args...)
	cmd.Stderr = &said
	if cmd.Run() == nil {
		home.T.Fatalf("%q succeeded", args)
	}
	return said.String()
}

// cannotApprove ends the test unless approving a request is refused.
func (v browsing) cannotApprove(id string) {
	v.T.Helper()
	said := refusal(v.Home, "approvals", "approve", id)
	if !regexp.MustCompile(`can no longer happen|already withdrawn`).MatchString(said) {
		v.T.Fatalf("approving gave %s", said)
	}
}

var changedLine = regexp.MustCompile(`(?m)^  Changed +(.*)$`)

// changed checks all that the terminal says the agent has changed, and returns the whole description.
func (v browsing) changed(held rig.Reply, want ...string) string {
	v.T.Helper()
	shown := v.Run("approvals", "show", v.Held(held))
	var got []string
	for _, m := range changedLine.FindAllStringSubmatch(shown, -1) {
		got = append(got, m[1])
	}
	if !slices.Equal(got, want) {
		v.T.Errorf("want the changes %q in\n%s", want, shown)
	}
	return shown
}

const everyField = `<title>Edit Kim</title><form method=post action=/users/7>
	<label>Name <input name=name value=Kim></label> <label>Email <input name=email value=kim@old.example></label>
	<label>Town <input name=town value=Oslo></label> <label>Phone <input name=phone value=none></label>
	<label>Password <input type=password name=password></label>
	<label><input type=checkbox name=admin> Administrator</label> <label><input type=checkbox name=news checked> News</label>
	<fieldset><legend>Plan</legend><label><input type=radio name=plan value=1 checked> Free</label>
		<label><input type=radio name=plan value=2> Team</label> <label><input type=radio name=plan value=3> Gold</label></fieldset>
	<label>Role <select name=role><option value=m>Member<option value=o>Owner</select></label>
	<label>Teams <select name=teams multiple><option selected>Red<option>Green<option>Blue</select></label>
	<div contenteditable role=textbox aria-label=Bio oninput="bio.value = this.innerHTML">Hello <b>there</b></div><input type=hidden id=bio name=bio>
	<div role=combobox tabindex=0 aria-label=Size id=size onclick="sizes.hidden = false">Small</div><input type=hidden id=sizeId name=size_id value=1>
	<ul role=listbox id=sizes hidden onclick="size.textContent = event.target.textContent; sizeId.value = 2; this.hidden = true"><li role=option aria-selected=true>Small<li role=option>Large</ul>
	<button type=button onclick="day.value = '2031-05-06'">Tomorrow</button><input type=hidden id=day name=day value=2031-05-05>
	<button>Save</button> <button>Confirm</button></form>`

func TestARequestShowsEachFieldsFirstAndLastValue(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(holdSaves), everyField)
	for _, step := range []struct {
		action, name string
		value        any
	}{
		{"fill", "Name", "Kimberly"}, {"type", "Name", " Lee"}, {"press", "Name", "Backspace"},
		{"fill", "Email", "kim@new.example"}, {"fill", "Town", "Bergen"}, {"fill", "Town", "Oslo"}, {"fill", "Phone", ""},
		{"fill", "Password", "hunter2-hunter2"}, {"check", "Administrator", nil}, {"click", "News", nil}, {"click", "News", nil},
		{"click", "Team", nil}, {"press", "Team", "ArrowDown"}, {"select", "Role", "o"},
		{"type", "Bio", " you"}, {"select", "Size", "Large"}, {"click", "Name", nil}, {"click", "Tomorrow", nil},
	} {
		v.OK(v.On(step.action, step.name, step.value))
	}
	v.OK(v.Act(obj{"action": "select", "target": obj{"name": "Teams"}, "values": []string{"Green", "Blue"}}))
	for _, button := range []string{"Confirm", "Save"} { // a held click, and a held request
		shown := v.changed(v.On("click", button, nil),
			`Name: "Kim" → "Kimberly Le"`, `Email: "kim@old.example" → "kim@new.example"`, `Phone: "none" → (empty)`, `Password: a secret, which is not shown`,
			`Administrator: "not checked" → "checked"`, `Plan: "Free" → "Gold"`, `Role: "Member" → "Owner"`,
			`Bio: "Hello there" → "Hello there you"`, `Size: "Small" → "Large"`, `day: "2031-05-05" → "2031-05-06"`, `Teams: "Red" → "Green, Blue"`)
		lacks(t, "the request", shown, "hunter2")
	}
	logged := v.Run("approvals", "list", "--json")
	hasAll(t, logged, `{"label":"Email","old":"[EMAIL_1]","new":"[EMAIL_2]"}`, `{"label":"Role","old":"Member","new":"Owner"}`)
	lacks(t, "the log or a result", logged+v.Transcript(), "kim@", "hunter2")
}

func TestChangesFollowWhatAScriptSaves(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(holdSaves), `<label>Limit <input id=limit value=10></label> <label>Filter <input type=search></label>
		<label><input type=checkbox onchange="post('/save', {public: this.checked})"> Public</label>
		<input aria-label=Message onkeydown="if (event.key == 'Enter') { const text = this.value; this.value = ''; post('/save', {text}) }">
		<button onclick="post('/save', {limit: limit.value})">Save</button> <button onclick="post('/refuse', {limit: limit.value})">Try</button>
		<button onclick="box.showModal()">Rename</button> <button onclick="fetch('/save', {method: 'POST'})">Archive</button> <button>Confirm</button>
		<dialog id=box><label>Title <input value=Draft></label><button onclick="box.close()">Cancel</button></dialog>
		<script>const post = (path, body) => fetch(path, {method: 'POST', body: JSON.stringify(body)})</script>`,
		rig.Routes{"/refuse": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnprocessableEntity) }})
	save := func(held rig.Reply, want ...string) {
		t.Helper()
		v.changed(held, want...)
		v.Run("approvals", "approve", v.Held(held))
		v.Ask()
	}
	save(v.On("click", "Public", nil), `Public: "not checked" → "checked"`)
	v.OK(v.On("fill", "Filter", "old ones"))
	v.OK(v.On("fill", "Limit", "999"))
	save(v.On("click", "Archive", nil))
	save(v.On("click", "Try", nil), `Limit: "10" → "999"`)
	v.OK(v.On("fill", "Limit", "20"))
	save(v.On("click", "Save", nil), `Limit: "10" → "20"`)
	v.OK(v.On("fill", "Message", "Hello all"))
	save(v.On("press", "Message", "Enter"), `Message: (empty) → "Hello all"`)

	v.Click("Rename")
	v.OK(v.On("fill", "Title", "Final"))
	v.Click("Cancel")
	v.OK(v.On("fill", "Limit", "30"))
	v.changed(v.On("click", "Confirm", nil), `Limit: "20" → "30"`)
}

func TestOldValuesOutlastAPreviewAndARefusedForm(t *testing.T) {
	t.Parallel()
	form := func(message, town, plan string) string {
		return message + `<form method=post action=/users/7><label>Town <input name=town value="` + town + `"></label>` +
			strings.Replace(`<fieldset><legend>Plan</legend><label><input type=radio name=plan value=1> Free</label><label><input type=radio name=plan value=2> Team</label>
			<label><input type=radio name=plan value=3> Gold</label></fieldset>`, "value="+plan, "checked value="+plan, 1) +
			`<button name=do value=preview>Preview</button> <button>Save</button> <button>Confirm</button></form>`
	}
	v := visitFrom(rig.NewHome(t).Policy(holdSaves), form("", "Oslo", "1"), rig.Routes{"/users/7": func(w http.ResponseWriter, r *http.Request) {
		message := "<p>Saved.</p>"
		switch {
		case r.FormValue("do") != "":
			message = "<p>This is how it will look.</p>"
		case r.FormValue("town") == "Bergn":
			message = "<p>Error: enter a valid town.</p>"
		}
		rig.HTML(form(message, r.FormValue("town"), r.FormValue("plan")))(w, r)
	}})
	send := func(button string, want ...string) {
		t.Helper()
		held := v.On("click", button, nil)
		v.changed(held, want...)
		v.Run("approvals", "approve", v.Held(held))
		v.OK(v.Ask().In("result"))
	}
	v.OK(v.On("fill", "Town", "Bergn"))
	v.Click("Team")
	send("Preview", `Town: "Oslo" → "Bergn"`, `Plan: "Free" → "Team"`)
	v.changed(v.On("click", "Confirm", nil), `Town: "Oslo" → "Bergn"`, `Plan: "Free" → "Team"`)
	send("Save", `Town: "Oslo" → "Bergn"`, `Plan: "Free" → "Team"`)
	v.OK(v.On("fill", "Town", "Bergen"))
	v.Click("Gold")
	send("Save", `Town: "Oslo" → "Bergen"`, `Plan: "Free" → "Gold"`)
	v.OK(v.On("fill", "Town", "Bodø"))
	v.changed(v.On("click", "Save", nil), `Town: "Bergen" → "Bodø"`)

	var doubted []bool
	testkit.Eventually(t, "only the refused form is in doubt", func() bool {
		doubted = nil
		for line := range strings.Lines(v.Run("audit", "changes", "--json", "--type", "effect.ended")) {
			doubted = append(doubted, strings.Contains(line, `"page_error":true`))
		}
		return slices.Equal(doubted, []bool{false, true, false})
	})
	hasAll(t, v.Run("audit", "changes", "--type", "approval"), "the page then showed an error")
}

func TestOldValuesOutlastPagesThatDoNotShowTheField(t *testing.T) {
	t.Parallel()
	const earlier = " (on an earlier page): "
	town, admin := `Town`+earlier+`"Oslo" → "Bergen"`, `Admin`+earlier+`"checked" → "not checked"`
	for name, c := range map[string]struct {
		pages []string // each is the answer to the one before
		want  []string
	}{
		"hidden fields":            {[]string{`<p>Mji: Bergen</p><input type=hidden name=town value=Bergen>`}, []string{town, admin}},
		"a draft on the server":    {[]string{`<h1>入力内容の確認</h1>`}, []string{town, admin}},
		"a question":               {[]string{`<p>Sind Sie sicher?</p>`}, []string{town, admin}},
		"a later page of a wizard": {[]string{`<h1>Step 2</h1>`, `<h1>Review</h1><p>Town: Bergen</p>`}, []string{town}},
		"saved, and said so":       {[]string{`<p>Gespeichert.</p><input type=hidden name=town value=Bergen>`}, nil},
		"another form":             {[]string{`<h1>Bergen</h1>`}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			routes := rig.Routes{}
			for i, page := range c.pages {
				routes[fmt.Sprint("/step/", i)] = rig.HTML(fmt.Sprintf(`<form method=post action=/step/%d>%s<button>Go on</button></form>`, i+1, page))
			}
			last := fmt.Sprintf(`[{"id":"last","on":["request"],"path_prefix":"/step/%d","action":"require_human_approval","scope":{"type":"action_only"}}]`, len(c.pages))
			v := visitFrom(rig.NewHome(t, noDefaults).Policy(last), `<form method=post action=/step/0><label>Town <input name=town value=Oslo></label>
				<label><input type=checkbox name=admin checked> Admin</label><button>Go on</button></form>`, routes)
			v.OK(v.On("fill", "Town", "Bergen"))
			v.Click("Admin")
			for range c.pages {
				v.Click("Go on")
			}
			v.changed(v.On("click", "Go on", nil), c.want...)
		})
	}
}

func TestLongValuesAreWholeAndChangesAreADiff(t *testing.T) {
	t.Parallel()
	var script strings.Builder
	for i := range 60 {
		fmt.Fprintf(&script, "  step(%d);\n", i)
	}
	v := visitFrom(rig.NewHome(t).Policy(holdSaves), `<label>Script <textarea id=code>`+script.String()+`</textarea></label>
		<button onclick="post({code: code.value, note: 'so '.repeat(500) + 'CLOSE' + ' IT, says pat' + '@example.com'})">Deploy</button>
		<button onclick="post({blob: 'ab '.repeat(`+fmt.Sprint(live.MaxValue/3+9)+`)})">Upload</button>
		<script>const post = (body) => fetch('/deploy?' + 'x'.repeat(1500) + '=last', {method: 'POST', body: JSON.stringify(body)})</script>`)
	v.OK(v.On("type", "Script", "drop(\"users\");\u202e"))
	shown := v.changed(v.On("click", "Deploy", nil), "Script:")
	hasAll(t, shown, "@ 57 unchanged lines\n        step(57);", `+ drop("users");\u202e`, "|   step(0);", "so CLOSE IT, says pat@example.com", "x=last")
	hasAll(t, v.Run("approvals", "list"), "x=last", `drop(\"users\")`)
	hasAll(t, v.Run("approvals", "show", v.Held(v.On("click", "Upload", nil))), `Only part of "blob" is shown: the limit is 1 MiB`)
}

func TestATransferIsHeadedWithItsAmountAndAGuessIsMarked(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(holdSaves), `<div><p>Available balance: $12,480.55</p><label>How much? <input></label><button>Confirm transfer</button></div>`)
	hasAll(t, v.Run("approvals", "show", v.Held(v.On("click", "Confirm transfer", nil))), "Pay $12,480.55 (a guess) on 127.0.0.1")
	v.OK(v.On("fill", "How much?", "900"))
	hasAll(t, v.Run("approvals", "show", v.Held(v.On("click", "Confirm transfer", nil))), `Pay $900.00 on 127.0.0.1 with "Confirm transfer"`)
}

func TestTheClientsFormHasRealValuesAndItsResultsDoNot(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{formsAsRequests, formsAsResults} {
		v := attend(rig.NewHome(t).Policy(holdSaves), protocol, mcp.ClientOptions{})
		v.Open(rig.NewSite(t, rig.Routes{"/": rig.HTML(everyField)}).URL)
		v.OK(v.On("fill", "Email", "kim@new.example"))
		v.OK(v.On("fill", "Password", "hunter2-hunter2"))
		v.Held(v.On("click", "Save", nil))
		form, done := v.ask(20_000)
		hasAll(t, form.message, "- Does: `Change ", "- Held because: `Writes need a person", `Email: "kim@old.example" → "kim@new.example"`)
		form.reply <- chosen("accept", "approve")
		v.OK(receive(v, "the result", done).In("result"))
		lacks(t, "the form", form.message, "hunter2")
		lacks(t, "a result", v.Transcript(), "kim@")
	}
}

func TestARequestThatThePageGivesUpIsWithdrawn(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	v := visitFrom(rig.NewHome(t).Policy(holdSaves), `<button onclick="fetch('/save', {method: 'POST', signal: halt.signal})">Save</button>
		<script>const halt = new AbortController(); new EventSource('/later').onerror = () => halt.abort()</script>`, rig.Routes{"/later": rig.Gated(release, http.NotFound)})
	id := v.Held(v.On("click", "Save", nil))
	close(release)
	testkit.Eventually(t, "it is withdrawn", func() bool { return strings.Contains(v.Run("approvals", "show", id), "withdrawn") })
	hasAll(t, v.Run("approvals", "show", id), "the page gave the request up")
	v.cannotApprove(id)
	v.Expect(v.Ask().In("result"), "message", "the page gave the request up")
	v.arrived("POST /save", 0)
}
