package mcpclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonc is JSON that may have comments and trailing commas.
type jsonc struct{}

var (
	firstIndent  = regexp.MustCompile(`\n([ \t]+)"`)
	onlyComments = regexp.MustCompile(`^(\s|//.*|/\*([^*]|\*+[^*/])*\*+/)*$`)
	errNoObject  = errors.New("expected a JSON object")
)

func (jsonc) decode(text []byte) (document map[string]any, err error) {
	if onlyComments.Match(text) {
		return nil, nil
	}
	standard, err := hujson.Standardize(slices.Concat(text, []byte("\n")))
	if err != nil {
		where, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":") // the rest may quote a secret
		return nil, fmt.Errorf("not valid JSON at %s", where)
	}
	if json.Unmarshal(standard, &document) != nil {
		return nil, errNoObject
	}
	return document, nil
}

func (jsonc) set(text []byte, path []string, value, newline string) ([]byte, error) {
	if onlyComments.Match(text) {
		text = slices.Concat(text, []byte("{}"+newline))
	}
	at, err := hujson.Parse(text)
	if err != nil {
		return nil, err
	}
	for depth, key := range path {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return nil, errNoObject
		}
		parent, found := at, false
		for _, member := range object.Members { // of two with one name, clients read the last
			if member.Name.Value.(hujson.Literal).String() == key {
				at, found = member.Value, true
			}
		}
		if !found {
			return appendMember(text, parent, depth, path[depth:], value, newline), nil
		}
	}
	return splice(text, at.StartOffset, at.EndOffset, value), nil
}

// appendMember adds nested keys at the end of an object, after any comments there.
func appendMember(text []byte, object hujson.Value, depth int, keys []string, value, newline string) []byte {
	indent := "  "
	if first := firstIndent.FindSubmatch(text); first != nil {
		indent = string(first[1])
	}
	line := func(level int) string { return newline + strings.Repeat(indent, depth+level) }
	for i, key := range slices.Backward(keys) {
		value = line(i+1) + literal(key) + ": " + value
		if i > 0 {
			value = "{" + value + line(i) + "}"
		}
	}
	brace := object.EndOffset - 1
	end := len(bytes.TrimRight(text[:brace], " \t\r\n"))
	if !bytes.Contains(text[end:brace], []byte("\n")) {
		value += line(0)
	}
	text = splice(text, end, end, value)
	members := object.Value.(*hujson.Object).Members
	if len(members) == 0 {
		return text
	}
	last := members[len(members)-1].Value
	if last.AfterExtra != nil { // which is how hujson notes a trailing comma
		return text
	}
	return splice(text, last.EndOffset, last.EndOffset, ",")
}
