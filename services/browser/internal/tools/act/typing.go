package act

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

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
	if meantAsReference.MatchString(*st.Value) {
		return st.enterSecret()
	}
	values, sources, err := st.values()
	if err != nil {
		return err
	}
	text, replace := values[0], st.Action == "fill"
	s, err := st.operate(input{
		verb: st.Action, reach: reader.ByClick, text: text,
		prepare: func(s subject) error {
			if s.facts.Secret && len(sources) == 0 {
				st.call.Masker.Secret(text, st.siteOf(s))
			}
			if name, _, _ := strings.Cut(s.facts.Field, " "); s.facts.Secret {
				st.call.Tabs.NoteSecretField(name)
			}
			if room := s.facts.MaxLength; len(sources) > 0 && room > 0 && room < len(utf16.Encode([]rune(kept(s, replace)+text))) {
				return result.Fail("invalid_value", "Nothing was typed: the field is too short for what the placeholder stands for.")
			}
			st.call.Masker.Keep(kept(s, replace))
			return st.editable(s, text)
		},
		refine: func(s subject, effect *events.Effect) {
			effect.Value = valueFacts(text, sources, st.siteOf(s))
			effect.Value.Digest = st.call.Tabs.PersonalDigest(*st.Value)
			if s.facts.Secret && len(sources) == 0 {
				effect.Value.Kind = "password"
			}
		},
		do: func(ctx context.Context, s subject) error {
			st.call.Masker.NoteTyped(*st.Value)
			// What must be masked goes in whole: a page that reports each keystroke would log its first part unrecognised.
			byKey := !replace && !s.facts.Secret && st.call.Masker.Text(text, "") == text
			return s.Element.Sibling(s.facts.N).Enter(ctx, s.facts, text, replace, byKey)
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
		return result.Invalid("This field holds one line. To submit it, follow with the action press and the value Enter.")
	}
	return s.Element.Covered(s.facts)
}

// readBack fails unless the field now holds the text. A page may reformat it, as it does a card or phone number.
func (st *step) readBack(s subject, text string, replace bool) error {
	entered := text
	if !replace && s.facts.Value != nil && !strings.HasPrefix(s.facts.Type, "date") {
		entered = *s.facts.Value + text
	}
	want := essence(entered)
	var value, piece string
	if st.comesTo(s, func(now reader.Facts) bool {
		value, piece = *cmp.Or(now.Value, new("")), now.Piece
		if same, decided := sameNumber(value, entered); decided {
			return same
		}
		return essence(value) == want || s.facts.Tag == "input" && reformatted(essence(value), want)
	}) {
		return nil
	}
	field, got := s.Element.Sibling(s.facts.N), essence(value)
	// A row of one-digit boxes moves the focus on as it is typed into.
	if focused, err := st.reader.Focused(st.call.Context()); err == nil && focused != field && got != "" && strings.HasPrefix(want, got) {
		return nil
	}
	shown := st.call.Filter.Field(s.facts.Field, cmp.Or(piece, value))
	if s.facts.Secret {
		shown = st.call.Masker.Secret(value, st.siteOf(s))
	}
	return result.Fail("value_mismatch", "The text was entered, but the page did not keep it as it is: the field now holds %q.", view.Clip(shown, read.MaxShort))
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

// press sends one key, to the named element or else to the one that has the focus.
// Enter and Space are judged as a click on what they would activate.
func (st *step) press() error {
	key, err := reader.ParseKey(*st.Value)
	if err != nil {
		return result.Invalid("The value is %v.", err)
	}
	if key.Command() == "paste" {
		return st.paste()
	}
	in := input{verb: "press", reach: reader.ByClick, key: key.String(), text: key.Text(), linger: true}
	if key.Name() == "Enter" {
		in.reach = reader.ByEnter
	}
	if !st.Given() {
		in.find = st.finder(st.reader.Focused)
	}
	in.prepare = func(s subject) error {
		if s.facts.Disabled && s.facts.N == s.Element.Ref().N {
			return errDisabled
		}
		return nil
	}
	in.refine = func(s subject, effect *events.Effect) {
		effect.Value = &events.Value{Kind: "key", Length: 1}
		if activates(key, s.facts) {
			effect.Verb = "click"
		}
		// A form with no button is submitted by Enter all the same.
		if form := effect.Target.Form; form != nil && key.Name() == "Enter" && s.facts.Tag == "input" && s.facts.Editable {
			form.Submits = true
		}
	}
	in.do = func(ctx context.Context, s subject) error {
		if st.Given() {
			if err := s.Element.Focus(ctx); err != nil {
				return err
			}
		} else if now, err := st.reader.Focused(ctx); err != nil || now != s.Element {
			return cmp.Or(err, reader.ErrGone)
		}
		name := key.Name()
		if command := key.Command(); command != "" && command != "cut" {
			name = command // it is no character
		}
		if err := st.keepsSecretWhole(ctx, name); err != nil {
			return err
		}
		if command := key.Command(); command == "copy" || command == "cut" {
			if err := st.keepsValuesWhole(ctx, s); err != nil {
				return err
			}
		}
		return s.Element.Press(ctx, key)
	}
	_, err = st.operate(in)
	return err
}

func activates(key reader.Key, f reader.Facts) bool {
	return (key.Name() == "Enter" || key.Name() == " ") && !f.Editable && f.Tag != "body" && f.Tag != "html"
}
