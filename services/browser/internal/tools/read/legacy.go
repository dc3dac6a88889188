package read

import (
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/legacykey"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// byLegacyKey resolves a key of Dragon Head 0.4's. Such a key tells twins apart by their
// order alone, and so moves to another row when a list changes; even the first twin's does.
// It is therefore refused whenever the choice between them could matter.
func (v Viewer) byLegacyKey(r *reader.Reader, key string) (t Target, found bool, err error) {
	if !legacykey.Possible(key) {
		return t, false, nil
	}
	el, twins, err := r.ByLegacyKey(v.call.Context(), key)
	if err != nil || len(twins) == 0 {
		return t, false, err
	}
	p := r.Last()
	t = Target{Element: el, Control: p.ByRef(el.Ref())}
	var shown []*page.Control
	for _, twin := range twins {
		if control := p.ByRef(twin.Ref()); control != nil {
			shown = append(shown, control)
		}
	}
	if len(twins) == 1 || t.Control != nil && unmistakable(t.Control, shown, len(twins)) {
		return t, true, nil
	}
	return Target{}, false, result.Fail("ambiguous_target",
		"That is a Dragon Head 0.4 key, and only their order tells apart the %d elements that it could mean. Use an id, or a stable_key from get_state.",
		len(twins)).With("candidates", v.Candidates(p, shown))
}

// unmistakable reports whether all the twins are links to one address, or the others
// are hidden copies, as for another screen size. In a row they may be records that a filter hides.
func unmistakable(control *page.Control, shown []*page.Control, twins int) bool {
	if len(shown) == 1 {
		return len(control.Row) == 0
	}
	return len(shown) == twins && !slices.ContainsFunc(shown, func(other *page.Control) bool { return !SameLink(other, control) })
}
