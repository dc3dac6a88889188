package egress

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Chromium sends a request again, without pausing it, when a used connection ends before the answer,
// answers 408, or misses an HTTP/2 ping. Each time it first loses that connection, and then turns to
// another at once. The proxy cannot read a tunnel, but it sees both of those things.
const (
	// sendTime is how long after the browser has sent a write its bytes may take to reach the proxy.
	sendTime = 250 * time.Millisecond
	// closeTime is how long the proxy may take to notice that the browser has closed a connection over what it heard.
	closeTime = 50 * time.Millisecond
	// resendTime is how soon after the end of its connection a request is sent again.
	resendTime = time.Second
	// What may be a repeat waits this long for the write's answer: the first if every connection that may have carried the write has ended.
	answerTime     = 500 * time.Millisecond
	slowAnswerTime = 3 * time.Second
	// farewellBytes is more than a site says in closing TLS and HTTP/2.
	farewellBytes = 200
	// alertBytes is the most that it says in closing TLS alone.
	alertBytes = 53

	maxWrites = 1000 // past it the oldest is forgotten
)

var errRepeat = errors.New("a write has had no answer, and this may be that write again")

// Outgoing is a request of the browser's.
type Outgoing interface {
	// Pending asks whether the page still wants the request. One that is given up may end with no word.
	Pending(context.Context) bool
	// UsesHTTP1 reports whether its site is known to speak nothing newer.
	UsesHTTP1() bool
}

// A Write is a request that must not reach its site twice. From SendOnce until End, the proxy notes which
// connections may carry it. Once one of them has ended, nothing that could be the same request goes out.
type Write struct {
	proxy   *Proxy
	request Outgoing
	target  target
	line    string // its method and path, where the proxy can read them
	began   time.Time
	serial  bool // each connection to its site carries one request at a time
	done    chan struct{}

	// Guarded by proxy.mu.
	carriers map[*client]bool // true once the connection has passed on bytes
	carried  bool
	signsIn  bool // see MaySignIn
	sent     time.Time
	lost     time.Time // when a carrier first ended
	cut      time.Time // when the browser last had a reason to send it again
	refusing bool      // something has been refused since it was lost
	// An HTTP/1 connection that ends after an answer has either carried a 408, or another request that the browser then reports.
	closings int           // such connections to its site, less those reports
	dropped  bool          // a carrier has ended in some other way since it was lost
	found    chan struct{} // closed when it turns out not to be lost
}

// SendOnce guards a request that the browser is about to send. u is its canonical URL, and rawURL the browser's own.
func (p *Proxy) SendOnce(method string, u *url.URL, rawURL string, r Outgoing) *Write {
	w := &Write{proxy: p, began: time.Now(), request: r, serial: r.UsesHTTP1(), done: make(chan struct{}), carriers: map[*client]bool{}}
	w.target, _ = parseTarget(u.Scheme, u.Host) // a canonical URL has a valid host
	if u.Scheme == "https" {
		w.target.scheme = ""
	} else {
		_, path, _ := strings.Cut(strings.TrimPrefix(rawURL, "http://"), "/")
		w.line = method + " /" + path
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes = append(p.writes[max(0, len(p.writes)-maxWrites+1):], w)
	return w
}

// Sent says that the browser has given the request to a connection, so connections that begin to speak later do not carry it.
func (w *Write) Sent() {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	if w.sent.IsZero() {
		w.sent = time.Now()
	}
}

// MaySignIn says that the browser has a login for the site. After a 401 it then sends the request again with that, and says nothing.
func (w *Write) MaySignIn() {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	w.signsIn = true
}

// Challenged says that the site has refused the request for want of a login. It may go out once more, and is guarded afresh.
func (w *Write) Challenged() {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	clear(w.carriers)
	w.carried, w.sent = false, time.Time{}
	w.clearLoss()
}

// ClosingAnswer says that the site has answered a request over HTTP/1 and closes that connection, which therefore did not carry this one.
func (w *Write) ClosingAnswer() {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	w.closings--
	if w.closings <= 0 && !w.dropped {
		w.clearLoss()
	}
}

// clearLoss lets other traffic go on. The caller holds proxy.mu.
func (w *Write) clearLoss() {
	if !w.lost.IsZero() {
		close(w.found)
	}
	w.lost, w.cut, w.refusing, w.dropped = time.Time{}, time.Time{}, false, false
}

// End says that the request has had its answer, or has failed.
func (w *Write) End() {
	p := w.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.writes, w); i >= 0 {
		p.writes = slices.Delete(p.writes, i, i+1)
		close(w.done)
	}
}

// Carried reports whether any of the request may have left for its site.
func (w *Write) Carried() bool {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	return w.carried
}

