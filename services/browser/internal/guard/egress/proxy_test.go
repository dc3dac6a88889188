package egress

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

const (
	get     = "GET http://a.example/ HTTP/1.1\r\n\r\n"
	getSent = "GET / HTTP/1.1\r\n\r\n"
	ok      = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
	connect = "CONNECT a.example:443 HTTP/1.1\r\n\r\n"
)

// A rig is a proxy whose two sides the test plays byte by byte.
type rig struct {
	*Proxy
	t       *testing.T
	net     *fakeNet
	site    *net.TCPListener
	reports chan string
}

func newRig(t *testing.T, cfg Config, admit func(context.Context, string, int) error) *rig {
	t.Helper()
	site, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = site.Close() })
	g, n := newGuard(t, cfg, site.Addr().String())
	r := &rig{t: t, net: n, site: site, reports: make(chan string, 16)}
	r.Proxy, err = g.ForSession().Listen(Hooks{
		Admit:   admit,
		Refused: func(_ string, _ int, refusal *Refusal) { r.reports <- refusal.Code },
		Failed:  func(string, int, error) { r.reports <- "failed" },
	})
	must(t, err)
	t.Cleanup(r.Close)
	return r
}

type end struct {
	net.Conn
	t *testing.T
}

func (r *rig) wrap(conn net.Conn, err error) end {
	r.t.Helper()
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	must(r.t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	return end{conn, r.t}
}

func (r *rig) browser(request string) end { return r.wrap(net.Dial("tcp", r.Addr())).send(request) }

func (r *rig) accept() end {
	r.t.Helper()
	must(r.t, r.site.SetDeadline(time.Now().Add(20*time.Second)))
	return r.wrap(r.site.Accept())
}

func (r *rig) wantReport(want string) {
	r.t.Helper()
	got := ""
	if len(r.reports) > 0 {
		got = <-r.reports
	}
	if got != want {
		r.t.Errorf("reported %q, want %q", got, want)
	}
}

func (r *rig) wantDialled(want string) {
	r.t.Helper()
	if _, got := r.net.seen(); got != want {
		r.t.Errorf("dialled %q, want %q", got, want)
	}
}

func (e end) send(s string) end {
	e.t.Helper()
	_, err := io.WriteString(e, s)
	must(e.t, err)
	return e
}

func (e end) expect(want string) end {
	e.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(e, got); string(got) != want {
		e.t.Fatalf("read %q, %v; want %q", got[:n], err, want)
	}
	return e
}

func (e end) expectClosed() {
	e.t.Helper()
	if rest, err := io.ReadAll(e); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		e.t.Fatalf("read %q, %v; want the end", rest, err)
	}
}

func TestRelayIsTransparentAndStreams(t *testing.T) {
	r := newRig(t, Config{}, nil)
	browser := r.browser("POST http://a.example/100%?q=| HTTP/1.1\r\nHost: a.example\r\nProxy-Connection: keep-alive\r\nz: 1\r\nContent-Length: 4\r\n\r\nab")
	site := r.accept().expect("POST /100%?q=| HTTP/1.1\r\nHost: a.example\r\nz: 1\r\nContent-Length: 4\r\n\r\nab")
	browser.send("cd")
	site.expect("cd")
	for _, part := range []string{"HTTP/1.1 200 Fine\r\nx-odd:  1\r\n\r\nfirst", "second"} {
		site.send(part)
		browser.expect(part)
	}
	must(t, site.Close())
	browser.expectClosed()

	const chunked = " HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\nSum: 1\r\n\r\n"
	r.browser("PUT http://a.example/" + chunked)
	r.accept().expect("PUT /" + chunked)
	r.wantReport("")
}

