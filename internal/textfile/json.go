package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// IgnoreUnknown has [UnmarshalJSON] pass over keys that the Go type does not have.
var IgnoreUnknown = json.RejectUnknownMembers(false)

// Lenient has it read as encoding/json does: keys match in any letter case and may repeat, and half a surrogate pair is U+FFFD.
var Lenient = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// SyntaxError means that a text is not JSON. Its message may quote the few characters at fault.
type SyntaxError struct {
	error
	Line int
}

// UnmarshalJSON decodes a file's text, and refuses unknown and repeated keys.
// An error names the line and the key and, unless it is a [SyntaxError], repeats no value.
func UnmarshalJSON(text []byte, into any, options ...json.Options) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n")) }
	explain := func(offset int64, key jsontext.Pointer, problem string) error {
		if key == "" {
			return fmt.Errorf("line %d: %s", line(offset), problem)
		}
		return fmt.Errorf("line %d: %.100q: %s", line(offset), key[1:], problem)
	}
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), json.JoinOptions(options...))
	syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
	semantic, _ := errors.AsType[*json.SemanticError](err)
	switch {
	case syntax != nil && errors.Is(syntax, jsontext.ErrDuplicateName):
		return explain(syntax.ByteOffset, syntax.JSONPointer, "duplicate key")
	case syntax != nil:
		problem := "expected JSON: " + syntax.Err.Error() + commaHint(text, syntax.ByteOffset)
		return SyntaxError{explain(syntax.ByteOffset, "", problem), line(syntax.ByteOffset)}
	case semantic != nil && errors.Is(semantic, json.ErrUnknownName):
		return explain(semantic.ByteOffset, semantic.JSONPointer, "unknown key")
	case semantic != nil && semantic.GoType != nil:
		return explain(semantic.ByteOffset, semantic.JSONPointer, "expected "+kindNames[semantic.GoType.Kind()])
	}
	return err
}

var kindNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
	reflect.Int: "a whole number", reflect.Uint32: "a whole number, not negative", reflect.Uint64: "a whole number, not negative", reflect.Float64: "a number of ordinary size",
}

// commaHint names the cause of a syntax error, if the byte at offset is a comma
// before a closing bracket, or that bracket. The decoder blames one or the other.
func commaHint(text []byte, offset int64) string {
	after := bytes.TrimLeft(text[min(int(offset), len(text)):], ", \t\r\n")
	before := bytes.TrimSpace(text[:len(text)-len(after)])
	if bytes.HasSuffix(before, []byte(",")) && bytes.IndexAny(after, "]}") == 0 {
		return fmt.Sprintf("; remove the trailing comma before %c", after[0])
	}
	return ""
}