// forward returns nil when c may go on with req: open its tunnel or, with data set, pass on bytes.
func (c *client) forward(ctx context.Context, req *request, data bool) error {
	p := c.proxy
	var writes []*Write
	p.mu.Lock()
	for _, w := range p.writes {
		if w.target == req.target && w.line == req.line {
			writes = append(writes, w)
		}
	}
	p.mu.Unlock()
	for _, w := range writes {
		if err := w.admit(ctx, c); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range writes {
		if w.serial && !c.answered.IsZero() {
			delete(w.carriers, c) // it has finished with another request
		}
		if _, carries := w.carriers[c]; carries || w.sent.IsZero() || time.Since(w.sent) < sendTime || !w.carried {
			w.carriers[c], w.carried = w.carriers[c] || data, w.carried || data
		}
	}
	c.target, c.reply, c.answered = req.target, 0, time.Time{}
	return nil
}

// admit refuses what c is about to send if that may be the write again.
func (w *Write) admit(ctx context.Context, c *client) error {
	if w.await(ctx, w.closeDeadline(c), nil) {
		return nil
	}
	deadline, found := w.answerDeadline()
	if deadline.IsZero() || w.await(ctx, deadline, found) || !w.stillPending(ctx) {
		return nil
	}
	select {
	case <-found:
		return w.admit(ctx, c) // another connection may have ended since
	default:
	}
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	if !w.refusing { // a repeat that is refused on a used connection turns to the next
		w.refusing, w.cut = true, time.Now()
	}
	return errRepeat
}

// closeDeadline is when the proxy will know whether what another carrier has just heard made the browser close it.
func (w *Write) closeDeadline(c *client) (deadline time.Time) {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	if w.carriers[c] && c.reply == 0 {
		return deadline // it is in the middle of a request
	}
	for other, used := range w.carriers {
		if at := other.heard.Add(closeTime); used && other != c && other.reply > 0 && at.After(deadline) {
			deadline = at
		}
	}
	return deadline
}

// answerDeadline is how long to wait for the write's answer before taking new traffic for its repeat. It is zero if there is no cause to.
func (w *Write) answerDeadline() (_ time.Time, found <-chan struct{}) {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	switch {
	case w.lost.IsZero():
		return time.Time{}, nil
	case len(w.carriers) == 0:
		return w.lost.Add(answerTime), w.found
	case time.Since(w.cut) < resendTime:
		return w.lost.Add(slowAnswerTime), w.found
	}
	w.clearLoss() // nothing was sent again, so the connection that ended was another request's
	return time.Time{}, nil
}

// await reports whether the write is over by a deadline that is still to come. It stops waiting once found is closed.
func (w *Write) await(ctx context.Context, deadline time.Time, found <-chan struct{}) (over bool) {
	if !deadline.After(time.Now()) {
		return false
	}
	if !w.stillPending(ctx) {
		return true
	}
	select {
	case <-w.done:
		return true
	case <-found:
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	return false
}

func (w *Write) stillPending(ctx context.Context) bool {
	select {
	case <-w.done:
		return false
	default:
	}
	if w.request.Pending(ctx) {
		return true
	}
	w.End()
	return false
}

// noteReply counts bytes from the site, before the browser gets them.
func (c *client) noteReply(n int) {
	c.proxy.mu.Lock()
	defer c.proxy.mu.Unlock()
	c.reply, c.heard = c.reply+n, time.Now()
	if c.reply > farewellBytes && c.answered.IsZero() {
		c.answered = c.heard
	}
}

// noteEnd says that c's connection is ending, before the browser can learn that from the proxy.
func (c *client) noteEnd() {
	c.proxy.mu.Lock()
	defer c.proxy.mu.Unlock()
	if c.ended {
		return
	}
	c.ended = true
	for _, w := range c.proxy.writes {
		used := w.carriers[c]
		delete(w.carriers, c)
		closing := w.serial && c.target == w.target && c.reply > alertBytes && c.heard.After(w.began)
		if closing {
			w.closings++
		}
		reported := closing && w.closings <= 0
		// Some sites close each connection after one answer, and a request on a new connection is not sent again.
		singleUse := len(w.carriers) > 0 && c.opened.After(w.began) && !c.answered.IsZero()
		servedAnother := w.serial && !c.answered.IsZero() && time.Since(c.answered) > resendTime
		// Only a 401 makes the browser repeat what it sent on a new HTTP/1 connection.
		signingIn := w.signsIn && w.serial && c.opened.After(w.began) && c.reply > 0
		if used && !reported && !singleUse && !servedAnother && !signingIn {
			w.cut, w.dropped = time.Now(), w.dropped || !closing
			if w.lost.IsZero() {
				w.lost, w.found = w.cut, make(chan struct{})
			}
		}
	}
}
