package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func checkout(amount int) string {
	return fmt.Sprintf(`<form method=post action=/step><p>Total: $%d</p><input type=hidden name=amount value=%[1]d><button>Pay now</button></form>`, amount)
}

// whenReleased is a page that runs a script by itself, once the site answers /go. Nothing waits for an EventSource.
func whenReleased(script string) string {
	return `<script>new EventSource('/go').onerror = async e => { e.target.close(); ` + script + ` }</script>`
}

// awaitLogged waits until the log has n events of a type.
func (v browsing) awaitLogged(kind string, n int) {
	v.T.Helper()
	testkit.Eventually(v.T, "the log has "+kind, func() bool { return strings.Count(v.Run("audit", "export"), `"dragonhead.`+kind) >= n })
}

// payAndWait is a script that sends a payment and stops its page until that is answered. A page's own payment is otherwise held quietly.
func payAndWait(amount int) string {
	return fmt.Sprintf(`try { const x = new XMLHttpRequest(); x.open('POST', '/step', false); x.send('amount=%d') } catch {};`, amount)
}

// awaitPending returns the id of the one approval that waits, once there is one.
func (v browsing) awaitPending() (id string) {
	v.T.Helper()
	testkit.Eventually(v.T, "a request is held", func() bool {
		id = regexp.MustCompile(`(?m)^[0-9a-f]{12}\b`).FindString(v.Run("approvals", "list"))
		return id != ""
	})
	return id
}

func TestAnotherCheckoutsButtonIsANewHoldWhateverBecameOfTheFirst(t *testing.T) {
	// The second checkout is in the same document, as in a single-page application.
	const inPlace = `<div id=view></div><button onclick="show(120)">Next order</button><script>
		const show = n => view.innerHTML = '<p>Total: $' + n + '</p><button onclick="fetch(\'/step\', {method: \'POST\', body: \'amount=' + n + '\'})">Pay now</button>'; show(900)</script>`
	for _, answer := range []string{"approve", "reject"} {
		for name, c := range map[string]struct {
			page   string
			moveOn func(browsing)
		}{
			"in another document":  {checkout(900), func(v browsing) { v.Open(v.site.URL + "/second") }},
			"in the same document": {inPlace, func(v browsing) { v.Click("Next order") }},
		} {
			t.Run(answer+" "+name, func(t *testing.T) {
				v := visit(t, c.page, rig.Routes{"/second": rig.HTML(checkout(120))})
				first := v.Held(v.On("click", "Pay now", nil))
				v.Run("approvals", answer, first)
				v.awaitLogged("call.completed", 2)
				paid := v.site.Hits(payment)
				c.moveOn(v)
				if answer == "reject" {
					v.Run("approvals", "revoke", first)
				}
				second := v.Held(v.On("click", "Pay now", nil))
				if second == first {
					t.Fatal("the second payment has the first one's approval")
				}
				v.Run("approvals", "approve", second)
				v.OK(v.Expect(v.Ask(), "approval_id", second).In("result"))
				v.arrived(payment, paid+1)
				if body := v.site.Bodies(payment)[paid]; body != "amount=120" {
					t.Errorf("the site got %q", body)
				}
			})
		}
	}
}

func TestARevokedRejectionIsNotReplayed(t *testing.T) {
	v := visit(t, checkout(900))
	first := v.Held(v.On("click", "Pay now", nil))
	v.Run("approvals", "reject", first)
	v.Run("approvals", "revoke", first)
	if v.Held(v.On("click", "Pay now", nil)) == first {
		t.Error("the repeat joined the rejected call")
	}
}

