// Package arguments checks a tool's arguments against its schema.
//
// It does so itself, for the few keywords that the schemas use, because it must
// also coerce what clients send as strings, and never repeat a value in an error.
package arguments

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// schedulingKey is an argument that Gemini CLI adds to every tool for its own use, and then passes on.
const schedulingKey = "wait_for_previous"

// Check returns the arguments in the schema's types. Absent arguments are an empty object, and an empty member is absent.
func Check(schema *jsonschema.Schema, raw json.RawMessage) (map[string]any, error) {
	var value any
	if len(raw) > 0 {
		value, _ = decode(raw) // the transport has parsed it
	}
	if value == nil {
		value = map[string]any{}
	}
	if members, isObject := value.(map[string]any); isObject {
		delete(members, schedulingKey)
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

// unquote decodes a string that stands where the schema, if there is one, wants another type.
func unquote(schema *jsonschema.Schema, value any) any {
	if text, isText := value.(string); isText && schema != nil && schema.Type != "string" {
		if parsed, ok := decode([]byte(text)); ok {
			return parsed
		}
	}
	return value
}

// isEmpty reports whether a value is null, "", the integer 0, or holds nothing else. The schema may be nil.
func isEmpty(schema *jsonschema.Schema, value any) bool {
	value, schema = unquote(schema, value), cmp.Or(schema, &jsonschema.Schema{})
	switch v := value.(type) {
	case string:
		return v == ""
	case json.Number:
		x, err := v.Float64()
		return schema.Type == "integer" && err == nil && x == 0
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isEmpty(schema.Items, item) })
	case map[string]any:
		for key, member := range v {
			if !isEmpty(schema.Properties[key], member) {
				return false
			}
		}
		return true
	}
	return value == nil
}

// isPadding reports whether an object's member counts as left out.
func isPadding(object *jsonschema.Schema, key string, value any) bool {
	property := object.Properties[key]
	switch {
	case unquote(property, value) == nil:
		return true
	case slices.Contains(object.Required, key):
		return false
	case property != nil && toolspec.MayMeanEmpty(key):
		return value == "" && property.Type != "string"
	}
	return isEmpty(property, value)
}

func check(schema *jsonschema.Schema, value any, path string) (any, error) {
	kind := schema.Type
	switch v := unquote(schema, value).(type) {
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
	if schema.Properties != nil || !toolspec.MayMeanEmpty(path[strings.LastIndex(path, ".")+1:]) {
		maps.DeleteFunc(members, func(key string, value any) bool { return isPadding(schema, key, value) })
	}
	if schema.Properties == nil {
		return members, nil
	}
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
