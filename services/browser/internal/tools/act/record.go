package act

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// An id means nothing on another visit, so each step is also logged in terms that a skill can repeat.

const (
	maxTypedKept  = 500
	maxDoneValues = 50
	minEchoed     = 3 // characters of a typed value that is recognised inside other text
)

// typedValues numbers what an agent has typed, and knows it again in names and URLs.
type typedValues struct {
	mu    sync.Mutex
	count int
	kept  []typedValue // oldest first
}

type typedValue struct {
	text, mark string
	inURLs     bool // it was not in the URL already, as "admin" is in /admin/
}

// mark stands for a masked value that was typed on a page.
func (t *typedValues) mark(text, pageURL string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.kept, func(v typedValue) bool { return v.text == text }); i >= 0 {
		return t.kept[i].mark
	}
	t.count++
	mark := fmt.Sprintf("{{typed.%d}}", t.count)
	if text != "" && len(text) <= read.MaxShort {
		t.kept = append(t.kept[max(0, len(t.kept)+1-maxTypedKept):], typedValue{text, mark, !strings.Contains(pageURL, text)})
	}
	return mark
}

// texts lists the values that are kept, masked.
func (t *typedValues) texts() (all []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, v := range t.kept {
		all = append(all, v.text)
	}
	return all
}

// within is a template for masked text, with a mark for each typed value that is in it as whole words.
func (t *typedValues) within(text string, isURL bool) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	marks := map[string]string{}
	var forms []string
	for _, v := range t.kept {
		spellings := []string{v.text}
		if isURL {
			spellings = append(spellings, url.QueryEscape(v.text), url.PathEscape(v.text))
		}
		for _, form := range spellings {
			if form == text || utf8.RuneCountInString(form) >= minEchoed && (v.inURLs || !isURL) && strings.Contains(text, form) {
				marks[form], forms = v.mark, append(forms, regexp.QuoteMeta(form))
			}
		}
	}
	if forms == nil {
		return skill.Literal(text)
	}
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	found, err := regexp.Compile(strings.Join(forms, "|"))
	if err != nil {
		return events.SecretPlaceholder
	}
	out, rest := "", 0
	for _, at := range found.FindAllStringIndex(text, -1) {
		if around := text[max(0, at[0]-1):min(len(text), at[1]+1)]; read.ContainsWords(strings.ToLower(around), strings.ToLower(text[at[0]:at[1]])) {
			out, rest = out+skill.Literal(text[rest:at[0]])+marks[text[at[0]:at[1]]], at[1]
		}
	}
	return out + skill.Literal(text[rest:])
}

// note remembers a step's target, and what it could be taken for.
func (st *step) note(p *page.Page, t read.Target) {
	st.found, st.twins = t.Control, nil
	if t.Control == nil {
		return
	}
	for _, other := range p.Controls {
		if other != t.Control && other.Role == t.Control.Role && (t.Control.Name == "" || strings.EqualFold(other.Name, t.Control.Name)) && !read.SameLink(other, t.Control) &&
			(p.Lines[t.Control.Line].Region != page.Modal || p.Lines[other.Line].Region == page.Modal) {
			st.twins = append(st.twins, other)
		}
	}
}

func (st *step) recorded() events.DoneStep {
	text := func(s string) string {
		return st.tools.typed.within(view.Clip(st.call.Masker.Text(s, ""), read.MaxShort), false)
	}
	done := events.DoneStep{Action: st.Action, Modifiers: st.Modifiers, At: st.At, To: st.To}
	switch c := st.found; {
	case st.Target != nil && st.Target.CSS != "":
		done.CSS = text(st.Target.CSS)
	case c == nil:
	case len(c.Name) > read.MaxShort:
		done.Key = c.Key()
	case st.twins == nil:
		done.Role, done.Name = c.Role, text(c.Name)
	default:
		// The first words that only its row has, and before those any that were typed, as a search is.
		rows := slices.DeleteFunc(append(slices.Clone(c.Row), c.Context()), func(row string) bool {
			return row == "" || len(row) > read.MaxShort || slices.ContainsFunc(st.twins, func(twin *page.Control) bool { return read.ContainsWords(read.Fold(twin.Context()), read.Fold(row)) })
		})
		if len(rows) == 0 {
			done.Key = c.Key()
			break
		}
		typed := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(text(row), "{{typed.") })
		done.Role, done.Name, done.Row = c.Role, text(c.Name), text(rows[max(typed, 0)])
	}
	values := st.Values
	if len(values) == 0 && st.Value != nil {
		values = []string{*st.Value}
	}
	for _, value := range values[:min(len(values), maxDoneValues)] {
		secret := reference.FindStringSubmatch(value)
		switch {
		case secret != nil && secret[0] == value && (st.Action == "fill" || st.Action == "type"):
			value = "{{secret." + secret[1] + "}}"
		case value == "":
		case slices.Contains([]string{"scroll", "wait", "switch_tab", "close_tab", "select_text", "resize", "call_page_tool"}, st.Action), st.Action == "drag" && read.IDOrCSS(value).ID == nil,
			st.Action == "press" && utf8.RuneCountInString(strings.TrimPrefix(value, "Shift+")) > 1:
			value = text(value)
		default:
			value = st.tools.typed.mark(st.call.Masker.Text(value, ""), cmp.Or(st.page, &page.Page{}).URL)
		}
		done.Values = append(done.Values, value)
	}
	return done
}
