package approval

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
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
	Same  string `json:"same"`  // a digest of the request
	Alike string `json:"alike"` // and of the request without its values
}

// likeness digests a request, leaving out what changes by itself when a page is loaded again.
func likeness(r events.ApprovalRequested) (same, alike string) {
	e := r.Effect
	kind, values := []string{r.Rule, plain.Host(e)}, []string{e.Verb, plain.Money(r.Amount)}
	if q := e.Request; q != nil {
		kind = append(kind, q.Method, q.Path)
		if t := e.Trigger; t != nil && t.Target != nil {
			values = append(values, t.Target.Key)
		}
	} else if t := e.Target; t != nil {
		kind, values = append(kind, cmp.Or(t.Key, t.Name)), append(values, withoutFragment(e.Page.URL))
	}
	for _, f := range plain.Fields(e) {
		if !strings.Contains(f.Value, "[SECRET") { // such as a form's token
			values = append(values, f.Name, f.Value)
		}
	}
	return digest(slices.Concat(kind, values)), digest(kind)
}

func (s *State) remember(h *Hold, r events.ApprovalResolved, at time.Time) {
	no := Rejection{Standing: standing(h, r), Note: r.Note}
	no.Until = at.Add(rejectionMemory)
	no.Same, no.Alike = likeness(h.Request)
	list := append(s.Rejections[h.Scope.Caller], no)
	s.Rejections[h.Scope.Caller] = list[max(0, len(list)-maxRejections):]
}

// recall returns the answer that earlier rejections give to a request, or nil.
func (s *State) recall(caller string, r events.ApprovalRequested, at time.Time) *events.ApprovalResolved {
	same, alike := likeness(r)
	var variants []Rejection
	for _, no := range slices.Backward(s.Rejections[caller]) {
		if no.Alike != alike || !at.Before(no.Until) {
			continue
		}
		if no.Same == same {
			return no.answer()
		}
		variants = append(variants, no)
	}
	if len(variants) < maxVariants {
		return nil
	}
	return variants[0].answer()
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
