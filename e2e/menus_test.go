package e2e

import "testing"

func TestAMenuThatShowsOnlyIconsKeepsItsLabel(t *testing.T) {
	const icons = `<svg class=icon-plus width=16 height=16><rect width=16 height=16 /></svg><svg class=icon-down width=16 height=16><rect width=16 height=8 /></svg>`
	v := visit(t, `<div role=menu aria-label="Create" tabindex=0 style="cursor:pointer;display:inline-block;padding:12px" onclick="list.hidden = false">`+icons+
		`<div id=list hidden><a href=/new>New repository</a></div></div>`)
	hasAll(t, v.opened.Text, "clickable Create")
	hasAll(t, v.Click("Create").Text, "New repository")
}

func TestWhatOnlyDecoratesAControlIsNotListed(t *testing.T) {
	icon := func(name string) string {
		return `<svg class=icon-` + name + ` width=16 height=16><rect width=16 height=16 /></svg>`
	}
	v := visit(t, `<style>.press { cursor: pointer; display: inline-flex } .cell { display: table-cell; position: relative }
		.cell input { position: absolute; opacity: 0; margin: 0; width: 20px; height: 20px }
		.box { display: block; width: 20px; height: 20px; border: 1px solid; cursor: pointer }</style>
		<div><div class=press aria-haspopup=menu>Sort `+icon("down")+`</div></div>
		<div><div class=press aria-haspopup=listbox>Red `+icon("clear")+icon("down")+`</div></div>
		<div><div class=press><button>Star</button><button>12</button></div></div>
		<div><span class=cell><input type=checkbox id=minor><span class=box></span></span><label class=cell for=minor>Minor edit</label></div>
		<div><button class=item>`+icon("copy")+`</button></div>`)
	const want = "[1 clickable Sort]\n[2 clickable Red][3 clickable (hint: icon-clear)]\n[4 button Star][5 button 12][6 checkbox Minor edit][7 button (hint: icon-copy)]"
	if got := v.opened.Str("page"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	v.Expect(v.Act(obj{"action": "check", "target_id": 6}), "changes", "Minor edit ✓")
}
