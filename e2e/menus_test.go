package e2e

import "testing"

func TestAMenuThatShowsOnlyIconsKeepsItsLabel(t *testing.T) {
	const icons = `<svg class=icon-plus width=16 height=16><rect width=16 height=16 /></svg><svg class=icon-down width=16 height=16><rect width=16 height=8 /></svg>`
	v := visit(t, `<div role=menu aria-label="Create" tabindex=0 style="cursor:pointer;display:inline-block;padding:12px" onclick="list.hidden = false">`+icons+
		`<div id=list hidden><a href=/new>New repository</a></div></div>`)
	hasAll(t, v.opened.Text, "clickable Create")
	hasAll(t, v.Click("Create").Text, "New repository")
}
