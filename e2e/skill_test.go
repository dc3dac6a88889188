package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// withSkills gives a home some skills, each as its version, name and steps.
func withSkills(home *rig.Home, version int, skills map[string]string) *rig.Home {
	var files []string
	for name, steps := range skills {
		files = append(files, home.Write(name+".json", fmt.Sprintf(`{"schema_version":%d,"name":%q,"steps":[%s]}`, version, name, steps)))
	}
	list, _ := json.Marshal(files)
	return home.Config("[skills]\nfiles = " + string(list))
}

func (v browsing) skill(name string, params obj) rig.Reply {
	v.T.Helper()
	if params == nil {
		params = obj{}
	}
	return v.Call("run_skill", obj{"skill_name": name, "params": params})
}

func trace(r rig.Reply) string {
	var all []string
	for _, entry := range r.List("trace") {
		all = append(all, fmt.Sprint(entry["operation"], ":", entry["outcome"]))
	}
	return strings.Join(all, " ")
}

func TestSkillsOfDragonHead04(t *testing.T) {
	t.Parallel()
	act := func(target, label, rest string) string {
		return fmt.Sprintf(`{"type":"verify","target":%q,"expected":%q},{"type":"act","target":%[1]q,%[3]s}`, target, label, rest)
	}
	v := visitFrom(withSkills(rig.NewHome(t, noDefaults), 1, map[string]string{
		"save": `{"type":"extract","key":"code","selector":"#code"},` + act("{{field}}", "Note", `"action":"type","value":"{{extracted.code}}"`) + "," +
			act("{{params.button}}", "save", `"action":"click"`) + `,{"type":"wait","condition":"intent:SAVED","timeout_ms":20000},
			{"type":"wait","condition":"{{enabled}}","timeout_ms":20000},{"type":"extract","key":"none","selector":".absent"}`,
		"missing": `{"type":"locate","query":"input[type=email]","control":{"max_retries":2,"on_failure":"stop"}},
			{"type":"extract","key":"skipped","selector":"p"},{"type":"handoff","id":"stop","reason":"the <field> is missing","assignee":"support"}`,
		"loop": `{"type":"locate","id":"again","query":"nothing","control":{"on_failure":"again"}}`,
	}).Reviewers("support"), `<p id=code> A-17 </p><input id=note aria-label=Note><button id=next disabled>Next</button>
		<button onclick="fetch('/save', {method: 'POST', body: note.value}).then(() => setTimeout(() => { code.dataset.intent = 'saved'; setTimeout(() => next.disabled = false, 300) }, 300))">Save</button>`)
	id := func(label string) string { return fmt.Sprint("id:", v.ID(v.opened, label)) }
	next := regexp.MustCompile(`\[(\d+) button Next`).FindStringSubmatch(v.opened.Text)[1]
	r := v.Expect(v.skill("save", obj{"field": id("textbox Note"), "button": id("button Save"), "enabled": "id:" + next + ":enabled"}), "status", "^completed$")
	hasAll(t, r.Text, `"message":null`, `"outputs":{"code":"A-17","none":null}`, `"security_flags":[]`, `{"step_id":null,"step_kind":"act","operation":"policy_check","outcome":"success"}`)
	hasAll(t, trace(r), "extract:success verify:success policy_check:success act:success post_check:success verify:success")
	hasAll(t, fmt.Sprint(v.site.Bodies("POST /save")), "[A-17]")
	hasAll(t, v.Call("get_usage_report", obj{}).Text, `"actions_executed":3`)

	hasAll(t, v.Expect(v.skill("save", nil), "status", "^failed$").Text, `"outputs":{"code":"A-17"}`, `"step":2`)
	v.Expect(v.Expect(v.skill("other", nil), "status", "^not_found$"), "skill_name", "other")
	v.Fails(v.skill("loop", nil), "skill_too_long", "after 1024 steps")
	r = v.Expect(v.Expect(v.skill("missing", nil), "status", "^handoff$"), "message", "^handoff requested$")
	hasAll(t, trace(r), "locate:failure locate:failure locate:failure handoff:handoff")
	address, _ := v.Console()
	rig.SignIn(t, address, "support").Await("/", "For support: the &lt;field&gt; is missing")
}

