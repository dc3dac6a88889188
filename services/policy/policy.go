// Package policy is the service that answers each proposed effect with one
// signed decision. It sees only the facts in the proposal and keeps no state,
// so any replica may answer and every decision can be reproduced from the log.
package policy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/rules"
)

const maxFileBytes = 4 << 20

// Rules is a validated rule set.
type Rules struct {
	set    *rules.Set
	source config.Policy
	text   []byte

	guards Guards
	digest string // with the guards
}

// Load reads a rule file, if one is named, and puts the default rules behind it. It changes nothing.
func Load(p config.Policy) (*Rules, error) {
	if p.File == "" {
		return parse(p, []byte("[]"))
	}
	text, err := textfile.Read(p.File, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("policy file %w", err)
	}
	return parse(p, text)
}

func parse(p config.Policy, text []byte) (*Rules, error) {
	set, err := rules.Parse(p.File, text)
	if err != nil {
		return nil, err
	}
	return &Rules{set: set.WithDefaults(p.Defaults), source: p, text: text}, nil
}

// Defaults is the default rules, as a rule file.
func Defaults() []byte { return rules.DefaultsFile }

// Len is the number of rules.
func (r *Rules) Len() int { return r.set.Len() }

// Digest identifies the rules, and any guards, in the log. It does not depend on the file's layout.
func (r *Rules) Digest() string { return cmp.Or(r.digest, r.set.Digest()) }

// Config is what the service needs.
type Config struct {
	Bus   *bus.Conn // in the policy role
	Rules *Rules
	Log   *slog.Logger
}

// reloadInterval is how often the rule file is looked at.
const reloadInterval = 500 * time.Millisecond

type service struct {
	Config
	// mu puts decisions and changes of rules in one order, the log's.
	mu sync.Mutex
}

// Run records which rules are in force, then decides proposals until ctx ends.
// When the rule file changes it is read again; if it is bad, the old rules stay.
func Run(ctx context.Context, cfg Config) error {
	s := &service{Config: cfg}
	if err := s.adopt(ctx, cfg.Rules); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if cfg.Rules.source.File != "" {
		watching.Go(func() { s.watch(ctx, cfg.Rules.source) })
	}
	return cfg.Bus.Work(ctx, bus.ProposalQueue, s.decide)
}

func (s *service) adopt(ctx context.Context, r *Rules) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	loaded := events.PolicyLoaded{Digest: r.Digest(), Source: cmp.Or(r.source.File, "defaults"), Rules: r.Len()}
	for _, g := range r.guards {
		loaded.Guards = append(loaded.Guards, g.Guard)
	}
	if _, err := s.Bus.Publish(ctx, events.Scope{}, loaded); err != nil {
		return fmt.Errorf("record the rules in force: %w", err)
	}
	s.Rules = r
	return nil
}

// watch compares the file's text, which also works where it is replaced by a rename or through a link.
func (s *service) watch(ctx context.Context, source config.Policy) {
	ticks := time.Tick(reloadInterval)
	last, complaint := s.Rules.text, ""
	for {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		text, err := textfile.Read(source.File, maxFileBytes)
		if err == nil && bytes.Equal(text, last) {
			continue
		}
		var r *Rules
		if err == nil {
			last = text
			if r, err = parse(source, text); err == nil {
				r = r.With(s.Rules.guards)
			}
		}
		if err == nil && r.Digest() != s.Rules.Digest() {
			if err = s.adopt(ctx, r); err != nil {
				last = nil // try again
			} else {
				s.Log.Info("rules reloaded", "file", source.File, "rules", r.Len())
			}
		}
		if err == nil {
			complaint = ""
		} else if err.Error() != complaint && ctx.Err() == nil {
			complaint = err.Error()
			s.Log.Error("keeping the old rules", "error", err)
		}
	}
}

// decide answers one proposal, which is acknowledged once its decision is in
// the log. The log drops the decision of a redelivered proposal as a
// duplicate, and remembers it for longer than the browser waits for one.
func (s *service) decide(ctx context.Context, e events.Event) error {
	proposal, err := events.Decode[events.EffectProposed](e)
	facts := proposal.Effect
	if err == nil && facts.Withheld && time.Now().Before(proposal.Deadline) {
		facts, err = s.wholeFacts(ctx, e)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	decided := events.PolicyDecided{Effect: proposal.Effect}
	switch {
	case err != nil:
		s.Log.WarnContext(ctx, "blocking an unreadable proposal", "effect", e.Effect, "error", err)
		decided.Decision = s.Rules.set.Failure("", errors.New("the proposal is unreadable"))
		decided.RuleSet = s.Rules.Digest()
	case time.Now().After(proposal.Deadline):
		s.Log.DebugContext(ctx, "skipping a proposal that nobody waits for", "effect", e.Effect)
		return nil
	default:
		decided.Decision = withhold(s.Rules.Decide(facts), proposal.Effect)
	}
	if _, err := s.Bus.PublishKeyed(ctx, "decided-"+e.ID, e.Next(), decided); err != nil {
		return fmt.Errorf("record the decision on effect %s: %w", e.Effect, err)
	}
	return nil
}
