package read

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const maxCandidates = 8

// Target is the one element that a call names.
type Target struct {
	Element reader.Element
	Control *page.Control // nil if the outline does not list it
	Healed  bool          // its key no longer matched, and it was found by its row
}

// Resolve finds an element in a fresh capture. If the match is not unique, it refuses.
func (v Viewer) Resolve(r *reader.Reader, p *page.Page, name toolspec.Element) (Target, error) {
	var (
		t   Target
		err error
	)
	if name.ID != nil {
		t.Control = p.ByID(int(*name.ID))
	}
	switch {
	case t.Control != nil:
	case name.Key != "":
		t, err = v.byKey(r, name.Key)
	case name.Target != nil && name.Target.CSS != "":
		return v.byCSS(r, p, name.Target.CSS)
	case name.Target != nil:
		t.Control, err = v.byName(p, *name.Target)
	case name.ID != nil:
		err = v.stale(r, p, int(*name.ID))
	default:
		err = &result.Failure{Status: events.StatusVerifyRequired, Message: "Name the element with target_id, target or target_stable_key."}
	}
	if err == nil && t.Control != nil {
		t.Element, err = r.Element(t.Control.Ref)
	}
	return t, err
}

func (v Viewer) byKey(r *reader.Reader, key string) (t Target, err error) {
	key = strings.ToLower(key[:min(len(key), page.KeyLength)])
	r.Track(func(tracker *page.Tracker) { t.Control, t.Healed = tracker.ByKey(key) })
	if t.Control == nil {
		if t, found, err := v.byLegacyKey(r, key); found || err != nil {
			return t, err
		}
		if p := r.Last(); p.Partial {
			return t, Absent(p, nil)
		}
		const reason = "No one element has that key any more."
		return t, (&result.Failure{Status: events.StatusAskHumanRequired, Code: "stale_target", Message: reason + " Read the page again."}).With("reason", reason)
	}
	return t, nil
}

// stale explains an id that the page does not have.
func (v Viewer) stale(r *reader.Reader, p *page.Page, id int) error {
	var (
		ghost page.Ghost
		known bool
	)
	r.Track(func(tracker *page.Tracker) { ghost, known = tracker.Ghost(id) })
	if !known {
		for _, tab := range v.call.Tabs.Tabs() {
			if v.call.Tabs.Reader(tab).Last().ByID(id) != nil {
				return result.Fail("stale_target", "Element %d is in tab %d, which is not the current one. Use act switch_tab first.", id, tab.Number)
			}
		}
		return result.Fail("stale_target", "The page has no element %d. Read it again for its ids.", id)
	}
	was := fmt.Sprintf("Element %d (%s %q)", id, ghost.Role, v.Short(ghost.Name).Value)
	if ghost.Document != p.Document {
		return result.Fail("stale_target", "%s was on %v, and a navigation has since loaded %v. Use the new page's ids.", was, v.URL(ghost.URL).Value, v.URL(p.URL).Value)
	}
	f := Absent(p, result.Fail("stale_target", "%s is no longer on the page: it was removed or hidden, or its row is now another.", was))
	alike := slices.DeleteFunc(slices.Clone(p.Controls), func(other *page.Control) bool { return other.Role != ghost.Role || other.Name != ghost.Name })
	if len(alike) == 0 {
		return f
	}
	return f.With("candidates", v.Candidates(p, alike))
}

func (v Viewer) byCSS(r *reader.Reader, p *page.Page, css string) (Target, error) {
	found, count, err := r.Select(v.call.Context(), css, v.SeenAttribute)
	switch {
	case errors.Is(err, reader.ErrBadSelector):
		return Target{}, result.Invalid("css is %v.", err)
	case err != nil:
		return Target{}, err
	case count == 0:
		return Target{}, Absent(p, result.Fail("not_found", "No element matches that selector."))
	case count == 1:
		return Target{Element: found[0], Control: p.ByRef(found[0].Ref())}, nil
	}
	var controls []*page.Control
	for _, el := range found {
		if control := p.ByRef(el.Ref()); control != nil {
			controls = append(controls, control)
		}
	}
	return Target{}, result.Fail("ambiguous_target", "%d elements match that selector. Narrow it, or use an id.", count).With("candidates", v.Candidates(p, controls))
}

