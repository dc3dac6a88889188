package fields

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestParseMessage(t *testing.T) {
	for _, c := range []struct{ message, fields, unread string }{
		{`{"type":"pay","amount":9}`, "message.type=pay type=pay amount=9", ""},
		{`42["chat message",{"to":"kim"}]`, "message.frame=42 message.type=chat message =chat message 1.to=kim", ""},
		{`["stdin","rm"]`, "message.type=stdin =stdin =rm", ""},
		{"{\"target\":\"Send\"}\x1e{\"target\":\"Drop\"}\x1e", "message.type=Send target=Send message.type=Drop target=Drop", ""},
		{"\x02\x00\x00{\x00shell{\"op\":\"run\"}{\"code\":\"1\"}", "op=run code=1", ""},
		{"DELETE 7", "message.type=DELETE body=DELETE 7", ""},
		{"amount=9", "amount=9", ""},
		{`{"subscribe":"news"}`, "message.type=subscribe subscribe=news", ""},
		{"3", "body=3", ""},
		{"\x00\x01\xc8", "", "a binary message"},
		{strings.Repeat("\x00", maxFraming+1) + `{"op":"list"}`, "op=list", "the binary part of a message"},
	} {
		fields, unread := ParseMessage([]byte(c.message))
		var got []string
		for _, f := range fields {
			got = append(got, fmt.Sprintf("%s=%s", f.Name, f.Value))
		}
		if strings.Join(got, " ") != c.fields || unread != c.unread {
			t.Errorf("%q gave %q, and unread %q", c.message, got, unread)
		}
	}
}

func FuzzParseMessage(f *testing.F) {
	for _, seed := range []string{`42["a",{"b":1}]`, "\x00{}[", "SEND\n\n{\"a\":[]}\x00", "[[[[[[", `{"query":"{ a }"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		fields, _ := ParseMessage(message)
		if len(fields) > MaxFields+1 {
			t.Errorf("%d fields", len(fields))
		}
		for _, field := range fields {
			if !utf8.ValidString(field.Name + field.Value) {
				t.Errorf("%q is not UTF-8", field.Name+field.Value)
			}
		}
	})
}
