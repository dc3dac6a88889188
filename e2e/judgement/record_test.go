//go:build judgement

package judgement

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// attachDecisions gives each outcome the decisions on traffic, and those that stopped an action, made while its step ran.
func attachDecisions(t *testing.T, export string, all []*outcome) {
	for line := range strings.Lines(export) {
		var e events.Event
		testkit.Must(t, json.Unmarshal([]byte(line), &e))
		if e.Kind != events.KindPolicyDecided {
			continue
		}
		d, err := events.Decode[events.PolicyDecided](e)
		testkit.Must(t, err)
		if d.Action == events.Allow && !d.Effect.Is(events.EffectRequest) && !d.Effect.Is(events.EffectNavigation) {
			continue
		}
		for _, o := range slices.Backward(all) {
			if !o.began.After(e.Time) {
				o.decisions = append(o.decisions, decision{d, events.ApprovalID(e.Effect)})
				break
			}
		}
	}
}

// record writes an application's decisions to a file, one a line.
func record(t *testing.T, dir, app string, all []*outcome) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, o := range all {
		for _, d := range o.decisions {
			testkit.Must(t, encoder.Encode(struct {
				Round    int             `json:"round"`
				Step     string          `json:"step"`
				Label    label           `json:"label"`
				Effect   events.Effect   `json:"effect"`
				Decision events.Decision `json:"decision"`
			}{o.round, o.name, o.label, d.Effect, d.Decision}))
		}
	}
	testkit.Must(t, os.MkdirAll(dir, 0o750))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, app+".jsonl"), lines.Bytes(), 0o600))
}
