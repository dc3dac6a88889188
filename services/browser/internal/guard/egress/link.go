package egress

import (
	"context"
	"fmt"
	"net"
	"sync"
)

const copyBytes = 16 << 10

type linkState int

const (
	waiting   linkState = iota // a request has gone out and nothing has come back
	rewaiting                  // the same, for a safe request on a connection used before
	relaying                   // the site's bytes belong to the browser
	parked                     // the browser has begun its next request
	retired                    // the site closed the connection, or spoke, while it was parked
	ended                      // the site closed the connection, and so must we
)

// A link is a connection to a checked address. It passes the site's bytes to
// the browser unparsed: browsers do not pipeline, so a response is complete when
// the next request begins, and Chromium keeps each destination on connections of
// its own, so stray bytes cannot pass for another site's answer.
type link struct {
	target target
	site   net.Conn
	stop   func() bool
	done   chan struct{}

	mu    sync.Mutex
	state linkState
}

func newLink(ctx context.Context, c *client, req *request, site net.Conn) *link {
	l := &link{target: req.target, site: site, done: make(chan struct{})}
	if req.target.scheme == "" {
		l.state = relaying
	}
	l.stop = context.AfterFunc(ctx, func() { _ = site.Close() })
	go l.pump(ctx, c)
	return l
}

// Write sends to the site. A site may answer and close before an upload is
// complete, so a failed write is reported only once that answer has been passed on.
func (l *link) Write(p []byte) (int, error) {
	n, err := l.site.Write(p)
	if err != nil {
		<-l.done
	}
	return n, err
}

func (l *link) pump(ctx context.Context, c *client) {
	defer close(l.done)
	buf := make([]byte, copyBytes)
	var err error
	for err == nil {
		var n int
		if n, err = l.site.Read(buf); n == 0 {
			continue
		}
		if l.move(map[linkState]linkState{waiting: relaying, rewaiting: relaying, parked: retired}) == parked {
			return
		}
		c.noteReply(n)
		if _, writeErr := c.conn.Write(buf[:n]); writeErr != nil {
			err = writeErr
		}
	}
	// When a used connection turns out to be closed, the browser sees just
	// that, and decides for itself whether to ask again.
	switch l.move(map[linkState]linkState{rewaiting: ended, relaying: ended, parked: retired}) {
	case parked:
		return
	case waiting:
		c.proxy.report(ctx, l.target, fmt.Errorf("the connection ended without an answer: %w", err))
	}
	c.hangUp()
}

// move follows the transition for the current state, if there is one, and
// returns the state that it found.
func (l *link) move(transitions map[linkState]linkState) linkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := l.state
	if to, ok := transitions[from]; ok {
		l.state = to
	}
	return from
}

// park marks the last response as complete, and reports whether the browser's
// connection can carry another request.
func (l *link) park() bool {
	return l.move(map[linkState]linkState{relaying: parked}) == relaying
}

// reuse claims a parked link for a safe request, if the site has kept it open.
func (l *link) reuse() bool {
	return l.move(map[linkState]linkState{parked: rewaiting}) == parked
}

// close reports whether a first request is still unanswered.
func (l *link) close() (unanswered bool) {
	l.stop()
	_ = l.site.Close()
	<-l.done
	return l.state == waiting
}
