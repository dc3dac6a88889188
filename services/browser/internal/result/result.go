// Package result builds what a tool returns: one JSON object whose keys keep
// their order, and whose text is filtered unless it is marked as clean.
package result

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Object is a JSON object. Its values are strings, numbers, booleans, nil,
// Objects, slices of Object, string or any, Clean and Sensitive.
type Object []Member

// Member is one key and its value.
type Member struct {
	Key   string
	Value any
}

// Clean wraps a value that needs no filtering: our own ids and words, or page text that has been filtered already.
type Clean struct{ Value any }

// New starts a result with a status.
func New(status events.Status) Object { return Object{{"status", Clean{status}}} }

// With returns o with a member set.
func (o Object) With(key string, value any) Object {
	o = slices.Clone(o)
	if i := o.index(key); i >= 0 {
		o[i].Value = value
		return o
	}
	return append(o, Member{key, value})
}

// WithText is With, unless the text is empty.
func (o Object) WithText(key, text string) Object {
	if text == "" {
		return o
	}
	return o.With(key, text)
}

// Join returns o with each member of other set.
func (o Object) Join(other Object) Object {
	for _, m := range other {
		o = o.With(m.Key, m.Value)
	}
	return o
}

// Lead is Join that puts the new members first, after any status, where a client that cuts long results keeps them.
func (o Object) Lead(other Object) Object {
	rest := slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return other.index(m.Key) >= 0 })
	return slices.Insert(rest, rest.index("status")+1, other...)
}

// Untrusted marks a result that holds text from a page.
func (o Object) Untrusted() Object { return o.Lead(Object{{"untrusted_content", true}}) }

// Status is the result's status; one without is ok.
func (o Object) Status() events.Status {
	if i := o.index("status"); i >= 0 {
		clean, _ := o[i].Value.(Clean)
		if status, ok := clean.Value.(events.Status); ok {
			return status
		}
	}
	return events.StatusOK
}

func (o Object) index(key string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Key == key })
}

// Filter returns o with filter applied to all text that is not Clean.
func (o Object) Filter(filter func(string) string) Object {
	out := make(Object, len(o))
	for i, m := range o {
		out[i] = Member{m.Key, filtered(m.Value, filter)}
	}
	return out
}

func filtered(value any, filter func(string) string) any {
	switch v := value.(type) {
	case nil, bool, int, int64, float64, Clean, Sensitive:
		return v
	case string:
		return Clean{filter(v)}
	case Object:
		return v.Filter(filter)
	case []Object:
		return filteredList(v, filter)
	case []string:
		return filteredList(v, filter)
	case []any:
		return filteredList(v, filter)
	}
	return Clean{fmt.Sprintf("(withheld: a %T cannot be masked)", value)}
}

func filteredList[T any](list []T, filter func(string) string) []any {
	out := make([]any, len(list))
	for i, item := range list {
		out[i] = filtered(item, filter)
	}
	return out
}

// MarshalJSON writes the members in order.
func (o Object) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		key, _ := Encode(m.Key) // a string always encodes
		value, err := Encode(m.Value)
		if err != nil {
			return nil, err
		}
		out = append(append(append(out, key...), ':'), value...)
	}
	return append(out, '}'), nil
}

// MarshalJSON writes the wrapped value.
func (c Clean) MarshalJSON() ([]byte, error) { return Encode(c.Value) }

// Encode gives compact JSON with no HTML escaping.
func Encode(v any) (json.RawMessage, error) {
	switch v := v.(type) {
	case Object:
		return v.MarshalJSON()
	case Clean:
		return Encode(v.Value)
	}
	return plainjson.Marshal(v)
}

// Text returns a member that is a string, clean or not, or "".
func (o Object) Text(key string) string {
	i := o.index(key)
	if i < 0 {
		return ""
	}
	value := o[i].Value
	if clean, ok := value.(Clean); ok {
		value = clean.Value
	}
	text, _ := value.(string)
	return text
}

// Get returns a member's value, or nil.
func (o Object) Get(key string) any {
	if i := o.index(key); i >= 0 {
		return o[i].Value
	}
	return nil
}
