//go:build apps

package apps

import (
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestADateIsPickedInFlatpickr(t *testing.T) {
	t.Parallel()
	a := newReader(t)
	a.call("navigate", obj{"url": widgetSite(t, rig.Routes{"/": rig.HTML(`<label>Due <input id=due></label>
		<link rel=stylesheet href=/node_modules/flatpickr/dist/flatpickr.css><script src=/node_modules/flatpickr/dist/flatpickr.js></script>
		<script>flatpickr(due, {defaultDate: '2031-03-04 09:00', enableTime: true, time_24hr: true})</script>`)}).URL})

	a.Fails(a.try("act", a.step("fill", "textbox Due", "2032-07-15")), "not_editable", "picker")
	a.act(a.step("click", "textbox Due"))
	a.act(a.step("select", "combobox Month", "June"), a.step("fill", "spinbutton Year", "2032"))
	a.act(a.step("click", `clickable[^\]]*next`))
	a.act(a.step("click", "clickable July 15, 2032"))
	a.act(a.step("fill", "spinbutton Hour", "14"), obj{"action": "press", "value": "Enter"})
	a.sees("textbox Due =2032-07-15 14:00")
}

func TestAListIsReorderedInSortableJS(t *testing.T) {
	t.Parallel()
	site := widgetSite(t, rig.Routes{"/": rig.HTML(`<style>li { padding: 12px }</style>
		<ul id=list><li>Backups<li>Billing<li>Search<li>Users</ul><p id=order></p><script src=/node_modules/sortablejs/Sortable.min.js></script>
		<script>Sortable.create(list, {forceFallback: location.search != '', onEnd: () => order.textContent = 'Order: ' + [...list.children].map(li => li.textContent)})</script>`)})
	a := newReader(t)
	for _, query := range []string{"", "?fallback"} {
		a.call("navigate", obj{"url": site.URL + "/" + query})
		a.act(a.step("drag", `clickable Backups\]`, a.sees(`\[(\d+) clickable Search\]`)[1]))
		a.sees("Order: Billing,Search,Backups,Users")
	}
}
