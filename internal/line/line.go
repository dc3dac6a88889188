// Package line is the export's form of a message. Lines are what is sealed, so their bytes must never change.
package line

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// FaultType is the CloudEvents type under which a message that is no authentic event is exported.
const FaultType = "dragonhead.log.fault.v1"

// LostType is the type of the line that stands for a message which damage has destroyed.
const LostType = "dragonhead.log.lost.v1"

// Lost returns the line of a message that is lost.
func Lost(seq uint64) []byte {
	return fmt.Appendf(nil, `{"specversion":"1.0","sequence":"%d","id":"lost-%[1]d","type":%q,"source":"/dragon-head/audit"}`, seq, LostType)
}

// EmitLost gives the lines of the lost messages from first to last, if there are any. paddedFrom gives each one's from, for Pad.
func EmitLost(first, last uint64, paddedFrom func(seq uint64) uint64, emit func([]byte) error) error {
	for seq := first; seq <= last; seq++ {
		if err := emit(Pad(Lost(seq), seq, paddedFrom(seq))); err != nil {
			return err
		}
	}
	return nil
}

const (
	start  = `{"specversion":"1.0","sequence":"`
	digits = 20 // enough for any sequence
)

// Pad returns a line whose sequence sorts as a string, if that is at least from. A from of 0 pads nothing.
func Pad(text []byte, seq, from uint64) []byte {
	if from == 0 || seq < from {
		return text
	}
	rest := text[len(start):]
	return slices.Concat([]byte(start), bytes.Repeat([]byte("0"), digits-bytes.IndexByte(rest, '"')), rest)
}

// MaxBytes bounds a line: a message's body, in base64 at worst, and its headers.
const MaxBytes = 2 * bus.MaxEventBytes

// fault is the data of a FaultType event.
type fault struct {
	Fault   string              `json:"fault"`
	Subject string              `json:"subject"`
	Header  map[string][]string `json:"header,omitempty"`
	Body    []byte              `json:"body_base64"`
}

// Of returns a message as one structured CloudEvent, without a line break. An authentic event
// keeps its data byte for byte, so its signature still verifies. Anything else is wrapped in a FaultType event.
// paddedFrom is that of the seal which covers the message.
func Of(r bus.Record, paddedFrom uint64) ([]byte, error) {
	if r.Line != nil {
		return r.Line, nil
	}
	text, err := unpadded(r)
	return Pad(text, r.Seq, paddedFrom), err
}

func unpadded(r bus.Record) ([]byte, error) {
	if r.Fault == nil {
		return r.MarshalJSON()
	} else if errors.Is(r.Fault, bus.ErrLost) {
		return Lost(r.Seq), nil
	}
	data, err := json.Marshal(fault{r.Fault.Error(), r.RawSubject, r.RawHeader, r.Data})
	return fmt.Appendf(nil, `{"specversion":"1.0","sequence":"%d","id":"fault-%[1]d-%d","type":%q,"source":"/dragon-head/audit","time":%q,"datacontenttype":"application/json","data":%s}`,
		r.Seq, r.Stored.UnixNano(), FaultType, r.Stored.UTC().Format(time.RFC3339Nano), data), err
}

// Head is the start of a line, which can be read without parsing the rest.
type Head struct {
	Seq                       uint64
	ID                        []byte
	Seal, Damage, Fault, Lost bool
	Padded                    bool
}

var sealType, damageType = events.KindLogSealed.Type(), events.KindLogDamaged.Type()

// ReadHead reports whether a line starts as an export's do.
func ReadHead(text []byte) (h Head, ok bool) {
	var values [3][]byte
	for i, before := range [...]string{start, `,"id":"`, `,"type":"`} {
		text, ok = bytes.CutPrefix(text, []byte(before))
		if ok {
			values[i], text, ok = bytes.Cut(text, []byte(`"`))
		}
		if !ok {
			return h, false
		}
	}
	seq, err := strconv.ParseUint(string(values[0]), 10, 64)
	is := func(kind string) bool { return string(values[2]) == kind }
	return Head{seq, values[1], is(sealType), is(damageType), is(FaultType), is(LostType), len(values[0]) == digits}, err == nil
}
