package gate

import (
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const maxFlaggedSites = 100

// SetTask says what the session is for. masked is called for each use, since a word of the task may later be typed as a password.
func (g *Gate) SetTask(masked func() string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.task = masked
}

// Task is what the session is for, masked, or "".
func (g *Gate) Task() string {
	g.mu.Lock()
	masked := g.task
	g.mu.Unlock()
	return masked()
}

func (g *Gate) facts() events.SessionFacts {
	task := g.Task()
	g.mu.Lock()
	defer g.mu.Unlock()
	facts := g.tally
	facts.Task = task
	facts.Flags, facts.Spent = slices.Clone(facts.Flags), maps.Clone(facts.Spent)
	return facts
}

// Flag notes a security flag that the agent has been shown on a site.
func (g *Gate) Flag(flag, site string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.tally.Flags, flag) {
		g.tally.Flags = append(g.tally.Flags, flag)
	}
	if sites := g.tally.FlaggedSites; !slices.Contains(sites, site) && len(sites) < maxFlaggedSites {
		g.tally.FlaggedSites = append(slices.Clip(sites), site)
	}
}

func (g *Gate) count(e events.Effect, d events.Decision) {
	g.mu.Lock()
	defer g.mu.Unlock()
	facts := &g.tally
	if e.Is(events.EffectAction) {
		facts.Actions++
	}
	if e.Is(events.EffectNavigation) {
		facts.Navigations++
	}
	if !e.Is(events.EffectRequest) && d.Class == "" {
		return
	}
	facts.Requests++
	if d.Amount == nil {
		return
	}
	if amount, err := decimal.NewFromString(d.Amount.Value); err == nil && amount.IsPositive() {
		before, _ := decimal.NewFromString(facts.Spent[d.Amount.Currency]) // zero if there is none
		if facts.Spent == nil {
			facts.Spent = map[string]string{}
		}
		facts.Spent[d.Amount.Currency] = before.Add(amount).String()
	}
}
