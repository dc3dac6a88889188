package page

import (
	"slices"
	"strings"
)

// imageSet decides which images a page's lines leave out: those whose description is also the page's text, or an earlier image's.
type imageSet struct {
	texts, met map[string]bool
	inText     map[string]bool // the descriptions that were left out because the text has them
}

func (s *imageSet) repeats(description string, pieces []string) bool {
	if s.texts == nil {
		s.texts, s.met, s.inText = make(map[string]bool, len(pieces)), map[string]bool{}, map[string]bool{}
		for _, piece := range pieces {
			s.texts[piece] = true
		}
	}
	if s.texts[description] {
		s.inText[description] = true
		return true
	}
	again := s.met[description]
	s.met[description] = true
	return again
}

// OmitImages returns another capture's lines without the images that p leaves out for its text.
// An image then does not seem to come or go when only the words that repeat it do.
func (p *Page) OmitImages(lines []*Line) []*Line {
	if len(p.imagesInText) == 0 {
		return lines
	}
	omitted := func(part Part) bool { return part.Image && !part.fillsCell && p.imagesInText[part.Text] }
	kept := make([]*Line, 0, len(lines))
	for _, l := range lines {
		if slices.ContainsFunc(l.Parts, omitted) {
			shorter := *l
			shorter.Parts = slices.DeleteFunc(slices.Clone(l.Parts), omitted)
			if l = &shorter; l.blank() {
				continue
			}
		}
		kept = append(kept, l)
	}
	return kept
}

// markIconCells finds the images that are all of a table cell. Such an icon is the cell's value, however often it recurs.
func markIconCells(parts []Part) {
	start := 0
	for end := range len(parts) + 1 {
		if end < len(parts) && !parts[end].Divider || end-start == len(parts) {
			continue
		}
		cell := parts[start:end]
		if !slices.ContainsFunc(cell, func(p Part) bool { return !p.Image && (p.Control != nil || strings.TrimSpace(p.Text) != "") }) {
			for i := range cell {
				cell[i].fillsCell = true
			}
		}
		start = end + 1
	}
}
