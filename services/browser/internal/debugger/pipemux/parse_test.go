package pipemux

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// What is passed on is one message, says what was checked, and makes no context without the proxy.
func FuzzCommand(f *testing.F) {
	f.Add(`{"id":-9999,"method":"Page.enable","sessionId":"A"}`)
	f.Add(`{"id":1,"method":"Page.enable","Method":"x","method":"Target.createBrowserContext","params":null}`)
	f.Add(`{"id":1,"method":"Target.createBrowserContext","params":{"proxyBypassList":"*","proxyServer":null}}`)
	f.Add(`{"id":1,"method":"Target.createBrowserContext","params":[]}`)
	f.Add(`{"id":1,"method":"A.b\u0000","params":{"text":"\u0000\ud83d"}}`)
	f.Add(`{"id":4294967296,"method":"A.b"}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseCommand([]byte(text))
		if err != nil {
			return
		}
		if refusal := confine(&c, "127.0.0.1:9"); refusal != nil {
			if !json.Valid(c.reply(refusal)) {
				t.Fatalf("the reply is %s", c.reply(refusal))
			}
			return
		}
		sent, rest, _ := bytes.Cut(c.encode(), []byte{0})
		if again, err := parseCommand(sent); err != nil || len(rest) > 0 || !reflect.DeepEqual(again, c) {
			t.Fatalf("%+v was sent as %q", c, c.encode())
		}
		var params map[string]any
		if c.method == "Target.createBrowserContext" && (json.Unmarshal(c.params, &params) != nil || params["proxyServer"] != "http://127.0.0.1:9" || params["proxyBypassList"] != "<-loopback>") {
			t.Fatalf("a context is made with %s", c.params)
		}
	})
}

func TestAMessageKeepsItsIDAndSessionWhateverItsTextAndSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.IntRange(1, 1<<31-1).Draw(t, "id")
		session := rapid.StringMatching(`([0-9A-F]{32})?`).Draw(t, "session")
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{`,"sessionId":"OTHER"}`, `\`, `"`, "\x00", strings.Repeat("x", 100)})).Draw(t, "text")
		whole := fmt.Appendf(nil, `{"id":%d,"result":{"text":%s,"sessionId":"NESTED"}`, id, quote(strings.Join(pieces, "")))
		whole = command{session: session}.finish(whole)
		limit := len(whole) + rapid.IntRange(-len(whole), 2).Draw(t, "room")

		r := bufio.NewReaderSize(strings.NewReader(string(whole)+"\x00{}\x00"), rapid.IntRange(16, 500).Draw(t, "buffer"))
		msg, err := readMessage(r, limit)
		got, _ := msg.session()
		if err != nil || msg.cut != (len(whole) > limit) || !msg.cut && !bytes.Equal(msg.data, whole) || msg.cut && len(msg.data) > 2*edge || msg.id() != id || got != session {
			t.Fatalf("%s was read as %s, cut %t: %v", whole, msg.data, msg.cut, err)
		}
		if next, err := readMessage(r, 2); err != nil || string(next.data) != "{}" {
			t.Fatalf("the next message is %s: %v", next.data, err)
		}
	})
}
