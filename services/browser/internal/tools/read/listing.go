package read

import (
	"fmt"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// keptListings is how many cut results can be continued.
const keptListings = 4

// listing is a fixed capture that is read in pages, so that each part comes once even if the page moves on.
type listing struct {
	serial   int
	page     *page.Page // as plugins presented it
	source   *page.Page
	outline  view.Outline
	format   string          // of controls; "" for the outline
	controls []*page.Control // for json and markdown
}

// listings is guarded by Tools.mu.
type listings struct {
	last int
	kept []*listing
}

// cursor keeps a listing, and names a place in it.
func (t *Tools) cursor(l *listing, at view.Position) result.Clean {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.serial == 0 {
		t.listings.last++
		l.serial = t.listings.last
		t.listings.kept = append(t.listings.kept[max(0, len(t.listings.kept)+1-keptListings):], l)
	}
	return result.Clean{Value: fmt.Sprintf("c%d.%d.%d", l.serial, at.Index, at.Offset)}
}

func (t *Tools) resume(cursor string) (*listing, view.Position, error) {
	var serial int
	var at view.Position
	if _, err := fmt.Sscanf(cursor, "c%d.%d.%d", &serial, &at.Index, &at.Offset); err == nil && at.Index >= 0 && at.Offset >= 0 {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, l := range t.listings.kept {
			if l.serial == serial {
				return l, at, nil
			}
		}
	}
	return nil, at, result.Fail("stale_cursor", "That cursor is not from one of the last %d cut results. Read again without it.", keptListings)
}

const partialWarning = "The page is over the reader's limits (200,000 elements, 8 MB of text, 100 frames, 8 s), so its end is missing."

// excerpt is one budget of a listing's outline. What a client must not lose comes before the text.
func (v Viewer) excerpt(l *listing, from view.Position, budget int) result.Object {
	var o result.Object
	if l.page.Partial {
		o = o.With("partial", result.Clean{Value: partialWarning})
	}
	excerpt := l.outline.Read(v.call.Filter, from, budget)
	if excerpt.Next != nil {
		o = o.With("next_cursor", v.tools.cursor(l, *excerpt.Next)).With("left", result.Clean{Value: excerpt.Left})
	}
	return o.With("page", result.Clean{Value: excerpt.Text}).Untrusted()
}
