package rules

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
	"github.com/dragonhead/dragon-head/services/policy/internal/pattern"
)

const amountGroup = "amount"

// A projector reads the amount at stake from the text around a target, and
// makes its rule stricter above a threshold. An unset threshold is +Inf.
type projector struct {
	amount      *pattern.Pattern
	warn, block float64
}

func (p *projector) hasThreshold() bool { return !math.IsInf(min(p.warn, p.block), 1) }

func (p *projector) apply(d *events.Decision, context string) error {
	amount, err := p.largest(context)
	if err != nil {
		return err
	}
	d.Projection = &events.Projection{Amount: amount, Risk: "low"}
	if amount == nil {
		return nil
	}
	d.Amount = &events.Money{Value: strconv.FormatFloat(*amount, 'f', -1, 64), Guessed: true}
	switch {
	case *amount > p.block:
		d.Projection.Risk, d.Action = "critical", events.Block
	case *amount > p.warn:
		d.Projection.Risk = "high"
		if d.Action == events.Allow {
			d.Action = events.RequireApproval
		}
	default:
		d.Projection.Risk = "medium"
	}
	return nil
}

// largest returns nil if there is no amount. Digits that are no number are an
// error when there is a threshold, which they would otherwise slip under.
func (p *projector) largest(context string) (largest *float64, err error) {
	if p.amount == nil {
		return nil, nil
	}
	for _, capture := range p.amount.Captures(context, amountGroup) {
		if !strings.ContainsFunc(capture, unicode.IsDigit) {
			continue
		}
		found := money.Parse(capture)
		if found == nil && p.hasThreshold() {
			return nil, errors.New("amount_regex captured an amount that is not a number like 1,234.50")
		}
		if found != nil && (largest == nil || found.Value.InexactFloat64() > *largest) {
			largest = new(found.Value.InexactFloat64())
		}
	}
	return largest, nil
}
