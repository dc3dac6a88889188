package legacy

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const (
	state    = `{"type":"STATE_SNAPSHOT","state_hash":"one","timestamp":1,"payload":{"label":"Basket"}}`
	patch    = `{"type":"STATE_PATCH","state_hash":"two","timestamp":2,"patch":[{"op":"remove","path":"/label"}]}`
	toolCall = `{"type":"TOOL_CALL","tool_name":"act","args":{"value":"***"},"timestamp":3}`
)

func replay(lines ...string) (*Report, error) {
	r := NewReport()
	for _, text := range lines {
		if err := r.Add([]byte(text)); err != nil {
			return r, err
		}
	}
	return r, nil
}

func TestReplayGivesTheOldReport(t *testing.T) {
	r, err := replay(state, " ", patch, toolCall)
	got, _ := json.Marshal(r)
	const want = `{"total_events":3,"has_redacted_content":true,"state_chain":[{"kind":"snapshot","state_hash":"one","timestamp":1},{"kind":"patch","state_hash":"two","timestamp":2}],` +
		`"tool_calls":[{"has_redacted_args":true,"timestamp":3,"tool_name":"act"}],"policy_decisions":[],"hitl_events":[]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	for _, lines := range [][]string{{patch}, {state, patch, patch}} {
		if _, err := replay(lines...); !errors.Is(err, ErrBrokenChain) {
			t.Errorf("%d lines gave %v", len(lines), err)
		}
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(state + "\n" + patch + "\n" + toolCall)
	f.Fuzz(func(t *testing.T, file string) {
		if r, _ := replay(strings.Split(file, "\n")...); strings.ContainsAny(r.Markdown(), "\x1b\r") {
			t.Error("a control character reached the report")
		}
	})
}
