package bridge

import (
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestTheTimeLimitsAreThoseDocumented(t *testing.T) {
	if d := DefaultTimes; d.Headers != 10*time.Second || d.Upstream != 10*time.Second || d.Closing >= 5*time.Second || d.Report != time.Minute {
		t.Errorf("the limits are %+v", d)
	}
}

func TestBadRequestsAreRefusedBeforeChromiumHearsOfThem(t *testing.T) {
	r, chromium := withFake(t, patient)
	padded := func(size int) string {
		return r.head("GET", "/"+canary+strings.Repeat("x", size-len(r.head("GET", "/"+canary))))
	}
	for _, c := range []struct {
		request     string
		status      int
		code, allow string
	}{
		{strings.Replace(r.head("GET", "/json"), "GET /", "GET http://"+r.names.public.Host+"/", 1), 400, "bad_request", ""},
		{r.head("PUT", "/json/new?%zz"+canary), 400, "bad_request", ""},
		{r.head("GET", "/devtools/browser"), 400, "bad_request", ""},
		{r.head("GET", "/json/protocol"), 404, "not_found", ""},
		{r.head("GET", "/json/close/"), 404, "not_found", ""},
		{r.head("GET", "/devtools/page//", upgradeHeaders), 404, "not_found", ""},
		{padded(16 << 10), 404, "not_found", ""},
		{r.head("POST", "/json/version"), 405, "method_not_allowed", "GET"},
		{r.head("PUT", "/devtools/browser", upgradeHeaders), 405, "method_not_allowed", "GET"},
		{r.head("GET", "/json/new"), 405, "method_not_allowed", "PUT"},
		{r.head("PUT", "/json/new", "Content-Length: 1\r\n") + "x", 413, "payload_too_large", ""},
		{r.head("PUT", "/json/new", "Content-Length: 60000\r\n") + strings.Repeat("x", 60000), 413, "payload_too_large", ""},
		{r.head("GET", "/json", "Transfer-Encoding: chunked\r\n") + "0\r\n\r\n", 413, "payload_too_large", ""},
	} {
		t.Logf("%.70q", c.request)
		if allow := r.send(c.request).fails(c.status, c.code).Get("Allow"); allow != c.allow {
			t.Errorf("Allow is %q, want %q", allow, c.allow)
		}
	}
	for request, status := range map[string]string{ // net/http answers these itself
		"NOT " + canary + "\r\n\r\n":                                      "400",
		r.head("GET", "/json", canary+" without a colon\r\n"):             "400",
		r.head("GET", "/json", "Host: "+canary+"\r\n"):                    "400",
		"GET /" + r.capability + "/json HTTP/1.1\r\n\r\n":                 "400",
		padded(16<<10 + 1):                                                "431",
		r.head("GET", "/json", strings.Repeat("X: "+canary+"\r\n", 2000)): "431",
	} {
		if answer, _ := io.ReadAll(r.send(request)); !strings.HasPrefix(string(answer), "HTTP/1.1 "+status) || strings.Contains(string(answer), canary) {
			t.Errorf("%.70q gave %q, want %s", request, answer, status)
		}
	}
	if line, _ := r.ask("PUT", "/json/new", "Content-Length: 1\r\n").reader.ReadString('\n'); !strings.HasPrefix(line, "HTTP/1.1 413") {
		t.Errorf("a body that never comes gave %q", line)
	}
	if head, _ := io.ReadAll(r.ask("HEAD", "/json")); !strings.HasPrefix(string(head), "HTTP/1.1 405") || !strings.HasSuffix(string(head), "\r\n\r\n") {
		t.Errorf("HEAD gave %q", head)
	}
	if len(chromium.commands) > 0 || r.logs() != "" {
		t.Errorf("Chromium was sent %d commands, and the log has %q", len(chromium.commands), r.logs())
	}
}

func TestOnlyTheCapabilityAtOurHostFromNoWebPageIsAdmitted(t *testing.T) {
	r, _ := withFake(t, patient)
	handshake := func(headers ...string) string {
		return r.head("GET", "/devtools/browser", append(headers, upgradeHeaders)...)
	}
	host := r.names.public.Host
	for _, request := range []string{
		strings.Replace(handshake(), "/"+r.capability, "", 1),
		strings.Replace(handshake(), r.capability, r.capability[1:], 1),
		strings.Replace(handshake(), r.capability, r.capability+canary, 1),
		strings.Replace(handshake(), r.capability, listen(t, "", patient).capability, 1),
		strings.Replace(handshake(), "127.0.0.1", canary+".example", 1),
		strings.Replace(handshake(), host, "127.0.0.1", 1),
		strings.Replace(handshake(), "HTTP/1.1\r\nHost: "+host, "HTTP/1.0", 1),
		handshake("Origin: http://" + canary + ".example\r\n"),
		handshake("Origin: null\r\n"),
		handshake("Origin: \r\n"),
		handshake("Origin: http://127.0.0.1:1\r\n"),
		handshake("Origin: devtools://devtools\r\n", "Origin: http://"+canary+".example\r\n"),
	} {
		r.send(request).fails(403, "forbidden")
	}
	for _, request := range []string{
		handshake(), strings.Replace(handshake(), "127.0.0.1", "LocalHost", 1), handshake("Origin: devtools://devtools\r\n"), handshake("Origin: http://" + host + "\r\n"),
	} {
		w := r.send(request)
		if header, _ := w.response(101); header.Get("Connection") != "Upgrade" {
			t.Errorf("the handshake has the headers %v", header)
		}
		w.Close()
	}
	if r.logs() != "" {
		t.Errorf("before the minute was over the log had %q", r.logs())
	}
	r.stop()
	if _, line, _ := strings.Cut(r.logs(), " msg="); line != `"the CDP bridge refused requests" capability=4 host=3 origin=5`+"\n" {
		t.Errorf("the log has %q", r.logs())
	}
}

func TestRefusalsAreCountedAfreshInEachPeriod(t *testing.T) {
	times := patient
	times.Report = 10 * time.Millisecond
	r, _ := withFake(t, times)
	for period := 1; period <= 2; period++ {
		r.ask("GET", "wrong").fails(403, "forbidden")
		testkit.Eventually(t, "the count is logged", func() bool { return strings.Count(r.logs(), "capability=1 host=0 origin=0") == period })
	}
}

func TestAnAdvertisedHTTPSHostIsHandedOutAndServedInTheClear(t *testing.T) {
	t.Parallel()
	r := listen(t, "HTTPS://Debug.Example/", patient)
	chromium := r.fake()
	w := r.ask("GET", "/json/version/")
	chromium.answer(chromium.await(t, "Browser.getVersion"), `"result":{}`)
	var version struct{ WebSocketDebuggerURL string }
	if w.ok(&version); r.URL() != "https://debug.example/"+r.capability || version.WebSocketDebuggerURL != "wss://debug.example/"+r.capability+"/devtools/browser" {
		t.Errorf("the URLs are %s and %s", r.URL(), version.WebSocketDebuggerURL)
	}
	if addrs := r.Addrs(); addrs[0] != r.listener.Addr().String() || addrs[1] != "debug.example:443" {
		t.Errorf("pages are kept from %v", addrs)
	}
}

func TestSlowHeadersTimeOutHoweverTheyTrickle(t *testing.T) {
	times := patient
	times.Headers = 50 * time.Millisecond
	r, _ := withFake(t, times)
	if answer, err := io.ReadAll(r.send("")); len(answer) > 0 || err != nil {
		t.Errorf("silence got %q, %v", answer, err)
	}
	w := r.send("GET /")
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			if _, err := io.WriteString(w, "x"); err != nil {
				return
			}
		}
	}()
	testkit.Must(t, w.SetReadDeadline(time.Now().Add(testkit.Patience)))
	if _, err := io.ReadAll(w); os.IsTimeout(err) {
		t.Error("the connection stays open")
	}
}

