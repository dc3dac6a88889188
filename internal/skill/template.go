package skill

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxFilled bounds one field once its templates are filled in, in bytes.
const maxFilled = 400_000

// Values is what templates refer to.
type Values struct {
	Params    map[string]any
	Extracted map[string]any // it is from a page
}

// field is a text of a step that may hold templates.
type field struct {
	name   string
	text   *string
	escape func(string) string // for a value that is only part of it
	page   bool                // it may hold text from a page: it chooses no target, verb or URL
	secret bool
	blank  bool // it may come to nothing; any other field would then match everything
}

// fields lists a step's fields. It first copies what step shares with other copies, so the fields can be written to.
func (step *Step) fields() []field {
	t, e := &step.Target, &step.Expected
	all := []field{
		{name: "action", text: &step.Action}, {name: "query", text: &step.Query}, {name: "condition", text: &step.Condition},
		{name: "url", text: &step.URL, escape: escapeURL}, {name: "selector", text: &step.Selector, escape: EscapeCSS}, {name: "text", text: &step.Text, page: true},
		{name: "target", text: &t.Ref}, {name: "target", text: &t.Role}, {name: "target", text: &t.Name}, {name: "target", text: &t.Row},
		{name: "target", text: &t.Key}, {name: "target", text: &t.CSS, escape: EscapeCSS},
	}
	for _, text := range []**string{&e.Text, &e.Contains, &e.Value, &e.URL} {
		if *text != nil {
			*text = new(**text)
			all = append(all, field{name: "expected", text: *text, page: true, blank: text == &e.Text || text == &e.Value})
		}
	}
	if step.Value != nil {
		step.Value = new(*step.Value)
		all = append(all, field{name: "value", text: step.Value})
	}
	step.Values = slices.Clone(step.Values)
	for i := range step.Values {
		all = append(all, field{name: "values", text: &step.Values[i]})
	}
	return all
}

// forAction decides what a value may hold: another verb's value is a key, a tab, a file or a drop target.
func (f field) forAction(action string) field {
	if strings.HasPrefix(f.name, "value") {
		f.secret = action == "fill" || action == "type" || action == "accept_dialog"
		f.page = f.secret || action == "select" || action == "wait"
		f.blank = action != "wait"
	}
	return f
}

