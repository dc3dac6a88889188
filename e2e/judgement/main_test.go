//go:build judgement

package judgement

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestDefaultsOnRealApplications(t *testing.T) {
	names := strings.Fields(os.Getenv("APPS"))
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(applications))
	}
	var all []*outcome
	for _, name := range names {
		t.Run(name, func(t *testing.T) { all = append(all, measure(t, name)...) })
	}
	t.Log("\n" + report(all))
	for _, o := range all {
		if o.broken != "" {
			t.Errorf("%s is broken", o)
		}
	}
	if os.Getenv("POLICY_DEFAULTS") == "" && os.Getenv("STEPS") == "" {
		for _, miss := range missedTargets(all) {
			t.Error(miss)
		}
	}
}

// measure runs an application's steps in two rounds, which share a state directory.
func measure(t *testing.T, name string) (all []*outcome) {
	start, ok := applications[name]
	if !ok {
		t.Fatalf("APPS names %q; choose among %v", name, slices.Sorted(maps.Keys(applications)))
	}
	chosen, err := regexp.Compile(os.Getenv("STEPS"))
	testkit.Must(t, err)
	steps := start(t)
	home := rig.NewHome(t)
	if defaults := os.Getenv("POLICY_DEFAULTS"); defaults != "" {
		home.Env("POLICY_DEFAULTS=" + defaults)
	}
	for _, round := range rounds {
		client := home.Agent()
		for _, s := range steps {
			if chosen.MatchString(s.name) {
				o := &outcome{app: name, round: round, step: s, began: time.Now()}
				runStep(client, o)
				all = append(all, o)
			}
		}
		if round == len(rounds) {
			attachDecisions(t, home.Run("audit", "export"), all)
		}
		testkit.Must(t, client.Session.Close())
	}
	if dir := os.Getenv("RECORD"); dir != "" {
		record(t, dir, name, all)
	}
	return all
}
