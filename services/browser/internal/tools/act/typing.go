package act

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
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
	var w writing
	s, err := st.operate(input{
		verb: st.Action, reach: reader.ByClick, text: text, writes: true,
		prepare: func(s subject) error {
			if s.facts.Secret && len(sources) == 0 {
				st.call.Masker.Secret(text, st.siteOf(s))
			}
			if name, _, _ := strings.Cut(s.facts.Field, " "); s.facts.Secret {
				st.call.Tabs.NoteSecretField(name)
			}
			if w, err = newWriting(s.facts, text, replace); err != nil {
				return err
			}
			if room := s.facts.MaxLength; len(sources) > 0 && room > 0 && (room > 1 || !w.inRow) && room < len(utf16.Encode([]rune(kept(s, replace)+text))) {
				return result.Fail("invalid_value", "Nothing was typed: the field is too short for what the placeholder stands for.")
			}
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
			return st.write(ctx, s, &w)
		},
	})
	if err != nil {
		return err
	}
	return st.readBack(s, w)
}

// writing is some text on its way into a field.
type writing struct {
	text    string
	replace bool
	inRow   bool    // it goes into a row of small boxes
	before  *string // all that the field held, or nil if that is not known
}

// newWriting refuses text for which the field has no place.
func newWriting(f reader.Facts, text string, replace bool) (writing, error) {
	const maxRowText = 40
	w := writing{text: text, replace: replace, before: f.Value}
	length := utf8.RuneCountInString(text)
	switch {
	case f.Editor == reader.Terminal && replace:
		return w, result.Fail("not_editable", "A terminal has no text to replace. Use type, and then press Enter.")
	case f.Row == nil || length < 2:
	case f.MaxLength != 1:
		w.inRow = length <= maxRowText && (replace || strings.Join(f.Row, "") == "")
	default:
		room := len(f.Row)
		if !replace {
			room -= reader.FilledBoxes(f.Row)
		}
		if length > room {
			w.text = strings.NewReplacer(" ", "", "-", "").Replace(text)
		}
		if utf8.RuneCountInString(w.text) > room {
			return w, result.Fail("invalid_value", "Nothing was typed: from this box on, the row has room for %d characters.", room)
		}
		w.inRow, w.before = true, new(strings.Join(f.Row, ""))
	}
	return w, nil
}

func (st *step) write(ctx context.Context, s subject, w *writing) (err error) {
	field := s.Element.Sibling(s.facts.N)
	if w.inRow {
		return field.EnterInRow(ctx, s.facts, w.text, w.replace)
	}
	w.before = s.facts.Value
	if s.facts.Editor == reader.CodeEditor {
		if err = field.Focus(ctx); err == nil {
			w.before, err = field.WholeText(ctx)
		}
		if err != nil {
			return err
		}
		if w.before != nil && st.call.Driver == "" {
			after := w.text
			if !w.replace {
				after = *w.before + w.text
			}
			st.call.Traffic.Inputs().NoteWhole(st.document, w.before, &after)
		}
	}
	if !w.replace && w.before != nil {
		st.call.Masker.Keep(*w.before)
	}
	// What must be masked goes in whole: a page that reports each keystroke would log its first part unrecognised.
	byKey := !w.replace && !s.facts.Secret && st.call.Masker.Text(w.text, "") == w.text
	return field.Enter(ctx, s.facts, w.text, w.replace, byKey)
}

func (st *step) editable(s subject, text string) error {
	switch f := s.facts; {
	case f.Disabled:
		return errDisabled
	case !f.Editable:
		return result.Fail("not_editable", "The target is a %s, which takes no text. Use select for a list, check for a box, or click.", cmp.Or(f.Role, f.Tag))
	case f.Readonly && f.Editor != "":
		return result.Fail("not_editable", "The editor is read-only.")
	case f.Readonly:
		return result.Fail("not_editable", "The field is read-only. Clicking it may open a picker.")
	case f.Editor == reader.Terminal && strings.ContainsFunc(text, unicode.IsControl):
		return result.Invalid("A terminal is typed into a line at a time. Send Enter, Tab or Control+c with the action press.")
	case f.Tag == "input" && strings.ContainsAny(text, "\r\n"):
		return result.Invalid("This field holds one line. To submit it, follow with the action press and the value Enter.")
	}
	return s.Element.Covered(s.facts)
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
		if err := st.spoilsNoValue(ctx, s, key); err != nil {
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