// byName matches names as the agent saw them, so that a guess tells it nothing about masked text.
// An exact name beats the text beside a field, which beats a part of a name, and while a modal dialog is open its controls beat those behind it.
func (v Viewer) byName(p *page.Page, want toolspec.Target) (*page.Control, error) {
	role, name, row := Fold(want.Role), Fold(want.Name), Fold(want.Row)
	if role == "" && name == "" && row == "" {
		return nil, result.Invalid("target needs a role, a name or css.")
	}
	isName := func(s string) bool { return strings.TrimRight(s, ":* ") == strings.TrimRight(name, ":* ") }
	hasName := func(s string) bool { return ContainsWords(s, name) }
	var exact, labelled, partial, partlyLabelled, sameRole []*page.Control
	for _, control := range p.Controls {
		if role != "" && !hasRole(control, role) {
			continue
		}
		sameRole = append(sameRole, control)
		if row != "" && !slices.ContainsFunc(v.SeenAs(control.Context(), p.Lines[control.Line].Plain()), func(s string) bool { return strings.Contains(s, row) }) {
			continue
		}
		switch names := v.SeenAs(control.Name, control.Text, control.Hint, control.Icon); {
		case name == "" || slices.ContainsFunc(names, isName):
			exact = append(exact, control)
		case slices.ContainsFunc(names, hasName):
			partial = append(partial, control)
		case slices.ContainsFunc(v.SeenAs(control.Labels...), isName):
			labelled = append(labelled, control)
		case control.Name == "" && slices.ContainsFunc(v.SeenAs(control.Labels...), hasName):
			partlyLabelled = append(partlyLabelled, control)
		}
	}
	labelled = prefer(labelled, func(control *page.Control) bool { return isName(v.SeenAs(control.Labels[0])[0]) })
	partlyLabelled = prefer(partlyLabelled, func(control *page.Control) bool { return hasName(v.SeenAs(control.Labels[0])[0]) })
	for _, weaker := range [][]*page.Control{labelled, partial, partlyLabelled} {
		if exact == nil {
			exact = weaker
		}
	}
	exact = prefer(exact, func(control *page.Control) bool { return p.Lines[control.Line].Region == page.Modal })
	if row != "" {
		exact = prefer(exact, func(control *page.Control) bool { return slices.Contains(v.SeenAs(control.Row...), row) })
		exact = prefer(exact, func(control *page.Control) bool { return ContainsWords(v.SeenAs(control.Context())[0], row) })
	}
	switch {
	case len(exact) == 0:
		return nil, Absent(p, result.Fail("not_found", "No control on the page matches that target.")).With("candidates", v.Candidates(p, sameRole))
	case len(exact) == 1, !slices.ContainsFunc(exact, func(other *page.Control) bool { return !SameLink(other, exact[0]) }):
		return exact[0], nil
	}
	return nil, result.Fail("ambiguous_target", "%d controls match that target. Add row, or use an id.", len(exact)).With("candidates", v.Candidates(p, exact))
}

func hasRole(control *page.Control, role string) bool {
	return role == control.Role || role == control.Type && control.Tag == "input" || role == control.Tag ||
		role == "textbox" && (control.Role == "searchbox" || control.Role == "spinbutton")
}

// SameLink reports whether two controls are links to one real address, and so are interchangeable.
func SameLink(a, b *page.Control) bool {
	return a.Role == "link" && a.Href == b.Href && strings.HasPrefix(a.Href, "http") && !strings.Contains(a.Href, "#")
}

// prefer keeps the controls that pass a test, unless none does.
func prefer(controls []*page.Control, test func(*page.Control) bool) []*page.Control {
	if len(controls) < 2 || !slices.ContainsFunc(controls, test) {
		return controls
	}
	return slices.DeleteFunc(slices.Clone(controls), func(control *page.Control) bool { return !test(control) })
}

// SeenAs returns texts as the agent reads them, folded.
func (v Viewer) SeenAs(texts ...string) []string {
	seen := make([]string, len(texts))
	for i, text := range texts {
		seen[i] = Fold(v.call.AsSeen(text))
	}
	return seen
}

// Fold gives text in lower case with single spaces, for comparing.
func Fold(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }

// ContainsWords reports whether part occurs in s, and not in the middle of a word or a number.
func ContainsWords(s, part string) bool {
	alnum := func(b byte) bool { return b >= 'a' && b <= 'z' || b >= '0' && b <= '9' }
	for from := 0; ; {
		i := strings.Index(s[from:], part)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(part)
		if (start == 0 || !alnum(s[start-1])) && (end == len(s) || !alnum(s[end])) {
			return true
		}
		from = start + 1
	}
}

// Candidates lists the first few controls, for a failure that asks the agent to choose.
func (v Viewer) Candidates(p *page.Page, controls []*page.Control) result.Clean {
	list := []string{}
	for _, control := range controls[:min(len(controls), maxCandidates)] {
		text := view.Clip(view.Control(v.call.Filter, control, view.Options{}), MaxShort/2)
		if context := control.Context(); context != "" {
			text += " in " + view.Clip(view.Line(v.call.Filter, &page.Line{Parts: []page.Part{{Text: context}}, Origin: p.Lines[control.Line].Origin}, view.Options{}), 80)
		}
		list = append(list, text)
	}
	if more := len(controls) - len(list); more > 0 {
		list = append(list, fmt.Sprintf("and %d more", more))
	}
	return result.Clean{Value: list}
}
