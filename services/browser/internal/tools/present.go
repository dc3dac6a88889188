package tools

import (
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// present is a page as the operator's plugins would have the agent see it. Nothing is acted on or judged by it.
func (c call) present(p *page.Page) *page.Page {
	presented, runs := c.set.cfg.OnState.Apply(c.Context(), c.Filter, p)
	for _, run := range runs {
		if !slices.Contains(c.Plugins, run) {
			c.Plugins = append(c.Plugins, run)
		}
	}
	return presented
}

// presentLines is present for some of a page's lines.
func (c call) presentLines(p *page.Page, lines []*page.Line) *page.Page {
	part := *p
	part.Lines = lines
	return c.present(&part)
}

// pluginNotices tells the agent that a page is not as the operator meant it to be shown.
func (c call) pluginNotices() (notes []string) {
	for _, run := range c.Plugins {
		if run.Error != "" {
			notes = append(notes, "the page is shown without the changes of plugin "+run.Plugin+", which failed: "+run.Error)
		}
	}
	return notes
}
