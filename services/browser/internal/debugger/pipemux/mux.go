// Package pipemux shares one Chromium's DevTools pipe between several
// debuggers, so that each seems to have a connection of its own.
//
// Each [Peer] is a flat session of Chromium's. Chromium keeps command ids apart
// by session, so messages pass as they are, with only the peer's own session id
// added or removed. Commands that would leave the egress proxy do not pass.
package pipemux

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// MaxMessage bounds a message in either direction, and the messages that wait for one peer.
const MaxMessage = 16 << 20

// maxResult bounds the answer to a Call.
const maxResult = 4 << 20

// Why a call failed or a peer ended.
var (
	ErrBrowserGone = errors.New("the connection to Chromium has closed")
	ErrDetached    = errors.New("the target has gone")
	ErrTooBig      = errors.New("a message is too big")
	ErrBacklog     = errors.New("too much is waiting to be sent")
	ErrMalformed   = errors.New("a message is not of the DevTools protocol")
)

// Refusal is an error of the DevTools protocol.
type Refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// The codes of a Refusal.
const (
	CodeServer        = -32000
	CodeNoSession     = -32001
	CodeInvalidParams = -32602
)

// Error leaves the message out, since it may name a target.
func (r *Refusal) Error() string { return fmt.Sprintf("Chromium refused with code %d", r.Code) }

// Mux is the only reader and writer of a pipe.
type Mux struct {
	proxy   string
	control string // the session of our own calls
	writes  chan []byte
	gone    chan struct{}
	quit    chan struct{}
	askQuit func()

	mu       sync.Mutex
	lastID   int
	waiting  map[int]func(json.RawMessage, error) // called with mu held
	sessions map[string]session
}

type session struct {
	peer   *Peer
	parent string
}

// Open takes over the pipe of a Chromium whose default context uses the HTTP proxy at an address.
// The Mux runs until the pipe is closed, whatever Open returns.
func Open(ctx context.Context, pipe io.ReadWriter, proxy string) (*Mux, error) {
	m := &Mux{
		proxy: proxy, writes: make(chan []byte), gone: make(chan struct{}), quit: make(chan struct{}),
		waiting: map[int]func(json.RawMessage, error){}, sessions: map[string]session{},
	}
	m.askQuit = sync.OnceFunc(func() { close(m.quit) })
	go m.read(pipe)
	go m.write(pipe)
	// Chromium answers a debugger's unroutable command outside any session, where its id could pass for one of ours.
	err := m.call(ctx, "Target.attachToBrowserTarget", nil, func(result json.RawMessage) (err error) {
		m.control, err = attachedSession(result)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("attach to Chromium: %w", err)
	}
	return m, nil
}

// Gone is closed when Chromium has closed the pipe.
func (m *Mux) Gone() <-chan struct{} { return m.gone }

// Quit is closed when a debugger has asked for the browser to close, which is left to the Mux's owner.
func (m *Mux) Quit() <-chan struct{} { return m.quit }

// Call sends a command to the browser, and decodes its answer into result unless that is nil.
func (m *Mux) Call(ctx context.Context, method string, params, result any) error {
	var answer json.RawMessage
	err := m.call(ctx, method, params, func(r json.RawMessage) error { answer = r; return nil })
	if err == nil && result != nil && json.Unmarshal(answer, result) != nil {
		return ErrMalformed
	}
	return err
}

// call runs take with mu held, before any later message is routed, and even if the answer comes after ctx has ended.
func (m *Mux) call(ctx context.Context, method string, params any, take func(json.RawMessage) error) (err error) {
	c := command{method: method}
	if params != nil {
		if c.params, err = json.Marshal(params); err != nil {
			return err
		}
	}
	done := make(chan error, 1)
	m.mu.Lock()
	m.lastID++
	c.id, c.session = m.lastID, m.control
	m.waiting[c.id] = func(result json.RawMessage, err error) {
		if err == nil {
			err = take(result)
		}
		done <- err
	}
	m.mu.Unlock()
	if err := m.send(ctx, c); err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.waiting, c.id)
		return err
	}
	select {
	case err := <-done:
		return err
	case <-m.gone:
		return ErrBrowserGone
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *Mux) send(ctx context.Context, c command) error {
	select {
	case m.writes <- c.encode():
		return nil
	case <-m.gone:
		return ErrBrowserGone
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// write is the only goroutine that a frozen Chromium can block for good.
func (m *Mux) write(pipe io.Writer) {
	for {
		select {
		case data := <-m.writes:
			_, _ = pipe.Write(data) // ignore the error: the reader detects a broken pipe
		case <-m.gone:
			return
		}
	}
}

func (m *Mux) read(pipe io.Reader) {
	for r := bufio.NewReaderSize(pipe, 64<<10); ; {
		msg, err := readMessage(r, MaxMessage)
		if err != nil {
			break
		}
		m.route(msg)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.gone)
	for _, s := range m.sessions {
		s.peer.end(ErrBrowserGone)
	}
}

func (m *Mux) route(msg message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id, bare := msg.session()
	attached, detached := msg.sessionChange()
	if id == m.control {
		if s, known := m.sessions[detached]; known {
			s.peer.end(ErrDetached)
		}
		m.answer(msg)
		return
	}
	s, known := m.sessions[id]
	switch {
	case !known:
		return
	case msg.cut:
		s.peer.end(ErrTooBig)
		return
	case attached != "":
		m.sessions[attached] = session{peer: s.peer, parent: id}
	case detached != "" && m.sessions[detached].parent == id:
		m.forget(detached)
	}
	if id == s.peer.root {
		msg.data = append(bare, '}')
	}
	s.peer.push(msg.data)
}

func (m *Mux) answer(msg message) {
	id := msg.id()
	take := m.waiting[id]
	if take == nil {
		return
	}
	delete(m.waiting, id)
	var reply struct {
		Result json.RawMessage
		Error  *Refusal
	}
	switch {
	case msg.cut || len(msg.data) > maxResult:
		take(nil, ErrTooBig)
	case json.Unmarshal(msg.data, &reply) != nil:
		take(nil, ErrMalformed)
	case reply.Error != nil:
		take(nil, reply.Error)
	default:
		take(reply.Result, nil)
	}
}

// forget drops a session and those below it, whose end Chromium need not announce.
func (m *Mux) forget(id string) {
	delete(m.sessions, id)
	for child, s := range m.sessions {
		if s.parent == id {
			m.forget(child)
		}
	}
}

// detach has Chromium undo what a peer set up, as it does when a debugger's socket closes.
func (m *Mux) detach(id string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_ = m.Call(ctx, "Target.detachFromTarget", map[string]string{"sessionId": id}, nil) // it may have gone already
}

func attachedSession(result json.RawMessage) (string, error) {
	var attached struct{ SessionID string }
	if json.Unmarshal(result, &attached) != nil || attached.SessionID == "" {
		return "", ErrMalformed
	}
	return attached.SessionID, nil
}
