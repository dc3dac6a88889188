package approval

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/prose"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// rejectionMemory is how long a rejection answers for its repeats.
	rejectionMemory = time.Hour
	// maxVariants is how many variants of one request a person is shown and rejects before all are refused.
	maxVariants = 3
	// maxRejections bounds what is remembered of one caller. Past it the oldest is dropped.
	maxRejections = 256
)

// Rejection is a person's no, which also answers the same caller's repeats in any session.
type Rejection struct {
	Standing
	Note  string `json:"note,omitempty"`
	Same  string `json:"same"`           // a digest of the request
	Alike string `json:"alike"`          // and of the request without its values
	Real  bool   `json:"real,omitempty"` // the digests are of real values, and not of their placeholders
	// Beside is a digest of the masked values that were typed, or that stood beside the button. Logs from before it have none.
	Beside string `json:"beside,omitempty"`
}

// digests says what a request is, leaving out what changes by itself when a page is loaded again.
func digests(r events.ApprovalRequested) (same, alike string) {
	e := r.Effect
	s := shape.Of(e)
	kind, values := []string{r.Rule, plain.Host(e), s.Route()}, []string{e.Verb, amountKey(r.Amount), shape.Values(plain.Fields(e))}
	if reach.OnlyConsent(r.Decision, e) == events.ConsentPrivate {
		return digest(kind), digest(kind) // whatever the page
	}
	if q := e.Request; q != nil {
		kind = append(append(kind, shape.RealPath(q)), s.Operation...)
		if t := e.Trigger; t != nil && t.Target != nil && len(q.Fields) == 0 { // only the button tells such requests apart
			values = append(values, t.Target.Key)
		}
	} else if t := e.Target; t != nil {
		kind, values = append(kind, cmp.Or(t.Key, t.Name)), append(values, site.WithoutFragment(e.Page.URL))
	} else if e.Is(events.EffectWidening) {
		values = append(values, limits.Describe(e.Session.Limits))
	}
	return digest(slices.Concat(kind, values)), digest(kind)
}

// amountKey spells an amount for a digest. Checkpoints hold such digests, so the spelling is fixed.
func amountKey(m *events.Money) string {
	if m == nil {
		return ""
	}
	return strings.TrimSpace(m.Value + " " + m.Currency)
}

// beside tells requests apart whose fields do not say whom they are for, as on a page that only asks to confirm a transfer.
func beside(e events.Effect) string {
	switch {
	case e.Value != nil:
		return e.Value.Digest
	case slices.ContainsFunc(plain.Fields(e), func(f events.Field) bool { return f.Digest != "" }):
		return ""
	case e.Target != nil:
		return e.Target.Digest
	case e.Trigger != nil && e.Trigger.Target != nil:
		return e.Trigger.Target.Digest
	}
	return ""
}

func (s *State) remember(h *Hold, r events.ApprovalResolved, at time.Time) {
	no := Rejection{Standing: Describe(h.Scope, h.Request, r, at), Note: prose.Unnumbered(r.Note), Real: hasRealValues(h.Request.Effect), Beside: beside(h.Request.Effect)}
	no.Until = at.Add(rejectionMemory)
	if no.Real {
		no.Same, no.Alike = digests(h.Request)
	} else {
		no.Same, no.Alike = maskedDigests(no.Rule, h.Request)
	}
	list := append(s.Rejections[h.Scope.Caller], no)
	s.Rejections[h.Scope.Caller] = list[max(0, len(list)-maxRejections):]
}

// recall returns the answer that earlier rejections give to a request, or nil, and whether this very request was rejected.
func (s *State) recall(caller string, r events.ApprovalRequested, at time.Time) (answer *events.ApprovalResolved, repeat bool) {
	if r.Effect.Withheld || len(s.Rejections[caller]) == 0 {
		return nil, false
	}
	realSame, realAlike := digests(r)
	var variants []Rejection
	for _, no := range slices.Backward(s.Rejections[caller]) {
		same, alike := realSame, realAlike
		if !no.Real {
			same, alike = maskedDigests(no.Rule, r)
		}
		if no.Alike != alike || !at.Before(no.Until) {
			continue
		}
		if no.Same == same && (no.Beside == "" || no.Beside == beside(r.Effect)) {
			return no.answer(), true
		}
		variants = append(variants, no)
	}
	if len(variants) < maxVariants {
		return nil, false
	}
	return variants[0].answer(), false
}

func (no Rejection) answer() *events.ApprovalResolved {
	return &events.ApprovalResolved{Outcome: events.Rejected, Channel: events.ChannelRemembered, Grant: no.Approval, Note: no.Note}
}

func (s *State) forget(match func(Rejection) bool) {
	for caller, list := range s.Rejections {
		s.Rejections[caller] = slices.DeleteFunc(list, match)
		if len(s.Rejections[caller]) == 0 {
			delete(s.Rejections, caller)
		}
	}
}
