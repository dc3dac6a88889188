package slack

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/testkit/slacksocket"
)

const aPress = `{"type":"block_actions","user":{"id":"U1"},"actions":[{"action_id":"approve","value":"3f1c"}]}`

// socketTest is a socket with short pauses, whose presses are counted and then wait for release.
type socketTest struct {
	*slacksocket.Server
	t       *testing.T
	socket  *socket
	log     testkit.Buffer
	trouble chan http.HandlerFunc // answers the next requests in the stand-in's place
	taken   atomic.Int32
	release chan struct{}
	stop    func()
}

func newSocketTest(t *testing.T) *socketTest {
	s := &socketTest{Server: slacksocket.New(t), t: t, trouble: make(chan http.HandlerFunc, 10), release: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case instead := <-s.trouble:
			instead(w, r)
		default:
			map[string]http.HandlerFunc{slacksocket.OpenPath: s.Open, slacksocket.LinkPath: s.Accept}[r.URL.Path](w, r)
		}
	}))
	t.Cleanup(server.Close)
	log := slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	bridge := New(config.HITLBridge{LocalSlackAPIBaseURL: server.URL + "/api", SlackAppToken: slacksocket.AppToken}, "", nil, log)
	s.socket = newSocket(bridge, func(ctx context.Context, _ callback) error {
		s.taken.Add(1)
		select {
		case <-s.release:
		case <-ctx.Done():
		}
		return nil
	})
	s.socket.pause, s.socket.pace = retry.Every(time.Millisecond), rate.NewLimiter(100, 1)
	return s
}

func (s *socketTest) start() *socketTest {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.socket.run(ctx) })
	s.stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(func() {
		close(s.release)
		s.stop()
		if log := s.log.String(); strings.Contains(log, slacksocket.AppToken) || strings.Contains(log, slacksocket.TicketPrefix) {
			s.t.Errorf("the log has a token or a ticket:\n%s", log)
		}
	})
	return s
}

func (s *socketTest) logs(text string) {
	s.t.Helper()
	testkit.Eventually(s.t, "the log has "+text, func() bool { return strings.Contains(s.log.String(), text) })
}

func (s *socketTest) hasTaken(n int32) {
	s.t.Helper()
	testkit.Eventually(s.t, fmt.Sprint(n, " presses are taken"), func() bool { return s.taken.Load() == n })
}

func TestEnvelopesAreAcknowledgedBeforeAPressIsDone(t *testing.T) {
	s := newSocketTest(t).start()
	link := s.Next()
	for _, rubbish := range []string{"", "{", "[]", `{"type":"novel"}`, `{"type":"interactive","payload":` + aPress + `}`} {
		testkit.Must(t, link.Write(rubbish))
	}
	link.Deliver("events_api", aPress)
	link.Deliver("interactive", `{"type":"shortcut"}`)
	link.Deliver("interactive", "null")
	for range maxPresses {
		link.Deliver("interactive", aPress)
	}
	s.hasTaken(maxPresses)

	oneTooMany := link.Send("interactive", aPress)
	testkit.Must(t, link.Write(`{"type":"disconnect","reason":"warning"}`))
	s.Next() // so the envelope before that has been read
	s.release <- struct{}{}
	testkit.Eventually(t, "there is room", func() bool { return len(s.socket.presses) < maxPresses })
	link.Deliver("interactive", aPress)
	s.hasTaken(maxPresses + 1)
	if link.Acknowledged(oneTooMany) {
		t.Error("a press was acknowledged and not taken")
	}
}

func TestAConnectionThatIsBeingReplacedStillTakesPresses(t *testing.T) {
	s := newSocketTest(t).start()
	old := s.Next()
	old.Disconnect("warning")
	fresh := s.Next()
	old.Deliver("interactive", aPress)
	old.Disconnect("refresh_requested")
	old.Drop()
	fresh.Deliver("interactive", aPress)
	s.hasTaken(2)
	if log := s.log.String(); strings.Contains(log, "WARN") || strings.Count(log, "taking answers") != 2 {
		t.Errorf("a routine refresh logged:\n%s", log)
	}
}

