package seal

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// maxUnsealed bounds the leaves that wait for a seal, and so the memory of a check.
	maxUnsealed = 2_000_000
	// idWindow is how far back, at least, a repeated id is noticed. The bus refuses a copy long before that.
	idWindow  = 250_000
	maxListed = 20
)

// Options say what a log is checked against.
type Options struct {
	Keys    []string     // trusted public keys; a key that they hand over to is trusted too
	Outside []Checkpoint // copies kept elsewhere
	Trimmed bool         // a log may begin after its first event
}

// Report is what was found of one log.
type Report struct {
	Origin   string   `json:"origin"`
	First    uint64   `json:"first"`    // the sequence that it begins at
	Sealed   uint64   `json:"sealed"`   // the last sequence that a trusted checkpoint covers
	Unsealed int      `json:"unsealed"` // later events, not counting seals
	Outside  uint64   `json:"outside"`  // the last sequence that an outside checkpoint confirms
	Faults   int      `json:"faults"`   // messages that were unsigned or copies, and were not acted on
	FaultsAt []uint64 `json:"faults_at,omitempty"`

	Lost       []events.Range      `json:"lost,omitempty"`
	Unproved   []events.Stretch    `json:"unproved,omitempty"`     // see events.LogDamaged
	RepairedBy string              `json:"repaired_by,omitempty"`  // who has put those two on the record
	Others     []events.LogDamaged `json:"damaged_logs,omitempty"` // that its server passed over
}

// Verifier checks the lines of an export, which holds one log after another, in memory that does not grow with them.
type Verifier struct {
	opts    Options
	reports []Report
	lines   int
	log     *logCheck
	seed    maphash.Seed
}

type logCheck struct {
	Report
	tree    Tree
	pending []tlog.Hash // leaves after the tree's
	counted []bool      // for each, whether it is an event other than a seal
	next    uint64
	resumed bool     // tree holds the events before First
	trusted []string // keys
	last    *Checkpoint
	outside []Checkpoint // of this log, not yet reached
	ids     [2]map[uint64]struct{}
	notices []notice
}

// NewVerifier returns a verifier that has seen no line.
func NewVerifier(opts Options) *Verifier { return &Verifier{opts: opts, seed: maphash.MakeSeed()} }

// Add takes the next line, without its line break. An error names the first events that are not as they were sealed, and ends the check.
func (v *Verifier) Add(text []byte) error {
	v.lines++
	head, ok := line.ReadHead(text)
	if l := v.log; ok && l != nil && head.Seq != l.next && (head.Seq == 1 || v.opts.Trimmed && head.Seq < l.next) {
		if err := v.EndLog(); err != nil {
			return err
		}
	}
	if v.log == nil {
		first := uint64(1)
		if v.opts.Trimmed && ok {
			first = max(head.Seq, 1)
		}
		v.log = &logCheck{Report: Report{First: first}, next: first, resumed: first == 1, trusted: v.opts.Keys, ids: [2]map[uint64]struct{}{{}, {}}}
	}
	l := v.log
	switch {
	case !ok:
		return v.broken(l.next, l.next, "the line is not one that an export has")
	case head.Seq > 1 && l.next == 1:
		return v.broken(1, head.Seq-1, "they are missing; if their archive was taken away on purpose, add --trimmed")
	case head.Seq != l.next:
		return v.broken(l.next, l.next, fmt.Sprintf("event %d stands where event %d should: events were removed, added or moved", head.Seq, l.next))
	case len(l.pending) == maxUnsealed:
		return v.broken(l.tree.Size+1, l.next, "too many events have no seal")
	case len(l.Lost)+len(l.notices) > maxGaps:
		return v.broken(l.tree.Size+1, l.next, "the log has too many gaps")
	}
	if head.Lost {
		l.noteLost(head.Seq)
	} else if head.Fault || l.repeats(maphash.Bytes(v.seed, head.ID)) {
		l.Faults++
		if len(l.FaultsAt) < maxListed {
			l.FaultsAt = append(l.FaultsAt, head.Seq)
		}
	} else if head.Seal {
		if why := v.checkSeal(text); why != "" {
			return v.broken(max(l.tree.Size+1, l.First), head.Seq, why)
		}
	} else if e := new(events.Event); head.Damage && e.UnmarshalJSON(text) == nil {
		d, _ := events.Decode[events.LogDamaged](*e) // one that cannot be read vouches for nothing
		l.notices = append(l.notices, notice{d, head.Seq})
	}
	l.pending, l.counted = append(l.pending, Leaf(text)), append(l.counted, !head.Seal && !head.Lost)
	l.next++
	return nil
}

func (l *logCheck) repeats(id uint64) bool {
	_, recent := l.ids[0][id]
	_, older := l.ids[1][id]
	if len(l.ids[0]) == idWindow {
		clear(l.ids[1])
		l.ids[0], l.ids[1] = l.ids[1], l.ids[0]
	}
	l.ids[0][id] = struct{}{}
	return recent || older
}

func (v *Verifier) broken(from, to uint64, why string) error {
	return fmt.Errorf("events %d to %d cannot be trusted (found at line %d): %s", from, max(from, to), v.lines, why)
}

