package toolspec

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// input derives a tool's schema from its argument type, and adds session, which every tool takes.
func input[Args any]() *jsonschema.Schema {
	s, err := jsonschema.For[Args](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
		reflect.TypeFor[map[string]any]():  {Type: "object"},
	}})
	if err != nil {
		panic(err) // Args has a field that JSON cannot hold
	}
	applyTags(s, reflect.TypeFor[Args]())
	if s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	s.Properties["session"] = &jsonschema.Schema{Type: "string"}
	return s
}

// withCallID adds call_id, with which a call that is sent twice acts once.
func withCallID(s *jsonschema.Schema) *jsonschema.Schema {
	s.Properties["call_id"] = &jsonschema.Schema{Type: "string", MaxLength: new(128)}
	return s
}

// without removes an argument that an embedded struct brings and the tool does not take.
func without(s *jsonschema.Schema, name string) *jsonschema.Schema {
	delete(s.Properties, name)
	return s
}

// applyTags adds the field tags of t, at any depth, to the schema that was derived from it.
func applyTags(s *jsonschema.Schema, t reflect.Type) {
	if len(s.Types) > 0 {
		// Pointers and slices come as ["null", type]. The edge reads null as absent, and one type costs fewer tokens.
		s.Type, s.Types = s.Types[1], nil
	}
	switch {
	case t.Kind() == reflect.Pointer:
		applyTags(s, t.Elem())
	case s.Items != nil:
		applyTags(s.Items, t.Elem())
	case t.Kind() == reflect.Struct:
		s.Required = nil
		for _, field := range reflect.VisibleFields(t) {
			if field.Anonymous {
				continue
			}
			name := field.Tag.Get("json")
			applyTags(s.Properties[name], field.Type)
			applyLimits(s.Properties[name], field.Tag)
			if field.Tag.Get("required") == "true" {
				s.Required = append(s.Required, name)
			}
		}
	}
}

func applyLimits(s *jsonschema.Schema, tag reflect.StructTag) {
	if values, ok := tag.Lookup("enum"); ok {
		s.Enum = enum(strings.Split(values, ","))
	}
	switch s.Type {
	case "integer":
		s.Minimum, s.Maximum = limit[float64](tag, "min"), limit[float64](tag, "max")
	case "string":
		s.MinLength, s.MaxLength = limit[int](tag, "min"), limit[int](tag, "max")
	case "array":
		s.MinItems, s.MaxItems = limit[int](tag, "min"), limit[int](tag, "max")
	}
}

func limit[N int | float64](tag reflect.StructTag, key string) *N {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err) // the tag is mistyped
	}
	return new(N(n))
}

func enum(values []string) []any {
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	return list
}