func TestLeavingAPageWithdrawsItsHeldFormPostAndLoads(t *testing.T) {
	v := visit(t, `<p>Start</p>`, rig.Routes{
		"/pay":  rig.HTML(`<form method=post action=/step><input type=hidden name=amount value=900><button>Continue</button></form>`),
		"/away": rig.HTML(`<p>Elsewhere</p>`),
	})
	// Chromium's events race here, so one pass proves little.
	for range 12 {
		v.Open(v.site.URL + "/pay")
		id := v.Held(v.On("click", "Continue", nil))
		if r := v.Expect(v.Open(v.site.URL+"/away"), "page", "Elsewhere"); !strings.Contains(r.Text, id+" was withdrawn") {
			t.Errorf("got %s", r.Text)
		}
	}
	v.Open(v.site.URL + "/pay")
	v.Held(v.On("click", "Continue", nil))
	v.Expect(v.Act(obj{"action": "back"}), "page", "Elsewhere")
	v.arrived(payment, 0)
}

// answers ends the test unless an ask_human has these two members.
func (v browsing) answers(r rig.Reply, approved, pending bool) rig.Reply {
	v.T.Helper()
	if r.Fields["approved"] != approved || r.Fields["pending"] != pending {
		v.T.Fatalf("want approved %t and pending %t, got %s", approved, pending, r.Text)
	}
	return r
}

func TestAskHumanReportsAPagesOwnRequestThatWasApproved(t *testing.T) {
	for name, meanwhile := range map[string]func(browsing){
		"unheard of":        func(browsing) {},
		"heard in a notice": func(v browsing) { v.Read(obj{}) },
	} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			v := visit(t, whenReleased(payAndWait(900)+`fetch('/ran')`), rig.Routes{"/go": rig.Gated(release, rig.HTML(""))})
			close(release)
			id := v.awaitPending()
			v.Run("approvals", "approve", id)
			testkit.Eventually(t, "the page has its response", func() bool { return v.site.Hits("GET /ran") == 1 })
			meanwhile(v)
			v.OK(v.Expect(v.answers(v.Ask(), true, false), "approval_id", id).In("result"))
			v.arrived(payment, 1)
		})
	}
}

func TestAskHumanDescribesTheHoldThatFollows(t *testing.T) {
	const twice = `await fetch('/step', {method: 'POST', body: 'amount=900'}); await fetch('/step', {method: 'POST', body: 'amount=901'})`
	for name, c := range map[string]struct {
		page  string
		first func(browsing) string
	}{
		"of a call":   {`<button id=b>Continue</button><script>b.onclick = async () => { ` + twice + ` }</script>`, func(v browsing) string { return v.Held(v.On("click", "Continue", nil)) }},
		"of the page": {whenReleased(payAndWait(900) + payAndWait(901)), browsing.awaitPending},
	} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			v := visit(t, c.page, rig.Routes{"/go": rig.Gated(release, rig.HTML(""))})
			close(release)
			first := c.first(v)
			asked := make(chan rig.Reply)
			go func() {
				r, _ := v.Try(t.Context(), "ask_human", obj{"reason": "waiting"})
				asked <- r
			}()
			testkit.Eventually(t, "ask_human waits", func() bool { return strings.Contains(v.Run("audit", "export"), `"args":{"reason":"waiting"}`) })
			v.Run("approvals", "approve", first)
			r := v.answers(<-asked, false, true)
			second := v.Held(r.In("result"))
			if second == first || r.Str("approval_id") != second || !regexp.MustCompile(first+`.{0,80} was approved`).MatchString(r.Text) {
				t.Fatalf("got %s", r.Text)
			}
			v.Run("approvals", "approve", second)
			v.Expect(v.answers(v.Ask(), true, false), "approval_id", second)
			v.arrived(payment, 2)
		})
	}
}

