package skill

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

// members lists each type's keys by version. Those before the bar are required.
var members = map[string][2]string{
	Navigate: {"", "url |"},
	Locate:   {"query |", "| query target timeout_ms"},
	Verify:   {"target expected |", "expected | target"},
	Act:      {"action target | value", "action | target value values modifiers at to timeout_ms sends"},
	Wait:     {"condition timeout_ms |", "| text url target condition timeout_ms"},
	Extract:  {"key selector |", "key | selector rule"},
	Handoff:  {"reason | assignee", "reason | assignee"},
}

type object = map[string]jsontext.Value

// Read is Parse for a file. Every error begins with its path.
func Read(path string) (*Skill, error) {
	data, err := textfile.Read(path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	s, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Parse reads and validates a skill. An error says where the mistake is, and repeats no value.
func Parse(data []byte) (*Skill, error) {
	var raw struct {
		Version int      `json:"schema_version"`
		Steps   []object `json:"steps"`
		Rest    object   `json:",inline"`
	}
	if err := textfile.UnmarshalJSON(data, &raw); err != nil {
		return nil, err
	}
	if raw.Version != 1 && raw.Version != 2 {
		return nil, errors.New("schema_version: expected 1 or 2")
	}
	if err := checkKeys(raw.Rest, [2]string{"name |", "name | description params"}[raw.Version-1], "schema_version", "steps"); err != nil {
		return nil, err
	}
	for i, step := range raw.Steps {
		if err := checkStepKeys(step, raw.Version); err != nil {
			return nil, fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	var s Skill
	if err := textfile.UnmarshalJSON(data, &s, json.WithUnmarshalers(shortForms)); err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	return &s, nil
}

var shortForms = json.JoinUnmarshalers(
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, t *Target) error { return stringOrObject(dec, &t.Ref) }),
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, e *Expected) error { return stringOrObject(dec, &e.Text) }),
)

func stringOrObject(dec *jsontext.Decoder, text any) error {
	if dec.PeekKind() != '"' {
		return json.SkipFunc // so the object is read as usual
	}
	return json.UnmarshalDecode(dec, text)
}

func checkStepKeys(step object, version int) error {
	var kind string
	_ = json.Unmarshal(step["type"], &kind) // anything but a string is no type
	spec := members[kind][version-1]
	switch {
	case spec == "" && kind == Navigate:
		return errors.New(`type: navigate needs "schema_version": 2`)
	case spec == "":
		return fmt.Errorf("type: expected one of %s", strings.Join(slices.Sorted(maps.Keys(members)), ", "))
	case version == 1 && (step["target"].Kind() == '{' || step["expected"].Kind() == '{'):
		return errors.New(`an object as target or expected needs "schema_version": 2`)
	}
	return checkKeys(step, spec, "type", "id", "control")
}

func checkKeys(o object, spec string, always ...string) error {
	required, optional, _ := strings.Cut(spec, "|")
	known := slices.Concat(always, strings.Fields(required), strings.Fields(optional))
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("%.60q: unknown key; expected %s", key, strings.Join(known, ", "))
		}
	}
	for key := range strings.FieldsSeq(required) {
		if value := string(o[key]); value == "" || value == "null" || value == `""` {
			return fmt.Errorf("%s: missing or empty", key)
		}
	}
	return nil
}
