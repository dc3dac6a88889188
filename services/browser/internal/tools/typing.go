package tools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/view"
)

// text is the step's value with its placeholders replaced, and where those came from.
func (st *step) text() (string, []mask.Source, error) {
	if st.Value == nil {
		return "", nil, invalid("%s needs a value.", st.Action)
	}
	text, sources, err := st.Masker().Expand(*st.Value)
	if err != nil {
		return "", nil, invalid("The value cannot be typed: %v.", err)
	}
	return text, sources, nil
}

// valueFacts describes text without its content. Of several placeholders it names one that is leaving its site, if any is.
func valueFacts(text string, sources []mask.Source, site string) *events.Value {
	v := &events.Value{Kind: "text", Length: utf8.RuneCountInString(text)}
	for _, source := range sources {
		v.Kind, v.Sites = source.Kind, source.Sites
		if len(source.Sites) > 0 && !slices.Contains(source.Sites, site) {
			break
		}
	}
	return v
}

// enter is type and fill.
func (st *step) enter() error {
	text, sources, err := st.text()
	if err != nil {
		return err
	}
	replace := st.Action == "fill"
	s, err := st.operate(input{
		verb: st.Action, reach: reader.ByClick,
		prepare: func(s subject) error {
			if s.facts.Secret && len(sources) == 0 {
				st.Masker().Secret(text, st.siteOf(s))
			}
			return st.editable(s, text)
		},
		value: func(s subject) *events.Value {
			v := valueFacts(text, sources, st.siteOf(s))
			if s.facts.Secret && len(sources) == 0 {
				v.Kind = "password"
			}
			return v
		},
		do: func(ctx context.Context, s subject) error {
			return s.element.Sibling(s.facts.N).Enter(ctx, s.facts, text, replace)
		},
	})
	if err != nil {
		return err
	}
	return st.readBack(s, text, replace)
}

func (st *step) editable(s subject, text string) error {
	switch f := s.facts; {
	case f.Disabled:
		return errDisabled
	case !f.Editable:
		return result.Fail("not_editable", "The target is a %s, which takes no text. Use select for a list, check for a box, or click.", cmp.Or(f.Role, f.Tag))
	case f.Readonly:
		return result.Fail("not_editable", "The field is read-only. Clicking it may open a picker.")
	case f.Tag == "input" && strings.ContainsAny(text, "\r\n"):
		return invalid("This field holds one line. To submit it, follow with the action press and the value Enter.")
	}
	return s.element.Covered(st.Context())
}

// readBack fails unless the field now holds the text. A page may reformat it, as it does a card or phone number.
func (st *step) readBack(s subject, text string, replace bool) error {
	field := s.element.Sibling(s.facts.N)
	now, err := field.Facts(st.Context(), reader.Itself)
	if errors.Is(err, reader.ErrGone) && s.control != nil {
		// The page has re-rendered the field.
		if p, readErr := st.reader.Read(st.Context(), false); readErr == nil && p.ByID(s.control.ID) != nil {
			now.Value, err = p.ByID(s.control.ID).Value, nil
		}
	}
	if err != nil || now.Value == nil {
		return nil //nolint:nilerr // the page has moved on, and the result shows where to
	}
	got, want := essence(*now.Value), essence(text)
	if !replace && s.facts.Value != nil && !strings.HasPrefix(s.facts.Type, "date") {
		want = essence(*s.facts.Value) + want
	}
	if got == want || want != "" && s.facts.Tag == "input" && reformatted(got, want) {
		return nil
	}
	// A row of one-digit boxes moves the focus on as it is typed into.
	if focused, err := st.reader.Focused(st.Context()); err == nil && focused != field && got != "" && strings.HasPrefix(want, got) {
		return nil
	}
	shown := st.Filter.Field(s.facts.Field, *now.Value)
	if s.facts.Secret {
		shown = st.Masker().Secret(*now.Value, st.siteOf(s))
	}
	return result.Fail("value_mismatch", "The text was entered, but the page did not keep it as it is: the field now holds %q.", view.Clip(shown, maxShort))
}

// essence is the letters and digits of a value, which survive reformatting; or all of it, if it has none.
func essence(s string) string {
	kept := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
	return cmp.Or(kept, strings.TrimSpace(s))
}

// reformatted allows for a field that adds a country code.
func reformatted(got, want string) bool {
	prefix, ok := strings.CutSuffix(got, want)
	return ok && len(want) >= 7 && len(prefix) <= 3 && strings.Trim(got, "0123456789") == ""
}