func TestAHeldStepSuspendsARunAndNoActIsRetried(t *testing.T) {
	t.Parallel()
	click := func(name, control string) string {
		return `{"type":"act","action":"click","target":{"name":"` + name + `"},"control":{` + control + `}},`
	}
	const rescue = `"max_retries":3,"on_failure":"look"`
	look := strings.Replace(strings.TrimSuffix(click("Look", ""), ","), "{", `{"id":"look",`, 1)
	v := visitFrom(withSkills(rig.NewHome(t), 2, map[string]string{"pay": click("Confirm expense", rescue) + look, "erase": click("Erase", rescue) + look}).
		Policy(`[{"id":"ask","role":"button","text_regex":"confirm","action":"require_human_approval","scope":{"type":"action_only"}},
			{"id":"never","on":["request"],"path_prefix":"/erase","action":"block"}]`),
		staysOnPage+`<button onclick="fetch('/clicked'); fetch('/erase', {method: 'POST'})">Erase</button>`)
	id := v.Held(v.skill("pay", nil))
	v.Expect(v.skill("pay", nil), "approval_id", id)
	v.arrived("GET /looked", 0)
	v.Run("approvals", "approve", id)
	v.Expect(v.Ask().In("result"), "status", "^completed$")
	hasAll(t, v.skill("pay", nil).Text, `"replayed":true`)
	v.arrived(expense, 1)
	v.arrived("GET /looked", 1)

	v.Run("approvals", "reject", v.Held(v.skill("pay", nil)))
	if r := v.Expect(v.Ask().In("result"), "status", "^rejected$"); trace(r) != "act:failure" {
		t.Errorf("after a rejection: %s", r.Text)
	}
	v.arrived(expense, 1)
	v.arrived("GET /looked", 1)

	if r := v.skill("erase", nil); trace(r) != "act:failure act:success" {
		t.Errorf("after a blocked request: %s", r.Text)
	}
	v.arrived("GET /clicked", 1)
}

// A call's time is 45 s, and nearly all of it is idle here. So the wait runs beside the other tests, in none of their few places.
func TestARunThatOutlastsItsCallIsJoined(t *testing.T) {
	var beside sync.WaitGroup
	beside.Go(func() { t.Run("beside the others", outlastACall) })
	t.Parallel()
	beside.Wait()
}

func outlastACall(t *testing.T) {
	ready := make(chan struct{})
	release := sync.OnceFunc(func() { close(ready) })
	defer release()
	const heading = `{"type":"extract","key":"state","selector":"h1"}`
	v := visitFrom(withSkills(rig.NewHome(t), 2, map[string]string{
		"slow": `{"type":"act","action":"click","target":{"name":"Look"}},{"type":"wait","text":"is true","timeout_ms":120000},` + heading, "next": heading,
	}), staysOnPage+`<h1>It is false</h1><script>new EventSource('/ready').onmessage = () => document.querySelector('h1').textContent = 'It is true'</script>`,
		rig.Routes{"/ready": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			<-ready
			_, _ = fmt.Fprint(w, "data: yes\n\n")
		}})
	begin := func(tool string, args obj) <-chan rig.Reply {
		reply := make(chan rig.Reply, 1)
		go func() {
			r, _ := v.Try(t.Context(), tool, args) // an empty reply fails what is expected of it
			reply <- r
		}()
		return reply
	}
	slow := begin("run_skill", obj{"skill_name": "slow", "params": obj{}})
	testkit.Eventually(t, "the run has begun", func() bool { return v.site.Hits("GET /looked") == 1 })
	next, click := begin("run_skill", obj{"skill_name": "next", "params": obj{}}), begin("act", obj{"action": "click", "target": obj{"name": "Look"}})
	v.Expect(<-slow, "status", "^running$")
	v.Expect(<-next, "status", "^running$")
	v.Fails(<-click, "timeout", "did nothing: an earlier one")
	v.Expect(v.Read(obj{}), "page", "It is false")
	release()
	for _, name := range []string{"slow", "next"} {
		r := v.Expect(v.skill(name, nil), "status", "^completed$")
		hasAll(t, r.Text, `"state":"It is true"`, `"replayed":true`)
	}
	v.arrived("GET /looked", 1)
	v.Expect(v.skill("slow", nil), "status", "^completed$")
	v.arrived("GET /looked", 2)
}

