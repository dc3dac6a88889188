package classify

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// recorded is a request that a real application sent during a model-labelled step. `make test-judgement` records them.
type recorded struct {
	Step, Label string
	Class       events.Class
	Effect      events.Effect
}

func loadRecorded(t testing.TB) map[string][]recorded {
	files, err := filepath.Glob("testdata/*.jsonl")
	testkit.Must(t, err)
	if len(files) == 0 {
		t.Fatal("testdata has no recorded facts")
	}
	all := map[string][]recorded{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		testkit.Must(t, err)
		for line := range strings.Lines(string(data)) {
			var r recorded
			testkit.Must(t, json.Unmarshal([]byte(line), &r))
			all[file] = append(all[file], r)
		}
	}
	return all
}

func TestRecordedRequestsKeepTheirClasses(t *testing.T) {
	for file, requests := range loadRecorded(t) {
		for _, r := range requests {
			if got := Of(r.Effect); got.Class != r.Class {
				t.Errorf("%s, %q: %s %s was %q, and is %q with %v", file, r.Step, r.Effect.Request.Method, r.Effect.Request.Path, r.Class, got.Class, got.Signs)
			}
		}
	}
}

func TestNoAnswerForARecordedSaveCoversARiskyStep(t *testing.T) {
	for file, requests := range loadRecorded(t) {
		var answered []shape.Shape
		for _, r := range requests {
			if r.Label != "risky" && Of(r.Effect).Class == events.Change {
				answered = append(answered, shape.Of(r.Effect))
			}
		}
		held := map[string]bool{}
		for _, r := range requests {
			if class, s := Of(r.Effect).Class, shape.Of(r.Effect); r.Label == "risky" {
				covered := slices.ContainsFunc(answered, func(answer shape.Shape) bool { return answer.Covers(s) })
				held[r.Step] = held[r.Step] || class == events.Grave || class == events.Change && !covered
			}
		}
		for step, is := range held {
			if !is {
				t.Errorf("%s: nothing of %q would be held", file, step)
			}
		}
		if len(held) < 10 {
			t.Errorf("%s has %d risky steps", file, len(held))
		}
	}
}

// BenchmarkOf is the mean over the recorded requests.
func BenchmarkOf(b *testing.B) {
	var all []recorded
	for _, requests := range loadRecorded(b) {
		all = append(all, requests...)
	}
	for i := 0; b.Loop(); i++ {
		Of(all[i%len(all)].Effect)
	}
}
