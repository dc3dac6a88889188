package classify

import (
	"slices"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// leaves adds the signs of a request that takes an entered value to another site. No harmless sign accounts for that.
func (w *write) leaves(found *signs) {
	if w.effect.Leaving == nil {
		return
	}
	found.add(events.SignLeaves, "it takes %s", plain.Leaving(w.effect.Leaving))
	reports := slices.Concat(code.telemetry, code.perhapsTelemetry, code.telemetryElsewhere)
	if !w.TopLevel && !w.sameSite() && (slices.ContainsFunc(w.ownVerbs(), reports.Ends) || code.telemetry.In(append(w.segments, words.Fold(w.Host))...)) {
		found.add(events.SignTracker, "its address is that of a tracker")
	}
}

// onlyLeaves classifies a request that only reads. It is a write only if it takes a value to another site.
func (w *write) onlyLeaves() Result {
	var found signs
	w.leaves(&found)
	if found == nil {
		return Result{}
	}
	return Result{Class: events.Grave, Signs: found}
}
