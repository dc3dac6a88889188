package events

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/event"
)

const (
	sourcePrefix = "/dragon-head/"
	headerPrefix = "ce-"
)

// Header returns the NATS headers of e in CloudEvents binary mode. The message's body is e.Data.
func (e Event) Header() map[string][]string {
	h := map[string][]string{
		"ce-specversion":     {event.CloudEventsVersionV1},
		"ce-id":              {e.ID},
		"ce-source":          {e.source()},
		"ce-type":            {e.Kind.Type()},
		"ce-subject":         {e.Subject()},
		"ce-time":            {formatTime(e.Time)},
		"ce-datacontenttype": {event.ApplicationJSON},
	}
	for _, pair := range e.extensions() {
		if pair[1] != "" {
			h[headerPrefix+pair[0]] = []string{url.PathEscape(pair[1])}
		}
	}
	return h
}

// FromMessage decodes a binary-mode message that was stored on subject. It does not check the signature.
func FromMessage(subject string, header map[string][]string, data []byte) (Event, error) {
	e, err := assemble(func(name string) string {
		values := header[headerPrefix+name]
		if len(values) != 1 {
			return ""
		}
		if !strings.Contains(values[0], "%") {
			return values[0]
		}
		value, _ := url.PathUnescape(values[0]) // a damaged value reads as absent, which fails the signature
		return value
	}, data)
	if err == nil && e.Subject() != subject {
		err = fmt.Errorf("event %s was written for %s but stored on %s", e.ID, e.Subject(), subject)
	}
	return e, err
}

// MarshalJSON gives the CloudEvents structured form, with Data byte for byte.
// These bytes are what the log seals, so they are written here, in a fixed order, rather than by the SDK.
// Call it directly: encoding/json would escape the data and so break the signature.
func (e Event) MarshalJSON() ([]byte, error) {
	out := append(make([]byte, 0, len(e.Data)+600), `{"specversion":"1.0"`...)
	member := func(name, value string) {
		if value == "" {
			return
		}
		out = append(append(append(out, `,"`...), name...), `":"`...)
		plain := 0
		for plain < len(value) && value[plain] >= ' ' && value[plain] < utf8.RuneSelf && value[plain] != '"' && value[plain] != '\\' {
			plain++
		}
		out = append(out, value[:plain]...)
		for _, r := range value[plain:] {
			if r < ' ' || r == '"' || r == '\\' {
				out = fmt.Appendf(out, `\u%04x`, r)
			} else {
				out = utf8.AppendRune(out, r)
			}
		}
		out = append(out, '"')
	}
	if e.Seq != 0 {
		member("sequence", strconv.FormatUint(e.Seq, 10))
	}
	member("id", e.ID)
	member("type", e.Kind.Type())
	member("source", e.source())
	member("subject", e.Subject())
	member("time", formatTime(e.Time))
	member("datacontenttype", event.ApplicationJSON)
	for _, pair := range e.extensions() {
		member(pair[0], pair[1])
	}
	return append(append(append(out, `,"data":`...), e.Data...), '}'), nil
}

// UnmarshalJSON reads the CloudEvents structured form. It does not check the signature.
func (e *Event) UnmarshalJSON(line []byte) error {
	var ce event.Event
	if err := ce.UnmarshalJSON(line); err != nil {
		return fmt.Errorf("not a CloudEvent: %w", err)
	}
	if err := ce.Validate(); err != nil {
		return fmt.Errorf("not a CloudEvent: %w", err)
	}
	attributes := map[string]string{}
	for name, value := range ce.Extensions() {
		attributes[name], _ = value.(string)
	}
	attributes["id"], attributes["type"], attributes["subject"], attributes["time"] = ce.ID(), ce.Type(), ce.Subject(), formatTime(ce.Time())
	decoded, err := assemble(func(name string) string { return attributes[name] }, ce.Data())
	if err != nil {
		return err
	}
	if seq := attributes["sequence"]; seq != "" {
		if decoded.Seq, err = strconv.ParseUint(seq, 10, 64); err != nil {
			return fmt.Errorf("event %s: sequence: %w", decoded.ID, err)
		}
	}
	*e = decoded
	return nil
}

func (e Event) source() string { return sourcePrefix + string(e.Kind.Publisher()) }

// extensions lists the extension attributes, some of them empty.
func (e Event) extensions() [6][2]string {
	return [...][2]string{
		{"traceparent", e.TraceParent},
		{"caller", e.Caller},
		{"callid", e.Call},
		{"effectid", e.Effect},
		{"causeid", e.Cause},
		{"signature", base64.RawURLEncoding.EncodeToString(e.Signature)},
	}
}

// assemble builds an event from its CloudEvents attributes, in either mode.
func assemble(attribute func(name string) string, data []byte) (Event, error) {
	tokens := strings.Split(attribute("subject"), ".")
	if len(tokens) < 4 {
		return Event{}, errors.New("not a Dragon Head event: its subject is not dh.<noun>.<verb>.<session>")
	}
	e := Event{
		Scope:       Scope{Caller: attribute("caller"), Call: attribute("callid"), Effect: attribute("effectid"), Cause: attribute("causeid")},
		ID:          attribute("id"),
		Kind:        Kind(tokens[1] + "." + tokens[2]),
		TraceParent: attribute("traceparent"),
		Data:        data,
	}
	if tokens[3] != noSession {
		e.Session = tokens[3]
	}
	if len(tokens) > 4 {
		e.Approval = tokens[4]
	}
	if e.Subject() != attribute("subject") || e.Kind.Type() != attribute("type") {
		return Event{}, errors.New("not a Dragon Head event: its type and subject disagree")
	}
	var err error
	if e.Time, err = time.Parse(time.RFC3339Nano, attribute("time")); err != nil {
		return Event{}, fmt.Errorf("%s event: time: %w", e.Kind, err)
	}
	if sig := attribute("signature"); sig != "" {
		if e.Signature, err = base64.RawURLEncoding.Strict().DecodeString(sig); err != nil {
			return Event{}, fmt.Errorf("%s event: signature: %w", e.Kind, err)
		}
	}
	return e, e.validate()
}
