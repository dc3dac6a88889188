package read

import (
	"strings"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// observed is what verify compares with, filtered or about to be.
type observed struct {
	text, value      string
	checked, enabled bool
}

// Verify is the tool verify.
func (v Viewer) Verify(args toolspec.VerifyArgs) (result.Object, error) {
	want := args.Expected
	if want == (toolspec.Expected{}) {
		return nil, result.Invalid("expected needs at least one of text, contains, value, checked, enabled and url.")
	}
	if !args.Given() && (want.Value != nil || want.Checked != nil || want.Enabled != nil) {
		return nil, result.Invalid("value, checked and enabled need an element: give target_id or target.")
	}
	r, p, frozen, err := v.Look(!args.Given())
	if err != nil {
		return nil, err
	}
	if !frozen && !args.Given() && (want.Text != nil || want.Contains != nil) {
		if p, err = v.withWholeEditors(r, p); err != nil {
			return nil, err
		}
	}
	var o result.Object
	got, whole := observed{text: PlainText(p.Lines)}, false
	if args.Given() {
		t, err := v.Resolve(r, p, args.Element)
		if err == nil {
			got, err = v.observe(r, t, frozen)
		}
		if err != nil {
			return nil, err
		}
		if t.Control != nil {
			o, whole = o.With("target_id", t.Control.ID), t.Control.Children == nil
		}
	}
	expected, actual := v.mismatches(want, got, p.URL)
	// Text that is missing may be in what was not read, unless the element was read whole.
	if !whole && (expected.Get("contains") != nil || expected.Get("text") != nil && strings.HasPrefix(Fold(*want.Text), Fold(v.call.AsSeen(got.text)))) {
		if p.Partial {
			return nil, Absent(p, nil)
		} else if p.Undrawn {
			o = o.With("partial", result.Clean{Value: undrawnWarning})
		}
	}
	switch {
	case expected == nil:
		o = nil
	case len(expected) == 1 && expected[0].Key == "text": // 0.4's shape
		o = o.With("expected", expected[0].Value).With("actual", actual[0].Value).Untrusted()
	default:
		o = o.With("expected", expected).With("actual", actual).Untrusted()
	}
	if frozen {
		o = o.With("frozen", true)
	}
	return o.Lead(result.Object{{Key: "matched", Value: expected == nil}}), nil
}

func (v Viewer) observe(r *reader.Reader, t Target, frozen bool) (observed, error) {
	var whole *page.Page
	if !frozen && (t.Control == nil || t.Control.Editor || t.Control.Children != nil) {
		var err error
		if whole, err = r.ReadWhole(v.call.Context(), v.guardEditors(r), &t.Element); err != nil {
			return observed{}, err
		}
		t.Control = whole.ByRef(t.Element.Ref())
	}
	if control := t.Control; control != nil && control.Children == nil {
		got := observed{text: control.Text, value: view.Value(v.call.Filter, control), checked: control.Checked == "true", enabled: !control.Has("disabled")}
		if got.text == "" && control.Tag != "input" {
			got.text = got.value
		}
		if got.text == "" {
			got.text = control.Name
		}
		return got, nil
	}
	p, got := r.Last(), observed{enabled: true}
	if !frozen {
		facts, err := t.Element.Facts(v.call.Context(), reader.Itself)
		if err != nil {
			return got, err
		}
		p = whole
		got.checked, got.enabled = facts.Checked == "true", !facts.Disabled
	}
	lines, _ := p.Within(t.Element.Ref())
	got.text = PlainText(lines)
	if controls := ControlsOf(lines); len(controls) == 1 && controls[0].Editor { // a wrapper stands for its editor
		got.value = view.Value(v.call.Filter, controls[0])
	}
	return got, nil
}

func (v Viewer) mismatches(want toolspec.Expected, got observed, url string) (expected, actual result.Object) {
	check := func(key string, holds bool, wanted, found any) {
		if !holds {
			expected, actual = expected.With(key, wanted), actual.With(key, found)
		}
	}
	text := Fold(v.call.AsSeen(got.text))
	if want.Text != nil {
		check("text", text == Fold(*want.Text), v.call.Echo(*want.Text), v.Short(got.text))
	}
	if want.Contains != nil {
		check("contains", strings.Contains(text, Fold(*want.Contains)), v.call.Echo(*want.Contains), v.Short(got.text))
	}
	if want.Value != nil {
		typed := v.call.Masker.Typed(*want.Value) && v.call.Masker.Peek(*want.Value) == got.value && !v.call.Masker.Withholds(*want.Value)
		check("value", typed || v.call.AsSeen(got.value) == *want.Value, v.call.Echo(*want.Value), v.Short(got.value))
	}
	if want.Checked != nil {
		check("checked", got.checked == *want.Checked, *want.Checked, got.checked)
	}
	if want.Enabled != nil {
		check("enabled", got.enabled == *want.Enabled, *want.Enabled, got.enabled)
	}
	if want.URL != nil {
		check("url", strings.Contains(v.call.AsSeen(v.call.Filter.URL(url)), *want.URL), v.call.Echo(*want.URL), v.URL(url))
	}
	return expected, actual
}

// PlainText is the text of some lines, unmasked.
func PlainText(lines []*page.Line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.Plain()
		for _, part := range l.Parts {
			if c := part.Control; c != nil && c.Editor && c.Value != nil {
				texts[i] += " " + *c.Value
			}
		}
	}
	return strings.Join(texts, " ")
}
