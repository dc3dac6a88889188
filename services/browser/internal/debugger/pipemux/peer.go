package pipemux

import (
	"context"
	"encoding/json"
	"errors"
	"net"
)

// Peer is one debugger's connection to the browser or to one target.
type Peer struct {
	mux    *Mux
	life   context.Context
	stop   context.CancelCauseFunc
	queued chan struct{}

	// Guarded by mux.mu.
	root    string
	queue   [][]byte
	backlog int // bytes in queue
}

// Attach connects a peer to a target, or to the browser for "".
func (m *Mux) Attach(ctx context.Context, target string) (*Peer, error) {
	p := &Peer{mux: m, queued: make(chan struct{}, 1)}
	p.life, p.stop = context.WithCancelCause(context.Background())
	method, params := "Target.attachToBrowserTarget", map[string]any{}
	if target != "" {
		method, params = "Target.attachToTarget", map[string]any{"targetId": target, "flatten": true}
	}
	err := m.call(ctx, method, params, func(result json.RawMessage) (err error) {
		if p.root, err = attachedSession(result); err != nil {
			return err
		}
		m.sessions[p.root] = session{peer: p}
		context.AfterFunc(p.life, p.release) // at once, if Attach has given up
		return nil
	})
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Peer) release() {
	p.mux.mu.Lock()
	p.mux.forget(p.root)
	p.mux.mu.Unlock()
	p.mux.detach(p.root)
}

// Close detaches the peer.
func (p *Peer) Close() { p.stop(net.ErrClosed) }

// Done is closed when the peer has ended.
func (p *Peer) Done() <-chan struct{} { return p.life.Done() }

// Err says why the peer has ended.
func (p *Peer) Err() error { return context.Cause(p.life) }

// end is called with mux.mu held.
func (p *Peer) end(why error) {
	p.stop(why)
	if errors.Is(why, ErrBacklog) {
		p.queue, p.backlog = nil, 0
	}
}

// push is called with mux.mu held. It never waits, so one slow debugger holds up no other.
func (p *Peer) push(data []byte) {
	switch {
	case p.life.Err() != nil:
	case p.backlog+len(data) > MaxMessage:
		p.end(ErrBacklog)
	default:
		p.queue, p.backlog = append(p.queue, data), p.backlog+len(data)
		select {
		case p.queued <- struct{}{}:
		default:
		}
	}
}

// Receive returns the next message for the debugger, or, after the last, why the peer has ended.
func (p *Peer) Receive() ([]byte, error) {
	for {
		ended := p.Err()
		if data := p.pop(); data != nil {
			return data, nil
		} else if ended != nil {
			return nil, ended
		}
		select {
		case <-p.queued:
		case <-p.Done():
		}
	}
}

func (p *Peer) pop() (data []byte) {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	if len(p.queue) > 0 {
		data, p.queue[0] = p.queue[0], nil
		p.queue, p.backlog = p.queue[1:], p.backlog-len(data)
	}
	return data
}

// Send passes on a debugger's message, or answers it in place of Chromium. It waits while Chromium does not read.
func (p *Peer) Send(data []byte) error {
	c, err := parseCommand(data)
	if err != nil {
		return err
	}
	m := p.mux
	m.mu.Lock()
	refusal := &Refusal{CodeNoSession, "Session with given id not found."}
	owned := c.session == "" || m.sessions[c.session].peer == p
	m.mu.Unlock()
	if owned {
		refusal = confine(&c, m.proxy)
	}
	if refusal != nil || c.method == "Browser.close" {
		m.mu.Lock()
		defer m.mu.Unlock()
		p.push(c.reply(refusal))
		if refusal == nil {
			m.askQuit()
		}
		return nil
	}
	if c.session == "" {
		c.session = p.root
	}
	return m.send(p.life, c)
}
