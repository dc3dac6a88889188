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
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// Check returns the arguments in the schema's types. Absent arguments are an empty object, and a null member is absent.
func Check(schema toolspec.Schema, raw json.RawMessage) (map[string]any, error) {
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

func check(schema toolspec.Schema, value any, path string) (any, error) {
	kind, _ := schema["type"].(string)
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
		if x, err := strconv.ParseFloat(v.String(), 64); kind == "integer" && err == nil && x == math.Trunc(x) && math.Abs(x) < 1<<53 {
			return int64(x), within(schema, "minimum", "maximum", int(x), path+" must be")
		}
	}
	return nil, fmt.Errorf("%s must be of type %s", path, kind)
}

func checkText(schema toolspec.Schema, text, path string) error {
	if allowed, ok := schema["enum"].([]string); ok && !slices.Contains(allowed, text) {
		return fmt.Errorf("%s must be one of: %s", path, strings.Join(allowed, ", "))
	}
	return within(schema, "minLength", "maxLength", utf8.RuneCountInString(text), "the length of "+path+" must be")
}

func checkArray(schema toolspec.Schema, items []any, path string) (any, error) {
	err := within(schema, "minItems", "maxItems", len(items), "the length of "+path+" must be")
	itemSchema, _ := schema["items"].(toolspec.Schema)
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = check(itemSchema, items[i], fmt.Sprintf("%s[%d]", path, i))
	}
	return items, err
}

func checkObject(schema toolspec.Schema, members map[string]any, path string) (any, error) {
	properties, listed := schema["properties"].(toolspec.Schema)
	if !listed {
		return members, nil
	}
	maps.DeleteFunc(members, func(_ string, value any) bool { return value == nil })
	for _, key := range slices.Sorted(maps.Keys(members)) {
		property, known := properties[key].(toolspec.Schema)
		if !known {
			return nil, fmt.Errorf("%s has an unknown key %.40q; it takes: %s", path, key, strings.Join(slices.Sorted(maps.Keys(properties)), ", "))
		}
		var err error
		if members[key], err = check(property, members[key], strings.TrimPrefix(path+"."+key, "arguments.")); err != nil {
			return nil, err
		}
	}
	required, _ := schema["required"].([]string)
	for _, key := range required {
		if members[key] == nil {
			return nil, fmt.Errorf("%s lacks the required key %q", path, key)
		}
	}
	return members, nil
}

func within(schema toolspec.Schema, least, most string, n int, subject string) error {
	if limit, ok := schema[least].(int); ok && n < limit {
		return fmt.Errorf("%s at least %d", subject, limit)
	}
	if limit, ok := schema[most].(int); ok && n > limit {
		return fmt.Errorf("%s at most %d", subject, limit)
	}
	return nil
}
