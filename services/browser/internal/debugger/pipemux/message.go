package pipemux

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
)

// edge is how much of each end of a message says what it is and whose it is.
const edge = 128

// message is a reply or an event. Chromium writes the id or the method first and the session last, with no spaces.
type message struct {
	data []byte
	cut  bool // it was too big, and data holds only its two ends
}

// readMessage holds little more than limit bytes, however long the message is.
func readMessage(r *bufio.Reader, limit int) (msg message, err error) {
	for {
		chunk, err := r.ReadSlice(0)
		if err == nil {
			chunk = chunk[:len(chunk)-1]
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return message{}, err
		}
		msg.data = append(msg.data, chunk...)
		msg.cut = msg.cut || len(msg.data) > limit
		if msg.cut && len(msg.data) > 2*edge {
			msg.data = append(msg.data[:edge], msg.data[len(msg.data)-edge:]...)
		}
		if err == nil {
			return msg, nil
		}
	}
}

// session returns the message's session, or "", and the text before that member.
// A nested member of the same name is followed by two braces, and text in a string has its quotes escaped.
func (m message) session() (id string, before []byte) {
	const name = `,"sessionId":"`
	rest, ok := bytes.CutSuffix(m.data, []byte(`"}`))
	if !ok {
		return "", nil
	}
	start := bytes.LastIndexByte(rest, '"') + 1
	before, ok = bytes.CutSuffix(rest[:start], []byte(name))
	if !ok {
		return "", nil
	}
	return string(rest[start:]), before
}

// id returns the id of a reply, and 0 for an event.
func (m message) id() int {
	rest, _ := bytes.CutPrefix(m.data[:min(len(m.data), edge)], []byte(`{"id":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	id, _ := strconv.Atoi(string(digits))
	return id
}

// sessionChange returns the session whose start or end the message announces.
func (m message) sessionChange() (attached, detached string) {
	announced := func(method string) string {
		var event struct{ Params struct{ SessionID string } }
		if bytes.HasPrefix(m.data, []byte(`{"method":"`+method+`"`)) {
			_ = json.Unmarshal(m.data, &event) // one that cannot be read announces nothing
		}
		return event.Params.SessionID
	}
	return announced("Target.attachedToTarget"), announced("Target.detachedFromTarget")
}
