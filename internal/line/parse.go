package line

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
)

// Parse returns the message of a line, and checks no signature.
// An event's line does not say when it was stored, so its own time stands for that.
func Parse(text []byte) bus.Record {
	head, _ := ReadHead(text) // any other line fails below
	r := bus.Record{Line: bytes.Clone(text), RawSubject: Subject(text)}
	switch {
	case head.Lost:
		r.Fault = bus.ErrLost
	case head.Fault:
		var wrapper struct {
			Time time.Time
			Data fault
		}
		if r.Fault = json.Unmarshal(text, &wrapper); r.Fault == nil {
			r.Fault, r.Stored, r.RawHeader, r.Data = errors.New(wrapper.Data.Fault), wrapper.Time, wrapper.Data.Header, wrapper.Data.Body
		}
	default:
		r.Fault = r.UnmarshalJSON(r.Line)
		r.Stored = r.Time
	}
	r.Seq = head.Seq
	return r
}

// Subject returns where a line's message was stored, without parsing the rest.
func Subject(text []byte) string {
	_, rest, found := bytes.Cut(text, []byte(`,"subject":"`))
	if !found {
		return bus.LostSubject
	}
	subject, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(subject)
}
