package gate

import (
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/internal/shape"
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

func (g *Gate) facts(e events.Effect) events.SessionFacts {
	task := g.Task()
	g.mu.Lock()
	defer g.mu.Unlock()
	facts := g.tally
	facts.Task = task
	facts.Flags, facts.Spent = slices.Clone(facts.Flags), maps.Clone(facts.Spent)
	// What the click's other writes were only shown to cost may be this very payment.
	if step := g.step; step.has(e) {
		for currency, sums := range step.byCurrency {
			addSpent(facts.Spent, currency, decimal.Max(sums.sent, sums.byRoute[shape.Of(e).Route()]).Sub(sums.counted))
		}
	}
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
		if facts.Spent == nil {
			facts.Spent = map[string]string{}
		}
		addSpent(facts.Spent, d.Amount.Currency, g.step.add(e, d, amount))
	}
}

func addSpent(spent map[string]string, currency string, amount decimal.Decimal) {
	before, _ := decimal.NewFromString(spent[currency]) // zero if there is none
	spent[currency] = before.Add(amount).String()
}

// stepSpending is what the writes of the latest paying click have spent. A click may check, log and then pay, and each of those
// has the button's amount. So the click counts for the amounts that it sent, or for what went to one route if that is more.
type stepSpending struct {
	click      string
	byCurrency map[string]*stepSums
}

type stepSums struct {
	sent, counted decimal.Decimal
	byRoute       map[string]decimal.Decimal
}

func (s *stepSpending) has(e events.Effect) bool {
	return e.Trigger != nil && e.Trigger.Effect != "" && e.Trigger.Effect == s.click
}

// add returns how much a write adds to the session's spending.
func (s *stepSpending) add(e events.Effect, d events.Decision, amount decimal.Decimal) decimal.Decimal {
	if e.Trigger == nil {
		return amount
	}
	if !s.has(e) {
		*s = stepSpending{click: e.Trigger.Effect, byCurrency: map[string]*stepSums{}}
	}
	sums, route := s.byCurrency[d.Amount.Currency], shape.Of(e).Route()
	if sums == nil {
		sums = &stepSums{byRoute: map[string]decimal.Decimal{}}
		s.byCurrency[d.Amount.Currency] = sums
	}
	if !d.AmountShown {
		sums.sent = sums.sent.Add(amount)
	}
	before := sums.counted
	sums.byRoute[route] = sums.byRoute[route].Add(amount)
	sums.counted = decimal.Max(before, sums.sent, sums.byRoute[route])
	return sums.counted.Sub(before)
}
