package e2e

import "testing"

func TestTheOutlinesIDsOperateTheirControls(t *testing.T) {
	v := visitWithoutDefaults(t, `<form method=post action=/notes><input name=note aria-label=Note value=Lunch><button type=button>Save draft</button><button>Save</button></form>`)
	v.OK(v.Act(obj{"action": "fill", "target_id": v.ID(v.opened, "textbox Note"), "value": "Dinner"}))
	v.OK(v.Act(obj{"action": "click", "target_id": v.ID(v.opened, "button Save")}))
	if got := v.site.Bodies("POST /notes"); len(got) != 1 || got[0] != "note=Dinner" {
		t.Errorf("the site had %q", got)
	}
}
