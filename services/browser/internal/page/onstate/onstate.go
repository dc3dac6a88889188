// Package onstate has plugins rewrite a page on its way to the agent. It makes
// a copy: targets and the facts that rules see come from the page itself.
package onstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/pack"
	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

// pageLimit is how long one plugin has for all the parts of a page.
const pageLimit = 5 * time.Second

// partBytes bounds the lines of one call, by ABI. The rest of ABI 1's 16 KiB is for the root, and for the answer to grow in.
var partBytes = map[int]int{1: 12 << 10, 2: 32 << 10}

// Chain is the plugins of one session. It has its own instances, so that none carries a page over to another session.
type Chain []link

type link struct {
	hook    *plugin.Hook
	domains pack.Domains
}

// New starts nothing until a page is shown.
func New(modules []addon.Module) Chain {
	var chain Chain
	for _, m := range modules {
		chain = append(chain, link{m.Hook(plugin.OnState), m.Domains})
	}
	return chain
}

// Close frees the instances.
func (c Chain) Close() {
	for _, l := range c {
		l.hook.Close()
	}
}

// Apply gives each plugin what the one before it made. One that fails changes nothing.
// The result's text must be filtered like any page's.
func (c Chain) Apply(ctx context.Context, f *view.Filter, p *page.Page) (*page.Page, []events.PluginRun) {
	var runs []events.PluginRun
	host, _ := site.Split(p.URL)
	for _, l := range c {
		if l.domains != nil && !l.domains.Covers(host) {
			continue
		}
		run := events.PluginRun{Plugin: l.hook.ID}
		if next, err := l.apply(ctx, f, p); err != nil {
			run.Error = plugin.Words(err.Error())
		} else {
			p = next
		}
		runs = append(runs, run)
	}
	return p, runs
}

func (l link) apply(ctx context.Context, f *view.Filter, p *page.Page) (*page.Page, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, pageLimit, fmt.Errorf("it took more than %v over the page", pageLimit))
	defer cancel()
	root := rootOf(f, p)
	next := *p
	next.Lines = nil
	for rest := p.Lines; len(rest) > 0; {
		// A marker is text that we add, such as where a frame starts. No plugin sees one, or moves text across it.
		if rest[0].Marker != "" {
			next.Lines, rest = append(next.Lines, rest[0]), rest[1:]
			continue
		}
		n := slices.IndexFunc(rest, func(line *page.Line) bool { return line.Marker != "" || line.Origin != rest[0].Origin })
		if n < 0 {
			n = len(rest)
		}
		s := describe(f, rest[:n])
		answers, err := l.rewrite(ctx, root, s.nodes)
		if err != nil {
			return nil, err
		}
		var nodes []node
		for _, answer := range answers {
			nodes = append(nodes, answer.Children...)
			if answer.Label != root.Label {
				next.Title = answer.Label
			}
		}
		next.Lines, rest = append(next.Lines, s.rebuild(nodes)...), rest[n:]
	}
	next.Lines = trimContexts(p.Lines, next.Lines)
	return &next, nil
}

// rewrite sends the lines as one tree or, so that a page cannot outgrow a plugin, as several.
func (l link) rewrite(ctx context.Context, root node, lines []node) ([]node, error) {
	var answers []node
	for len(lines) > 0 {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		n := fitting(lines, partBytes[l.hook.ABI])
		root.Children, lines = lines[:n], lines[n:]
		var answer node
		if err := l.hook.Call(root, &answer); err != nil {
			return nil, err
		}
		if answer.Role == "" {
			return nil, errors.New("its answer is not a node with a role")
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// fitting is how many nodes, and at least one, fit in a list of some bytes.
func fitting(nodes []node, limit int) int {
	for i, n := range nodes {
		text, _ := plainjson.Marshal(n) // strings and numbers
		limit -= len(text) + 1
		if limit < 0 {
			return max(i, 1)
		}
	}
	return len(nodes)
}
