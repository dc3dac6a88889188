package read

import (
	"fmt"
	"sync"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// keptListings is how many cut results can be continued.
const keptListings = 4

// listing is a fixed capture that is read in pages, so that each part comes once even if the page moves on.
type listing struct {
	page     *page.Page // as plugins presented it
	source   *page.Page
	outline  view.Outline
	format   string          // of controls; "" for the outline
	controls []*page.Control // for json and markdown
	skimmed  bool            // it is the whole outline of a skimmed page, which its cursor completes
}

// kept is the last few results that were cut, by serial number, for their cursors to continue.
type kept[T any] struct {
	mu    sync.Mutex
	last  int
	items map[int]*T
}

// serial returns an item's number, and keeps the item if it is new.
func (k *kept[T]) serial(item *T) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	for serial, other := range k.items {
		if other == item {
			return serial
		}
	}
	if k.items == nil {
		k.items = map[int]*T{}
	}
	k.last++
	k.items[k.last] = item
	delete(k.items, k.last-keptListings)
	return k.last
}

func (k *kept[T]) get(serial int) *T {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.items[serial]
}

// cursor keeps a listing, and names a place in it.
func (t *Tools) cursor(l *listing, at view.Position) result.Clean {
	return result.Clean{Value: fmt.Sprintf("c%d.%d.%d", t.listings.serial(l), at.Index, at.Offset)}
}

func (t *Tools) resume(cursor string) (l *listing, at view.Position, err error) {
	var serial int
	_, err = fmt.Sscanf(cursor, "c%d.%d.%d", &serial, &at.Index, &at.Offset)
	l = t.listings.get(serial)
	if err != nil || l == nil || at.Index < 0 || at.Offset < 0 {
		return nil, at, result.Fail("stale_cursor", "That cursor is not from one of the last %d cut results. Read again without it.", keptListings)
	}
	return l, at, nil
}

// excerpt is one budget of a listing's outline. What a client must not lose comes before the text.
func (v Viewer) excerpt(l *listing, from view.Position, budget int) result.Object {
	return v.describeExcerpt(l, l.outline.Read(v.call.Filter, from, budget))
}

func (v Viewer) describeExcerpt(l *listing, excerpt view.Excerpt) result.Object {
	var o result.Object
	if l.skimmed && excerpt.Next != nil {
		excerpt.Left = l.outline.SkimmedRest(*excerpt.Next)
	} else if l.page.Partial {
		o = o.With("partial", result.Clean{Value: whyPartial(l.page)})
	}
	if excerpt.Next != nil {
		o = o.With("next_cursor", v.tools.cursor(l, *excerpt.Next)).With("left", result.Clean{Value: excerpt.Left})
	}
	return o.With("page", result.Clean{Value: excerpt.Text}).Untrusted()
}