func TestOnlySafeRequestsReuseAConnection(t *testing.T) {
	asked := make(chan string, 4)
	r := newRig(t, Config{}, func(_ context.Context, host string, _ int) error { asked <- host; return nil })
	browser := r.browser(get)
	first := r.accept().expect(getSent).send(ok)
	browser.expect(ok).send(get)
	first.expect(getSent).send(ok)

	browser.expect(ok).send("GET http://b.example:81/ HTTP/1.1\r\n\r\n")
	first.expectClosed()
	r.accept().expect(getSent).send(ok)

	browser.expect(ok).send("POST http://b.example:81/ HTTP/1.1\r\n\r\n")
	must(t, r.accept().expect("POST / HTTP/1.1\r\n\r\n").Close())
	browser.expect(networkFailure).expectClosed()
	r.wantReport("failed")
	r.wantDialled(publicIP + ":80 " + publicIP + ":81 " + publicIP + ":81")
	if len(asked) != 4 {
		t.Errorf("Admit was asked %d times about 4 requests", len(asked))
	}
}

func TestRefusalsComeInOrder(t *testing.T) {
	r := newRig(t, Config{BlockedOrigins: []string{"b.example"}}, func(_ context.Context, host string, _ int) error {
		if host == "a.example" || host == "b.example" {
			return errors.New("no")
		}
		return nil
	})
	for _, c := range []struct {
		host, code string
		lookups    int
	}{
		{"b.example", CodeOriginBlocked, 0}, {"a.example", CodeDenied, 0}, {"0x7f.1", CodePrivateAddress, 0},
		{"mixed.example", CodePrivateAddress, 2}, {"missing.example", CodeUnresolved, 4},
	} {
		for _, line := range []string{"GET http://" + c.host + "/", "CONNECT " + c.host + ":443"} {
			r.browser(line + " HTTP/1.1\r\n\r\n").expect(networkFailure).expectClosed()
			r.wantReport(c.code)
		}
		if lookups, _ := r.net.seen(); lookups != c.lookups {
			t.Errorf("after %s: %d lookups, want %d", c.host, lookups, c.lookups)
		}
	}
	r.wantDialled("")
}

func TestRebindingGetsNowhere(t *testing.T) {
	r := newRig(t, Config{}, nil)
	check(t, r.guard, "", "a.example")
	r.browser(connect).expect(tunnelOpen)
	r.net.rebind("a.example", "10.0.0.1")
	r.browser(connect).expect(networkFailure)
	r.wantReport(CodePrivateAddress)
	r.wantDialled(publicIP + ":443")
}

func TestOnlyProxyRequestsAreTaken(t *testing.T) {
	r := newRig(t, Config{}, nil)
	for _, request := range []string{
		getSent, "GET https://a.example/ HTTP/1.1\r\n\r\n", "CONNECT a.example HTTP/1.1\r\n\r\n",
		"POST http://a.example/ HTTP/1.1\r\nContent-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n",
	} {
		r.browser(request).expect(networkFailure)
	}
	r.wantDialled("")
	huge := "GET http://a.example/ HTTP/1.1\r\nA: " + strings.Repeat("x", maxHeadBytes) + "\r\n\r\n"
	if _, err := readRequest(bufio.NewReader(strings.NewReader(huge))); !errors.Is(err, errHeadTooLong) {
		t.Errorf("got %v for oversized headers", err)
	}
}

func TestCloseEndsEverything(t *testing.T) {
	held := make(chan struct{})
	r := newRig(t, Config{}, func(ctx context.Context, host string, _ int) error {
		if host == "b.example" {
			held <- struct{}{}
			<-ctx.Done()
		}
		return nil // even a late yes must send nothing
	})
	tunnel := r.browser(connect).expect(tunnelOpen).send("ping")
	tunnelSite := r.accept().expect("ping").send("pong")
	tunnel.expect("pong")
	unanswered := r.browser(get)
	unansweredSite := r.accept().expect(getSent)
	waiting := r.browser("POST http://b.example:81/ HTTP/1.1\r\n\r\n")
	<-held

	r.Close()
	for _, e := range []end{tunnel, tunnelSite, unanswered.expect(networkFailure), unansweredSite, waiting.expect(networkFailure)} {
		e.expectClosed()
	}
	r.wantDialled(publicIP + ":443 " + publicIP + ":80")
	r.wantReport("")
}

