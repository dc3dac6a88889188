package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// bands lays a form's controls out as four bands, so that a test knows where to click.
const bands = `<style>body{margin:0} input,button,iframe{display:block;box-sizing:border-box;width:100vw;height:25vh;border:0}</style>`

// nowhere fails the test if a text is in a result, in stderr, in the log or in any file of the state directory.
func (v browsing) nowhere(text string) {
	v.T.Helper()
	places := map[string]string{"a result": v.Transcript(), "stderr": v.Log(), "the log": v.Run("audit", "export")}
	testkit.Must(v.T, v.Session.Close())
	testkit.Must(v.T, filepath.WalkDir(filepath.Join(v.Dir, "state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			places[path] = readFile(v.T, path)
		}
		return err
	}))
	for place, content := range places {
		if i := strings.Index(content, text); i >= 0 {
			v.T.Errorf("%q is in %s: %q", text, place, content[max(0, i-300):i+len(text)])
		}
	}
}

func TestAPersonSignsInWithACodeThatTheAgentNeverSees(t *testing.T) {
	const code = "73915046"
	v := visit(t, bands+`<form method=post action=/login><input name=answer aria-label=Answer oninput="document.title=value;fetch('/check/'+value+'?q='+value,{method:'POST',body:value})"><button>Continue</button></form>`, rig.Routes{
		"/login": func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("answer") == code {
				http.SetCookie(w, &http.Cookie{Name: "in", Value: "yes"})
				http.Redirect(w, r, "/account?was="+code, http.StatusSeeOther)
			}
		},
		"/account": func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("in"); err == nil {
				rig.HTML("<title>"+code+"</title><h1>Welcome</h1><p>You entered "+code+".</p>")(w, r)
			}
		},
	})
	_, link := v.Console()
	person := v.Person(link)
	v.Expect(v.Call("ask_human", obj{"reason": "I need the code", "takeover": true, "wait_ms": 0}), "status", "^running$")
	person.Sees(".card", "take over", "I need the code")
	person.Click(".card .button")
	person.Click("#drive")
	person.Sees("#control", "You are driving")
	person.Until(`document.querySelector("#screen img").naturalWidth`)
	person.ClickIn("#screen img", 0.5, 0.12)
	person.Type("7391x\b5046")
	testkit.Eventually(t, "the code is typed", func() bool { return v.site.Hits("POST /check/"+code) == 1 })
	for tool, args := range map[string]obj{"get_state": {}, "get_visual": {}, "navigate": {"url": v.site.URL + "/away"}, "act": {"action": "press", "value": "Enter"}} {
		v.Expect(v.Call(tool, args), "status", "^running$")
	}
	person.ClickIn("#screen img", 0.5, 0.37)
	person.Sees("#address", "/account")
	person.Click("#note")
	person.Type("You are in")
	person.Click("#hand-back")

	answer := v.Expect(v.OK(v.Call("ask_human", obj{"reason": "I need the code", "takeover": true, "wait_ms": 40000})), "note", "You are in")
	v.Expect(answer, "page", `(?s)Welcome.*You entered \[SECRET`)
	v.Call("get_state", obj{})
	v.arrived("POST /login", 1)
	v.arrived("GET /away", 0)
	log := v.Run("audit", "export")
	for _, want := range []string{`takeover.started.v1.*"driver":"\w`, `takeover.ended.v1.*"outcome":"done"`, `"method":"POST","url":"[^"]*/login"`} {
		if !regexp.MustCompile(want).MatchString(log) {
			t.Errorf("the log lacks %s", want)
		}
	}
	hasNone(t, log, "/check/7")
	v.nowhere(code)
}

// driver gives a session input through the console's routes.
type driver struct {
	*rig.Reviewer
	t    *testing.T
	path string
}

func takeOver(v browsing, t *testing.T, address, name string) driver {
	d := driver{Reviewer: rig.SignIn(t, address, name), t: t}
	d.path = regexp.MustCompile(`/sessions/[\w-]+`).FindString(d.Await("/sessions", v.site.URL))
	if status, body := d.Post(d.path, "order", "drive"); status != http.StatusOK {
		t.Fatalf("%d: %s", status, body)
	}
	testkit.Eventually(t, "the worker takes input", func() bool {
		status, _ := d.Send(http.MethodPost, d.path+"/input", "application/json", `[{"kind":"move","points":[{"x":0,"y":0}]}]`)
		return status == http.StatusOK
	})
	return d
}

func (v browsing) awaitHandBack() {
	testkit.Eventually(v.T, "the page is the agent's", func() bool { return v.Call("get_state", obj{}).Str("status") != "running" })
}

func band(n int) obj {
	return obj{"kind": "click", "points": []obj{{"x": 0.2, "y": 0.25*float64(n) - 0.2}}}
}

