package act

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// readBack fails unless the field now holds the text, and then puts back what it held before.
func (st *step) readBack(s subject, w writing) error {
	if s.facts.Editor == reader.Terminal {
		return nil // its program decides what to show of the keys
	}
	var (
		now         reader.Facts
		held, whole bool
	)
	if st.comesTo(s, func(f reader.Facts) bool {
		now, whole = st.withWholeText(s, f, w.inRow)
		held = w.isIn(s.facts, now, whole)
		return held
	}) {
		return st.qualify(s, w, now, held, whole)
	}
	if w.inRow && s.facts.MaxLength == 1 && *now.Value == "" && st.reader.Tab.State().Activity != st.activity {
		st.warn("The page sent a request and emptied the boxes, so they could not be read back.")
		return nil
	}
	if s.facts.Editor != "" {
		_, _ = st.reader.ReadWhole(st.call.Context(), allowed, new(s.Element)) // the masker learns the tokens in what is not drawn
	}
	message := fmt.Sprintf("The page did not keep the text as it was entered: the field held %q.", st.shown(s, now))
	if s.facts.Tag != "input" && w.replace && whole {
		message += firstDifference(st.call.Masker.Peek(*now.Value), st.call.Masker.Peek(w.text))
	}
	return result.Fail("value_mismatch", "%s %s", message, st.undo(s, w, now))
}

// withWholeText gives a field's facts all of its text as their value, if that can be had.
func (st *step) withWholeText(s subject, f reader.Facts, inRow bool) (_ reader.Facts, whole bool) {
	f.Value = cmp.Or(f.Value, new(""))
	if inRow && s.facts.MaxLength == 1 && f.Row != nil {
		f.Value = new(strings.Join(f.Row, ""))
	}
	if s.facts.Editor != reader.CodeEditor {
		return f, true
	}
	editor := s.Element.Sibling(cmp.Or(f.N, s.facts.N))
	if editor.Focus(st.call.Context()) != nil {
		return f, false
	}
	text, _ := editor.WholeText(st.call.Context()) // nil after an error
	f.Value = cmp.Or(text, f.Value)
	return f, text != nil
}

// qualify adds what the agent should know of text that passed, and fails if its field left the page without it.
func (st *step) qualify(s subject, w writing, now reader.Facts, held, whole bool) error {
	switch {
	case held && (!whole || w.before == nil && !w.replace):
		st.warn("The editor gives only the lines that it draws, so only those were read back.")
	case held && strings.Contains(w.text, "\n") && strings.Contains(*now.Value, "\r\n") != strings.Contains(w.text, "\r\n"):
		st.warn("The field has its own line endings, which are %s.", map[bool]string{true: "CRLF", false: "LF"}[strings.Contains(*now.Value, "\r\n")])
	case !held:
		values, err := s.Element.AfterEntry(st.call.Context())
		if err != nil || w.inRow || s.facts.Editor != "" {
			st.warn(movedOn)
		} else if !slices.ContainsFunc(values, func(value string) bool { return w.isIn(s.facts, reader.Facts{Value: &value}, true) }) {
			return result.Fail("value_mismatch", "The field left the page before it had all of the text. See what took its place.")
		}
	}
	return nil
}

func (st *step) warn(format string, args ...any) {
	st.extra = st.extra.With("warning", result.Clean{Value: fmt.Sprintf(format, args...)})
}

// shown is a field's value for a message.
func (st *step) shown(s subject, now reader.Facts) string {
	value := *cmp.Or(now.Value, new(""))
	if s.facts.Secret && value != "" {
		return st.call.Masker.Secret(value, st.siteOf(s))
	}
	return view.Clip(st.call.Filter.Field(s.facts.Field, cmp.Or(now.Piece, value)), read.MaxShort)
}

func firstDifference(got, want string) string {
	a, b := strings.Split(lineFeeds.Replace(got), "\n"), strings.Split(lineFeeds.Replace(want), "\n")
	line := 0
	for line < min(len(a), len(b)) && a[line] == b[line] {
		line++
	}
	if len(b) == 1 {
		return ""
	}
	return fmt.Sprintf(" It differed from line %d on.", line+1)
}

