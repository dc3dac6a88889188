package tabs

import (
	"slices"
	"strings"

	sites "github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

// Limits on the page text in a proposal, in bytes.
const (
	maxPageText = 500
	MaxFactText = 2000 // of a URL or a name
)

// PageFacts describes a tab, as last read, for an effect in one of its frames ("" for its own).
func (s *Set) PageFacts(tab *driver.Tab, frameID string) events.Page {
	state := tab.State()
	site := sites.Of(state.URL)
	facts := events.Page{URL: s.Masker.URL(state.URL, site), Document: state.Document, Visit: state.Visit}
	if frame, ok := tab.Frame(frameID); ok && frame.Document != state.Document && page.Origin(frame.URL) != "" {
		facts.FrameURL = s.Masker.URL(frame.URL, sites.Of(frame.URL))
	}
	if p := s.Reader(tab).Last(); strings.HasPrefix(p.Document, state.Document) {
		facts.Title = view.Clip(s.Masker.Text(p.Title, site), maxPageText)
		facts.Text = view.Clip(s.Masker.Text(opening(p.Lines), ""), maxPageText)
	}
	return facts
}

// opening is the first words of the open dialog, or else of the main content.
func opening(lines []*page.Line) string {
	start := 0
	for _, leads := range []func(*page.Line) bool{
		func(l *page.Line) bool { return l.Region == page.Modal },
		func(l *page.Line) bool { return l.Region == page.Main },
		func(l *page.Line) bool { return l.Region == page.Body && l.Heading > 0 },
	} {
		if i := slices.IndexFunc(lines, leads); i >= 0 {
			start = i
			break
		}
	}
	var text strings.Builder
	for _, l := range lines[start:] {
		if text.Len() > maxPageText {
			break
		}
		if l.Region == lines[start].Region {
			text.WriteString(l.Plain() + "\n")
		}
	}
	return strings.TrimSpace(text.String())
}