func TestAskHumanSaysThatAPersonStoppedTheSession(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("support"), checkout(900))
	address, _ := v.Console()
	support := rig.SignIn(t, address, "support")
	path := regexp.MustCompile(`/sessions/[\w-]+`).FindString(support.Await("/sessions", v.site.URL))
	v.Held(v.On("click", "Pay now", nil))
	asked := make(chan rig.Reply)
	go func() {
		r, _ := v.Try(t.Context(), "ask_human", obj{"reason": "waiting"})
		asked <- r
	}()
	testkit.Eventually(t, "ask_human waits", func() bool { return strings.Contains(v.Run("audit", "export"), `"args":{"reason":"waiting"}`) })
	if status, body := support.Post(path, "order", "stop"); status != http.StatusOK {
		t.Fatalf("%d: %s", status, body)
	}
	v.Fails(v.answers(<-asked, false, false), "session_lost", "A person stopped this session")
	v.arrived(payment, 0)
}

func TestAStatusDescribesTheActionAndNotWhatElseWasBlocked(t *testing.T) {
	const rules = `[{"id":"no","on":["request","navigation"],"path_prefix":"/no","action":"block"}]`
	post := func(path string) string { return `fetch('` + path + `', {method: 'POST'}).catch(() => {});` }
	button := func(onclick string) string { return `<button onclick="` + onclick + `">Go</button>` }
	for name, c := range map[string]struct{ page, action, status string }{
		"its own write":                      {button(post("/no/save")), "click", "blocked"},
		"its own write, and its dialog gone": {button(post("/no/save") + `this.remove()`), "click", "blocked"},
		"its own write, beside telemetry":    {button(post("/api/track") + post("/no/save")), "click", "blocked"},
		"its deletion, beside another write": {button(post("/x") + `fetch('/no/7', {method: 'DELETE'})`), "click", "blocked"},
		"its form's post, after a check":     {`<form method=post action=/no/pay onsubmit="event.preventDefault(); fetch('/validate', {method: 'POST'}).then(() => this.submit())"><button>Go</button></form>`, "click", "blocked"},
		"its form's fields, after a check":   {`<form onsubmit="event.preventDefault(); fetch('/validate', {method: 'POST'}).then(() => fetch('/no/x', {method: 'POST', body: new FormData(this)}))"><input name=n value=1><button>Go</button></form>`, "click", "blocked"},
		"a box's autosave":                   {`<input type=checkbox aria-label=Go onchange="` + post("/no/draft") + `">`, "check", "ok"},
		"its own navigation":                 {`<a href=/no/page>Go</a>`, "click", "blocked"},
		"another write beside its own":       {button(post("/no/x") + post("/save")), "click", "ok"},
		"telemetry":                          {button(`this.after('Opened');` + post("/no/analytics")), "click", "ok"},
		"what the page also sends by itself": {button(`this.after('Opened');`+post("/no/x")) + `<script>` + post("/no/x") + `</script>`, "click", "ok"},
		"a write from the route it led to":   {`<a href=/next onclick="history.pushState(0, '', href);` + post("/no/x") + `return false">Go</a>`, "click", "ok"},
		"the redirect after its form post":   {`<form method=post action=/hop><button>Go</button></form>`, "click", "ok"},
		"a popup beside its own write":       {button(post("/save") + `window.open('/no/ad')`), "click", "ok"},
		"an autosave":                        {`<input aria-label=Go oninput="` + post("/no/draft") + `">`, "fill", "ok"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := visitFrom(rig.NewHome(t).Policy(rules), c.page, rig.Routes{"/hop": http.RedirectHandler("/no/page", http.StatusSeeOther).ServeHTTP})
			var value any
			if c.action == "fill" {
				value = "text"
			}
			r := v.Expect(v.On(c.action, "Go", value), "status", "^"+c.status+"$")
			if c.status == "ok" && !regexp.MustCompile(`"blocked_traffic":\["\w+ \S+/no/\w+ \(no\)"\]`).MatchString(r.Text) {
				t.Errorf("the result does not list what was blocked: %s", r.Text)
			}
		})
	}
}

