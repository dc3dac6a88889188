package events

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plainjson"
)

// Payload is the data of one kind of event.
type Payload interface{ Kind() Kind }

// Scope says what an event belongs to. Members that do not apply are empty.
type Scope struct {
	Session  string // the browser session
	Caller   string // who drives it
	Call     string // the tool call
	Effect   string // the effect
	Approval string // the approval; required for approval.* events
	Cause    string // the id of the event that led to this one
}

// Event is one CloudEvent in the log.
type Event struct {
	Scope
	ID          string
	Kind        Kind
	Time        time.Time
	TraceParent string          // W3C trace context
	Data        json.RawMessage // the payload
	Signature   []byte          // by the publisher; see Sign
	Seq         uint64          // position in the log; 0 until stored
}

// New returns an unsigned event with a fresh id and the current time.
func New(scope Scope, p Payload) (Event, error) {
	data, err := plainjson.Marshal(p)
	if err != nil {
		return Event{}, fmt.Errorf("encode %s: %w", p.Kind(), err)
	}
	if !p.Kind().hasApproval() {
		scope.Approval = ""
	}
	e := Event{Scope: scope, ID: NewID(), Kind: p.Kind(), Time: time.Now().UTC(), Data: data}
	return e, e.validate()
}

// Decode returns the payload of e, which must be of P's kind.
func Decode[P Payload](e Event) (P, error) {
	var p P
	if e.Kind != p.Kind() {
		return p, fmt.Errorf("event %s is %s, not %s", e.ID, e.Kind, p.Kind())
	}
	if err := json.Unmarshal(e.Data, &p); err != nil {
		return p, fmt.Errorf("decode %s %s: %w", e.Kind, e.ID, err)
	}
	return p, nil
}

// Next is the scope of an event that e causes.
func (e Event) Next() Scope {
	s := e.Scope
	s.Cause = e.ID
	return s
}

// Subject is the NATS subject of e: dh.<noun>.<verb>.<session>[.<approval>].
func (e Event) Subject() string { return e.Kind.subject(e.Session, e.Approval) }

func (e Event) validate() error {
	if !ValidID(e.ID) {
		return fmt.Errorf("%s event has no usable id", e.Kind)
	}
	if e.Kind.hasApproval() && e.Approval == "" {
		return fmt.Errorf("%s event names no approval", e.Kind)
	}
	for _, id := range []string{e.Session, e.Call, e.Effect, e.Approval, e.Cause} {
		if id != "" && !ValidID(id) {
			return fmt.Errorf("%s event refers to an id that is not 1 to %d letters, digits and dashes", e.Kind, maxIDLength)
		}
	}
	return nil
}

const maxIDLength = 64

// NewID returns a random 100-bit id.
func NewID() string { return strings.ToLower(rand.Text()[:20]) }

// ValidID reports whether id is safe as one token of a subject.
func ValidID(id string) bool {
	return id != "" && len(id) <= maxIDLength && !strings.ContainsFunc(id, func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// ApprovalID is the id of the approval for an effect. It is derived, so that
// replicas agree on it, and short enough to type.
func ApprovalID(effect string) string {
	sum := sha256.Sum256([]byte(effect))
	return hex.EncodeToString(sum[:6])
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
