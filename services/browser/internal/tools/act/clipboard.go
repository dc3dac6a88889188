package act

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

var whiteSpace = regexp.MustCompile(`\s+`)

// cutsMaskedValue reports whether an excerpt has only part of a masked value, which masking would not know again.
func (st *step) cutsMaskedValue(x reader.Excerpt) bool {
	// The page shows a run of white space as one space, and that is how a card is known.
	shown := func(s string) string { return whiteSpace.ReplaceAllString(s, " ") }
	start, end := len(shown(x.Before)), len(shown(x.Before+x.Text))
	return x.Piece || slices.ContainsFunc(st.call.Masker.Spans(shown(x.Before+x.Text+x.After)), func(span [2]int) bool {
		return span[0] < end && span[1] > start && (span[0] < start || span[1] > end)
	})
}

// selectText selects the one place where some words show, in the target or the page.
func (st *step) selectText() error {
	values, _, err := st.values()
	if err != nil {
		return err
	}
	words, index := values[0], 0
	in := input{verb: st.Action, reach: reader.Itself}
	if !st.Given() {
		in.find = st.finder(st.reader.Root)
	}
	in.prepare = func(s subject) error {
		found, err := s.Element.FindText(st.call.Context(), words)
		count := 0
		for i, x := range found {
			// Only text as the agent saw it counts, so that a guess tells it nothing about a masked value.
			if !st.cutsMaskedValue(x) && read.Fold(st.call.AsSeen(x.Text)) == read.Fold(*st.Value) {
				index, count = i, count+1
			}
		}
		switch {
		case err != nil || count == 1:
			return err
		case count == 0:
			return result.Fail("not_found", "That text does not show there. Letter case counts. For text in a field or a frame, name that field or an element of that frame.")
		}
		return result.Fail("ambiguous_target", "That text shows %d times. Give more of it, or name the element that it is in.", count)
	}
	in.do = func(ctx context.Context, s subject) error {
		selected, err := s.Element.SelectText(ctx, words, index)
		if err == nil && !selected {
			return result.Fail("not_editable", "Nothing was selected: the text has just changed, or this kind of field can only be selected whole.")
		}
		return err
	}
	_, err = st.operate(in)
	return err
}

// keepsValuesWhole refuses to copy, cut or drag part of a masked value, or a password.
func (st *step) keepsValuesWhole(ctx context.Context, s subject) error {
	x, err := s.Element.Selected(ctx)
	if err == nil && x.Text != "" && (s.facts.Secret || st.cutsMaskedValue(x)) {
		return result.Fail("not_editable", "Nothing was done: the selection holds a password, or part of a masked value. Select all of the value, or type its placeholder.")
	}
	return err
}

// spoilsNoValue refuses a key that would change part of a masked value in a text area, an editor or a terminal. Masking would not know what was left.
func (st *step) spoilsNoValue(ctx context.Context, s subject, key reader.Key) error {
	f, name := s.facts, key.Name()
	edits := name == "Backspace" || name == "Delete" || name == "Enter" || key.Text() != ""
	if !edits || !f.Editable || f.Tag == "input" || f.Value == nil || st.call.Driver != "" || st.knows(f) {
		return nil
	}
	x, err := s.Element.Selected(ctx)
	if err != nil {
		return err
	}
	st.call.Masker.Keep(x.Before + x.Text + x.After)
	if x.Rough { // the caret may be anywhere in the line
		line := cmp.Or(x.Text, *f.Value)
		if f.Editor == reader.Terminal {
			line = strings.TrimSpace(*f.Value)
			line = line[strings.LastIndexByte(line, '\n')+1:]
		}
		if name != "Enter" && len(st.call.Masker.Spans(line)) > 0 { // a kept value is found across a line break
			return errSpoils()
		}
		return nil
	}
	// With a modifier, these keys reach over spaces to the next word.
	switch before, after := strings.TrimRight(x.Before, " \t"), strings.TrimLeft(x.After, " \t"); {
	case x.Text != "":
	case name == "Backspace" && before != "":
		x.Before, x.Text = x.Before[:len(before)-1], x.Before[len(before)-1:]
	case name == "Delete" && after != "":
		x.Text, x.After = x.After[:len(x.After)-len(after)+1], after[1:]
	}
	if st.cutsMaskedValue(x) {
		return errSpoils()
	}
	return nil
}

func errSpoils() error {
	return result.Fail("not_editable", "Nothing was done: that key could change part of a masked value. fill replaces the text, and type adds to its end.")
}

// paste gives the target, or the element that has the focus, what a page of this session last copied. It is judged as typing.
func (st *step) paste() error {
	if _, err := st.reader.Read(st.call.Context(), false); err != nil { // it collects what was copied
		return err
	}
	copied, masked, err := st.viewer.Clipboard()
	if err != nil {
		return err
	}
	if copied.Text == "" {
		return result.Fail("empty_clipboard", "No page of this session has copied any text. Use its copy button, or select_text and press Control+c.")
	}
	_, sources, err := st.call.Masker.Expand(masked)
	if err != nil {
		return result.Fail("invalid_value", "Nothing was pasted: %v.", err)
	}
	in, taken := input{verb: "type", reach: reader.ByClick, text: copied.Text}, false
	if !st.Given() {
		in.find = st.finder(st.reader.Focused)
	}
	in.prepare = func(s subject) error {
		if s.facts.Editable {
			if room := s.facts.MaxLength; len(sources) > 0 && room > 1 && room < len(utf16.Encode([]rune(kept(s, false)+copied.Text))) {
				return result.Fail("invalid_value", "Nothing was pasted: the field is too short for the masked value that was copied.")
			}
			st.call.Masker.Keep(kept(s, false))
			return st.editable(s, "")
		}
		return st.clickable(s)
	}
	in.refine = func(s subject, effect *events.Effect) {
		effect.Value = valueFacts(copied.Text, sources, st.siteOf(s))
		effect.Value.Digest = st.call.Tabs.PersonalDigest(masked)
	}
	in.do = func(ctx context.Context, s subject) (err error) {
		field := s.Element.Sibling(s.facts.N)
		if err = field.Remember(ctx); err == nil && s.facts.Editable {
			err = field.FocusAtEnd(ctx)
		}
		if err == nil {
			err = st.keepsSecretWhole(ctx, "")
		}
		if err == nil {
			taken, err = field.Paste(ctx, copied.Text, copied.HTML, s.facts.Editable)
		}
		return err
	}
	s, err := st.operate(in)
	switch {
	case err != nil:
		return err
	case !s.facts.Editable && !taken && !st.reacted():
		return result.Fail("not_editable", "Nothing took the paste. Name the field that it is for.")
	case !s.facts.Editable, s.facts.Editor == reader.Terminal && taken:
		return nil
	}
	var value string
	if st.keeps(s, func(now reader.Facts) bool {
		value = *cmp.Or(now.Value, new(""))
		return strings.Contains(essence(value), essence(copied.Text)) || taken && st.reacted()
	}) {
		return nil
	}
	shown := st.call.Filter.Field(s.facts.Field, value)
	if s.facts.Secret {
		shown = st.call.Masker.Secret(value, st.siteOf(s))
	}
	return result.Fail("value_mismatch", "The text was pasted, but the page did not keep it: the field now holds %q.", view.Clip(shown, read.MaxShort))
}

// reacted reports whether the page differs from how the step found it, or has sent anything since.
func (st *step) reacted() bool {
	now, err := st.reader.Read(st.call.Context(), false)
	return err != nil || st.reader.Tab.State().Activity != st.activity || !view.Compare(st.page, now).Empty()
}