// checkSeal returns what is wrong, or "".
func (v *Verifier) checkSeal(text []byte) string {
	l := v.log
	var e events.Event
	unreadable := e.UnmarshalJSON(text)
	c, err := Read(e)
	if unreadable != nil || err != nil {
		return "their seal cannot be read"
	}
	if l.Origin == "" {
		l.Origin = c.Origin
		l.outside = slices.DeleteFunc(slices.Clone(v.opts.Outside), func(o Checkpoint) bool { return o.Origin != c.Origin })
		slices.SortFunc(l.outside, func(a, b Checkpoint) int { return cmp.Compare(a.Size, b.Size) })
	}
	if !l.resumed {
		// What came before is gone, and the first seal that remains stands for it.
		if l.tree, err = Resume(c.Size, c.Sealed.Frontier); err != nil || c.Size != l.First-1 {
			return "the log does not begin where a seal ended"
		}
		l.resumed = true
	}
	if c.Origin != l.Origin || c.Size < l.tree.Size || c.Size-l.tree.Size > uint64(len(l.pending)) {
		return "their seal is of another log, or out of place"
	}
	grown := Tree{Size: l.tree.Size, frontier: slices.Clone(l.tree.frontier)}
	n := c.Size - l.tree.Size
	for _, leaf := range l.pending[:n] {
		grown.Add(leaf)
		if why := l.compareOutside(&grown); why != "" {
			return why
		}
	}
	if grown.Root() != c.Root {
		why := "they do not give the hash that was sealed"
		if l.lostBefore(c.Size) {
			grown, why = l.resumeAt(c)
		}
		if why != "" {
			return why
		}
	}
	// Each root covers all before it, so a signature need be checked only where the key changes, and at the end.
	if l.last != nil && l.last.Key != c.Key {
		if why := cmp.Or(l.accept(*l.last), l.accept(c.Checkpoint)); why != "" {
			return why
		}
	}
	l.tree, l.last = grown, &c.Checkpoint
	l.pending, l.counted = slices.Delete(l.pending, 0, int(n)), slices.Delete(l.counted, 0, int(n))
	return ""
}

// accept moves the sealed point up to a checkpoint if a trusted key signed it. Before the first such, any key may have.
func (l *logCheck) accept(c Checkpoint) string {
	if slices.ContainsFunc(l.trusted, c.SignedBy) {
		l.Sealed, l.trusted = c.Size, []string{c.Key}
	} else if l.Sealed > 0 {
		return "their seal is not signed by the key that sealed the log before"
	}
	return ""
}

func (l *logCheck) compareOutside(t *Tree) string {
	for ; len(l.outside) > 0 && l.outside[0].Size <= t.Size; l.outside = l.outside[1:] {
		switch o := l.outside[0]; {
		case o.Size != t.Size:
		case o.Root == t.Root():
			l.Outside = o.Size
		case !l.lostBefore(o.Size):
			return fmt.Sprintf("the first %d events are not those of the outside checkpoint", o.Size)
		}
	}
	return ""
}

// EndLog ends one log, so that the next line begins another. A line that goes back to the start does so too.
func (v *Verifier) EndLog() error {
	l := v.log
	if l == nil {
		return nil
	}
	end := l.next - 1
	if l.last != nil {
		if why := l.accept(*l.last); why != "" {
			return v.broken(l.Sealed+1, end, why)
		}
		if l.Sealed == 0 {
			return v.broken(l.First, end, "no checkpoint is signed by the given key")
		}
	}
	grown := l.tree
	for i, leaf := range l.pending {
		if l.counted[i] {
			l.Unsealed++
		}
		grown.Add(leaf)
		if l.resumed {
			if why := l.compareOutside(&grown); why != "" {
				return v.broken(l.Sealed+1, end, why)
			}
		}
	}
	if n := len(l.outside); n > 0 && l.outside[n-1].Size > end {
		return v.broken(end+1, l.outside[n-1].Size, "an outside checkpoint covers them, and the log ends before them")
	}
	if l.Origin != "" && slices.ContainsFunc(v.reports, func(r Report) bool { return r.Origin == l.Origin }) {
		return v.broken(l.First, end, "the export holds this log twice")
	}
	l.settleGaps()
	v.reports, v.log = append(v.reports, l.Report), nil
	return nil
}

// Finish ends the check, and returns a report for each log.
func (v *Verifier) Finish() ([]Report, error) {
	if err := v.EndLog(); err != nil {
		return v.reports, err
	}
	for _, r := range v.reports {
		if r.Lost != nil && r.RepairedBy == "" {
			return v.reports, &GapError{r}
		}
		// Otherwise made-up events could pass as a log of their own, in front of a true one.
		if r.Sealed == 0 {
			return v.reports, v.broken(r.First, r.First+uint64(max(r.Unsealed, 1))-1, "they are a log with no seal at all; a server seals its own within a second of starting")
		}
	}
	for _, o := range v.opts.Outside {
		if !slices.ContainsFunc(v.reports, func(r Report) bool { return r.Origin == o.Origin }) {
			return v.reports, v.broken(1, o.Size, fmt.Sprintf("an outside checkpoint is of the log %s, which is missing or has no seal", o.Origin))
		}
	}
	return v.reports, nil
}
