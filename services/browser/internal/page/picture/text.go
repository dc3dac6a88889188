package picture

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/dragonhead/dragon-head/internal/mask"
)

// Gap is what separates a piece of text from the one before.
type Gap int

// The gaps, narrowest first.
const (
	NoGap    Gap = iota
	BoxGap       // the edge of a box within a line
	BlockGap     // the edge of a block, which may stand beside the next
	CellGap      // the edge of a table's cell
	TableGap     // the edge of a table
)

// Piece is one text node, with its white space collapsed.
type Piece struct {
	Text    string `json:"s"`
	Gap     Gap    `json:"gap"`
	Unseen  bool   `json:"unseen"`  // the outline would leave it out
	Covered bool   `json:"covered"` // it holds part of a masked value
}

// Stretch is a piece's index, and a start and an end in it in UTF-16 units.
type Stretch [3]int

// reading is one way in which a person might run pieces together.
type reading struct {
	gaps   [CellGap + 1]string
	unseen bool
}

var readings = []reading{
	{gaps: [...]string{"", "", "\n", "\n"}, unseen: true},
	{gaps: [...]string{"", " ", "\n", "\n"}},
	{gaps: [...]string{"", " ", " ", "\n"}},
}

// Sensitive returns the stretches that find matches in any reading of the pieces. find returns byte ranges, in order.
func Sensitive(pieces []Piece, find func(string) [][2]int) []Stretch {
	stretches := []Stretch{}
	for _, r := range readings {
		text, placed := r.join(pieces)
		// Spans and pieces are both in order, so one pass over each counts the units.
		at, counted, units := 0, 0, 0
		for _, span := range find(text) {
			for ; at < len(placed) && placed[at].start < span[1]; at, units = at+1, 0 {
				p := placed[at]
				if from, to := max(span[0], p.start), min(span[1], p.end); from < to {
					start := units + countUnits(text[max(counted, p.start):from])
					counted, units = to, start+countUnits(text[from:to])
					stretches = append(stretches, Stretch{p.index, p.skipped + start, p.skipped + units})
				}
				if p.end > span[1] {
					break
				}
			}
		}
	}
	slices.SortFunc(stretches, func(a, b Stretch) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(stretches)
}

// Spread returns the stretches of the values that split finds over several pieces, and the whole of each other piece that is known to hold part of one.
func Spread(pieces []Piece, split func([]mask.Piece) []mask.Cut) (stretches []Stretch) {
	gaps := [...]mask.Gap{mask.NoGap, mask.BoxGap, mask.BoxGap, mask.BoxGap, mask.TableGap}
	converted := make([]mask.Piece, len(pieces))
	for i, p := range pieces {
		converted[i] = mask.Piece{Text: p.Text, Gap: gaps[min(max(p.Gap, NoGap), TableGap)], Unseen: p.Unseen}
	}
	found := map[int]bool{}
	for _, c := range split(converted) {
		text := pieces[c.Piece].Text
		stretches, found[c.Piece] = append(stretches, Stretch{c.Piece, countUnits(text[:c.Start]), countUnits(text[:c.End])}), true
	}
	for i, p := range pieces {
		if p.Covered && !found[i] {
			stretches = append(stretches, Stretch{i, 0, countUnits(p.Text)})
		}
	}
	return stretches
}

// placement is where a piece is in the joined text.
type placement struct {
	index, start, end int
	skipped           int // its leading space, if that met another
}

func (r reading) join(pieces []Piece) (string, []placement) {
	var (
		b      strings.Builder
		placed []placement
		gap    Gap
		spaced = true
	)
	for i, p := range pieces {
		gap = min(max(gap, p.Gap), CellGap)
		if p.Unseen && !r.unseen {
			continue
		}
		if p.Text == " " && (spaced || r.gaps[gap] != "") {
			continue
		}
		if separator := r.gaps[gap]; separator == "\n" || !spaced && !strings.HasPrefix(p.Text, " ") {
			b.WriteString(separator)
		}
		start, skipped := b.Len(), 0
		if spaced && strings.HasPrefix(p.Text, " ") {
			skipped = 1
		}
		b.WriteString(p.Text[skipped:])
		placed = append(placed, placement{i, start, b.Len(), skipped})
		gap, spaced = NoGap, strings.HasSuffix(p.Text, " ")
	}
	return b.String(), placed
}

func countUnits(s string) int { return len(utf16.Encode([]rune(s))) }
