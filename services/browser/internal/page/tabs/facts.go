package tabs

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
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
	maxPageText  = 500
	maxPriceLine = 200
	digestBytes  = 12
	MaxFactText  = 2000 // of a URL or a name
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

// Digest stands for a value that is shown masked or cut short, so that it can be compared across sessions.
// It is "" if the value is shown whole, or is a secret, which must not even be compared.
func (s *Set) Digest(value, shown string) string {
	if value == shown || strings.Contains(shown, "[SECRET") {
		return ""
	}
	mac := hmac.New(sha256.New, s.DigestKey)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:digestBytes])
}

// PersonalDigest is a Digest of the personal data in some masked text, whatever its order and its placeholders' numbers. It is "" if there is none.
func (s *Set) PersonalDigest(masked ...string) string {
	var values []string
	for _, placeholder := range events.NumberedPlaceholder.FindAllString(strings.Join(masked, "\n"), -1) {
		value := s.Masker.Reveal(placeholder)
		if value != placeholder {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return s.Digest(strings.Join(slices.Compact(values), "\n"), "")
}

// price is loose: policy reads the amounts.
var price = regexp.MustCompile(`\p{Sc}|[円元원]|\d ?(zł|Kč|kr|Ft|lei|руб|грн|TL)|\b[A-Z]{3} ?\d|\d ?[A-Z]{3}\b`)

// Prices is the last lines of a tab that show a price, each after the line before it, which may be its label.
func (s *Set) Prices(tab *driver.Tab) string {
	p := s.Reader(tab).Last()
	if !strings.HasPrefix(p.Document, tab.State().Document) {
		return ""
	}
	var found []string
	labels := false
	for i, size := len(p.Lines)-1, 0; i >= 0 && size < MaxFactText; i-- {
		text := p.Lines[i].Plain()
		priced := len(text) <= maxPriceLine && strings.ContainsAny(text, "0123456789０１２３４５６７８９") && price.MatchString(text)
		if priced || labels && len(text) <= maxPriceLine {
			found, size = append(found, text), size+len(text)
		}
		labels = priced
	}
	slices.Reverse(found)
	return s.Masker.Text(strings.Join(found, "\n"), "")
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
