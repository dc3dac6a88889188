package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pinnedGrid has a pinned pane that comes last in the markup, and sorts by moving its rows.
const pinnedGrid = `<style>.pane{position:absolute;top:30px;width:200px;height:3000px} [role=row]{display:flex;height:30px} .pane>*{position:absolute} [role=row]>*{width:100px}</style>
	<button onclick="place([2, 0, 1])">Sort</button>
	<div role=grid id=grid style="position:relative;height:150px;overflow:auto">
	<div role=row><div role=columnheader>Name</div><div role=columnheader>City</div><div role=columnheader>Age</div></div>
	<div role=rowgroup class=pane id=rest style=left:100px></div><div role=rowgroup class=pane id=pinned style=left:0;width:100px></div></div>
	<script>
	const cell = (column, text) => '<div role=gridcell class=c' + column + (indexed ? ' aria-colindex=' + column : '') + '>' + text + '</div>';
	for (const [name, city, age] of [['Ann', 'Oslo', 31], ['Bob', 'Lima', 52], ['Cy', 'Rome', 7]]) {
		pinned.innerHTML += '<div role=row>' + cell(1, name) + '</div>';
		rest.innerHTML += '<div role=row>' + cell(2, city) + cell(3, age) + '</div>';
	}
	if (indexed) {
		Object.assign(grid, {ariaRowCount: 101, ariaColCount: 3}).firstElementChild.ariaRowIndex = 1;
		[...grid.firstElementChild.children].forEach((head, i) => head.ariaColIndex = i + 1);
	}
	function place(order) {
		for (const pane of [pinned, rest]) order.forEach((at, i) => {
			pane.children[i].style.transform = 'translateY(' + 30 * at + 'px)';
			if (indexed) pane.children[i].ariaRowIndex = at + 2;
		});
	}
	place([0, 1, 2])
	</script>`

func TestAGridReadsAsItIsOnScreen(t *testing.T) {
	eachPage(t, map[string]string{
		"indexed": `<script>indexed = true</script>` + pinnedGrid, "placed": `<script>indexed = false</script>` + pinnedGrid,
	}, func(t *testing.T, v browsing) {
		v.Expect(v.opened, "page", `Name \| City \| Age\nAnn \| Oslo \| 31\nBob \| Lima \| 52\nCy \| Rome \| 7\n--- the grid draws only 3 of its (100 )?rows`)
		v.Expect(v.Click("Sort"), "changes", `^- Ann \| Oslo \| 31\n\+ Ann \| Oslo \| 31$`)
		hasAll(t, outline(v).Str("page"), "Bob | Lima | 52\nCy | Rome | 7\nAnn | Oslo | 31")
		v.Expect(v.gave(v.extract(`{"table":"#grid"}`),
			`[{"Name":"Bob","City":"Lima","Age":"52"},{"Name":"Cy","City":"Rome","Age":"7"},{"Name":"Ann","City":"Oslo","Age":"31"}]`), "partial", "draws only 3")
		v.gave(v.extract(`{"items":{"selector":".pane [role=row]","fields":{"age":".c3","name":".c1"}}}`), `[{"age":"52","name":"Bob"},{"age":"7","name":"Cy"},{"age":"31","name":"Ann"}]`)
		v.gave(v.extract(`{"selector":"#grid"}`), `"Name City Age\nBob Lima 52\nCy Rome 7\nAnn Oslo 31"`)
		hasAll(t, v.Read(obj{"within": "#rest > :first-child"}).Str("page"), "Ann | Oslo | 31")
		v.Expect(v.Call("verify", obj{"expected": obj{"contains": "Zed"}}), "partial", "only some of its rows")
	})
}

func TestCellsKeepTheirColumnsAndRecycledRowsTheirOrder(t *testing.T) {
	v := visit(t, `<style>[role=row]{display:flex} .row{position:absolute}</style><div role=table aria-colcount=9>
		<div role=row><b role=columnheader aria-colindex=1>A</b><b role=columnheader aria-colindex=5>E</b><b role=columnheader aria-colindex=6>F</b></div>
		<div role=row><i role=cell aria-colindex=6>f</i><i role=cell aria-colindex=1>a</i></div></div>
		<div style=position:relative><p class=row style=top:60px>Third<p class=row style=top:0>First<p class=row style=top:30px>Second</div>`)
	v.Expect(v.opened, "page", `^A \| E \| F\na \| +\| f\n--- the grid draws only 3 of its 9 columns.*\nFirst\nSecond\nThird$`)
	v.gave(v.extract(`{"table":"[role=table]"}`), `[{"A":"a","E":null,"F":"f"}]`)
	v.gave(v.extract(`{"items":{"selector":"body > div:last-child","fields":{"all":"p:not(:first-child)"}}}`), `[{"all":"First"}]`)
}

func TestCellsThatShowOnlyIconsDifferWhenTheIconsDo(t *testing.T) {
	icons := []string{
		`<svg class="octicon octicon-check" width=16 height=16><path d="M1 8l5 5 9-10" stroke=green fill=none /></svg>`,
		`<svg class="octicon octicon-x" width=16 height=16><path d="M2 2l12 12" stroke=red /></svg>`,
		`<svg width=16 height=16><path d="M0 0h9v9z"/></svg>`, `<svg width=16 height=16><path d="M0 0v9h9z"/></svg>`,
		`<i class="fa fa-lock"></i>`, `<i class=font>&#xe001;</i>`, `<i class=font>&#xe002;</i>`,
		`<span class=dot style=background:#0a0></span>`, `<span class=dot style=background:#d00></span>`,
		`<span class=dot style="background:url(/sprite.png) 0 0"></span>`, `<span class=dot style="background:url(/sprite.png) 9px 0"></span>`,
		`<span class=yes></span>`, `<img src=/icon-no.svg width=12 height=12>`, `<svg width=16 height=16 aria-label=Enabled><circle r=5 /></svg>`,
	}
	rows := ""
	for _, icon := range slices.Concat(icons, icons[:1], []string{""}) {
		rows += "<tr><td>user<td>" + icon
	}
	v := visit(t, `<style>.fa-lock::before{content:"\f023"} .yes::after{content:"✔"} .dot{display:inline-block;width:9px;height:9px}</style><table><tr><th>User<th>State`+rows+`</table>`)
	var states []string
	for _, row := range v.extract(`{"table":"table"}`).List("result") {
		states = append(states, row["State"].(string))
	}
	n := len(icons)
	if distinct := slices.Compact(slices.Sorted(slices.Values(states[:n]))); len(distinct) != n || distinct[0] == "" || states[n] != states[0] || states[n+1] != "" {
		t.Errorf("the cells are %q", states)
	}
	hasAll(t, strings.Join(states, ""), "(image: green check)(image: red x)", "(image: lock)", "(image: green dot)", "(image: ✔)(image: no)(image: Enabled)")
	v.Expect(v.opened, "page", regexp.QuoteMeta("user | "+strings.Join(states[:n+1], "\nuser | ")))
}

func TestTheRowsOfAPinnedGridCanBeClicked(t *testing.T) {
	v := visit(t, `<script>indexed = true</script>`+pinnedGrid+withSay+`<script>for (const pane of [pinned, rest]) pane.onclick = e => say(e.target.closest('[role=row]').ariaRowIndex)</script>`)
	v.Click("Sort")
	v.Expect(outline(v), "page", `Bob.* \| .*Lima.* \| .*52.*\n.*Cy.* \| .*Rome.* \| .*7.*\n.*Ann`)
	v.Expect(v.Click("Rome"), "changes", "<3>")
}