// undo puts back what a field held before a writing, where plain text can, and says what it holds in the end.
func (st *step) undo(s subject, w writing, now reader.Facts) string {
	rich := s.facts.Tag != "input" && s.facts.Tag != "textarea" && s.facts.Editor == ""
	switch {
	case w.before != nil && *w.before == *now.Value:
		return "That is what it held before."
	case w.before == nil, *w.before != "" && (rich || s.facts.Secret), w.inRow && s.facts.MaxLength != 1 && !slices.Equal(now.Row[min(1, len(now.Row)):], s.facts.Row[1:]):
		return "It still does: that could not be undone."
	}
	restore := writing{text: *w.before, replace: true, inRow: w.inRow && s.facts.MaxLength == 1}
	// It has no text for the gate to follow, since the field gets only what it had.
	s, err := st.operate(input{
		verb: "fill", reach: reader.ByClick, find: st.again(s),
		refine: func(_ subject, effect *events.Effect) {
			effect.Value = &events.Value{Kind: "text", Length: utf8.RuneCountInString(restore.text)}
		},
		do: func(ctx context.Context, s subject) error { return st.write(ctx, s, &restore) },
	})
	if err != nil {
		return "Undoing that did not work. Read the field before you go on."
	}
	facts, found := st.reread(s)
	now, whole := st.withWholeText(s, facts, restore.inRow)
	if found && whole && *now.Value == restore.text {
		return "That was undone, and it holds what it did before."
	}
	return fmt.Sprintf("That could not be undone: it now holds %q.", st.shown(s, now))
}

// again finds a subject once more, or what the page has re-rendered it as.
func (st *step) again(s subject) func() (read.Target, error) {
	return func() (t read.Target, err error) {
		if st.page, err = st.reader.Read(st.call.Context(), false); err != nil || s.Control == nil {
			return s.Target, err
		}
		t.Control = st.page.ByID(s.Control.ID)
		if t.Control == nil {
			return s.Target, nil
		}
		t.Element, err = st.reader.Element(t.Control.Ref)
		return t, err
	}
}

var (
	lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// richText also allows for what rich text does to keep its spaces and its caret.
	richText = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "", "\u200b", "")
)

// isIn reports whether a field shows that it has taken the text. Without whole, its value is only the lines that it draws.
// A one-line field may reformat its text, as it does a card or phone number. In any other, every character counts.
func (w writing) isIn(was, now reader.Facts, whole bool) bool {
	got, before := *now.Value, ""
	if !w.replace && w.before != nil && !strings.HasPrefix(was.Type, "date") {
		before = *w.before
	}
	switch {
	case was.Tag == "input":
		// In a row of boxes, the page may have spread it over the next ones.
		for i := 1; i < len(now.Row) && (!w.inRow || was.MaxLength != 1) && !sameEntry(got, before+w.text); i++ {
			got += now.Row[i]
		}
		return sameEntry(got, before+w.text)
	case !whole || w.before == nil && !w.replace:
		got, want := read.Fold(got), read.Fold(w.text)
		return got == want || got != "" && strings.Contains(want, got) || !w.replace && strings.HasSuffix(got, want)
	case was.Tag == "textarea" || was.Editor != "" && !was.Unfamiliar:
		return lineFeeds.Replace(got) == lineFeeds.Replace(before+w.text)
	}
	// Rich text has no last line break, and may end in empty paragraphs or in things that cannot be edited.
	got, want := strings.TrimRight(richText.Replace(got), "\n"), strings.TrimRight(richText.Replace(w.text), "\n")
	if w.replace {
		return got == want
	}
	at := strings.LastIndex(got, want)
	unbroken := strings.NewReplacer("\n", "")
	return at >= 0 && unbroken.Replace(got[:at]+got[at+len(want):]) == unbroken.Replace(before)
}

func sameEntry(shown, entered string) bool {
	if same, decided := sameNumber(shown, entered); decided {
		return same
	}
	return essence(shown) == essence(entered) || reformatted(essence(shown), essence(entered))
}

var plainNumber = regexp.MustCompile(`^-?\d+([.,]\d{1,2})?$`)

// sameNumber compares by value where a point or a sign is at stake: 9.00 is not 900, and 900 is 900.00.
func sameNumber(shown, entered string) (same, decided bool) {
	if !plainNumber.MatchString(shown) || !plainNumber.MatchString(entered) || !strings.ContainsAny(shown+entered, ".,-") {
		return false, false
	}
	value := func(s string) decimal.Decimal { return decimal.RequireFromString(strings.Replace(s, ",", ".", 1)) }
	return value(shown).Equal(value(entered)), true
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