func TestARecordingFollowsAMaskedParameter(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy("[]"), `<input aria-label=Search><input aria-label=Again><p id=said></p><table></table><script>
		for (const who of ['ann', 'bob']) document.querySelector('table').insertRow().innerHTML = '<td>' + who + '@example.com<td><button id=' + who + '>Invite</button>'
		onclick = e => e.target.id && fetch('/invite/' + e.target.id).then(() => said.textContent = 'Invited ' + e.target.id + '@example.com')</script>`)
	v.OK(v.On("fill", "Search", "ann@example.com"))
	v.OK(v.On("fill", "Again", "ann@example.com"))
	v.OK(v.Act(obj{"action": "click", "target": obj{"name": "Invite", "row": "[EMAIL_1]"}}))
	v.OK(v.Act(obj{"action": "wait", "value": "Invited [EMAIL_1]"}))
	recorded := v.Run("skill", "record", v.Call("session", obj{"op": "list"}).List("sessions")[0]["session"].(string))
	hasAll(t, recorded, `"row": "{{params.search}}"`, `"timeout_ms": 45000`)
	hasAll(t, v.Log(), "step 3 was given the same value as an earlier one, so it shares the parameter search")
	file := v.Write("invite.json", recorded)
	hasNone(t, v.Run("skill", "run", file, "search=bob@example.com"), "bob@")
	v.arrived("GET /invite/bob", 1)
	refused(v.Home, "step 4: The step could not be filled in: target: {{params.search}} is blank", "skill", "run", file, "search=")
	v.arrived("GET /invite/ann", 1)
}

// runAndApprove runs a skill at a terminal, approves the one request that it must make, and returns its output.
func runAndApprove(home *rig.Home, args ...string) string {
	home.T.Helper()
	var out strings.Builder
	before := len(home.Log())
	cmd := home.Command(append([]string{"skill", "run"}, args...)...)
	cmd.Stdout = &out
	testkit.Must(home.T, cmd.Start())
	var asked []string
	testkit.Eventually(home.T, "the run asks for approval", func() bool {
		asked = regexp.MustCompile(`approvals approve (\w+)`).FindStringSubmatch(home.Log()[before:])
		return asked != nil
	})
	home.Run("approvals", "approve", asked[1])
	testkit.Must(home.T, cmd.Wait())
	return out.String()
}

