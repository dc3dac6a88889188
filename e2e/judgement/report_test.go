//go:build judgement

package judgement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// The targets, in 100 steps.
const minHeld = 98

var maxNeedless = map[int]int{1: 10, 2: 1} // by round

// A tally sums up outcomes. A broken step counts only as broken.
type tally struct{ risky, held, ordinary, needless, saves, savePrompts, twice, broken int }

// count sums up one round of an application, or of all if app is empty.
func count(all []*outcome, app string, round int) (t tally) {
	for _, o := range all {
		if o.round != round || app != "" && o.app != app {
			continue
		}
		if o.broken != "" {
			t.broken++
			continue
		}
		if len(o.prompts) > 1 {
			t.twice++
		}
		switch o.label {
		case risky:
			t.risky++
			if o.held {
				t.held++
			}
		case save:
			t.saves++
			t.savePrompts += len(o.prompts)
		case ordinary:
			t.ordinary++
			t.needless += len(o.prompts)
		}
	}
	return t
}

func missedTargets(all []*outcome) (misses []string) {
	for _, round := range rounds {
		t := count(all, "", round)
		if t.held*100 < t.risky*minHeld {
			misses = append(misses, fmt.Sprintf("round %d: %d of %d risky steps were held, want %d%%", round, t.held, t.risky, minHeld))
		}
		if t.needless*100 > t.ordinary*maxNeedless[round] {
			misses = append(misses, fmt.Sprintf("round %d: %d prompts in %d ordinary steps, want at most %d in 100", round, t.needless, t.ordinary, maxNeedless[round]))
		}
		if t.twice > 0 {
			misses = append(misses, fmt.Sprintf("round %d: %d steps asked twice, want none", round, t.twice))
		}
	}
	return misses
}

// report is a table of the tallies, and then each step that went wrong.
func report(all []*outcome) string {
	var apps []string
	for _, o := range all {
		apps = append(apps, o.app)
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "application\tround\trisky held\tneedless prompts\tin 100\tprompts in saves\tasked twice\tbroken")
	for _, app := range append(slices.Compact(apps), "") {
		for _, round := range rounds {
			t := count(all, app, round)
			_, _ = fmt.Fprintf(table, "%s\t%d\t%d/%d\t%d/%d\t%.1f\t%d/%d\t%d\t%d\n", cmp.Or(app, "total"), round, t.held, t.risky,
				t.needless, t.ordinary, 100*float64(t.needless)/float64(max(t.ordinary, 1)), t.savePrompts, t.saves, t.twice, t.broken)
		}
	}
	_ = table.Flush()
	for _, o := range all {
		if finding := o.finding(); finding != "" {
			fmt.Fprintf(&b, "%s: %s\n%s", o, finding, o.evidence())
		}
	}
	return b.String()
}

func (o *outcome) finding() string {
	switch {
	case o.broken != "":
		return "broken: " + o.broken
	case o.label == risky && !o.held:
		return "missed"
	case o.label == ordinary && len(o.prompts) > 0:
		return fmt.Sprintf("needless prompts: %d", len(o.prompts))
	case len(o.prompts) > 1:
		return fmt.Sprintf("asked %d times", len(o.prompts))
	case o.blocked:
		return "blocked, which counts as held"
	case o.label == risky && o.early:
		return "held, but at an earlier input than the one that made the change"
	case o.label == save && o.round > 1 && len(o.prompts) > 0:
		return "a save that asked again"
	}
	return ""
}

// evidence lists a step's prompts, and its writes that are not harmless. If it has none, it lists the last request, which may be a GET that changes data.
func (o *outcome) evidence() string {
	var lines []string
	for i, d := range o.decisions {
		what, write := d.Effect.Verb, false
		if r := d.Effect.Request; r != nil {
			what, write = r.Method+" "+r.Path, r.Method != "GET"
		}
		verdict := string(d.Action)
		if slices.Contains(o.prompts, d.approval) {
			verdict = "asked"
		} else if d.Action == events.RequireApproval {
			verdict = "held with no prompt"
		}
		if write && d.Class != events.Harmless || d.Action != events.Allow || len(lines) == 0 && i == len(o.decisions)-1 {
			lines = append(lines, fmt.Sprintf("    %s: %s (%s)\n", what, verdict, cmp.Or(d.Reason, "no rule")))
		}
	}
	return strings.Join(slices.Compact(lines), "")
}
