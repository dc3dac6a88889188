package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// skimMargin allows for roughTokens counting more than lines cost.
const skimMargin = 3

// SkimSuffices reports whether the first budget of a skimmed page's outline can be given without the rest. It must end well before
// the place where the read did, and hold nothing like a token, since only words further down may show that to be one.
func SkimSuffices(f *Filter, p *page.Page, budget int) bool {
	if len(p.Lines) == 0 {
		return false
	}
	lines, left := ModalFirst(mainFirst(p.Lines)), skimMargin*budget
	var texts []mask.Piece
	add := func(more ...string) {
		for _, text := range more {
			texts = append(texts, mask.Piece{Text: text, Gap: mask.BoxGap})
		}
	}
	add(p.URL, p.Title)
	for _, l := range lines[:slices.Index(lines, p.Lines[len(p.Lines)-1])] {
		add(l.Plain())
		for _, part := range l.Parts {
			if c := part.Control; c != nil {
				add(c.Name, c.Hint, *cmp.Or(c.Value, new("")))
			}
		}
		if left -= roughTokens(f, l); left < 0 {
			return !mask.HasTokenShape(texts)
		}
	}
	return false
}

// SkimmedRest is Excerpt.Left for a skimmed page, whose length is not known.
func (o Outline) SkimmedRest(from Position) string {
	return fmt.Sprintf("at least %d more lines, of a very long page: call get_state with this cursor, or with a query to find one", len(o.lines)-from.Index)
}

// unskimmed returns the lines that replace a skimmed page's last one, or false if the document has not been read whole since.
func unskimmed(p *page.Page) ([]*page.Line, bool) {
	if p.Skim == nil || len(p.Lines) == 0 || p.Skim.Whole.Load() == nil {
		return nil, false
	}
	read, whole := p.Lines[:len(p.Lines)-1], p.Skim.Whole.Load().Lines
	end := len(read)
	// Lines may have come or gone in the part that was read.
	if pairs := common(read, whole[:min(len(whole), 2*end)]); len(pairs) > 0 {
		last := pairs[len(pairs)-1]
		end += last[1] - last[0]
	}
	return whole[min(end, len(whole)):], true
}

// completeLines is a page's lines, with those that a skim left out if they have been read since.
func completeLines(p *page.Page) []*page.Line {
	if rest, ok := unskimmed(p); ok {
		return slices.Concat(p.Lines[:len(p.Lines)-1], rest)
	}
	return p.Lines
}

// Complete adds what a skim left out to that page's outline, in which earlier positions stay as they are.
// It fails if the document has not been read whole since.
func (o Outline) Complete(skimmed *page.Page) (Outline, bool) {
	rest, ok := unskimmed(skimmed)
	if ok {
		cut := slices.Index(o.lines, skimmed.Lines[len(skimmed.Lines)-1])
		o.lines = slices.Concat(o.lines[:cut], rest, o.lines[cut+1:])
	}
	return o, ok
}
