package reader

import (
	"context"
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/page/legacykey"
)

// ByLegacyKey returns the element that has a key of Dragon Head 0.4's, and all
// that only their order tells apart from it, itself included. If none has it, twins is empty.
func (r *Reader) ByLegacyKey(ctx context.Context, key string) (el Element, twins []Element, err error) {
	d, err := r.top(ctx)
	if err != nil {
		return el, nil, err
	}
	var tree struct {
		legacykey.Tree
		Serial int
	}
	if err := d.call(ctx, &tree, "legacyTree", d.spots()); err != nil {
		return el, nil, err
	}
	tree.Mask = r.masker.Peek
	index, indexes := tree.Find(key)
	var numbers []int
	if err := d.call(ctx, &numbers, "legacyElements", tree.Serial, append([]int{}, indexes...)); err != nil || len(numbers) == 0 {
		return el, nil, err
	}
	for _, n := range numbers {
		twins = append(twins, Element{d, n})
	}
	return twins[slices.Index(indexes, index)], twins, nil
}
