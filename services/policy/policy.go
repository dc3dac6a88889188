// Package policy is the service that answers each proposed effect with one
// signed decision. It sees only the facts in the proposal and keeps no state,
// so any replica may answer and every decision can be reproduced from the log.
package policy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/rules"
)

const maxFileBytes = 4 << 20

// Rules is a validated rule set.
type Rules struct {
	set    *rules.Set
	source string
}

// Load reads a rule file, or gives the default rules for "". It changes nothing.
func Load(file string) (*Rules, error) {
	if file == "" {
		return &Rules{rules.Defaults(), "defaults"}, nil
	}
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("policy file %w", err)
	}
	set, err := rules.Parse(file, text)
	if err != nil {
		return nil, err
	}
	return &Rules{set, file}, nil
}

// Len is the number of rules.
func (r *Rules) Len() int { return r.set.Len() }

// Digest identifies the rules in the log. It does not depend on the file's layout.
func (r *Rules) Digest() string { return r.set.Digest() }

// Config is what the service needs.
type Config struct {
	Bus   *bus.Conn // in the policy role
	Rules *Rules
	Log   *slog.Logger
}

// Run records which rules are in force, then decides proposals until ctx ends.
func Run(ctx context.Context, cfg Config) error {
	if cfg.Bus == nil || cfg.Rules == nil || cfg.Log == nil {
		return errors.New("policy: Config needs Bus, Rules and Log")
	}
	loaded := events.PolicyLoaded{Digest: cfg.Rules.Digest(), Source: cfg.Rules.source, Rules: cfg.Rules.Len()}
	if _, err := cfg.Bus.Publish(ctx, events.Scope{}, loaded); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("record the rules in force: %w", err)
	}
	return cfg.Bus.Work(ctx, bus.ProposalQueue, cfg.decide)
}

// decide answers one proposal, which is acknowledged once its decision is in
// the log. The log drops the decision of a redelivered proposal as a
// duplicate, and remembers it for longer than the browser waits for one.
func (cfg Config) decide(ctx context.Context, e events.Event) error {
	var decided events.PolicyDecided
	switch proposal, err := events.Decode[events.EffectProposed](e); {
	case err != nil:
		cfg.Log.Warn("blocking an unreadable proposal", "effect", e.Effect, "error", err)
		decided.Decision = cfg.Rules.set.Failure("", errors.New("the proposal is unreadable"))
	case time.Now().After(proposal.Deadline):
		cfg.Log.Debug("skipping a proposal that nobody waits for", "effect", e.Effect)
		return nil
	default:
		decided = events.PolicyDecided{Decision: cfg.Rules.set.Decide(proposal.Effect), Effect: proposal.Effect}
	}
	if _, err := cfg.Bus.PublishKeyed(ctx, "decided-"+e.ID, e.Next(), decided); err != nil {
		return fmt.Errorf("record the decision on effect %s: %w", e.Effect, err)
	}
	return nil
}
