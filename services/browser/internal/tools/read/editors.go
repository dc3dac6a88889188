package read

import (
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

// withWholeEditors reads a page again if any of its editors or terminals shows only part of its text.
func (v Viewer) withWholeEditors(r *reader.Reader, p *page.Page) (*page.Page, error) {
	var editors []*reader.Element
	for _, c := range p.Controls {
		if !c.Editor || !c.Has(page.StatePartShown) {
			continue
		}
		el, err := r.Element(c.Ref)
		if err != nil {
			return nil, err
		}
		editors = append(editors, &el)
	}
	if editors == nil {
		return p, nil
	}
	return r.ReadWhole(v.call.Context(), editors...)
}