func TestAdmitEndsWhenTheBrowserGivesUp(t *testing.T) {
	ended := make(chan struct{})
	r := newRig(t, Config{}, func(ctx context.Context, _ string, _ int) error {
		<-ctx.Done()
		close(ended)
		return nil
	})
	must(t, r.browser("POST http://a.example/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nab").Close())
	<-ended
	r.Close()
	r.wantDialled("")
}

func TestConnectionLimit(t *testing.T) {
	r := newRig(t, Config{}, nil)
	for range maxConns {
		r.browser("")
	}
	r.browser("").expectClosed()
}

func TestUpstreamIsGivenTheCheckedAddress(t *testing.T) {
	r := newRig(t, Config{Upstream: &url.URL{Scheme: "http", Host: "proxy.corp:3128", User: url.UserPassword("me", "pw")}}, nil)
	const ask = "CONNECT " + publicIP + ":80 HTTP/1.1\r\nHost: " + publicIP + ":80\r\nProxy-Authorization: Basic bWU6cHc=\r\n\r\n"
	browser := r.browser(get)
	r.accept().expect(ask).send(tunnelOpen).expect(getSent).send(ok)
	browser.expect(ok)

	browser = r.browser(get)
	r.accept().expect(ask).send("HTTP/1.1 407 No\r\n\r\n")
	browser.expect(networkFailure)
	r.wantReport("failed")
	r.wantDialled("proxy.corp:3128 proxy.corp:3128")
}

func FuzzReadRequest(f *testing.F) {
	f.Add(connect)
	f.Add("POST http://a.example:81/x HTTP/1.1\r\nProxy-Authorization: x\r\nContent-Length: 1\r\n\r\na")
	f.Fuzz(func(t *testing.T, input string) {
		r, err := readRequest(bufio.NewReader(strings.NewReader(input)))
		if err != nil {
			return
		}
		if bytes.Index(r.head, []byte("\r\n\r\n")) != len(r.head)-4 || bytes.Contains(bytes.ToLower(r.head), []byte("\nproxy-authorization:")) {
			t.Fatalf("would send %q", r.head)
		}
		if again, err := parseTarget("", target{host: r.target.host, port: r.target.port}.String()); err != nil || again.host != r.target.host {
			t.Fatalf("%v is not canonical", r.target)
		}
	})
}

func BenchmarkGet(b *testing.B) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer site.Close()
	g, _ := newGuard(b, Config{AllowPrivate: true}, site.Listener.Addr().String())
	p, err := g.Listen(Hooks{})
	must(b, err)
	defer p.Close()
	for name, proxy := range map[string]*url.URL{"direct": nil, "proxied": {Scheme: "http", Host: p.Addr()}} {
		b.Run(name, func(b *testing.B) {
			client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
			for b.Loop() {
				resp, err := client.Get(site.URL)
				must(b, err)
				must(b, resp.Body.Close())
			}
		})
	}
}

func TestTheEndOfAnOpeningClosesItsConnections(t *testing.T) {
	const toWiki, tunnelToWiki = "GET http://wiki.corp/ HTTP/1.1\r\n\r\n", "CONNECT wiki.corp:80 HTTP/1.1\r\n\r\n"
	r := newRig(t, Config{}, nil)
	life, revoke := context.WithCancel(t.Context())
	r.guard.Open(life, "wiki.corp", 80, []netip.Addr{netip.MustParseAddr("10.0.0.2")})
	kept, keptSite := r.browser(toWiki), r.accept().expect(getSent).send(ok)
	kept.expect(ok)
	tunnel, tunnelSite := r.browser(tunnelToWiki).expect(tunnelOpen), r.accept()
	public, publicSite := r.browser(connect).expect(tunnelOpen), r.accept()

	revoke()
	_, _ = io.WriteString(tunnel, "late") // it may be closed already
	keptSite.expectClosed()
	tunnelSite.expectClosed()
	r.browser(toWiki).expect(networkFailure)
	r.wantReport(CodePrivateAddress)
	public.send("on")
	publicSite.expect("on")
}
