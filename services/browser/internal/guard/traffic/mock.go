package traffic

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// mocksReads reports whether policy has asked, as it admitted a host, to be shown its plain GETs too.
func (m *Monitor) mocksReads(host string, port int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.hosts[net.JoinHostPort(host, strconv.Itoa(port))]
	return a == nil || a.mocksReads // it is nil if the rules have just changed
}

// mock answers a request in its site's place, and keeps word of that for the agent. A skill takes the mock's status for the site's.
func (m *Monitor) mock(ctx context.Context, r *driver.Request, e events.Effect, d events.Decision) error {
	answer := d.Response
	line := fmt.Sprintf("%s (not sent: rule %q answered %d in the site's place)", describeUnsent(e), d.Rule, answer.Status)
	m.update(func() {
		m.journal.add(e, d, &sentWrite{what: gate.Describe(e), answer: func() driver.Answer { return driver.Answer{Status: answer.Status} }}, nil)
		switch n := &m.news; {
		case slices.Contains(n.mocked, line):
		case len(n.mocked) < maxSent:
			n.mocked = append(n.mocked, line)
		default:
			n.moreMocked++
		}
	})
	if r.Answer(ctx, answer.Status, answer.ContentType, answer.Body) != nil {
		return &result.Failure{Status: events.StatusVoid, Message: "The page had given the request up."}
	}
	return nil
}
