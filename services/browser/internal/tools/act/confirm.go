package act

import (
	"errors"

	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

// keeps reports whether a remembered field has taken its input. One that has left the page is judged as it was then.
// Where that cannot be known, the result gets a warning.
func (st *step) keeps(s subject, test func(reader.Facts) bool) bool {
	passed := false
	if !st.comesTo(s, func(f reader.Facts) bool { passed = test(f); return passed }) || passed {
		return passed
	}
	last, err := s.Element.LastState(st.call.Context())
	switch {
	case err == nil && test(last):
	case err == nil && (last.Tag == "input" || last.Tag == "select" || last.Tag == "textarea"):
		return false // the browser sets these itself, so the page has refused
	default:
		st.warn(movedOn)
	}
	return true
}

const movedOn = "The page moved on before the field could be read back."

// comesTo reports whether the subject passes a test, now or after the page's next change. It is also true of one that has gone.
func (st *step) comesTo(s subject, test func(reader.Facts) bool) bool {
	for lingered := false; ; lingered = true {
		if now, found := st.reread(s); !found || test(now) {
			return true
		}
		if lingered || !st.call.Linger(st.reader.Tab, s.Element.Ref().Document, lingerLimit) {
			return false
		}
		_ = st.reader.Quiet(st.call.Context(), s.Element.Ref().Document) // the next read meets any error
	}
}

// reread reads the subject again, or what the page has re-rendered it as.
func (st *step) reread(s subject) (now reader.Facts, found bool) {
	now, err := s.Element.Sibling(s.facts.N).Facts(st.call.Context(), reader.Itself)
	if !errors.Is(err, reader.ErrGone) || s.Control == nil {
		return now, err == nil
	}
	p, err := st.reader.Read(st.call.Context(), false)
	if err != nil || p.ByID(s.Control.ID) == nil {
		return now, false
	}
	control := p.ByID(s.Control.ID)
	return reader.Facts{Value: control.Value, Checked: control.Checked}, true
}
