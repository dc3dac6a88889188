package policy

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/cases"
	"github.com/dragonhead/dragon-head/services/policy/internal/classify"
	"github.com/dragonhead/dragon-head/services/policy/internal/rules"
)

// Warnings names the rules that can never match.
func (r *Rules) Warnings() []string { return r.set.Warnings() }

// Decide is what the service would answer with these rules.
func (r *Rules) Decide(e events.Effect) events.Decision { return r.judge(e, nil) }

// Explain tells, a line each, an effect's class, and what the session's limits, every rule up to the deciding one and each guard make of it.
func (r *Rules) Explain(e events.Effect) []string {
	limited, decided := explainLimits(e)
	why := append(rules.ExplainClass(e), limited...)
	if decided {
		return why
	}
	why = append(why, r.set.Explain(e)...)
	if d := r.judge(e, &why); d.Rule == events.ReadOnlyRule {
		why = append(why, fmt.Sprintf("session limits: a read-only session asks nobody: rule %q: %s", d.Rule, d.Action))
	} else if e.Consent() != "" && d.Action == events.RequireApproval {
		why = append(why, fmt.Sprintf("settings: none admits this, so a person must: rule %q: %s", e.Consent(), d.Action))
	}
	return why
}

// Lacks says which facts a logged effect lacks for being judged again, or "" if it has them all.
func Lacks(e events.Effect) string {
	switch r := e.Request; {
	case e.Withheld:
		return "a person was driving, so its fields were not logged"
	case r != nil && r.Cause == "" && r.Refused == "" && (e.Is(events.EffectRequest) || e.Is(events.EffectNavigation) && mayWrite(e)):
		return "it was logged without its cause, its edits and whether the session was signed in"
	}
	return ""
}

// mayWrite reports whether a GET would be a write if the agent had caused it.
func mayWrite(e events.Effect) bool {
	r := *e.Request
	r.Cause, e.Request = events.CauseClick, &r
	return classify.Of(e).Class != ""
}

// Outcome is how one case went.
type Outcome struct {
	Name     string          `json:"name"`
	Passed   bool            `json:"passed"`
	Expect   events.Action   `json:"expect"`
	Rule     string          `json:"expect_rule,omitempty"`
	Decision events.Decision `json:"decision"`
	Why      []string        `json:"why,omitempty"` // of a case that failed
}

// Test runs a file of cases against the rule file that it names, or else against the configured rules, packs and plugins.
func Test(file string, cfg *config.Config) ([]Outcome, error) {
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("file of cases %w", err)
	}
	f, err := cases.Parse(file, text)
	if err != nil {
		return nil, err
	}
	settings := *cfg
	settings.Policy.Defaults = cmp.Or(f.Defaults, cfg.Policy.Defaults)
	var loaded *Rules
	switch {
	case f.Rules == "":
		loaded, err = LoadGuarded(&settings, cfg.Policy.File)
	case filepath.IsAbs(f.Rules):
		loaded, err = Load(config.Policy{File: f.Rules, Defaults: settings.Policy.Defaults})
	default:
		loaded, err = Load(config.Policy{File: filepath.Join(filepath.Dir(file), f.Rules), Defaults: settings.Policy.Defaults})
	}
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(f.Cases))
	for i, c := range f.Cases {
		effect, _ := c.Effect() // Parse has checked it
		o := Outcome{Name: c.Name, Expect: c.Expect, Rule: c.Rule, Decision: loaded.Decide(effect)}
		o.Passed = o.Decision.Action == c.Expect && (c.Rule == "" || c.Rule == o.Decision.Rule)
		if !o.Passed {
			o.Why = loaded.Explain(effect)
		}
		outcomes[i] = o
	}
	return outcomes, nil
}

// Decisions visits each authentic decision in a log, oldest first.
func Decisions(ctx context.Context, conn *bus.Conn, visit func(events.Event, events.PolicyDecided) error) error {
	return archive.Scan(ctx, conn, bus.Select("*", 0, events.KindPolicyDecided), func(r bus.Record) error {
		if r.Fault != nil {
			return nil //nolint:nilerr // a forgery decided nothing
		}
		decided, err := events.Decode[events.PolicyDecided](r.Event)
		if err != nil {
			return err
		}
		return visit(r.Event, decided)
	})
}
