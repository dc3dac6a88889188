package events

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit/manual"
)

// schemas writes Go types in TypeScript's notation.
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

func TestDocsDescribeEveryKind(t *testing.T) {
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
	manual.Check(t, "pkg/events/schemas.txt", func(string) string {
		return "// Generated from the Go types by make docs. ? marks a member that may be absent. bytes is base64, and time is RFC 3339.\n\n" +
			strings.TrimSpace(text) + "\n"
	})

	var list []string
	source := packageSource(t)
	for _, service := range []Service{Edge, Browser, Policy, HITL, Audit} {
		list = append(list, "", fmt.Sprintf("From `%s`:", service), "")
		for _, p := range payloads {
			if p.Kind().Publisher() == service {
				firstSentence := regexp.MustCompile(`(?ms)^// ` + reflect.TypeOf(p).Name() + ` (.*?\.)\s`).FindStringSubmatch(source)[1]
				list = append(list, fmt.Sprintf("- `%s` %s", p.Kind(), strings.ReplaceAll(firstSentence, "\n//", "")))
			}
		}
	}
	manual.Section(t, "docs/events.md", "events", list[1:])
}

func packageSource(t *testing.T) (source string) {
	files, _ := filepath.Glob("*.go") // the pattern is valid
	for _, name := range files {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		source += string(text)
	}
	return source
}
