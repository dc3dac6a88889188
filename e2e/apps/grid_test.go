//go:build apps

package apps

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

const ordersGrid = `<div id=orders style="height:330px;width:900px"></div><p id=out></p>
<script src=/node_modules/ag-grid-community/dist/ag-grid-community.min.js></script><script>
const icon = paid => '<svg width=14 height=14><path fill=none ' + (paid ? 'stroke=green d="M1 8l4 4 8-9"' : 'stroke=red d="M2 2l10 10M12 2L2 12"') + '/></svg>';
agGrid.createGrid(orders, {
  rowData: Array.from({length: 500}, (_, i) => ({order: 'A' + (i + 1), city: ['Oslo', 'Lima', 'Rome'][i % 3], paid: i % 2 == 0, total: (i * 7) % 500})),
  columnDefs: [{field: 'total', pinned: 'right'}, {field: 'city'}, {field: 'paid', cellRenderer: p => icon(p.value)}, {field: 'order', pinned: 'left'}],
  onRowClicked: e => out.textContent = 'Opened ' + e.data.order,
})</script>`

func TestAGGridIsReadAsItShows(t *testing.T) {
	t.Parallel()
	a := newReader(t)
	a.call("navigate", obj{"url": widgetSite(t, rig.Routes{"/": rig.HTML(ordersGrid)}).URL})
	a.act(obj{"action": "wait", "value": "A3"})
	a.sees(`Order\] \| .*City\] \| .*Paid\] \| .*Total\]\n.* A1\] \| .* Oslo\] \| .*green.* \| .* 0\]\n.* A2\] \| .* Lima\] \| .*red.* \| .* 7\]\n`)
	a.sees(`the grid draws only \d+ of its 500 rows`)

	a.Expect(a.act(a.step("click", `clickable Total`)), "changes", `\+ .* A144\] \| .* Rome\] \| .* 1\]\n\+ .* A287\]`)
	if first := drawnOrders(a); first != 0 {
		t.Errorf("the sorted grid starts at %d", first)
	}
	a.Expect(a.act(a.step("click", `clickable A287\]`)), "changes", "Opened A287")

	viewport := a.sees(`\[(\d+) scrollable.*\n.*Order\]`)[1]
	a.act(obj{"action": "scroll", "target_id": json.Number(viewport), "value": "bottom"})
	a.act(obj{"action": "wait", "value": "499"})
	a.sees(`of its 500 rows from row 4\d\d`)
	if first := drawnOrders(a); first < 400 {
		t.Errorf("the scrolled grid starts at %d", first)
	}
}

// drawnOrders checks that extract gives whole rows in the order of their totals, and returns the first total of the last unbroken run.
func drawnOrders(a *reader) (first int) {
	a.t.Helper()
	rows := a.Expect(a.try("extract", obj{"inline": obj{"table": "[role=grid],[role=treegrid]"}}), "partial", "of its 500 rows").List("result")
	last := -1
	for _, row := range rows {
		var order, total int
		_, err := fmt.Sscanf(fmt.Sprint(row["Order"], " ", row["Total"]), "A%d %d", &order, &total)
		i := order - 1
		if err != nil || total <= last || total != i*7%500 || row["City"] != []string{"Oslo", "Lima", "Rome"}[i%3] ||
			!strings.Contains(fmt.Sprint(row["Paid"]), []string{"green", "red"}[i%2]) {
			a.t.Fatalf("after the total %d comes the row %v", last, row)
		}
		if total != last+1 { // the row that has the focus stays drawn
			first = total
		}
		last = total
	}
	if len(rows) < 5 {
		a.t.Fatalf("extract gives %d rows", len(rows))
	}
	return first
}
