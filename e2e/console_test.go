package e2e

import (
	"bytes"
	"fmt"
	"html"
	"image/jpeg"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAPersonApprovesAndRejectsInTheConsole(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><b>Confirm expense</b>`
	home := rig.NewHome(t)
	address, link := home.Console() // before any server runs
	person := home.Person(link)
	person.Sees("main", "Nothing waits")
	v := visitFrom(home, `<title>`+html.EscapeString(markup)+`</title><form method=post action=/expenses><p>Total: $900.00</p>
		<label>Purpose <input name=purpose></label><button>`+html.EscapeString(markup)+`</button></form>`)
	expense := func(purpose string) rig.Reply {
		v.Open(v.site.URL)
		v.OK(v.On("fill", "Purpose", purpose))
		return v.On("click", markup, nil)
	}

	id := v.Held(expense("flights"))
	v.Call("ask_human", obj{"reason": "<u>trust me</u>", "wait_ms": 0})
	card := "#a-" + id
	person.Sees(card, "127.0.0.1", markup, "$900.00", "require-approval-financial-action", "flights", "Purpose", "untrusted", "<u>trust me</u>", " left")
	person.Until(`document.querySelector(".picture img").naturalWidth && document.title.startsWith("(1)") && !document.querySelector("main u, h2 *, dd img")`)
	person.Click(card + " textarea")
	person.Type("Receipt seen\t\t\r") // past Reject, to Approve
	person.Sees(card+" .outcome", "approved", "through console", "Receipt seen")
	answer := v.Expect(v.Ask(), "note", "^Receipt seen$")
	v.Expect(answer.In("result"), "page", "Received")

	id = v.Held(expense("a yacht"))
	person.Click("#n-" + id)
	person.Type("Not ours")
	v.Call("ask_human", obj{"reason": "it is small", "wait_ms": 0})
	person.Sees("#a-"+id, "it is small")
	person.Click("#no-" + id)
	v.Expect(v.Expect(v.Ask(), "note", "^Not ours$").In("result"), "status", "rejected")
	v.Expect(v.Expect(expense("a yacht"), "status", "rejected"), "message", "already rejected")

	person.Click(`nav a[href="/grants"]`)
	person.Sees("#g-"+id, "rejected")
	person.Click("#g-" + id + " button")
	person.Sees("main", "None stands")
	person.Click(`nav a[href="/"]`)
	id = v.Held(expense("a yacht"))
	person.Sees("#a-"+id, "a yacht")
	v.Run("approvals", "reject", id)
	person.Sees("#a-"+id+" .outcome", "through cli")

	person.Click(`nav a[href="/sessions"]`)
	person.Click("#list button")
	person.Click(".confirm [value=stop]")
	person.Sees("#control", "Stopped by")
	v.Expect(v.Read(obj{}), "message", "A person stopped this session")
	v.arrived("POST /expenses", 1)

	// The history outlives the server, and keeps the masked picture.
	testkit.Must(t, v.Session.Close())
	person.Do(chromedp.Navigate(address + "/history"))
	person.Sees(".rows", "approved by", "rejected by", markup)
	person.Click(".rows li:last-child a")
	person.Sees(".card", "Receipt seen", "flights")
	person.Until(`document.querySelector(".picture img").naturalWidth`)
	if code := link[strings.Index(link, "=")+1:]; strings.Contains(v.Transcript()+v.Run("audit", "export"), code) {
		t.Error("the sign-in code is in a result or the log")
	}
}

// outlined reports whether the preview of a request has the ring around its target.
func outlined(t *testing.T, r *rig.Reviewer, id string) bool {
	_, body := r.Get("/approvals/" + id + "/picture")
	picture, err := jpeg.Decode(bytes.NewReader([]byte(body)))
	if err != nil {
		t.Fatalf("%v: %.2000q", err, body)
	}
	red, size := 0, picture.Bounds().Size()
	for i := range size.X * size.Y {
		if r, g, _, _ := picture.At(i%size.X, i/size.X).RGBA(); r > 0xc000 && g < 0x5000 {
			red++
		}
	}
	return red > 500
}

func TestThePreviewOutlinesTheTarget(t *testing.T) {
	for name, page := range map[string]string{
		"of an action":        expensePage,
		"far down":            `<div style="height:3000px"></div>` + expensePage,
		"of a page's request": `<p>Total: $900</p><button onclick="fetch('/pay', {method: 'POST', body: new URLSearchParams({amount: 900})})">Go on</button>`,
		"of a form's post":    `<form method=post action=/pay><input type=hidden name=amount value=900><button>Go on</button></form>`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := visitFrom(rig.NewHome(t).Reviewers("finance"), page)
			address, _ := v.Console()
			finance := rig.SignIn(t, address, "finance")
			id := v.Held(v.Act(obj{"action": "click", "target": obj{"role": "button"}}))
			if finance.Await("/", id); !outlined(t, finance, id) {
				t.Error("the picture has no outline")
			}
		})
	}
}

// teamConsole runs each service as its own process, and returns the address of hitl's console.
func teamConsole(home *rig.Home) string {
	home.Env("CONSOLE_ADDR=127.0.0.1:0").UseBus()
	for _, name := range []string{"policy", "hitl", "audit", "browser"} {
		home.Serve(name)
	}
	var found []string
	testkit.Eventually(home.T, "the console listens", func() bool {
		found = regexp.MustCompile(`serving the console" url=(\S+)`).FindStringSubmatch(home.Log())
		return found != nil
	})
	return found[1]
}

