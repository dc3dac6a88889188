package tools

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

func (c call) verify(args toolspec.VerifyArgs) (result.Object, error) {
	want := args.Expected
	if want == (toolspec.Expected{}) {
		return nil, invalid("expected needs at least one of text, contains, value, checked, enabled and url.")
	}
	if !args.Given() && (want.Value != nil || want.Checked != nil || want.Enabled != nil) {
		return nil, invalid("value, checked and enabled need an element: give target_id or target.")
	}
	r, p, frozen, err := c.look(!args.Given())
	if err != nil {
		return nil, err
	}
	var o result.Object
	got := observed{text: plainText(p.Lines)}
	if args.Given() {
		t, err := c.resolve(r, p, args.Element)
		if err == nil {
			got, err = c.observe(r, t, frozen)
		}
		if err != nil {
			return nil, err
		}
		if t.control != nil {
			o = o.With("target_id", t.control.ID)
		}
	}
	expected, actual := c.mismatches(want, got, p.URL)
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

func (c call) observe(r *reader.Reader, t target, frozen bool) (observed, error) {
	if control := t.control; control != nil && control.Children == nil {
		got := observed{text: control.Text, value: view.Value(c.Filter, control), checked: control.Checked == "true", enabled: !control.Has("disabled")}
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
		facts, err := t.element.Facts(c.Context(), reader.Itself)
		if err == nil {
			p, err = r.Read(c.Context(), false)
		}
		if err != nil {
			return got, err
		}
		got.checked, got.enabled = facts.Checked == "true", !facts.Disabled
	}
	lines, _ := p.Within(t.element.Ref())
	got.text = plainText(lines)
	return got, nil
}

func (c call) mismatches(want toolspec.Expected, got observed, url string) (expected, actual result.Object) {
	check := func(key string, holds bool, wanted, found any) {
		if !holds {
			expected, actual = expected.With(key, wanted), actual.With(key, found)
		}
	}
	text := fold(c.AsSeen(got.text))
	if want.Text != nil {
		check("text", text == fold(*want.Text), *want.Text, c.short(got.text))
	}
	if want.Contains != nil {
		check("contains", strings.Contains(text, fold(*want.Contains)), *want.Contains, c.short(got.text))
	}
	if want.Value != nil {
		check("value", c.AsSeen(got.value) == *want.Value || c.Masker().Text(*want.Value, "") == got.value, *want.Value, c.short(got.value))
	}
	if want.Checked != nil {
		check("checked", got.checked == *want.Checked, *want.Checked, got.checked)
	}
	if want.Enabled != nil {
		check("enabled", got.enabled == *want.Enabled, *want.Enabled, got.enabled)
	}
	if want.URL != nil {
		check("url", strings.Contains(c.AsSeen(c.Filter.URL(url)), *want.URL), *want.URL, c.url(url))
	}
	return expected, actual
}

func plainText(lines []*page.Line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.Plain()
	}
	return strings.Join(texts, " ")
}
