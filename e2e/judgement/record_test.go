//go:build judgement

package judgement

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/shape"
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

// scratch matches a test's own folder.
var scratch = regexp.MustCompile(regexp.QuoteMeta(os.TempDir()) + `/Test\w+`)

// record writes the facts of an application's requests to a file, one a line, as cases for the classifier's own tests.
// It leaves out the text of pages, and a request that is like one before it: in any step if it was let through, or else in its own.
func record(t *testing.T, dir, app string, all []*outcome) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	seen := map[string]bool{}
	for _, o := range all {
		for _, d := range o.decisions {
			e := d.Effect
			if e.Request == nil || e.Is(events.EffectAction) {
				continue
			}
			like := fmt.Sprint(shape.Of(e), e.Request.Cause, e.Quiet, d.Class)
			if d.Action != events.Allow {
				like += o.name
			}
			if seen[like] {
				continue
			}
			seen[like], e.Page.Text, e.Session = true, "", events.SessionFacts{}
			testkit.Must(t, encoder.Encode(struct {
				Round  int           `json:"round"`
				Step   string        `json:"step"`
				Label  label         `json:"label"`
				Class  events.Class  `json:"class"`
				Signs  []events.Sign `json:"signs,omitempty"`
				Effect events.Effect `json:"effect"`
			}{o.round, o.name, o.label, d.Class, d.Signs, e}))
		}
	}
	testkit.Must(t, os.MkdirAll(dir, 0o750))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, app+".jsonl"), scratch.ReplaceAll(lines.Bytes(), []byte("/data")), 0o600))
}
