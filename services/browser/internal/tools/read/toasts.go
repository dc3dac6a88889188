package read

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

// How many vanished messages one result repeats, and how many bytes of each.
const (
	maxToasts    = 3
	maxToastText = 200
)

// toastNotices tells of the messages that came and went without the agent seeing them. Those of a takeover were the driver's to see.
func (v Viewer) toastNotices(r *reader.Reader) (notes []string) {
	v.tools.mu.Lock()
	known := []*page.Page{v.tools.shownBefore, v.tools.shown}
	v.tools.shownBefore = nil
	v.tools.mu.Unlock()
	for _, toast := range r.TakeToasts() {
		if v.call.Takeover.During(toast.Shown.Add(-time.Second), time.Now()) || slices.ContainsFunc(known, func(p *page.Page) bool { return shows(p, toast.Text) }) {
			continue
		}
		note := fmt.Sprintf("the page briefly showed: %s", view.Clip(v.maskLines(toast.Text), maxToastText))
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes[max(0, len(notes)-maxToasts):]
}

// shows reports whether a page has some text as whole lines, whatever its spaces.
func shows(p *page.Page, text string) bool {
	bare := func(s string) string { return strings.Join(strings.Fields(s), "") }
	if p == nil {
		return false
	}
	want := bare(text)
	rest := want
	for _, l := range p.Lines {
		line := bare(l.Plain())
		if !strings.HasPrefix(rest, line) {
			rest = want
		}
		rest = strings.TrimPrefix(rest, line)
		// A longer text is no chance match inside a line.
		if rest == "" || len(want) > 12 && strings.Contains(line, want) {
			return true
		}
	}
	return false
}

// maskLines filters a text whose lines were boxes of a page, over which a value may be split.
func (v Viewer) maskLines(text string) string {
	var pieces []mask.Piece
	for line := range strings.SplitSeq(text, "\n") {
		pieces = append(pieces, mask.Piece{Text: line, Gap: mask.BoxGap})
	}
	cuts := v.call.Masker.Tokens(pieces, v.call.Filter.Site)
	cuts = mask.Ordered(append(v.call.Masker.Split(pieces, v.call.Filter.Site), cuts...))
	covered := mask.Replace(pieces, cuts, func(cut mask.Cut) string {
		if cut.Continues {
			return "…"
		}
		return cut.Placeholder
	})
	var words []string
	for i, piece := range pieces {
		words = append(words, strings.Fields(cmp.Or(covered[i], piece.Text))...)
	}
	return v.call.Filter.Aside(strings.Join(words, " "))
}