func (d driver) give(inputs ...obj) string {
	data, err := json.Marshal(inputs)
	testkit.Must(d.t, err)
	_, body := d.Send(http.MethodPost, d.path+"/input", "application/json", string(data))
	return body
}

func TestRulesStillApplyToADriver(t *testing.T) {
	t.Parallel()
	hold := `"action":"require_human_approval","scope":{"type":"action_only"}`
	v := visitFrom(rig.NewHome(t).Reviewers("support", "finance").Policy(`[
		{"id":"never","role":"button","text_regex":"erase","action":"block"},
		{"id":"huge","on":["request"],"when":"amount > 50000.0","action":"block"},
		{"id":"large","on":["request"],"when":"amount > 5000.0","approvers":["finance"],`+hold+`},
		{"id":"any","on":["request"],`+hold+`}]`),
		bands+`<input id=a aria-label=Amount><button onclick="fetch('/pay',{method:'POST',body:new URLSearchParams({amount:a.value})})">Send</button>
		<button onclick="fetch('/erased')">Erase</button><button onclick="setInterval(() => fetch('/tick', {method:'POST'}), 3500)">Later</button>`)
	address, _ := v.Console()
	withdrawn := v.Held(v.On("click", "Send", nil))
	support, finance := takeOver(v, t, address, "support"), rig.SignIn(t, address, "finance")
	finance.Await("/approvals/"+withdrawn, `"authority">withdrawn`)
	finance.Await(support.path, "<button disabled>Take over</button>") // for one who was about to press it
	pay := func(amount string) {
		support.give(band(1), obj{"kind": "key", "text": "Control+a"}, obj{"kind": "text", "text": amount}, band(2))
	}

	for _, refusal := range []struct{ got, want string }{
		{driver{finance, t, support.path}.give(band(2)), "you are not driving"},
		{finance.Await(support.path+"/screen", "<h1>"), "only its driver sees"},
		{support.give(band(3)), "never"},
	} {
		if !strings.Contains(refusal.got, refusal.want) {
			t.Errorf("want %q in %s", refusal.want, refusal.got)
		}
	}
	pay("98765.43")
	support.Await(support.path+"/screen", "huge")
	pay("1234.56")
	testkit.Eventually(t, "the driver's own payment arrives", func() bool { return v.site.Hits("POST /pay") == 1 })

	pay("8765.43")
	id := regexp.MustCompile(`id="a-(\w+)"`).FindStringSubmatch(finance.Await("/", "<td>8765.43</td>"))[1]
	v.arrived("POST /pay", 1)
	if status, _ := finance.Get("/approvals/" + id + "/picture"); status != http.StatusNotFound {
		t.Errorf("a request's picture of the driver's page gives %d", status)
	}
	finance.Post("/approvals/"+id, "answer", "approve")
	testkit.Eventually(t, "the approved payment arrives", func() bool { return v.site.Hits("POST /pay") == 2 })
	if got := fmt.Sprint(v.site.Bodies("POST /pay")); got != "[amount=1234.56 amount=8765.43]" {
		t.Errorf("the site got %s", got)
	}

	// What the page sends by itself is not the driver's to approve merely by being there.
	support.give(band(4))
	finance.Await("/", "/tick")
	v.arrived("POST /tick", 0)
	v.arrived("GET /erased", 0)
	if !strings.Contains(v.Run("audit", "export"), `"reviewer":"support","channel":"takeover"`) {
		t.Error("the log does not name the driver as the approver")
	}
	v.nowhere("1234.56")
}