func TestAReplacedConnectionIsClosedIfSlackLeavesItOpen(t *testing.T) {
	s := newSocketTest(t)
	s.socket.linger = time.Millisecond
	old := s.start().Next()
	old.Disconnect("refresh_requested")
	s.Next().Deliver("interactive", aPress)
	testkit.Eventually(t, "the old connection is closed", old.Closed)
}

func TestALostConnectionIsOpenedAgain(t *testing.T) {
	for cause, lose := range map[string]func(*slacksocket.Link){
		"was closed":          (*slacksocket.Link).Drop,
		"turn Socket Mode on": func(l *slacksocket.Link) { l.Disconnect("link_disabled") },
		"10 connections":      func(l *slacksocket.Link) { l.Disconnect("too_many_websockets") },
		"over 1 MiB":          func(l *slacksocket.Link) { _ = l.Write(strings.Repeat(" ", maxBody+2)) },
	} {
		t.Run(cause, func(t *testing.T) {
			s := newSocketTest(t).start()
			old := s.Next()
			lose(old)
			s.Next().Deliver("interactive", aPress)
			s.logs(cause)
			testkit.Eventually(t, "the old connection is closed", old.Closed)
		})
	}
}

func TestASilentConnectionIsOpenedAgain(t *testing.T) {
	for _, silence := range []string{"no pong", "no hello"} {
		t.Run(silence, func(t *testing.T) {
			s := newSocketTest(t)
			s.socket.pingEvery = 100 * time.Millisecond
			s.Deaf.Store(silence == "no pong")
			s.Mute.Store(silence == "no hello")
			old := s.start().Next()
			s.Next()
			s.logs("gone silent")
			testkit.Eventually(t, "the old connection is closed", old.Closed)
		})
	}
}

func TestFailuresToConnectAreExplainedAndRetried(t *testing.T) {
	s := newSocketTest(t)
	says := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for _, trouble := range []http.HandlerFunc{
		says(`{"ok":false,"error":"not_allowed_token_type"}`),
		says(`{"ok":false,"error":"missing_scope"}`),
		says(`{"ok":false,"error":"` + slacksocket.AppToken + `"}`),
		says(`{"ok":true}`),
		s.Open, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.RequestURI(), http.StatusFound)
		},
		s.Open, func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintln(conn, r.URL)
			_ = conn.Close()
		},
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	} {
		s.trouble <- trouble
	}
	s.start().Next().Deliver("interactive", aPress)
	for _, text := range []string{"check SLACK_APP_TOKEN", "connections:write", "is not Slack's", "no wss address", "status 302", "no valid HTTP answer", "in=1s"} {
		s.logs(text)
	}
}

func TestOnlyAnEncryptedAddressOrTheStandInsOwnIsOpened(t *testing.T) {
	const local = "http://127.0.0.1:9/api"
	for _, tc := range []struct {
		base, address string
		want          bool
	}{
		{"", "wss://slack.test/link/?ticket=1", true}, {"", "ws://slack.test/link/", false}, {"", "ws://127.0.0.1:9/link/", false}, {"", "%", false},
		{local, "ws://127.0.0.1:9/link/", true}, {local, "ws://127.0.0.1:10/link/", false}, {local, "wss://slack.test/link/", false},
	} {
		if s := (socket{Bridge: &Bridge{cfg: config.HITLBridge{LocalSlackAPIBaseURL: tc.base}}}); s.mayDial(tc.address) != tc.want {
			t.Errorf("want %+v", tc)
		}
	}
}

func TestStoppingEndsTheConnectionAndAPressThatHangs(t *testing.T) {
	s := newSocketTest(t).start()
	link := s.Next()
	link.Deliver("interactive", aPress)
	s.hasTaken(1)
	began := time.Now()
	s.stop()
	if took := time.Since(began); took < stopTimeout {
		t.Errorf("the press was given only %v", took)
	}
	testkit.Eventually(t, "the connection is closed", link.Closed)
}
