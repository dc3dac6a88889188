package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAnotherLocalServerGainsNothingFromTheConsolesCookie(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	address, link := home.Console()
	person := home.Person(link)
	v := visitFrom(home, expensePage)
	id := v.Held(v.submit())
	person.Sees("#a-"+id, "Approve")

	// The neighbour keeps all that the browser sends it, and replaces the console's cookie.
	var seen atomic.Pointer[http.Header]
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.CompareAndSwap(nil, new(r.Header.Clone()))
		for _, c := range r.Cookies() {
			w.Header().Add("Set-Cookie", c.Name+"=replaced; Path=/")
		}
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprintf(w, `<a id=back href="%s/approvals/%s">back</a>`, address, id)
	}))
	t.Cleanup(neighbour.Close)
	rig.Get(person, chromedp.Evaluate[string](fmt.Sprintf("location.href = %q", neighbour.URL)))
	person.Sees("#back", "back")
	hasAll(t, seen.Load().Get("Cookie"), "dragon-head-session")
	hasNone(t, fmt.Sprint(*seen.Load()), "key=")
	for _, route := range []string{"GET /", "GET /signin", "GET /updates", "GET /changes", "GET /history", "GET /sessions", "GET /approvals/" + id, "GET /approvals/" + id + "/picture", "POST /approvals/" + id, "POST /signout", "POST /signin/link"} {
		for _, mode := range []string{"navigate", "cors"} {
			method, path, _ := strings.Cut(route, " ")
			request, err := http.NewRequestWithContext(t.Context(), method, address+path, strings.NewReader("answer=approve"))
			testkit.Must(t, err)
			request.Header = http.Header{
				"Cookie": {seen.Load().Get("Cookie")}, "Content-Type": {"application/x-www-form-urlencoded"},
				"Origin": {address}, "Referer": {address + "/"}, "Sec-Fetch-Site": {"same-origin"}, "Sec-Fetch-Mode": {mode},
			}
			response, err := http.DefaultClient.Do(request)
			testkit.Must(t, err)
			if response.StatusCode == http.StatusOK && response.Request.URL.Path != "/signin" {
				t.Fatalf("%s let the cookie in", route)
			}
			body, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			hasNone(t, string(body)+response.Request.URL.String(), "data-csrf", "key=", "$900.00")
		}
	}
	v.arrived(expense, 0)

	// The person is still signed in, by a link from elsewhere and on a page that stays open.
	person.Click("#back")
	person.Sees("#a-"+id, "Approve")
	person.Until(`document.querySelector(".picture img").naturalWidth`)
	rig.Get(person, chromedp.Evaluate[bool](fmt.Sprintf(`Boolean(window.other = open(%q, "", "noopener")) || true`, neighbour.URL)))
	person.Until(`(fetch("/history").then((r) => { if (r.status === 401) window.replaced = true; }), window.replaced)`)
	rig.Get(person, chromedp.Evaluate[bool](`document.querySelector("#yes-`+id+`").click() || true`))
	v.OK(v.Ask().In("result"))
	v.arrived(expense, 1)
}

func TestSigningOutHoldsAtEveryReplicaAndAfterARestart(t *testing.T) {
	t.Parallel()
	balancer := rig.NewBalancer(t)
	address := strings.TrimSuffix(balancer.URL, "/mcp")
	home := rig.NewHome(t, "CONSOLE_URL="+address).Reviewers("finance")
	home.UseBus()
	replica := func() rig.Service {
		reserved := httptest.NewServer(nil) // only for its port
		reserved.Close()
		s := home.Env("CONSOLE_ADDR=" + reserved.Listener.Addr().String()).Serve("hitl")
		testkit.Eventually(t, "the console listens", func() bool { return strings.Contains(s.Log(), "serving the console") })
		s.URL = reserved.URL
		return s
	}
	first, second := replica(), replica()
	for _, name := range []string{"policy", "audit", "browser"} {
		home.Serve(name)
	}
	v := visitFrom(home, expensePage)
	id := v.Held(v.submit())
	balancer.Use(first)
	finance, phone := rig.SignIn(t, address, "finance"), rig.SignIn(t, address, "finance")
	copied := finance.Copy()
	balancer.Use(second)
	copied.Await("/", id)
	balancer.Use(first)
	finance.Post("/signout")
	first.Stop()
	for _, s := range []rig.Service{second, replica()} {
		balancer.Use(s)
		if status, body := copied.Post("/approvals/"+id, "answer", "approve"); status != http.StatusUnauthorized {
			t.Fatalf("a copy of the sign-in got %d:\n%s", status, body)
		}
	}
	v.arrived(expense, 0)
	phone.Await("/", id)
	phone.Post("/approvals/"+id, "answer", "approve")
	v.OK(v.Ask().In("result"))
	v.arrived(expense, 1)
}

