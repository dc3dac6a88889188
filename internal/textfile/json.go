package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ExplainJSON rewords an error from decoding some data, so that it names the line and the key and repeats no value.
func ExplainJSON(data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: expected JSON: %w", line(e.ByteOffset), NameTrailingComma(data, e.ByteOffset, e.Err))
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok || e.GoType == nil {
		return err
	}
	problem := "expected " + map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
		reflect.Int: "a whole number", reflect.Uint32: "a whole number, not negative", reflect.Uint64: "a whole number, not negative", reflect.Float64: "a smaller number",
	}[e.GoType.Kind()]
	if errors.Is(err, json.ErrUnknownName) {
		problem = "unknown key"
	}
	return fmt.Errorf("line %d: %.100q: %s", line(e.ByteOffset), strings.TrimPrefix(string(e.JSONPointer), "/"), problem)
}

// NameTrailingComma adds the cause to a JSON syntax error, if the byte at offset is
// a comma before a closing bracket, or that bracket. Decoders blame one or the other.
func NameTrailingComma(data []byte, offset int64, err error) error {
	if offset < 0 || offset >= int64(len(data)) {
		return err
	}
	if data[offset] == ',' {
		offset++
	}
	before, after := bytes.TrimSpace(data[:offset]), bytes.TrimSpace(data[offset:])
	if bytes.HasSuffix(before, []byte(",")) && (bytes.HasPrefix(after, []byte("]")) || bytes.HasPrefix(after, []byte("}"))) {
		return fmt.Errorf("%w; remove the trailing comma before %c", err, after[0])
	}
	return err
}
