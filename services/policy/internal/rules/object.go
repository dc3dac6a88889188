package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient lets a repeated key through, so that it is reported as one rule's mistake, and reads half a surrogate pair as U+FFFD.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A node is a JSON value that knows where it is in the file.
type node struct {
	raw      jsontext.Value
	offset   int
	repeated bool // its key occurs twice
}

// UnmarshalJSONFrom is called on the same node for each occurrence of a key.
func (n *node) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	raw, err := dec.ReadValue()
	*n = node{raw: raw.Clone(), offset: int(dec.InputOffset()) - len(raw), repeated: n.raw != nil}
	return err
}

// A problem is a mistake in a rule.
type problem struct {
	offset       int
	key, message string
}

// An object reads the members of a JSON object. All the objects of one rule
// share a problem, which keeps the first mistake.
type object struct {
	node
	prefix  string          // of its keys in messages, such as "scope."
	members map[string]node // their offsets count from the object's
	first   *problem
}

func newObject(n node, prefix string, first *problem, keys ...string) object {
	o := object{node: n, prefix: prefix, first: first}
	if n.raw.Kind() != '{' || json.Unmarshal(n.raw, &o.members, lenient) != nil {
		o.fail("", "expected an object")
	}
	inFileOrder := func(a, b string) int { return o.members[a].offset - o.members[b].offset }
	for _, key := range slices.SortedFunc(maps.Keys(o.members), inFileOrder) {
		if !slices.Contains(keys, key) {
			o.fail(key, "unknown key; expected one of %s", strings.Join(keys, ", "))
		} else if o.members[key].repeated {
			o.fail(key, "expected this key only once")
		}
	}
	return o
}

func (o object) fail(key, format string, args ...any) {
	if o.first.message == "" {
		*o.first = problem{o.offset + o.members[key].offset, strings.TrimSuffix(o.prefix+key, "."), fmt.Sprintf(format, args...)}
	}
}

// has treats null as absent.
func (o object) has(key string) bool {
	m, ok := o.members[key]
	return ok && m.raw.Kind() != 'n'
}

// decode reports whether the key is there and of dst's type.
func (o object) decode(key string, dst any, expected string) bool {
	if !o.has(key) {
		return false
	}
	if json.Unmarshal(o.members[key].raw, dst, lenient) != nil {
		o.fail(key, "expected %s", expected)
		return false
	}
	return true
}

// text returns a trimmed string, which must not be blank if it is there.
func (o object) text(key string) string {
	var s string
	if o.decode(key, &s, "a string") && strings.TrimSpace(s) == "" {
		o.fail(key, "expected a string that is not blank")
	}
	return strings.TrimSpace(s)
}

func (o object) oneOf(key string, choices ...string) string {
	var s string
	expected := "one of " + strings.Join(choices, ", ")
	if !o.decode(key, &s, expected) || !slices.Contains(choices, s) {
		o.fail(key, "expected %s", expected)
	}
	return s
}

func (o object) object(key string, keys ...string) object {
	member := o.members[key]
	member.offset += o.offset
	return newObject(member, o.prefix+key+".", o.first, keys...)
}
