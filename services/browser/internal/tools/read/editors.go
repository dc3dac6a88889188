package read

import (
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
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
	return r.ReadWhole(v.call.Context(), v.guardEditors(r), editors...)
}

// guardEditors takes the selecting of an editor's text through the gate. Where that is not allowed, a read has only the drawn lines, and says so.
func (v Viewer) guardEditors(r *reader.Reader) reader.Guard {
	return func(editor reader.Element, ask func() error) error {
		facts, err := editor.Facts(v.call.Context(), reader.Itself)
		if err != nil {
			return err
		}
		effect := events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: "select_text", Page: v.call.Tabs.PageFacts(r.Tab, "")}
		from := site.Of(editor.FrameURL())
		if page.Origin(editor.FrameURL()) != "" {
			effect.Page.FrameURL = v.call.Masker.URL(editor.FrameURL(), from)
		}
		name := v.call.Masker.Text(facts.Name, from)
		effect.Target = &events.Target{Tag: facts.Tag, Role: facts.Role, Name: name, Text: name}
		return v.call.PassIfAllowed(effect, ask)
	}
}
