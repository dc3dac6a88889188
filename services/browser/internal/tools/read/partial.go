package read

import (
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	partialWarning = "The page is over the reader's limits (200,000 elements, 8 MB of text, 100 frames, 8 s), so its end is missing; or a frame did not answer."
	undrawnWarning = "A grid on the page draws only some of its rows or columns. Scroll, page or filter it to see the others."
)

// Absent is the failure for something that a capture lacks. It claims that the page lacks it only if all of the page was read.
func Absent(p *page.Page, lacking *result.Failure) *result.Failure {
	switch {
	case p.Partial:
		return result.Fail("partly_read", "It is not in the part that was read, and may be in the rest. %s Try a css target, extract, or a smaller page.", partialWarning)
	case p.Undrawn:
		return lacking.With("partial", result.Clean{Value: undrawnWarning})
	}
	return lacking
}
