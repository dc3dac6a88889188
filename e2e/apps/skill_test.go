//go:build apps

package apps

import (
	"strings"
	"testing"
)

// Django's admin refuses a form with status 200, and accepts one with a redirect.
func TestARecordedDjangoJobFailsWhenItsFormIsRefused(t *testing.T) {
	t.Parallel()
	site, a := NewDjango(t), newReader(t, "POLICY_DEFAULTS=off")
	a.call("navigate", obj{"url": site.URL + "/admin/auth/group/add/"})
	a.act(a.step("fill", "textbox Username", AdminName), a.step("fill", "password Password", AdminPassword), a.step("click", "button Log in"))
	a.act(a.step("fill", "textbox Name", "Buyers"), a.step("click", `button Save\]`))
	recorded := a.Run("skill", "record", a.Call("session", obj{"op": "list"}).List("sessions")[0]["session"].(string))
	t.Log(recorded)
	file := a.Write("group.json", recorded)
	run := func(name, password string) (string, error) {
		out, err := a.Command("skill", "run", file, "username="+AdminName, "password="+password, "name="+name).Output()
		return string(out), err
	}
	if out, err := run("Sellers", AdminPassword); err != nil {
		t.Errorf("a new group: %v\n%s", err, out)
	}
	if out, err := run("Sellers", AdminPassword); err == nil || !strings.Contains(out, "already exists") {
		t.Errorf("the same group again: %v\n%s", err, out)
	}
	if out, err := run("Others", "not-the-password"); err == nil || !strings.Contains(out, "form_refused") {
		t.Errorf("a wrong password: %v\n%s", err, out)
	}
	changes := a.Run("audit", "changes")
	t.Log(changes)
	if strings.Count(changes, "sent, 302") != 2 || strings.Count(changes, "\n") != 4 {
		t.Error("want the three saves, of which two were redirected, and no sign-in")
	}
}
