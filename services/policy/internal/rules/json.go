package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A node is a JSON value that knows where it is in the file. Decoding into
// structs would lose that, and would let repeated or miscased keys through.
type node struct {
	key    string // within its object
	raw    json.RawMessage
	offset int
}

// children returns the items or members of a valid array or object.
func (n node) children() ([]node, error) {
	dec := json.NewDecoder(bytes.NewReader(n.raw))
	open, err := dec.Token()
	if err != nil {
		return nil, err
	}
	var children []node
	for dec.More() {
		var child node
		if open == json.Delim('{') {
			key, err := dec.Token()
			if err != nil {
				return nil, err
			}
			child.key, _ = key.(string)
		}
		if err := dec.Decode(&child.raw); err != nil {
			return nil, err
		}
		child.offset = n.offset + int(dec.InputOffset()) - len(child.raw)
		children = append(children, child)
	}
	return children, nil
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
	prefix  string // of its keys in messages, such as "scope."
	members map[string]node
	first   *problem
}

func newObject(n node, prefix string, first *problem, keys ...string) object {
	o := object{node: n, prefix: prefix, members: map[string]node{}, first: first}
	members, err := n.children()
	if err != nil || n.raw[0] != '{' {
		o.fail("", "expected an object")
		return o
	}
	for _, m := range members {
		_, repeated := o.members[m.key]
		o.members[m.key] = m
		if repeated {
			o.fail(m.key, "expected this key only once")
		} else if !slices.Contains(keys, m.key) {
			o.fail(m.key, "unknown key; expected one of %s", strings.Join(keys, ", "))
		}
	}
	return o
}

func (o object) fail(key, format string, args ...any) {
	if o.first.message != "" {
		return
	}
	offset := o.offset
	if m, ok := o.members[key]; ok {
		offset = m.offset
	}
	*o.first = problem{offset, strings.TrimSuffix(o.prefix+key, "."), fmt.Sprintf(format, args...)}
}

// has treats null as absent.
func (o object) has(key string) bool {
	m, ok := o.members[key]
	return ok && string(m.raw) != "null"
}

// decode reports whether the key is there and of dst's type.
func (o object) decode(key string, dst any, expected string) bool {
	if !o.has(key) {
		return false
	}
	if json.Unmarshal(o.members[key].raw, dst) != nil {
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
	return newObject(o.members[key], o.prefix+key+".", o.first, keys...)
}
