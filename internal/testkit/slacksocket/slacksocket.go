// Package slacksocket stands in for Slack's side of Socket Mode, as Slack documents it.
package slacksocket

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// What the stand-in answers to.
const (
	AppToken     = "xapp-stand-in-app-token" //nolint:gosec // of no real app
	TicketPrefix = "stand-in-ticket-"
	OpenPath     = "/api/apps.connections.open"
	LinkPath     = "/link/"
)

// AckWithin is how long Slack waits for an acknowledgement.
const AckWithin = 3 * time.Second

type object = map[string]any

// Server has the handlers for OpenPath and LinkPath.
type Server struct {
	// Deaf makes connections leave pings unanswered, and Mute makes new ones send no hello.
	Deaf, Mute atomic.Bool

	t       testing.TB
	tickets sync.Map
	links   chan *Link
}

// New returns a stand-in.
func New(t testing.TB) *Server { return &Server{t: t, links: make(chan *Link, 100)} }

// Open gives an address that works once.
func (s *Server) Open(w http.ResponseWriter, r *http.Request) {
	reply := object{"ok": false, "error": "invalid_auth"}
	if r.Method == http.MethodPost && r.Header.Get("Authorization") == "Bearer "+AppToken {
		ticket := TicketPrefix + rand.Text()
		s.tickets.Store(ticket, true)
		reply = object{"ok": true, "url": "ws://" + r.Host + LinkPath + "?ticket=" + ticket + "&app_id=A0APP"}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// Accept serves a connection until it ends.
func (s *Server) Accept(w http.ResponseWriter, r *http.Request) {
	if _, known := s.tickets.LoadAndDelete(r.URL.Query().Get("ticket")); !known || r.Header.Get("Authorization") != "" {
		http.Error(w, "expected an unused ticket, and no token", http.StatusUnauthorized)
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return !s.Deaf.Load() }})
	if err != nil {
		return
	}
	link := &Link{t: s.t, conn: conn}
	defer link.closed.Store(true)
	defer link.Drop()
	if !s.Mute.Load() && wsjson.Write(s.t.Context(), conn, object{"type": "hello", "num_connections": 1, "connection_info": object{"app_id": "A0APP"}}) != nil {
		return
	}
	s.links <- link
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if wsjson.Read(s.t.Context(), conn, &ack) != nil {
			return
		}
		link.acks.Store(ack.ID, time.Now())
	}
}

// Next waits for the next connection.
func (s *Server) Next() *Link {
	s.t.Helper()
	select {
	case link := <-s.links:
		return link
	case <-time.After(testkit.Patience):
		s.t.Fatal("nothing connected by Socket Mode")
		return nil
	}
}

// Link is one connection.
type Link struct {
	t      testing.TB
	conn   *websocket.Conn
	acks   sync.Map // envelope id to time
	closed atomic.Bool
}

// Write sends any text.
func (l *Link) Write(text string) error {
	return l.conn.Write(l.t.Context(), websocket.MessageText, []byte(text))
}

// Send sends an envelope with a payload in JSON, and returns its id.
func (l *Link) Send(kind, payload string) (id string) {
	l.t.Helper()
	id = rand.Text()
	envelope := object{"envelope_id": id, "type": kind, "accepts_response_payload": false, "payload": json.RawMessage(payload)}
	testkit.Must(l.t, wsjson.Write(l.t.Context(), l.conn, envelope))
	return id
}

// Deliver is Send, and fails the test unless the envelope is acknowledged in time.
func (l *Link) Deliver(kind, payload string) {
	l.t.Helper()
	sent, id := time.Now(), l.Send(kind, payload)
	testkit.Eventually(l.t, "the envelope is acknowledged", func() bool { return l.Acknowledged(id) })
	at, _ := l.acks.Load(id)
	if took := at.(time.Time).Sub(sent); took > AckWithin {
		l.t.Errorf("the acknowledgement took %v", took)
	}
}

// Acknowledged reports whether an envelope has been.
func (l *Link) Acknowledged(id string) bool {
	_, found := l.acks.Load(id)
	return found
}

// Disconnect sends Slack's notice, and leaves the connection open.
func (l *Link) Disconnect(reason string) {
	l.t.Helper()
	testkit.Must(l.t, wsjson.Write(l.t.Context(), l.conn, object{"type": "disconnect", "reason": reason, "debug_info": object{"host": "stand-in"}}))
}

// Drop cuts the connection with no notice.
func (l *Link) Drop() { _ = l.conn.CloseNow() }

// Closed reports whether the connection has ended.
func (l *Link) Closed() bool { return l.closed.Load() }