func TestSixteenRequestsMayBePending(t *testing.T) {
	r, chromium := withFake(t, patient)
	r.connect(browserPath) // an open socket is not one
	for range 15 {
		r.ask("GET", "/json")
		chromium.await(t, "Target.getTargets")
	}
	last := r.ask("GET", "/json")
	asked := chromium.await(t, "Target.getTargets")
	r.ask("GET", "/json").fails(503, "unavailable")
	chromium.answer(asked, `"result":{"targetInfos":[]}`)
	last.ok(&[]any{})
	r.ask("GET", "/json")
	chromium.await(t, "Target.getTargets")
}

func TestPast128ConnectionsTheNextWaits(t *testing.T) {
	r, _ := withFake(t, patient)
	var last wire
	for range 128 {
		last = r.send("")
		defer last.Close()
	}
	next := r.ask("GET", "/none")
	testkit.Must(t, next.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := next.Read(make([]byte, 1)); !os.IsTimeout(err) {
		t.Errorf("one too many got %v", err)
	}
	testkit.Must(t, next.SetReadDeadline(time.Time{}))
	_, err := io.WriteString(last, r.head("GET", "/none"))
	testkit.Must(t, err)
	last.fails(404, "not_found")
	next.fails(404, "not_found")
}

func TestChromiumsFailuresAreToldInOurOwnWords(t *testing.T) {
	r, chromium := withFake(t, patient)
	for _, c := range []struct {
		method, path, command, answer string
		status                        int
		code                          string
	}{
		{"GET", "/json/close/" + canary, "Target.closeTarget", `"error":{"code":-32602,"message":"canary"}`, 404, "upstream_error"},
		{"PUT", "/json/new?" + canary, "Target.createTarget", `"error":{"code":-32602,"message":"canary"}`, 400, "upstream_error"},
		{"PUT", "/json/new", "Target.createTarget", `"error":{"code":-32000,"message":"` + strings.Repeat(canary, 5000) + `"}`, 502, "bad_gateway"},
		{"GET", "/json", "Target.getTargets", `"result":{"targetInfos":"canary"}`, 502, "bad_gateway"},
		{"GET", "/json", "Target.getTargets", `"result":canary`, 502, "bad_gateway"},
	} {
		w := r.ask(c.method, c.path)
		chromium.answer(chromium.await(t, c.command), c.answer)
		w.fails(c.status, c.code)
	}

	w := r.ask("GET", "/json")
	chromium.answerWithSize(chromium.await(t, "Target.getTargets"), 4<<20)
	w.ok(&[]any{})
	for _, size := range []int{4<<20 + 1, 17 << 20} {
		w = r.ask("GET", "/json")
		chromium.answerWithSize(chromium.await(t, "Target.getTargets"), size)
		w.fails(502, "bad_gateway")
	}

	w = r.ask("GET", "/json")
	chromium.await(t, "Target.getTargets")
	chromium.Close()
	w.fails(503, "unavailable")
	if r.stop(); r.logs() != "" {
		t.Errorf("the log has %q", r.logs())
	}
}

func TestASilentChromiumTimesOutRequestsAndHandshakes(t *testing.T) {
	times := patient
	times.Upstream = 200 * time.Millisecond
	r, chromium := withFake(t, times)
	r.ask("GET", "/json/version").fails(504, "gateway_timeout")
	r.ask("GET", "/devtools/page/"+slowTarget, upgradeHeaders).fails(504, "gateway_timeout")

	chromium.answer(chromium.await(t, "Target.attachToTarget"), `"result":{"sessionId":"LATE"}`)
	if detached := chromium.await(t, "Target.detachFromTarget").Params.SessionID; detached != "LATE" {
		t.Errorf("%s was detached, want the session that nobody waits for", detached)
	}
}

func TestABugIsAnInternalErrorAndTheBridgeGoesOn(t *testing.T) {
	t.Parallel()
	r := listen(t, "", patient)
	sockets := r.sockets
	defer func() { r.sockets = sockets }() // Serve needs it to stop
	r.sockets = nil
	r.fake()
	for range maxPending + 1 {
		r.ask("GET", "/devtools/page/"+canary, upgradeHeaders).fails(500, "internal_error")
	}
	if logs := r.logs(); !strings.Contains(logs, "bug") || strings.Contains(logs, canary) {
		t.Errorf("the log has %q", logs)
	}
}

func TestShutdownAnswersEveryoneAndWaitsForNobody(t *testing.T) {
	times := patient
	times.Closing = 2 * time.Second
	r, chromium := withFake(t, times)
	polite, deaf := r.connect(browserPath), r.connect(browserPath)
	deaf.write(`{"id":1,"method":"Big.answer"}`)
	chromium.answerWithSize(chromium.await(t, "Big.answer"), 15<<20)
	silent, waiting := r.send("GET /"), r.ask("GET", "/json")
	chromium.await(t, "Target.getTargets")

	stopped := make(chan struct{})
	go func() { r.stop(); close(stopped) }()
	polite.closed(1001, "going_away")
	waiting.fails(503, "unavailable")
	if answer, _ := io.ReadAll(silent); len(answer) > 0 {
		t.Errorf("half a request got %q", answer)
	}
	select {
	case <-stopped:
	case <-time.After(testkit.Patience):
		t.Fatal("a debugger that reads nothing holds up the shutdown")
	}
	if _, err := r.listener.Accept(); !strings.Contains(err.Error(), net.ErrClosed.Error()) {
		t.Errorf("the port gives %v", err)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("GET /a/json HTTP/1.1\r\nHost: h\r\n\r\nrest")
	f.Add("PUT /a/json/new?x HTTP/1.0\n\n")
	f.Add("OPTIONS * HTTP/1.1\r\nHost: h\r\n\r\n")
	f.Add("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
	f.Add("GET / HTTP/1.1\r\nHost: h\r\nExpect: more\r\n\r\n")
	f.Add("GET / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: gzip\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		r := listen(t, "", patient)
		r.fake()
		w := r.send(text)
		testkit.Must(t, w.Conn.(*net.TCPConn).CloseWrite())
		resp, err := http.ReadResponse(w.reader, nil)
		if err == nil && resp.StatusCode < 400 {
			t.Errorf("want a refusal, got %s %v", resp.Status, resp.Header)
		}
	})
}
