package read

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// GetState is the tool get_state.
func (v Viewer) GetState(args toolspec.StateArgs) (result.Object, error) {
	if args.Cursor != "" {
		return v.continueState(args)
	}
	r, p, frozen, err := v.lookWith(func(r *reader.Reader) (p *page.Page, err error) {
		if args.ForceRefresh {
			return r.Read(v.call.Context(), true)
		}
		p, v.call.Speculation, err = r.ReadState(v.call.Context())
		return p, err
	})
	if err != nil {
		return nil, err
	}
	var o result.Object
	if frozen {
		o = o.With("frozen", true)
	}
	var (
		seen  *page.Page
		lines []*page.Line
	)
	if args.Within == "" {
		seen = v.present(p)
		lines = view.ModalFirst(seen.Lines)
	} else {
		if p, lines, err = v.within(r, p, args.Within); err != nil {
			return nil, err
		}
		seen = v.presentLines(p, lines)
		lines = seen.Lines
	}
	if args.Query != "" {
		lines = view.Matching(v.call.Filter, lines, args.Query)
	}
	whole := args.Within == "" && args.Query == ""
	if whole {
		v.tools.show(p, seen)
	}
	if args.Format != "outline" || args.Delivery == "delta" {
		state, err := v.controlState(r, &listing{page: seen, source: p, format: cmp.Or(args.Format, "json"), controls: ControlsOf(lines)}, args, frozen)
		return o.Join(state), err
	}
	o = o.With("url", v.URL(p.URL))
	opts := view.Options{URLs: args.URLs, Choices: args.Within != "", Origin: page.Origin(p.URL)}
	if whole {
		return o.Join(v.wholePage(r.Tab, p, seen, opts, cmp.Or(args.Budget, outlineBudget))), nil
	}
	switch {
	case len(lines) > 0:
	case p.Partial:
		o = o.With("message", result.Clean{Value: "Nothing matches in the part that was read."})
	case p.Undrawn:
		o = o.With("message", result.Clean{Value: "Nothing that the page shows matches. " + undrawnWarning})
	default:
		o = o.With("message", result.Clean{Value: "Nothing that the page shows matches."})
	}
	l := &listing{page: seen, source: p, outline: view.PartOutline(lines, opts)}
	return o.With("title", v.Short(seen.Title)).Join(v.excerpt(l, view.Position{}, cmp.Or(args.Budget, outlineBudget))), nil
}

func (v Viewer) continueState(args toolspec.StateArgs) (result.Object, error) {
	l, from, err := v.tools.resume(args.Cursor)
	if err != nil {
		return nil, err
	}
	r, p, frozen, err := v.Look(false)
	if err != nil {
		return nil, err
	}
	if p.Document != l.page.Document {
		return nil, result.Fail("stale_cursor", "That cursor belongs to a page that the tab has left. Read again without it.")
	}
	var o result.Object
	if !view.Compare(l.source, p).Empty() {
		o = o.With("warning", result.Clean{Value: "The page has changed since the first part was read; this continues it as it was then."})
	}
	if l.skimmed {
		outline, ok := l.outline.Complete(l.page)
		if !ok {
			return nil, result.Fail("stale_cursor", "The rest of that page cannot be read while a dialog or a held request stops it. Answer that, and try again.")
		}
		l = &listing{page: l.page.Skim.Whole.Load(), source: l.source, outline: outline}
	}
	if l.format == "" {
		return o.Join(v.excerpt(l, from, cmp.Or(args.Budget, outlineBudget))), nil
	}
	state, err := v.elements(r, l, from.Index, args.Budget, frozen)
	return o.Join(state.render(l.format)), err
}

// within returns the lines of the element that an id or a selector names, and the capture that they are from.
func (v Viewer) within(r *reader.Reader, p *page.Page, name string) (*page.Page, []*page.Line, error) {
	t, err := v.Resolve(r, p, IDOrCSS(name))
	if err != nil {
		return nil, nil, err
	}
	// An inline element has a node of its own only from now on.
	if whole, err := r.ReadWhole(v.call.Context(), v.guardEditors(r), &t.Element); err == nil {
		p = whole
	} else if t.Control == nil || !isFrozen(err) {
		return nil, nil, err
	}
	lines, _ := p.Within(t.Element.Ref())
	return p, lines, nil
}

// IDOrCSS names an element by an id or, if name is no number, by a selector.
func IDOrCSS(name string) toolspec.Element {
	if id, err := strconv.ParseInt(strings.TrimSpace(name), 10, 64); !errors.Is(err, strconv.ErrSyntax) {
		return toolspec.Element{ID: &id}
	}
	return toolspec.Element{Target: &toolspec.Target{CSS: name}}
}

// ControlsOf returns the controls on some lines.
func ControlsOf(lines []*page.Line) []*page.Control {
	var controls []*page.Control
	for _, l := range lines {
		for _, part := range l.Parts {
			if part.Control != nil {
				controls = append(controls, part.Control)
			}
		}
	}
	return controls
}
