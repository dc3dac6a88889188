// Package line is the export's form of a message. Lines are what is sealed, so their bytes must never change.
package line

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// FaultType is the CloudEvents type under which a message that is no authentic event is exported.
const FaultType = "dragonhead.log.fault.v1"

// MaxBytes bounds a line: a message's body, in base64 at worst, and its headers.
const MaxBytes = 2 * bus.MaxEventBytes

// Of returns a message as one structured CloudEvent, without a line break. An authentic event
// keeps its data byte for byte, so its signature still verifies. Anything else is wrapped in a FaultType event.
func Of(r bus.Record) ([]byte, error) {
	if r.Fault == nil {
		return r.MarshalJSON()
	}
	data, err := json.Marshal(struct {
		Fault   string              `json:"fault"`
		Subject string              `json:"subject"`
		Header  map[string][]string `json:"header,omitempty"`
		Body    []byte              `json:"body_base64"`
	}{r.Fault.Error(), r.RawSubject, r.RawHeader, r.Data})
	return fmt.Appendf(nil, `{"specversion":"1.0","sequence":"%d","id":"fault-%[1]d-%d","type":%q,"source":"/dragon-head/audit","time":%q,"datacontenttype":"application/json","data":%s}`,
		r.Seq, r.Stored.UnixNano(), FaultType, r.Stored.UTC().Format(time.RFC3339Nano), data), err
}

// Head is the start of a line, which can be read without parsing the rest.
type Head struct {
	Seq         uint64
	ID          []byte
	Seal, Fault bool
}

var sealType = events.KindLogSealed.Type()

// ReadHead reports whether a line starts as an export's do.
func ReadHead(text []byte) (h Head, ok bool) {
	var values [3][]byte
	for i, before := range [...]string{`{"specversion":"1.0","sequence":"`, `,"id":"`, `,"type":"`} {
		text, ok = bytes.CutPrefix(text, []byte(before))
		if ok {
			values[i], text, ok = bytes.Cut(text, []byte(`"`))
		}
		if !ok {
			return h, false
		}
	}
	seq, err := strconv.ParseUint(string(values[0]), 10, 64)
	return Head{seq, values[1], string(values[2]) == sealType, string(values[2]) == FaultType}, err == nil
}