func TestATakeoverReachesFramesAndHidesShortValues(t *testing.T) {
	t.Parallel()
	inner := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<body style=margin:0><input aria-label=Pin style="width:90vw;height:90vh" oninput="fetch('/len' + value.length)">`)})
	v := visitFrom(rig.NewHome(t).Reviewers("support"), bands+`<button onclick="said.textContent = prompt('Word?')">Ask</button><iframe src="`+inner.CrossSiteURL()+`"></iframe><p id=said></p>`)
	address, _ := v.Console()
	support := takeOver(v, t, address, "support")
	support.give(band(2), obj{"kind": "text", "text": "q7z"})
	testkit.Eventually(t, "the frame has the keys", func() bool { return inner.Hits("GET /len3") == 1 })
	support.give(band(1))
	support.Await(support.path+"/screen", "Word?")
	support.give(obj{"kind": "accept_dialog", "text": "marzipan"})
	support.Await(support.path+"/screen", `"image"`)
	support.Post(support.path, "order", "hand-back")
	v.OK(v.Ask())
	v.Expect(v.Read(obj{}), "page", `(?s)Pin.*\[SECRET`)
	if v.Call("get_state", obj{}); strings.Contains(v.Transcript(), "q7z") {
		t.Errorf("the agent saw the field:\n%s", v.Transcript())
	}

	v.Call("ask_human", obj{"reason": "again", "takeover": true, "wait_ms": 0})
	support.Await(support.path, "Decline")
	support.Post(support.path, "order", "hand-back", "note", "Do it yourself")
	v.Expect(v.Expect(v.Ask(), "takeover", "declined"), "note", "Do it yourself")
	v.nowhere("marzipan")
}

func TestATakeoverStopsTheStepsBehindAnApprovedOne(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("support"), bands+`<button onclick="out.textContent = 'Ready'">Show</button><p id=out></p>`+staysOnPage)
	address, _ := v.Console()
	v.Run("approvals", "approve", v.Held(v.Act(obj{"steps": []obj{
		{"action": "click", "target": obj{"name": "Confirm expense"}}, {"action": "wait", "value": "Ready", "timeout_ms": 40000}, {"action": "click", "target": obj{"name": "Look"}},
	}})))
	testkit.Eventually(t, "the first step is done", func() bool { return v.site.Hits(expense) == 1 })
	support := takeOver(v, t, address, "support")
	support.give(band(1))
	support.Post(support.path, "order", "hand-back")
	v.Expect(v.Ask(), "takeover", "done")
	v.Expect(v.Ask().In("result"), "status", "outcome_unknown")
	v.Expect(v.Read(obj{}), "page", "Ready")
	v.arrived("GET /looked", 0)
}

func TestTheAgentHearsNothingOfThePageDuringATakeover(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("support"), bands+`<input id=a aria-label=Word><button onclick="window.open('/popup?w=' + a.value)">Open</button>`,
		rig.Routes{"/popup": rig.HTML(bands + `<button onclick="alert(location.search); window.close()">Done</button>`)})
	address, _ := v.Console()
	support := takeOver(v, t, address, "support")
	list := func() {
		if text := v.Call("session", obj{"op": "list"}).Text; !strings.Contains(text, "taken over") || strings.Contains(text, "popup") {
			t.Errorf("the sessions are %s", text)
		}
	}
	support.give(band(1), obj{"kind": "text", "text": "marzipan"}, band(2))
	support.Await(support.path+"/screen", `/popup?w=marzipan`)
	list()
	testkit.Eventually(t, "the popup takes a click", func() bool {
		support.give(band(1))
		_, screen := support.Get(support.path + "/screen")
		return strings.Contains(screen, `"dialog"`)
	})
	list()
	support.give(obj{"kind": "accept_dialog"})
	support.Await(support.path+"/screen", `"url":"`+v.site.URL+`/"`)
	v.nowhere("marzipan")
}

func TestTheAgentCannotWorkOutWhatADriverTyped(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("support"), bands+`<input aria-label=Word oninput="echo.textContent = value.toUpperCase()"><input aria-label=Pin>
		<button onclick="alert('Saved')">Save</button><input aria-label=Other><p id=echo></p>`)
	address, _ := v.Console()
	support := takeOver(v, t, address, "support")
	support.give(band(1), obj{"kind": "text", "text": "marzipan"}, band(2), obj{"kind": "text", "text": "q~z"}, band(3))
	support.Await(support.path+"/screen", "Saved")
	support.Post(support.path, "order", "hand-back", "note", "Carry on") // while the dialog stops every script
	v.awaitHandBack()
	if reply := v.OK(v.Act(obj{"action": "accept_dialog"})); !strings.Contains(reply.Text, "Carry on") {
		t.Errorf("an agent that does not ask is not given the note: %s", reply.Text)
	}
	page := v.Expect(v.Read(obj{}), "page", `(?s)Word.*\[SECRET.*Pin.*\[SECRET`).Str("page")
	for _, placeholder := range regexp.MustCompile(`\[SECRET_\d+]`).FindAllString(page, -1) {
		v.Fails(v.On("fill", "Other", placeholder), "invalid_arguments", "a person typed")
	}
	v.Fails(v.On("press", "Word", "Backspace"), "not_editable", "holds a secret")
	v.Fails(v.On("press", "Pin", "Backspace"), "not_editable", "holds a secret")
	v.OK(v.On("type", "Pin", "!"))
	v.Read(obj{})
	if leak := regexp.MustCompile(`(?i).*(marzipa|q~).*`).FindString(v.Transcript()); leak != "" {
		t.Errorf("the agent saw %s", leak)
	}

	// The agent has moved on, so that takeover does not answer its next wish.
	v.Expect(v.Call("ask_human", obj{"reason": "once more", "takeover": true, "wait_ms": 0}), "status", "^running$")
	support.Await("/", "once more")
}

func TestAStopEndsATakeoverAndDropsWhatItHadHeld(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("support", "finance").
		Policy(`[{"id":"any","on":["request"],"approvers":["finance"],"action":"require_human_approval","scope":{"type":"action_only"}}]`),
		bands+`<form method=post action=/pay><input name=word aria-label=Word><button>Send</button></form>`)
	address, _ := v.Console()
	support, finance := takeOver(v, t, address, "support"), rig.SignIn(t, address, "finance")
	waited := make(chan rig.Reply, 1)
	go func() {
		reply, _ := v.Try(t.Context(), "ask_human", obj{"reason": "waiting", "wait_ms": 40000}) // an empty one fails below
		waited <- reply
	}()
	support.give(band(1), obj{"kind": "text", "text": "marzipan"}, band(2))
	id := regexp.MustCompile(`id="a-(\w+)"`).FindStringSubmatch(finance.Await("/", "<td>marzipan</td>"))[1]
	finance.Post(support.path, "order", "stop")
	finance.Post("/approvals/"+id, "answer", "approve")
	if text := (<-waited).Text; !strings.Contains(text, "A person stopped this session") {
		t.Errorf("the waiting agent gets %s", text)
	}
	finance.Await("/sessions", "No session is running")
	v.nowhere("marzipan")
	v.arrived("POST /pay", 0)
}

func TestAPersonDrivesWithAFinger(t *testing.T) {
	v := visit(t, bands+`<div style="height:100vh"></div><button style="height:100vh" onclick="fetch('/tapped')">Far down</button>
		<script>onscroll = () => scrollY + innerHeight > document.body.offsetHeight - 2 && fetch('/bottom')</script>`)
	_, link := v.Console()
	person := v.Person(link)
	person.Do(chromedp.EmulateViewport(390, 800, chromedp.EmulateMobile, chromedp.EmulateTouch))
	person.Click(`nav a[href="/sessions"]`)
	person.Click("#list a")
	person.Click("#drive")
	person.Sees("#control", "You are driving")
	person.Until(`document.querySelector("#screen img").naturalWidth`)
	box := rig.Get(person, chromedp.Evaluate[struct{ Top, Bottom float64 }](`document.querySelector("#screen img").getBoundingClientRect().toJSON()`))
	touch := func(heights ...float64) {
		for i, y := range heights {
			kind := input.DispatchTouchEventTypeTouchMove
			if i == 0 {
				kind = input.DispatchTouchEventTypeTouchStart
			}
			rig.Call(person, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: []*input.TouchPoint{{X: 200, Y: y}}})
		}
		rig.Call(person, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: input.DispatchTouchEventTypeTouchEnd, TouchPoints: []*input.TouchPoint{}})
	}
	middle := (box.Top + box.Bottom) / 2
	testkit.Eventually(t, "swipes reach the page's end", func() bool {
		touch(box.Bottom-5, middle, box.Top+5)
		return v.site.Hits("GET /bottom") > 0
	})
	v.arrived("GET /tapped", 0)
	testkit.Eventually(t, "a tap clicks", func() bool {
		touch(middle)
		return v.site.Hits("GET /tapped") > 0
	})
}

func TestARequestThatOutlivesItsTakeoverIsOnlyAReviewersToAnswer(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, "APPROVAL_TRUST_CLIENT=true").Reviewers("support").
		Policy(`[{"id":"any","on":["request"],"action":"require_human_approval","scope":{"type":"action_only"}}]`)
	channels := useReceiver(t, home)
	home.Env("CONSOLE_URL=")
	v := visitFrom(home, bands+`<input aria-label=Word autofocus oninput="value.length == 8 && fetch('/draft', {method: 'POST', body: new URLSearchParams({word: value})})">`)
	address, _ := v.Console()
	support := takeOver(v, t, address, "support")
	support.give(obj{"kind": "text", "text": "marzipan"})
	id := regexp.MustCompile(`id="a-(\w+)"`).FindStringSubmatch(support.Await("/", "<td>marzipan</td>"))[1]
	testkit.Eventually(t, "the card says that the fields are missing", func() bool {
		return strings.Contains(fmt.Sprint(channels.Bodies("POST /teams")), "a person was driving")
	})
	hasAll(t, v.Run("approvals", "show", id), `word = "marzipan"`)
	support.Post(support.path, "order", "hand-back")
	v.awaitHandBack()
	v.Expect(v.Call("ask_human", obj{"reason": "go on", "wait_ms": 0}), "approval_id", id)
	v.Run("approvals", "reject", id) // which fails if there is an outcome
	v.Expect(v.Ask().In("result"), "status", "rejected")
	v.nowhere("marzipan")
	v.arrived("POST /draft", 0)
}
