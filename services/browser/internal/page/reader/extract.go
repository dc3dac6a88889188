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
func (r *Reader) Extract(ctx context.Context, rule extract.Rule, seen Seen, guard Guard) (*extract.Found, error) {
	var own *extract.Found
	for _, d := range r.shownDocuments() {
		found, err := d.extract(ctx, rule, seen, guard)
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

// extract runs a rule again if it has met editors, once they have given all their text.
func (d *document) extract(ctx context.Context, rule extract.Rule, seen Seen, guard Guard) (*extract.Found, error) {
	found := &extract.Found{}
	if err := d.callMasked(ctx, seen, found, "extract", rule); err != nil || len(found.Editors) == 0 {
		return found, err
	}
	var editors []*Element
	for _, n := range found.Editors {
		editors = append(editors, &Element{d, n})
	}
	forget, err := askEditors(ctx, guard, editors)
	defer forget()
	if err == nil {
		_, err = d.reader.Read(ctx, false) // the masker learns the tokens in them
	}
	if err != nil {
		return found, err
	}
	found = &extract.Found{}
	return found, d.callMasked(ctx, seen, found, "extract", rule)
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
