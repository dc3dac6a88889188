package traffic

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
)

// maxSent bounds the writes that one result lists.
const maxSent = 20

// noteWrite keeps what follows from a write that is going out. Call it before r.Continue, and forget if that fails.
func (m *Monitor) noteWrite(r *driver.Request, e events.Effect, carried payload, cause *Action, permit gate.Permit) (forget func()) {
	d := permit.Decision
	if d.Class == "" {
		return func() {}
	}
	if (e.Request.Cause == events.CauseLoad || e.Request.Fresh) && d.Has(events.SignOwnTraffic) {
		m.noteRoutine(e.Request)
	}
	signsIn := d.Has(events.SignSignIn) || d.Has(events.SignLeaves) && hasPassword(e.Request)
	if signsIn && hasPassword(e.Request) {
		m.inputs.SignIn(inputs.ByPassword, sitesOf(e)...)
		if e.Request.SignedIn == "" {
			m.inputs.Started(e.Page.Document)
		}
	}
	if signsIn || d.Class != events.Harmless {
		m.inputs.Saved(e.Page.Document, e.Request.Edits, d.Class == events.Grave)
	}
	if e.Request.Cause == events.CauseLoad && d.Has(events.SignOwnTraffic) && d.Class == events.Harmless && permit.Approval == "" {
		return func() {} // the agent has had no part in it
	}
	w := &sentWrite{what: gate.Describe(e), cause: cause, approved: permit.Approval != ""}
	if changes.Matters(d, e) {
		w.record = permit.End
	}
	m.sendOnce(w, r, journaled(e, d))
	if signsIn || d.Class != events.Harmless || d.Has(events.SignNoAuthority) {
		m.inputs.Sent(carried.changes, w.refused)
	}
	m.update(func() { m.journal.add(e, d, w, nil) })
	forget = func() {
		w.end()
		m.update(func() {
			m.journal = slices.DeleteFunc(m.journal, func(other Write) bool { return other.sent == w })
			m.news.sent = slices.DeleteFunc(m.news.sent, func(other *sentWrite) bool { return other == w })
		})
	}
	if e.Withheld || d.Has(events.SignOwnTraffic) || d.Has(events.SignTelemetry) || d.Class == events.Harmless && e.Trigger == nil {
		return forget
	}
	if r.Method != http.MethodGet { // its query costs tokens, and only a GET is known by it
		w.what, _, _ = strings.Cut(w.what, "?")
	}
	m.update(func() {
		w.matters = d.Class != events.Harmless || caused(e, cause) && !d.Has(events.SignQuery)
		m.supersede(e)
		if len(m.news.sent) < maxSent {
			m.news.sent = append(m.news.sent, w)
		} else {
			m.news.moreSent++
		}
	})
	return forget
}

// TakeWrites returns the writes that have gone out since the agent was last told, each with the site's answer,
// and earlier ones whose answer has come since. unsent are those that have not gone out: all that are held quietly, and those that were dropped since.
func (m *Monitor) TakeWrites() (sent, unsent []string) {
	m.mu.Lock()
	n := m.news
	m.news.sent, m.news.unanswered, m.news.moreSent, m.news.dropped = nil, nil, 0, nil
	m.news.mocked, m.news.moreMocked = nil, 0
	for _, u := range m.unsent {
		unsent = append(unsent, describeUnsent(u.effect)+" (waits: if the task needs it, call ask_human)")
	}
	m.mu.Unlock()
	for _, what := range n.dropped {
		unsent = append(unsent, what+" (dropped)")
	}
	unsent = append(unsent, n.mocked...)
	if n.moreMocked > 0 {
		unsent = append(unsent, fmt.Sprintf("and %d more that were mocked", n.moreMocked))
	}
	var unanswered []*sentWrite
	for _, w := range slices.Concat(n.unanswered, n.sent) {
		outcome := w.outcome()
		if outcome == noAnswerYet && w.matters {
			unanswered = append(unanswered, w)
		}
		if outcome != noAnswerYet || !slices.Contains(n.unanswered, w) {
			sent = append(sent, fmt.Sprintf("%s (%s)", w.what, outcome))
		}
	}
	m.mu.Lock()
	m.news.unanswered = append(m.news.unanswered, unanswered[max(0, len(unanswered)-maxSent):]...)
	m.mu.Unlock()
	if n.moreSent > 0 {
		sent = append(sent, fmt.Sprintf("and %d more", n.moreSent))
	}
	return sent, slices.Compact(unsent)
}
