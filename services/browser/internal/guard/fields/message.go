package fields

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// maxFraming is how many bytes of a binary message may stand around its JSON, as lengths and a channel's name.
	maxFraming = 128
	// maxFalseStarts bounds the brackets that turn out to begin no JSON.
	maxFalseStarts = 16
)

var (
	word = regexp.MustCompile(`^[A-Za-z][\w .:/-]{0,49}$`)
	// leadingWord is the command of a protocol of plain text.
	leadingWord = regexp.MustCompile(`^[A-Za-z_]{2,30}\b`)
	// typeFields are the names under which protocols give a message's type, beside those that requests use too, such as "action".
	typeFields = []string{"type", "event", "msg", "target", "topic", "kind"}
)

// ParseMessage is Parse for a WebSocket message. Most protocols send JSON, bare or between a few bytes of their own.
// Those bytes are the field message.frame, and the words that name the message's type are message.type.
func ParseMessage(data []byte) (fields []events.Field, unread string) {
	values, framing := splitJSON(data)
	binary := !utf8.Valid(framing) || bytes.ContainsFunc(framing, func(r rune) bool { return r < '\t' })
	if values == nil || len(data) > MaxBody {
		if binary {
			return nil, "a binary message"
		}
		fields, unread = Parse(Request{Body: data})
		if command := leadingWord.Find(data); command != nil && len(fields) == 1 && fields[0].Name == "body" {
			fields = append([]events.Field{{Name: "message.type", Value: string(command)}}, fields...)
		}
		return fields, unread
	}
	p := &parser{}
	if binary && len(framing) > maxFraming {
		p.skip("the binary part of a message")
	}
	if text := strings.Join(strings.FieldsFunc(string(framing), func(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError }), " "); !binary && text != "" {
		p.add("message.frame", text, 0)
	}
	for _, value := range values {
		for _, name := range typeOf(value) {
			p.add("message.type", name, 0)
		}
		p.json("", value, 0)
	}
	// A message of one field, such as {"subscribe": "news"}, is named by it.
	if len(p.fields) == 1 && word.MatchString(p.fields[0].Name) && !shape.IsAction(p.fields[0]) {
		p.fields = slices.Insert(p.fields, 0, events.Field{Name: "message.type", Value: p.fields[0].Name})
	}
	p.resolveVariables()
	return p.fields, strings.Join(p.unread, "; ")
}

// splitJSON returns the objects and arrays in a message, and the rest of its bytes.
func splitJSON(data []byte) (values []json.RawMessage, rest []byte) {
	for falseStarts := 0; falseStarts < maxFalseStarts && len(values) < MaxFields && len(data) <= MaxBody; {
		start := bytes.IndexAny(data, "{[")
		if start < 0 {
			break
		}
		var value json.RawMessage
		if json.NewDecoder(bytes.NewReader(data[start:])).Decode(&value) == nil {
			values, rest, data = append(values, value), append(rest, data[:start]...), data[start+len(value):]
		} else {
			falseStarts, rest, data = falseStarts+1, append(rest, data[:start+1]...), data[start+1:]
		}
	}
	return values, append(rest, data...)
}

// typeOf lists the words that say what a message is: an object's type field, or the words that lead an array, before its payload.
func typeOf(value json.RawMessage) (names []string) {
	var parts []json.RawMessage
	if object := map[string]json.RawMessage{}; json.Unmarshal(value, &object) == nil {
		for _, name := range typeFields {
			parts = append(parts, object[name])
		}
	} else if json.Unmarshal(value, &parts) == nil && len(parts) > 1 {
		parts = parts[:min(len(parts)-1, len(typeFields))]
	}
	for _, part := range parts {
		var name string
		if json.Unmarshal(part, &name) == nil && word.MatchString(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
