package toolspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Step is one act.
type Step struct {
	Action string `json:"action" required:"true"`
	Element
	Value     *string        `json:"value" max:"100000"`
	Values    []string       `json:"values" max:"1000"`
	Modifiers []string       `json:"modifiers"`
	At        []float64      `json:"at"`
	To        []float64      `json:"to"`
	Arguments map[string]any `json:"arguments"`
	TimeoutMS int            `json:"timeout_ms" min:"0" max:"40000"`
}

// verbs lists what act can do, each with the arguments that it uses. It cannot do without one that ends in "!".
var verbs = [][2]string{
	{"click", "target at modifiers"}, {"type", "target value!"}, {"fill", "target value!"}, {"select", "target value! values"},
	{"check", "target modifiers"}, {"uncheck", "target modifiers"}, {"press", "target value!"}, {"hover", "target at modifiers"},
	{"double_click", "target at modifiers"}, {"right_click", "target at modifiers"}, {"drag", "target at modifiers value! to"},
	{"scroll", "target value"}, {"select_text", "target value!"}, {"paste", "target"}, {"upload", "target value! values"},
	{"wait", "target value timeout_ms"}, {"accept_dialog", "value"}, {"dismiss_dialog", ""}, {"back", ""}, {"forward", ""}, {"reload", ""},
	{"resize", "value!"}, {"switch_tab", "value!"}, {"close_tab", "value"}, {"call_page_tool", "value! arguments"},
}

// Verbs lists what act can do.
var Verbs = func() (names []string) {
	for _, v := range verbs {
		names = append(names, v[0])
	}
	return names
}()

// uses lists the arguments of the step's action, and reports whether it needs a value.
func (s Step) uses() (arguments []string, needsValue bool) {
	i := slices.Index(Verbs, s.Action)
	if i < 0 {
		return nil, false
	}
	return strings.Fields(strings.ReplaceAll(verbs[i][1], "!", "")), strings.Contains(verbs[i][1], "value!")
}

// Check says why no page could make the step work, if that is so.
func (s Step) Check() error {
	uses, needsValue := s.uses()
	switch {
	case !slices.Contains(Verbs, s.Action):
		return fmt.Errorf("there is no action %.40q", s.Action)
	case len(s.Values) > 0 && !slices.Contains(uses, "values"):
		return fmt.Errorf("%s takes value, not values", s.Action)
	case len(s.At) != 0 && len(s.At) != 2, len(s.To) != 0 && len(s.To) != 2:
		return errors.New("at and to each take two numbers, [x, y]")
	case needsValue && s.Value == nil && len(s.Values) == 0 && (s.Action != "drag" || len(s.To) == 0):
		return fmt.Errorf("%s needs a value", s.Action)
	case s.Action == "select_text" && strings.TrimSpace(*s.Value) == "":
		return errors.New("select_text needs the text to select")
	}
	return nil
}

// Unused names an argument that the step's action would ignore.
func (s Step) Unused() error {
	uses, _ := s.uses()
	hasValue := s.Value != nil
	for _, argument := range []struct {
		name  string
		given bool
	}{
		{"target", s.Given()}, {"value", hasValue}, {"values", len(s.Values) > 0}, {"modifiers", len(s.Modifiers) > 0},
		{"at", len(s.At) > 0}, {"to", len(s.To) > 0}, {"arguments", len(s.Arguments) > 0}, {"timeout_ms", s.TimeoutMS != 0},
	} {
		if argument.given && !slices.Contains(uses, argument.name) {
			return fmt.Errorf("%s does not use %s; it takes %s", s.Action, argument.name, cmp.Or(strings.Join(uses, ", "), "no arguments"))
		}
	}
	switch t := s.Target; {
	case hasValue && len(s.Values) > 0:
		return errors.New("give value or values, not both")
	case hasValue && len(s.To) > 0:
		return errors.New("give the drop target as value or as to, not both")
	case t != nil && t.CSS != "" && t.Role+t.Name+t.Row != "":
		return errors.New("target takes css, or else role, name and row")
	}
	return nil
}