func TestACallThatGaveNoInputDoesNotMakeARepeatActAgain(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(holdRule(`{"type":"timeboxed","ms":600000}`, "")), `<button onclick="fetch('/paid')">Confirm expense</button>`)
	v.Run("approvals", "approve", v.Held(v.submit()))
	v.awaitLogged("call.completed", 2)
	v.Fails(v.On("click", "No such button", nil), "not_found", "")
	v.OK(v.submit())
	v.arrived("GET /paid", 1)
}

func TestTheNextInvoiceThatAPageShowsByItselfIsNotPaidByAReplay(t *testing.T) {
	const invoices = `<div id=view></div><script>const show = n => view.innerHTML = '<p>Total: $' + n + '</p><button onclick="next()">Pay now</button>';
		const next = () => { history.pushState(0, '', '/invoice/2'); show(120) }; show(900)</script>`
	for name, meanwhile := range map[string]func(browsing){
		"once the agent has read it": func(v browsing) { v.Read(obj{}) },
		"once a replay has said so": func(v browsing) {
			if r := v.On("click", "Pay now", nil); !strings.Contains(r.Text, "nothing was done now") {
				v.T.Errorf("got %s", r.Text)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, invoices)
			v.Run("approvals", "approve", v.Held(v.On("click", "Pay now", nil)))
			v.OK(v.Ask().In("result"))
			meanwhile(v)
			v.Held(v.On("click", "Pay now", nil))
		})
	}
}

func TestTryingAgainAfterAnExpiryOrATakeoverAsksAgain(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("support").Policy(holdRule(`{"type":"action_only"}`, `,"expires_ms":2000`)), `<button>Confirm expense</button>`)
	address, _ := v.Console()
	v.Held(v.submit())
	v.Expect(v.Ask().In("result"), "status", "expired")
	v.Held(v.submit())
	support := takeOver(v, t, address, "support")
	support.Post(support.path, "order", "hand-back")
	v.Expect(v.Ask(), "takeover", "done")
	v.Held(v.submit())
}

func TestAskHumanMentionsARequestThatIsHeldAfterTheCallHasEnded(t *testing.T) {
	release := make(chan struct{})
	v := visit(t, `<p>Total: $900</p><button>Pay now</button>`+whenReleased(payAndWait(901)), rig.Routes{"/go": rig.Gated(release, rig.HTML(""))})
	first := v.Held(v.On("click", "Pay now", nil))
	v.Run("approvals", "approve", first)
	v.awaitLogged("call.completed", 2)
	close(release)
	second := v.awaitPending()
	if r := v.Expect(v.answers(v.Ask(), true, false), "approval_id", first); !strings.Contains(r.Text, "held as approval "+second) {
		t.Errorf("got %s", r.Text)
	}
	v.Expect(v.answers(v.Call("ask_human", obj{"reason": "the other", "wait_ms": 0}), false, true), "approval_id", second)
}

func TestAPageThatLoadedIsOKThoughItsOwnRequestWasRejected(t *testing.T) {
	v := visit(t, `<p>Start</p>`, rig.Routes{"/next": rig.HTML(`<p>Loaded</p><script>` + payAndWait(900) + `</script>`)})
	v.Run("approvals", "reject", v.Held(v.Call("navigate", obj{"url": v.site.URL + "/next"})))
	r := v.answers(v.Ask(), false, false)
	if v.Expect(v.OK(r.In("result")), "page", "Loaded"); !strings.Contains(r.Text, "/step (hold-grave)") {
		t.Errorf("got %s", r.Text)
	}
	v.arrived(payment, 0)
}

func TestNavigateLeavesAPageThatHasPostedAFormByItself(t *testing.T) {
	release := make(chan struct{})
	v := visit(t, checkout(900)+whenReleased(`document.forms[0].submit()`), rig.Routes{"/go": rig.Gated(release, rig.HTML(""))})
	close(release)
	v.awaitPending()
	v.Call("navigate", obj{"url": v.site.URL + "/away"}) // which may only report the hold
	v.Open(v.site.URL + "/away")
	v.arrived(payment, 0)
}
