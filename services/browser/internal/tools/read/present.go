package read

import (
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// present is a page as the operator's plugins would have the agent see it. Nothing is acted on or judged by it.
func (v Viewer) present(p *page.Page) *page.Page {
	presented, runs := v.tools.cfg.OnState.Apply(v.call.Context(), v.call.Filter, p)
	for _, run := range runs {
		if !slices.Contains(v.call.Plugins, run) {
			v.call.Plugins = append(v.call.Plugins, run)
		}
	}
	return presented
}

// presentLines is present for some of a page's lines.
func (v Viewer) presentLines(p *page.Page, lines []*page.Line) *page.Page {
	part := *p
	part.Lines = lines
	return v.present(&part)
}

// pluginNotices tells the agent that a page is not as the operator meant it to be shown.
func (v Viewer) pluginNotices() (notes []string) {
	for _, run := range v.call.Plugins {
		if run.Error != "" {
			notes = append(notes, "the page is shown without the changes of plugin "+run.Plugin+", which failed: "+run.Error)
		}
	}
	return notes
}
