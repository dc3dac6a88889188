package tools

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

func (c call) getState(args toolspec.StateArgs) (result.Object, error) {
	if args.Cursor != "" {
		return c.continueState(args)
	}
	r, p, frozen, err := c.lookWith(func(r *reader.Reader) (p *page.Page, err error) {
		if args.ForceRefresh {
			return r.Read(c.Context(), true)
		}
		p, c.Speculation, err = r.ReadState(c.Context())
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
		seen = c.present(p)
		lines = view.ModalFirst(seen.Lines)
	} else {
		if p, lines, err = c.within(r, p, args.Within); err != nil {
			return nil, err
		}
		seen = c.presentLines(p, lines)
		lines = seen.Lines
	}
	if args.Query != "" {
		lines = view.Matching(c.Filter, lines, args.Query)
	}
	whole := args.Within == "" && args.Query == ""
	if whole {
		c.set.show(p, seen)
	}
	if args.Format != "outline" || args.Delivery == "delta" {
		state, err := c.controlState(r, &listing{page: seen, source: p, format: cmp.Or(args.Format, "json"), controls: controlsOf(lines)}, args, frozen)
		return o.Join(state), err
	}
	o = o.With("url", c.url(p.URL))
	opts := view.Options{URLs: args.URLs, Choices: args.Within != "", Origin: page.Origin(p.URL)}
	if whole {
		return o.Join(c.wholePage(r.Tab, p, seen, opts, args.Budget)), nil
	}
	if len(lines) == 0 {
		o = o.With("message", result.Clean{Value: "Nothing that the page shows matches."})
	}
	l := &listing{page: seen, source: p, outline: view.PartOutline(lines, opts)}
	return o.With("title", c.short(seen.Title)).Join(c.excerpt(l, view.Position{}, cmp.Or(args.Budget, outlineBudget))), nil
}

func (c call) continueState(args toolspec.StateArgs) (result.Object, error) {
	l, from, err := c.set.resume(args.Cursor)
	if err != nil {
		return nil, err
	}
	r, p, frozen, err := c.look(false)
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
	if l.format == "" {
		return o.Join(c.excerpt(l, from, cmp.Or(args.Budget, outlineBudget))), nil
	}
	state, err := c.elements(r, l, from.Index, cmp.Or(args.Budget, jsonBudget), frozen)
	return o.Join(state.render(l.format)), err
}

// within returns the lines of the element that an id or a selector names, and the capture that they are from.
func (c call) within(r *reader.Reader, p *page.Page, name string) (*page.Page, []*page.Line, error) {
	t, err := c.resolve(r, p, idOrCSS(name))
	if err != nil {
		return nil, nil, err
	}
	if t.control == nil {
		// An inline element has a node of its own only from now on.
		if p, err = r.Read(c.Context(), false); err != nil {
			return nil, nil, err
		}
	}
	lines, _ := p.Within(t.element.Ref())
	return p, lines, nil
}

func byID(id int) toolspec.Element { return toolspec.Element{ID: new(int64(id))} }

func idOrCSS(name string) toolspec.Element {
	if id, err := strconv.ParseInt(strings.TrimSpace(name), 10, 64); !errors.Is(err, strconv.ErrSyntax) {
		return toolspec.Element{ID: &id}
	}
	return toolspec.Element{Target: &toolspec.Target{CSS: name}}
}

func controlsOf(lines []*page.Line) []*page.Control {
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
