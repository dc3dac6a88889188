// Package arguments checks a tool's arguments against its schema.
//
// It does so itself, for the few keywords that the schemas use, because it must
// also coerce what clients send as strings, and never repeat a value in an error.
package arguments

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
)

// Check returns the arguments in the schema's types. Absent arguments are an empty object, and a null member is absent.
func Check(schema *jsonschema.Schema, raw json.RawMessage) (map[string]any, error) {
	var value any
	if len(raw) > 0 {
		value, _ = decode(raw) // the transport has parsed it
	}
	if value == nil {
		value = map[string]any{}
	}
	checked, err := check(schema, value, "arguments")
	members, _ := checked.(map[string]any)
	return members, err
}

func decode(text []byte) (value any, ok bool) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	ok = json.Valid(text) && dec.Decode(&value) == nil
	return value, ok
}

func check(schema *jsonschema.Schema, value any, path string) (any, error) {
	kind := schema.Type
	if text, isText := value.(string); isText && kind != "string" {
		if parsed, ok := decode([]byte(text)); ok {
			value = parsed
		}
	}
	switch v := value.(type) {
	case map[string]any:
		if kind == "object" {
			return checkObject(schema, v, path)
		}
	case []any:
		if kind == "array" {
			return checkArray(schema, v, path)
		}
	case bool:
		if kind == "boolean" {
			return v, nil
		}
	case string:
		if kind == "string" {
			return v, checkText(schema, v, path)
		}
	case json.Number:
		if kind == "string" {
			return v.String(), checkText(schema, v.String(), path)
		}
		x, err := v.Float64()
		if kind == "number" && err == nil {
			return x, nil
		}
		if kind == "integer" && err == nil && x == math.Trunc(x) && math.Abs(x) < 1<<53 {
			return int64(x), within(x, schema.Minimum, schema.Maximum, path+" must be")
		}
	}
	return nil, fmt.Errorf("%s must be of type %s", path, kind)
}

func checkText(schema *jsonschema.Schema, text, path string) error {
	if schema.Enum != nil && !slices.Contains(schema.Enum, any(text)) {
		var allowed []string
		for _, value := range schema.Enum {
			allowed = append(allowed, fmt.Sprint(value))
		}
		return fmt.Errorf("%s must be one of: %s", path, strings.Join(allowed, ", "))
	}
	return within(utf8.RuneCountInString(text), schema.MinLength, schema.MaxLength, "the length of "+path+" must be")
}

func checkArray(schema *jsonschema.Schema, items []any, path string) (any, error) {
	err := within(len(items), schema.MinItems, schema.MaxItems, "the length of "+path+" must be")
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = check(schema.Items, items[i], fmt.Sprintf("%s[%d]", path, i))
	}
	return items, err
}

func checkObject(schema *jsonschema.Schema, members map[string]any, path string) (any, error) {
	if schema.Properties == nil {
		return members, nil
	}
	maps.DeleteFunc(members, func(_ string, value any) bool { return value == nil })
	for _, key := range slices.Sorted(maps.Keys(members)) {
		property, known := schema.Properties[key]
		if !known {
			return nil, fmt.Errorf("%s has an unknown key %.40q; it takes: %s", path, key, strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
		}
		var err error
		if members[key], err = check(property, members[key], strings.TrimPrefix(path+"."+key, "arguments.")); err != nil {
			return nil, err
		}
	}
	for _, key := range schema.Required {
		if members[key] == nil {
			return nil, fmt.Errorf("%s lacks the required key %q", path, key)
		}
	}
	return members, nil
}

func within[N int | float64](n N, least, most *N, subject string) error {
	if least != nil && n < *least {
		return fmt.Errorf("%s at least %d", subject, int(*least))
	}
	if most != nil && n > *most {
		return fmt.Errorf("%s at most %d", subject, int(*most))
	}
	return nil
}