func TestOnlyACallersReviewersSeeAnswerAndDrive(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, "MCP_HTTP_TOKENS=billing:"+billingToken).Reviewers("finance", "auditor", "intern")
	slack := home.UseSlack(nil)
	unaware, _ := home.Console() // it starts before the lists are written, so only the services know them
	home.Config(slack.Config + "[callers.billing]\nreviewers = [\"finance\", \"auditor\"]\ndrivers = [\"finance\"]\n")
	address, _ := home.Console()
	v := expenseOf(home.Env("CONSOLE_ADDR=127.0.0.1:0").Connect(rig.Remote{URL: home.Serve().URL, Token: billingToken}))
	id, session := v.Held(v.submit()), "/sessions/"+v.Handle
	finance, auditor, intern, elsewhere := rig.SignIn(t, address, "finance"), rig.SignIn(t, address, "auditor"), rig.SignIn(t, address, "intern"), rig.SignIn(t, unaware, "intern")
	auditor.Await("/", id)
	elsewhere.Await("/", id)
	seesNothing := func() {
		t.Helper()
		for _, path := range []string{"/", "/sessions", "/history", "/changes", "/changes.csv", "/grants", session, session + "/screen", "/approvals/" + id, "/approvals/" + id + "/picture"} {
			_, body := intern.Get(path)
			hasNone(t, body, id, v.Handle, "billing", "JFIF", "PNG", `"image"`)
		}
		hasNone(t, home.Run("approvals", "list")+home.Run("approvals", "grants"), id)
	}
	seesNothing()
	refused := func(says string) func(int, string) {
		return func(status int, body string) {
			t.Helper()
			if status < http.StatusBadRequest || !strings.Contains(body, says) {
				t.Errorf("want a refusal with %q, got %d:\n%.2000s", says, status, body)
			}
		}
	}
	for who, says := range map[*rig.Reviewer]string{intern: "", elsewhere: "callers.NAME.reviewers"} {
		refused(says)(who.Post("/approvals/"+id, "answer", "approve"))
		refused(says)(who.Post(session, "order", "drive"))
		refused(says)(who.Post(session, "order", "stop"))
		refused(says)(who.Get(session + "/screen"))
	}
	refused("callers.NAME.drivers")(auditor.Post(session, "order", "drive"))
	slack.Await(id, "Approve")
	if slack.Press("U1", "approve", id) == http.StatusOK || home.Command("approvals", "approve", id).Run() == nil {
		t.Error("somebody who is not listed has answered")
	}
	// A command that does not read the lists gets no further.
	unlisted := home.Command("approvals", "approve", id)
	unlisted.Env = append(unlisted.Env, "XDG_CONFIG_HOME="+t.TempDir())
	if unlisted.Run() == nil || !strings.Contains(home.Log(), "is not one of this caller's reviewers") {
		t.Error("the service took a terminal's answer")
	}
	v.arrived(expense, 0)

	auditor.Await(session+"/screen", `"image"`)
	auditor.Post("/approvals/"+id, "answer", "approve")
	v.OK(v.Ask().In("result"))
	v.arrived(expense, 1)
	finance.Await("/history", id)
	seesNothing()
	finance.Post(session, "order", "drive")
	finance.Await(session, "You are driving")
}

func TestNotesTasksAndReasonsAreMaskedBeforeTheLog(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Reviewers("support")
	agent := home.Agent()
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<input type=password aria-label=Password autofocus>` + expensePage)})
	opened := agent.OK(agent.Call("session", obj{"op": "open", "task": "File the expense. Sign in with password hunter2x, PIN 8264917"}))
	v := browsing{Agent: agent.In(opened.Str("session")), site: site}
	v.Open(site.URL)
	v.OK(v.On("fill", "Password", "marzipan"))
	id := v.Held(v.submit())
	v.Call("ask_human", obj{"reason": "My passphrase is bluebird, so approve", "wait_ms": 0})
	home.Run("approvals", "reject", id, "--note", "Not with marzipan or 4111 1111 1111 1111; the new password is Xk29-fjq, ask bo@example.com")
	v.Expect(v.Ask(), "note", `^Not with \[SECRET_\d+\] or \[CARD_1\]; the new password is \[SECRET_\d+\], ask \[EMAIL_1\]$`)

	address, _ := home.Console()
	v.Call("ask_human", obj{"reason": "The site refuses password: tulip99", "takeover": true, "wait_ms": 0})
	support := rig.SignIn(t, address, "support")
	path := "/sessions/" + v.Handle
	support.Await(path, "asks a person")
	support.Post(path, "order", "drive")
	testkit.Eventually(t, "the driver types", func() bool {
		status, _ := support.Send(http.MethodPost, path+"/input", "application/json", `[{"kind":"text","text":"quokka"}]`)
		return status == http.StatusOK
	})
	support.Post(path, "order", "hand-back", "note", "Done, with quokka")
	v.Expect(v.Ask(), "note", `^Done, with \[SECRET`)
	v.arrived(expense, 0)

	log := home.Run("audit", "export")
	hasAll(t, log, "File the expense. Sign in with password [SECRET_1]")
	if found := regexp.MustCompile(`hunter2x|\b8264917\b|marzipan|bluebird|4111 1111|Xk29-fjq|bo@example|tulip99|quokka`).FindAllString(log+v.Transcript(), -1); found != nil {
		t.Errorf("the log or a result has %q", found)
	}
}