func escapeURL(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

// EscapeCSS makes any text part of a name or a string in a selector.
func EscapeCSS(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\%x `, r)
		}
	}
	return out.String()
}

var (
	// In version 2 every "{{" opens a template, and "{{{{" stands for one that does not.
	template        = regexp.MustCompile(`\{\{(?:\{\{|\s*(params|extracted|secret)\.([\w-]{1,64})\s*\}\})?`)
	secretReference = regexp.MustCompile(`(?i)\{\{\s*secret[^{}]*`)

	errFromPage = errors.New("text from a page may be typed or compared, but never chooses a target, a verb or a URL")
)

// Literal is a template for exactly some text.
func Literal(text string) string { return strings.ReplaceAll(text, "{{", "{{{{") }

func (s *Skill) validateTemplates(step Step, stored map[string]bool) error {
	for _, f := range step.fields() {
		f = f.forAction(step.Action)
		for _, match := range template.FindAllStringSubmatch(*f.text, -1) {
			_, declared := s.Params[match[2]]
			switch source := match[1]; {
			case match[0] == "{{":
				return fmt.Errorf("%s: expected {{params.NAME}}, {{extracted.KEY}} or {{secret.NAME}}; write {{{{ for a plain {{", f.name)
			case source == "params" && !declared:
				return fmt.Errorf("%s: params does not declare %s", f.name, match[2])
			case source == "extracted" && !f.page:
				return fmt.Errorf("%s: %w", f.name, errFromPage)
			case source == "extracted" && !stored[match[2]]:
				return fmt.Errorf("%s: no extract step has the key %s", f.name, match[2])
			case source == "secret" && !f.secret:
				return fmt.Errorf("%s: a secret goes only into the value of fill or type, or of accept_dialog", f.name)
			}
		}
	}
	return nil
}

// Bind checks a run's parameters against their declarations, and adds the defaults. Version 1 declares none.
func (s *Skill) Bind(given map[string]any) (map[string]any, error) {
	names := slices.Sorted(maps.Keys(s.Params))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := s.Params[name]; !declared && s.Version == 2 {
			return nil, fmt.Errorf("it has no parameter %.70q, only [%s]", name, strings.Join(names, ", "))
		}
		if inexact(given[name]) {
			return nil, fmt.Errorf("its parameter %.70q has more digits than a JSON number keeps; give it as a string", name)
		}
	}
	if s.Version == 1 {
		return given, nil
	}
	bound := map[string]any{}
	var missing []string
	for _, name := range names {
		bound[name] = given[name]
		if bound[name] == nil {
			bound[name] = s.Params[name].Default
		}
		if _, ok := scalar(bound[name]); !ok {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("it needs a string, a number or a boolean for %s", strings.Join(missing, ", "))
	}
	return bound, nil
}

// inexact reports whether a value is a number that decoding may have rounded to another whole number, as it would a long order number.
func inexact(value any) bool {
	n, _ := value.(float64)
	return math.Abs(n) >= 1<<53
}

// Fill returns a step with its templates filled in. Only references to secrets are left.
func (s *Skill) Fill(index int, v Values) (Step, error) {
	step, fill := s.Steps[index], v.interpolate
	if s.Version == 1 {
		fill = v.replaceWhole
	}
	for _, f := range step.fields() { // the action comes first
		f = f.forAction(step.Action)
		text, own, err := fill(f)
		switch {
		case err != nil:
			return step, fmt.Errorf("%s: %w", f.name, err)
		case len(text) > maxFilled:
			return step, fmt.Errorf("%s: it comes to over %d bytes", f.name, maxFilled)
		case !f.blank && text != *f.text && strings.TrimSpace(text) == "":
			return step, fmt.Errorf("%s: %.80s is blank", f.name, *f.text)
		case f.secret && !slices.Equal(secretReference.FindAllString(text, -1), secretReference.FindAllString(own, -1)):
			return step, fmt.Errorf("%s: text from a page names a secret", f.name)
		}
		*f.text = text
	}
	return step, nil
}

// replaceWhole is 0.4's way. Like interpolate, it also returns the text with whatever is from a page left out.
func (v Values) replaceWhole(f field) (text, own string, err error) {
	name, opens := strings.CutPrefix(strings.TrimSpace(*f.text), "{{")
	name, closes := strings.CutSuffix(name, "}}")
	if !opens || !closes {
		return *f.text, *f.text, nil
	}
	name = strings.TrimSpace(name)
	if source, key, _ := strings.Cut(name, "."); key != "" && (source == "params" || source == "extracted") {
		return v.lookUp(f, source, key)
	}
	if text, ok := scalar(v.Params[name]); ok {
		return text, text, nil
	}
	return *f.text, *f.text, nil
}

func (v Values) interpolate(f field) (text, own string, err error) {
	var all, ours strings.Builder
	rest := 0
	for _, at := range template.FindAllStringSubmatchIndex(*f.text, -1) {
		before, value := (*f.text)[rest:at[0]], (*f.text)[at[0]:at[1]]
		ownValue := value
		rest = at[1]
		if at[2] < 0 {
			value, ownValue = "{{", "{{"
		} else if source := (*f.text)[at[2]:at[3]]; source != "secret" {
			if value, ownValue, err = v.lookUp(f, source, (*f.text)[at[4]:at[5]]); err != nil {
				return "", "", err
			}
			// A field's opening is taken as it is, so that a parameter can be a whole selector or a site's address.
			if f.escape != nil && at[0] > 0 {
				value = f.escape(value)
			}
		}
		all.WriteString(before + value)
		ours.WriteString(before + ownValue)
		if all.Len() > maxFilled {
			break
		}
	}
	return all.String() + (*f.text)[rest:], ours.String() + (*f.text)[rest:], nil
}

func (v Values) lookUp(f field, source, key string) (text, own string, err error) {
	from := v.Params
	if source == "extracted" {
		from = v.Extracted
		if !f.page {
			return "", "", errFromPage
		}
	}
	text, ok := scalar(from[key])
	switch {
	case !ok:
		return "", "", fmt.Errorf("%s.%.64s is missing, or is not a string, a number or a boolean", source, key)
	case source == "extracted":
		return text, "\x00", nil
	}
	return text, text, nil
}

func scalar(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case bool:
		return strconv.FormatBool(v), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	return "", false
}