func TestATeamsConsoleEnforcesApproversQuorumAndRevocation(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Reviewers("finance", "security", "intern").
		Policy(holdRule(`{"type":"timeboxed","ms":600000}`, `,"approvers":["finance","security"],"quorum":2`))
	address := teamConsole(home)
	finance, security, intern := rig.SignIn(t, address, "finance"), rig.SignIn(t, address, "security"), rig.SignIn(t, address, "intern")
	v := visitFrom(home, staysOnPage)
	id := v.Held(v.submit())
	path := "/approvals/" + id
	intern.Await("/", "This rule does not name you")
	for _, step := range []struct {
		who          *rig.Reviewer
		answer, says string
		status       int
	}{
		{intern, "approve", "lets only these answer", http.StatusConflict},
		{intern, "reject", "lets only these answer", http.StatusConflict},
		{finance, "", "must be approve or reject", http.StatusConflict},
		{finance, "approve", "<b>finance</b> has approved", http.StatusOK},
		{finance, "approve", "<b>finance</b> has approved", http.StatusOK},
		{security, "approve", "by finance, security", http.StatusOK},
		{security, "reject", "does not count", http.StatusConflict},
	} {
		if !strings.Contains(step.says, "does not count") {
			v.arrived(expense, 0)
		}
		if status, body := step.who.Post(path, "answer", step.answer); status != step.status || !strings.Contains(body, step.says) {
			t.Fatalf("want %d and %q, got %d:\n%s", step.status, step.says, status, body)
		}
	}
	v.OK(v.Ask().In("result"))
	log := v.Run("audit", "export")
	for _, name := range []string{"finance", "security"} {
		if !strings.Contains(log, fmt.Sprintf(`{"reviewer":%q,"channel":"console"}`, name)) {
			t.Errorf("the log lacks %s's vote", name)
		}
	}

	v.Click("Look")
	v.OK(v.submit())
	v.arrived(expense, 2)
	if list := v.Run("approvals", "grants"); !strings.Contains(list, id) {
		t.Errorf("the grants are\n%s", list)
	}
	finance.Await("/grants", id)
	v.Run("approvals", "revoke", id[:6])
	finance.Await("/grants", "None stands")
	v.Held(v.submit())
	v.arrived(expense, 2)
}

