package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/post"
	"github.com/dragonhead/dragon-head/internal/retry"
)

const maxPresses = 64 // being handled at once

var (
	errRefresh = errors.New("the connection is being replaced")
	errSilent  = errors.New("the connection has gone silent")
)

// socket takes presses by Socket Mode, over a WebSocket that this side opens.
// Slack gives each press to any one of an app's connections, so every process has its own.
type socket struct {
	*Bridge
	take taker

	pause     retry.Schedule // after a failure
	pace      *rate.Limiter  // of all attempts to connect
	pingEvery time.Duration  // and how long the answer may take
	linger    time.Duration  // how long a connection that is being replaced still takes presses

	presses chan struct{} // one item for each that is being handled
	running sync.WaitGroup
}

func newSocket(b *Bridge, take taker) *socket {
	return &socket{
		Bridge: b, take: take, presses: make(chan struct{}, maxPresses),
		pause: retry.Schedule{First: time.Second, Longest: time.Minute}, pace: rate.NewLimiter(rate.Every(5*time.Second), 5),
		pingEvery: 10 * time.Second, linger: 15 * time.Second,
	}
}

// envelope is any message from Slack.
type envelope struct {
	Type    string
	ID      string `json:"envelope_id"`
	Reason  string // of a disconnect
	Payload json.RawMessage
}

// run keeps a connection open until ctx ends.
func (s *socket) run(ctx context.Context) {
	// A press that has been acknowledged gets a moment to finish.
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	for pauses := s.pause.Pauses(); s.pace.Wait(ctx) == nil; {
		began := time.Now()
		err := s.connect(ctx, work)
		if errors.Is(err, errRefresh) || time.Since(began) > s.pause.Longest {
			pauses.Reset()
		}
		if errors.Is(err, errRefresh) || ctx.Err() != nil {
			continue
		}
		wait := pauses.NextBackOff()
		if status, ok := errors.AsType[*post.StatusError](err); ok {
			wait = max(wait, status.RetryAfter)
		}
		s.log.Warn("not taking answers by Socket Mode; will connect again", "in", wait, "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	defer time.AfterFunc(stopTimeout, stop).Stop()
	s.running.Wait()
}

// connect opens a connection, and returns why another is needed. After errRefresh the old one lives on for a while.
func (s *socket) connect(ctx, work context.Context) error {
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	greeted, refresh := make(chan struct{}), make(chan struct{})
	s.running.Go(func() {
		defer conn.CloseNow() //nolint:errcheck // it has failed or is no longer needed
		end(s.read(ctx, work, conn, sync.OnceFunc(func() { close(greeted) }), sync.OnceFunc(func() { close(refresh) })))
	})
	s.running.Go(func() { end(s.watch(ctx, conn, greeted, refresh)) })
	select {
	case <-refresh:
	case <-ctx.Done():
	}
	select {
	case <-refresh:
		return errRefresh
	default:
		return context.Cause(ctx)
	}
}

// dial asks for an address and opens it. The address holds a ticket, so no error repeats it.
func (s *socket) dial(ctx context.Context) (*websocket.Conn, error) {
	opened, err := s.callWith(ctx, credential{s.cfg.SlackAppToken, "SLACK_APP_TOKEN", "connections:write"}, "apps.connections.open", object{})
	if err != nil {
		return nil, err
	}
	if !s.mayDial(opened.URL) {
		return nil, errors.New("apps.connections.open: the answer has no wss address")
	}
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	conn, response, err := websocket.Dial(ctx, opened.URL, &websocket.DialOptions{HTTPClient: client})
	if err != nil && response != nil {
		return nil, fmt.Errorf("open the WebSocket: %w", &post.StatusError{Code: response.StatusCode})
	} else if err != nil {
		return nil, fmt.Errorf("open the WebSocket: %w", post.WithoutURL(err))
	}
	conn.SetReadLimit(maxBody)
	return conn, nil
}

// mayDial insists on TLS, since presses on the connection are not signed. A stand-in on loopback may name only itself.
func (s *socket) mayDial(address string) bool {
	u, err := url.Parse(address)
	if err == nil && s.cfg.LocalSlackAPIBaseURL != "" {
		return u.Scheme == "ws" && "http://"+u.Host+"/api" == s.cfg.LocalSlackAPIBaseURL
	}
	return err == nil && u.Scheme == "wss"
}

// watch returns when a connection has fallen silent, as one does after a laptop's sleep, or has been replaced for long enough.
func (s *socket) watch(ctx context.Context, conn *websocket.Conn, greeted, refresh <-chan struct{}) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-refresh:
			select {
			case <-ctx.Done():
			case <-time.After(s.linger):
			}
			return errRefresh
		case <-time.After(s.pingEvery):
		}
		select {
		case <-greeted:
		default:
			return errSilent
		}
		ping, cancel := context.WithTimeout(ctx, s.pingEvery)
		err := conn.Ping(ping)
		cancel()
		if err != nil {
			return errSilent
		}
	}
}

// read handles a connection's messages until it ends, and returns why.
func (s *socket) read(ctx, work context.Context, conn *websocket.Conn, greeted, refresh func()) error {
	for {
		_, data, err := conn.Read(ctx)
		if errors.Is(err, websocket.ErrMessageTooBig) {
			return errors.New("a message was over 1 MiB")
		} else if err != nil {
			return errors.New("the connection was closed") // the reason that came with it is not ours to log
		}
		var e envelope
		switch {
		case json.Unmarshal(data, &e) != nil:
			s.warnings.Do(func() { s.log.Warn("ignoring a message that is not an envelope") })
		case e.Type == "hello":
			s.log.Info("taking answers by Socket Mode")
			greeted()
		case e.Type == "disconnect" && e.Reason == "link_disabled":
			return errors.New("link_disabled; turn Socket Mode on in the Slack app's settings")
		case e.Type == "disconnect" && e.Reason == "too_many_websockets":
			return errors.New("too_many_websockets; Slack allows an app 10 connections, so stop some of its servers")
		case e.Type == "disconnect":
			refresh()
		case e.ID != "":
			if err := s.accept(ctx, work, conn, e); err != nil {
				return err
			}
		}
	}
}

// accept acknowledges an envelope before it acts on it, since Slack waits only three seconds.
// With too many presses in hand it does neither, and Slack shows the person that theirs has failed.
func (s *socket) accept(ctx, work context.Context, conn *websocket.Conn, e envelope) error {
	if len(s.presses) == cap(s.presses) {
		s.warnings.Do(func() { s.log.Warn("too many presses at once; leaving some unanswered") })
		return nil
	}
	ack, _ := plainjson.Marshal(object{"envelope_id": e.ID}) // a string
	ctx, cancel := context.WithTimeout(ctx, s.pingEvery)
	defer cancel()
	if conn.Write(ctx, websocket.MessageText, ack) != nil {
		return errSilent
	}
	if e.Type != "interactive" {
		return nil
	}
	c, err := parse(e.Payload)
	if err != nil {
		s.warnings.Do(func() { s.log.Warn("ignoring an interaction", "reason", err) })
		return nil
	}
	s.presses <- struct{}{}
	s.running.Go(func() {
		defer func() { <-s.presses }()
		_ = s.take(work, c) // take has told the person
	})
	return nil
}
