package toolspec

import "slices"

// Some models send every optional argument, and pad those that they do not mean with empty values.
// The edge drops such values. This file has the exceptions, whose meaning depends on the other arguments.

// MayMeanEmpty reports whether an argument of this name can be meant when it is empty or zero.
func MayMeanEmpty(name string) bool {
	return slices.Contains([]string{"value", "text", "contains", "url", "params", "arguments", "wait_ms"}, name)
}

// WithoutPadding returns the arguments without the values that cannot be meant.
func (a ActArgs) WithoutPadding() ActArgs {
	a.Step = a.withoutPadding()
	steps := make([]Step, len(a.Steps))
	for i, step := range a.Steps {
		steps[i] = step.withoutPadding()
	}
	a.Steps = steps
	// A list of choices has no empty value, so beside steps a model names some action and gives it nothing to work on.
	uses, needsValue := a.uses()
	if len(steps) > 0 && (needsValue || slices.Contains(uses, "target") || a.Action == steps[0].Action) {
		a.Action = ""
		a.Step = a.withoutPadding()
	}
	return a
}

func (s Step) withoutPadding() Step {
	uses, _ := s.uses()
	takesEmpty := slices.Contains([]string{"fill", "type", "select", "accept_dialog"}, s.Action) && len(s.Values) == 0
	if isEmpty(s.Value) && !takesEmpty {
		s.Value = nil
	}
	zeroAt, zeroTo := slices.Equal(s.At, []float64{0, 0}), slices.Equal(s.To, []float64{0, 0})
	if zeroAt && (zeroTo || !slices.Contains(uses, "at")) {
		s.At = nil
	}
	if zeroTo && (zeroAt || s.Value != nil || !slices.Contains(uses, "to")) {
		s.To = nil
	}
	return s
}

// WithoutPadding returns what is meant to be checked. An empty text, contains or url shows that the model pads. Beside
// something to look for, an empty value and a false are then taken for padding too. They might be meant, so skipped names them.
func (e Expected) WithoutPadding() (meant Expected, skipped []string) {
	meant = e
	for _, text := range []**string{&meant.Text, &meant.Contains, &meant.URL} {
		if isEmpty(*text) {
			*text = nil
		}
	}
	if meant == e || meant == (Expected{}) {
		return e, nil
	}
	if meant.Text == nil && meant.Contains == nil && meant.URL == nil && (e.Value == nil || *e.Value == "") && (e.Checked == nil || !*e.Checked) {
		return meant, nil
	}
	if isEmpty(e.Value) {
		meant.Value, skipped = nil, append(skipped, "value")
	}
	if e.Checked != nil && !*e.Checked {
		meant.Checked, skipped = nil, append(skipped, "checked")
	}
	if e.Enabled != nil && !*e.Enabled {
		meant.Enabled, skipped = nil, append(skipped, "enabled")
	}
	return meant, skipped
}

func isEmpty(text *string) bool { return text != nil && *text == "" }