func TestFiftyRacingReviewersGiveOneOutcome(t *testing.T) {
	t.Parallel()
	const each = 21 // in the console and in Slack; eight more are at terminals
	names := make([]string, each)
	for i := range names {
		names[i] = fmt.Sprint("reviewer", i)
	}
	home := rig.NewHome(t).Reviewers(names...)
	slack := home.UseSlack(nil)
	v := visitFrom(home, expensePage)
	address, _ := v.Console()
	id := v.Held(v.submit())
	slack.Await(id, "Approve")

	var answers []func(answer string) (counted bool)
	for i, name := range names {
		reviewer := rig.SignIn(t, address, name)
		reviewer.Await("/", id)
		answers = append(answers, func(answer string) bool {
			status, _ := reviewer.Post("/approvals/"+id, "answer", answer)
			return status == http.StatusOK
		}, func(answer string) bool { return slack.Press(fmt.Sprint("U", i), answer, id) == http.StatusOK })
	}
	// A terminal takes longest to get to its answer, so the others wait until all of those are running.
	start := make(chan struct{})
	var racing sync.WaitGroup
	counted := make(chan string, 50)
	for i := range cap(counted) {
		answer := []string{"approve", "approve", "reject"}[i%3]
		if i < len(answers) {
			racing.Go(func() {
				if <-start; answers[i](answer) {
					counted <- answer
				}
			})
			continue
		}
		cmd := v.Command("approvals", answer, id)
		testkit.Must(t, cmd.Start())
		racing.Go(func() {
			if cmd.Wait() == nil {
				counted <- answer
			}
		})
	}
	close(start)
	racing.Wait()
	if len(counted) != 1 {
		t.Fatalf("%d answers counted", len(counted))
	}
	outcome := map[string]struct {
		status string
		sent   int
	}{"approve": {"ok", 1}, "reject": {"rejected", 0}}[<-counted]
	v.Expect(v.Ask().In("result"), "status", outcome.status)
	v.arrived(expense, outcome.sent)
	if n := len(regexp.MustCompile(`approval\.resolved\.v1.*"reviewer"`).FindAllString(v.Run("audit", "export"), -1)); n != 1 {
		t.Errorf("the log has %d outcomes", n)
	}
}

func TestNothingMovesUnderAReviewerWhoIsAboutToClick(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	_, link := home.Console()
	person := home.Person(link)
	long := strings.Repeat("W", 300)
	v := visitFrom(home, `<form method=post action=/expenses><p>Total: $900.00</p>`+strings.Repeat(`<input type=hidden name=`+long+` value=`+long+`>`, 60)+`<button>Confirm expense `+long+`</button></form>`)
	id := v.Held(v.Act(obj{"action": "click", "target": obj{"role": "button"}}))
	person.Do(chromedp.EmulateViewport(390, 800))
	person.Sees("#a-"+id, "Approve")
	place := `document.querySelector("#yes-` + id + `").getBoundingClientRect().top + scrollY`
	before := rig.Get(person, chromedp.Evaluate[float64](place))

	v.Call("ask_human", obj{"reason": strings.Repeat("It is urgent. ", 60), "wait_ms": 0})
	person.Sees("#a-"+id, "It is urgent")
	other := visitFrom(home, expensePage)
	person.Sees("#a-"+other.Held(other.submit()), "Approve")
	if after := rig.Get(person, chromedp.Evaluate[float64](place)); after != before {
		t.Errorf("the button has moved from %v to %v", before, after)
	}
	person.Until(`document.documentElement.scrollWidth <= 390`)

	// The console outlives a server that is killed, and shows the next.
	testkit.Must(t, v.Cmd.Process.Kill())
	person.Until(`!document.querySelector("#yes-` + id + `")`)
	v = visitFrom(home, expensePage)
	person.Click("#yes-" + v.Held(v.submit()))
	v.OK(v.Ask().In("result"))
}

func TestAnOpenInboxOutlivesARestartBehindAProxy(t *testing.T) {
	t.Parallel()
	reserved := httptest.NewServer(nil) // only for its port
	reserved.Close()
	addr := reserved.Listener.Addr().String()
	var refusals atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", addr },
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) {
			if w.WriteHeader(http.StatusBadGateway); r.URL.Path == "/updates" {
				refusals.Add(1)
			}
		},
	})
	t.Cleanup(proxy.Close)
	home := rig.NewHome(t, "CONSOLE_URL="+proxy.URL).Reviewers("finance")
	home.UseBus()
	for _, name := range []string{"policy", "audit", "browser"} {
		home.Serve(name)
	}
	hitl := home.Env("CONSOLE_ADDR=" + addr).Serve("hitl")
	v := visitFrom(home, expensePage)
	id := v.Held(v.submit())
	person := home.Browser()
	person.Do(chromedp.Navigate(proxy.URL))
	person.Click("input[name=token]")
	person.Type(rig.Token("finance") + "\r")
	person.Click("#n-" + id)
	person.Type("Half a note")

	hitl.Stop()
	testkit.Eventually(t, "the proxy refuses the page", func() bool { return refusals.Load() > 0 })
	person.Sees("#offline", "out of reach")
	home.Serve("hitl")
	person.Until(`document.querySelector("#offline").hidden`)
	person.Click("#yes-" + id)
	v.OK(v.Expect(v.Ask(), "note", "^Half a note$").In("result"))
}
