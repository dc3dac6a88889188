package gate

import (
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const maxFlaggedSites = 100

func (g *Gate) facts() events.SessionFacts {
	g.mu.Lock()
	defer g.mu.Unlock()
	facts := g.tally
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
