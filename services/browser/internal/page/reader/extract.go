package reader

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
)

// Extract runs a rule in the tab's own document or, if nothing there matches,
// in the first frame that shows and has a match. Read must have run.
func (r *Reader) Extract(ctx context.Context, rule extract.Rule, seen Seen) (*extract.Found, error) {
	var own *extract.Found
	for _, d := range r.shownDocuments() {
		found := &extract.Found{}
		err := d.callMasked(ctx, seen, found, "extract", rule)
		switch {
		case own != nil && errors.Is(err, ErrReplaced):
		case err != nil || found.Matches > 0 || found.Invalid != "":
			return found, err
		case own == nil:
			own = found
		}
	}
	if own == nil {
		return nil, ErrReplaced
	}
	return own, nil
}

// shownDocuments lists the documents of the last capture, each before those inside it.
func (r *Reader) shownDocuments() []*document {
	live := map[string]*document{}
	for _, d := range r.liveDocuments() {
		live[d.token] = d
	}
	var shown []*document
	var visit func(*page.Frame)
	visit = func(f *page.Frame) {
		if f == nil || live[f.Document] == nil {
			return
		}
		shown = append(shown, live[f.Document])
		for _, n := range slices.Sorted(maps.Keys(f.Children)) {
			visit(f.Children[n])
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	visit(r.root)
	return shown
}
