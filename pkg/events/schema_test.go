package events

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite the schemas in docs/events.md")

// schemas writes Go types as the manual shows them.
type schemas struct{ named []reflect.Type }

func (s *schemas) name(t reflect.Type) string {
	special := map[reflect.Type]string{reflect.TypeFor[time.Time](): "time", reflect.TypeFor[json.RawMessage](): "json", reflect.TypeFor[[]byte](): "bytes"}
	switch kind := t.Kind(); {
	case special[t] != "":
		return special[t]
	case kind == reflect.Pointer:
		return s.name(t.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		return s.name(t.Elem()) + "[]"
	case kind == reflect.Map:
		return "Record<string, " + s.name(t.Elem()) + ">"
	case kind == reflect.Struct:
		if !slices.Contains(s.named, t) {
			s.named = append(s.named, t)
		}
		return t.Name()
	case kind == reflect.String:
		return "string"
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.Interface:
		return "json"
	}
	return "number"
}

func (s *schemas) object(t reflect.Type) string {
	var members []string
	for _, f := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			if strings.Contains(options, "omit") {
				name += "?"
			}
			members = append(members, name+": "+s.name(f.Type))
		}
	}
	var rows []string
	for row := range slices.Chunk(members, 4) {
		rows = append(rows, strings.Join(row, "; "))
	}
	return "{ " + strings.Join(rows, ";\n    ") + " }\n\n"
}

func TestTheManualHasTheSchemaOfEveryKind(t *testing.T) {
	payloads := []Payload{
		SessionRequested{}, SessionOpened{}, SessionClosed{}, SessionLost{}, CallRequested{}, CallAccepted{}, CallCancelled{}, CallHeld{},
		CallCompleted{}, EffectProposed{}, PolicyLoaded{}, PolicyDecided{}, ApprovalRequested{}, ApprovalRelayed{}, ApprovalVoted{},
		ApprovalResolved{}, EffectStarted{}, EffectEnded{}, EffectWithdrawn{}, PageChanged{}, ApprovalNotified{}, GrantRevoked{},
		TakeoverRequested{}, TakeoverStarted{}, TakeoverEnded{}, SessionStopped{}, CDPOpened{}, LogSealed{}, LogDamaged{},
	}
	if len(payloads) != len(Kinds()) {
		t.Fatal("add the new kind to this list")
	}
	var s schemas
	text := ""
	for _, p := range payloads {
		text += fmt.Sprintf("// %s, from %s\n%s", p.Kind().Type(), p.Kind().Publisher(), s.object(reflect.TypeOf(p)))
	}
	for i := 0; i < len(s.named); i++ { // the list grows
		text += "type " + s.named[i].Name() + " = " + s.object(s.named[i])
	}
	const manual = "../../docs/events.md"
	doc, err := os.ReadFile(manual)
	head, _, _ := strings.Cut(string(doc), "```ts\n")
	want := head + "```ts\n" + strings.TrimSpace(text) + "\n```\n"
	if err == nil && *update {
		err = os.WriteFile(manual, []byte(want), 0o600)
	} else if string(doc) != want {
		t.Error("docs/events.md is out of date; run go test ./pkg/events -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}
