package seal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxGaps bounds a log's lost ranges and its records of damage.
const maxGaps = 100_000

// GapError says that a log is as it was sealed but for lost events, which no repair has put on its record.
type GapError struct{ Report }

func (e *GapError) Error() string {
	return fmt.Sprintf("log %s is damaged: %s; `dragon-head audit repair` puts that on the record", e.Origin, e.Gaps())
}

// Gaps says in words what the log has lost, and what cannot be proved because of that.
func (r Report) Gaps() string {
	text := "events " + listRanges(r.Lost, func(r events.Range) events.Range { return r }) + " are lost"
	if r.Unproved != nil {
		text += ", and the rest of " + listRanges(r.Unproved, func(s events.Stretch) events.Range { return s.Range }) + " cannot be checked against a seal"
	}
	return text
}

func listRanges[T any](items []T, rangeOf func(T) events.Range) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, rangeOf(item).String())
	}
	if len(items) > maxListed {
		words = append(words, "and more")
	}
	return strings.Join(words, ", ")
}

// notice is a log.damaged event.
type notice struct {
	events.LogDamaged
	seq uint64
}

func (l *logCheck) noteLost(seq uint64) {
	last := len(l.Lost) - 1
	if last >= 0 && l.Lost[last].Last == seq-1 {
		l.Lost[last].Last = seq
	} else {
		l.Lost = append(l.Lost, events.Range{First: seq, Last: seq})
	}
}

// lostBefore reports whether an event that no seal has yet covered is lost, up to a sequence.
func (l *logCheck) lostBefore(seq uint64) bool {
	for _, r := range slices.Backward(l.Lost) {
		if r.First <= seq {
			return r.Last > l.tree.Size
		}
	}
	return false
}

// resumeAt goes on from a seal that covers lost events. What it covers with them is unproved.
func (l *logCheck) resumeAt(s Seal) (_ Tree, why string) {
	tree, err := Resume(s.Size, s.Sealed.Frontier)
	if err != nil || tree.Root() != s.Root {
		return tree, "their seal does not fit its own hash"
	}
	// Later roots no longer cover what came before, so that needs its own signature.
	if l.last != nil {
		if why := l.accept(*l.last); why != "" || l.Sealed == 0 {
			return tree, "no checkpoint before the lost events is signed by the given key"
		}
	}
	var alone Tree
	for _, leaf := range l.pending[:s.Size-l.tree.Size] {
		alone.Add(leaf)
	}
	l.Unproved = append(l.Unproved, events.Stretch{Range: events.Range{First: l.tree.Size + 1, Last: s.Size}, Root: alone.Root().String()})
	return tree, ""
}

// settleGaps fills in the report from the notices that a trusted seal proves.
func (l *logCheck) settleGaps() {
	for _, n := range l.notices {
		if n.seq > l.Sealed || slices.ContainsFunc(l.Unproved, func(s events.Stretch) bool { return s.First <= n.seq && n.seq <= s.Last }) {
			continue
		}
		if n.Log != l.Origin {
			l.Others = append(l.Others, n.LogDamaged)
		} else if n.RepairedBy != "" && endsWith(n.Lost, l.Lost) && endsWith(n.Unproved, l.Unproved) {
			l.RepairedBy = n.RepairedBy
		}
	}
}

// endsWith allows for a log whose oldest archives have been taken away since its repair.
func endsWith[T comparable](recorded, found []T) bool {
	return slices.Equal(recorded[max(0, len(recorded)-len(found)):], found)
}
