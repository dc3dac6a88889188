package traffic

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// mocksReads reports whether policy has asked, as it admitted a host, to be shown its plain GETs too.
func (m *Monitor) mocksReads(host string, port int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.hosts[net.JoinHostPort(host, strconv.Itoa(port))]
	return a == nil || a.mocksReads // it is nil if the rules have just changed
}

// mock answers a request in its site's place.
func (m *Monitor) mock(ctx context.Context, r *driver.Request, e events.Effect, d events.Decision) error {
	answer := d.Response
	w := &sentWrite{answer: func() driver.Answer { return driver.Answer{Status: answer.Status} }}
	if !r.Document {
		w.readBody([]byte(answer.Body))
	}
	m.noteMock(e, d, w, fmt.Sprintf("answered %d", answer.Status))
	if r.Answer(ctx, answer.Status, answer.ContentType, answer.Body) != nil {
		return &result.Failure{Status: events.StatusVoid, Message: "The page had given the request up."}
	}
	return nil
}

// mock answers each of some WebSocket messages with the rule's body, unless that is empty. A message has no status.
func (c *conversation) mock(batch []*message, e events.Effect, d events.Decision) error {
	c.noteMock(e, d, &sentWrite{}, "answered")
	if d.Response.Body == "" {
		return nil
	}
	for _, msg := range batch {
		if msg.socket != nil && e.Request.Cause == events.CauseClick {
			msg.socket.AwaitAnswer()
		}
		if c.conn.Answer(d.Response.Body) != nil {
			return &result.Failure{Status: events.StatusVoid, Message: "The page's WebSocket had closed."}
		}
	}
	return nil
}

// noteMock lists mocked traffic for the agent. A skill takes w, the mock's answer, for the site's.
func (m *Monitor) noteMock(e events.Effect, d events.Decision, w *sentWrite, did string) {
	line := fmt.Sprintf("%s (not sent: rule %q %s in the site's place)", describeUnsent(e), d.Rule, did)
	m.update(func() {
		m.journal.add(e, d, w, nil)
		switch n := &m.news; {
		case slices.Contains(n.mocked, line):
		case len(n.mocked) < maxSent:
			n.mocked = append(n.mocked, line)
		default:
			n.moreMocked++
		}
	})
}