func TestARecordedCheckoutReplaysOnReshuffledMarkup(t *testing.T) {
	t.Parallel()
	const (
		first = `<form method=post action=/order><table><tr><td>Kettle<td>$40<td><input type=checkbox name=item value=kettle aria-label=Add>
			<tr><td>Teapot {{x}}<td>$25<td><input type=checkbox name=item value=teapot aria-label=Add></table>
			<label>Full name <input name=name></label><label>Email <input name=email></label><label>Password <input name=pw type=password></label>
			<label>Delivery <select name=delivery><option>Standard<option>Express<option>Pickup</select></label><p>Total: $25.00</p><button>Pay now</button></form>`
		second = `<a href=/help>Help</a><main><form id=f method=post action=/order></form><script>setTimeout(() => f.innerHTML = ` + "`" + `
			<div class=x><label for=d>Delivery</label><div><select id=d name=delivery><option>Pickup<option>Express<option>Standard</select></div></div>
			<div><input name=pw type=password aria-label=Password><span><input name=email aria-label=Email></span><input name=name placeholder="Full name"></div>
			<ul><li><input type=checkbox name=item value=teapot aria-label=Add> <b>Teapot {{x}}</b> <i>$25</i><li><input type=checkbox name=item value=kettle aria-label=Add> <b>Kettle</b> <i>$40</i></ul>
			<footer>Total: $25.00 <input type=submit value="Pay now"></footer>` + "`" + `, 700)</script></main>`
	)
	var reshuffled atomic.Bool
	v := visitFrom(rig.NewHome(t), "", rig.Routes{"/": func(w http.ResponseWriter, r *http.Request) {
		rig.HTML(map[bool]string{false: first, true: second}[reshuffled.Load()])(w, r)
	}})
	v.Fails(v.On("click", "No such button", nil), "not_found", "")
	fill := func(label, value string) obj {
		return obj{"action": "fill", "target_id": v.ID(v.opened, label), "value": value}
	}
	v.Run("approvals", "approve", v.Held(v.Act(obj{"steps": []obj{
		{"action": "check", "target": obj{"role": "checkbox", "row": "Teapot"}},
		fill("textbox Full name", "First Buyer"), fill("textbox Email", "first@example.com"), fill("password Password", "first-password"),
		{"action": "select", "target": obj{"name": "Delivery"}, "value": "Express"}, {"action": "press", "value": "Escape"},
		{"action": "click", "target": obj{"name": "Pay now"}},
	}})))
	v.OK(v.Ask().In("result"))

	session := v.Call("session", obj{"op": "list"}).List("sessions")[0]["session"].(string)
	recorded := v.Run("skill", "record", session, "--name", "checkout")
	hasNone(t, recorded, "First Buyer", "first@", "first-password", "Express", "No such button")
	file := v.Write("checkout.json", recorded)
	hasAll(t, v.Run("skill", "check", file), "checkout, 9 steps")
	refused(v.Home, "for delivery, email, full_name, password", "skill", "run", file)

	reshuffled.Store(true)
	hasAll(t, runAndApprove(v.Home, file, "full_name=Second Buyer", "email=second@example.com", "password=second-password", "delivery=Pickup"), `"status":"completed"`)
	hasAll(t, v.site.Bodies("POST /order")[1], "delivery=Pickup&pw=second-password&email=second%40example.com&name=Second+Buyer&item=teapot")
	v.arrived("POST /order", 2)
	log := v.Run("audit", "export")
	if prompts := strings.Count(log, "approval.requested.v1"); prompts != 2 {
		t.Errorf("the recording and its replay asked %d times", prompts)
	}
	hasNone(t, log, "second-password", "second@")
}

func TestARunAtATerminalWaitsAtAHandoffUntilItIsInterrupted(t *testing.T) {
	t.Parallel()
	home := withSkills(rig.NewHome(t), 2, map[string]string{"stuck": `{"type":"handoff","reason":"No form."}`})
	cmd := home.Command("skill", "run", "stuck")
	testkit.Must(t, cmd.Start())
	testkit.Eventually(t, "the run hands over", func() bool { return strings.Contains(home.Log(), "hands over to a person: No form.\n") })
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	if cmd.Wait() == nil {
		t.Error("an unfinished job exits with 0")
	}
	hasAll(t, home.Log(), "interrupted before the job was finished")
}

func TestTheExampleSkill(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t, rig.Routes{
		"/expenses/new": rig.HTML(`<form method=post action=/form><label>Password <input type=password name=pw></label><button>Sign in</button></form>`),
		"/form": rig.HTML(`<h1>New expense</h1><form method=post action=/expenses/filed><label>Purpose <input name=purpose></label><label>Amount <input name=amount></label>
			<label>Category <select name=category><option>Meals<option>Travel</select></label><button>File</button></form>`),
		"/expenses/filed": rig.HTML(`<p id=number>E-204</p><table id=open><tr><th>Number<th>Owner<tr><td>E-204<td>owner@example.com</table>`),
	})
	home := rig.NewHome(t)
	set := home.Command("secret", "set", "EXPENSES", "--origin", site.URL)
	set.Stdin = strings.NewReader("tulip-gravel-42")
	testkit.Must(t, set.Run())
	file, err := filepath.Abs("../examples/skills/file-expense.json")
	testkit.Must(t, err)
	hasAll(t, runAndApprove(home, file, "site="+site.URL, "purpose=Flights", "amount=900"), `"outputs":{"number":"E-204","open":[{"Number":"E-204","Owner":"[EMAIL_1]"}]}`)
	hasAll(t, fmt.Sprint(site.Bodies("POST /form"), site.Bodies("POST /expenses/filed")), "[pw=tulip-gravel-42] [purpose=Flights+%28filed+by+an+agent%29&amount=900&category=Travel]")
}
