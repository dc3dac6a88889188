package session

import (
	"slices"
	"time"
)

// maxSpans bounds the takeovers that are told apart. Older ones count as one long one.
const maxSpans = 100

// span is when a person had the page. It has no end while they do.
type span struct{ from, to time.Time }

func (t *takeover) beginSpan() {
	if n := len(t.spans); n > 0 && t.spans[n-1].to.IsZero() {
		return // the last hand-back is not over
	} else if n == maxSpans {
		t.spans[1].from = t.spans[0].from
		t.spans = slices.Delete(t.spans, 0, 1)
	}
	t.spans = append(t.spans, span{from: time.Now()})
}

func (t *takeover) endSpan() {
	if !t.veiled() {
		t.spans[len(t.spans)-1].to = time.Now()
	}
}

// DrivenDuring reports whether a person had the session at any moment between two.
func (s *Session) DrivenDuring(from, to time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.takeover.spans, func(sp span) bool {
		return !to.Before(sp.from) && (sp.to.IsZero() || !from.After(sp.to))
	})
}
