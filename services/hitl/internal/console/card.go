package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// maxInView is how many of a request's fields are in view. The rest are a click away.
	maxInView = 6
	// maxValueInView is the longest of their values that is, in bytes.
	maxValueInView = 2000
)

// changeView is a changed field as a card shows it.
type changeView struct {
	events.ChangedField
	Hunks  []plain.Hunk // if it is long
	Caveat string
}

// Changes is what the agent changed.
func (a card) Changes() (all []changeView) {
	for _, c := range plain.ChangedFields(a.Effect) {
		all = append(all, changeView{c, plain.Diff(c), plain.Caveat(c)})
	}
	return all
}

// fieldsView is the fields that a request sends.
type fieldsView struct{ InView, Folded []events.Field }

// Sends puts first the fields that a reviewer knows least of: those that have a value which the agent did not enter.
func (a card) Sends() (v fieldsView) {
	rank := func(f events.Field) int {
		kind, length := events.CutPlaceholder(f.Value)
		switch {
		case f.Value == "" || kind == "SECRET" && length == len(f.Value):
			return 2
		case slices.ContainsFunc(a.Effect.Changed, func(c events.ChangedField) bool { return c.New == strings.ReplaceAll(f.Value, "\r\n", "\n") }):
			return 1
		}
		return 0
	}
	fields := slices.Clone(plain.Fields(a.Effect))
	slices.SortStableFunc(fields, func(a, b events.Field) int { return cmp.Compare(rank(a), rank(b)) })
	for _, f := range fields {
		if len(v.InView) < maxInView && rank(f) == 0 && len(f.Value) <= maxValueInView {
			v.InView = append(v.InView, f)
		} else {
			v.Folded = append(v.Folded, f)
		}
	}
	return v
}

// whole is a value with its lines and spaces, and no character that could hide or reorder its neighbours.
func whole(value string) string { return strings.Join(plain.Lines(value), "\n") }
