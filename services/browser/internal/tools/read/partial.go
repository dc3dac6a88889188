package read

import (
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	partialWarning = "The page is over the reader's limits (200,000 elements, 8 MB of text, 100 frames, 8 s), so its end is missing; or a frame did not answer."
	skimWarning    = "Only the beginning of this very long page had been read when a dialog or a held request stopped it. Answer that, and read it again."
	undrawnWarning = "A grid on the page draws only some of its rows or columns. Scroll, page or filter it to see the others."
)

// whyPartial explains a partial capture.
func whyPartial(p *page.Page) string {
	if p.Skim != nil {
		return skimWarning
	}
	return partialWarning
}

// Absent is the failure for something that a capture lacks. It claims that the page lacks it only if all of the page was read.
func Absent(p *page.Page, lacking *result.Failure) *result.Failure {
	switch {
	case p.Skim != nil:
		return result.Fail("partly_read", "It is not in the part that was read, and may be in the rest. %s", skimWarning)
	case p.Partial:
		return result.Fail("partly_read", "It is not in the part that was read, and may be in the rest. %s Try a css target, extract, or a smaller page.", partialWarning)
	case p.Undrawn:
		return lacking.With("partial", result.Clean{Value: undrawnWarning})
	}
	return lacking
}
