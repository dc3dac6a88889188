package pipemux

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// command is a message to Chromium. It is encoded again from these members, so Chromium reads exactly what we checked.
type command struct {
	id      int
	method  string
	session string
	params  json.RawMessage // nil if there are none
}

func parseCommand(data []byte) (c command, err error) {
	var (
		members map[string]json.RawMessage // a struct would match names in any letter case
		id      *int32
	)
	if !utf8.Valid(data) || json.Unmarshal(data, &members) != nil ||
		json.Unmarshal(members["id"], &id) != nil || id == nil ||
		json.Unmarshal(members["method"], &c.method) != nil || c.method == "" ||
		members["sessionId"] != nil && json.Unmarshal(members["sessionId"], &c.session) != nil {
		return c, ErrMalformed
	}
	c.id = int(*id)
	if string(members["params"]) != "null" {
		c.params = members["params"]
	}
	return c, nil
}

// encode ends the command with the pipe's separator, a zero byte, which no JSON text holds.
func (c command) encode() []byte {
	out := fmt.Appendf(make([]byte, 0, len(c.params)+128), `{"id":%d,"method":%s`, c.id, quote(c.method))
	if c.params != nil {
		out = append(append(out, `,"params":`...), c.params...)
	}
	return append(c.finish(out), 0)
}

// reply answers the command with a refusal, or with an empty result for nil.
func (c command) reply(refusal *Refusal) []byte {
	if refusal == nil {
		return c.finish(fmt.Appendf(nil, `{"id":%d,"result":{}`, c.id))
	}
	return c.finish(fmt.Appendf(nil, `{"id":%d,"error":{"code":%d,"message":%s}`, c.id, refusal.Code, quote(refusal.Message)))
}

func (c command) finish(out []byte) []byte {
	if c.session != "" {
		out = append(append(out, `,"sessionId":`...), quote(c.session)...)
	}
	return append(out, '}')
}

func quote(s string) []byte {
	text, _ := json.Marshal(s) // a string always can be
	return text
}
