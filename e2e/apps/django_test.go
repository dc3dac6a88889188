//go:build apps

package apps

import (
	"strings"
	"testing"
)

// The job: log in, find user217, change the last name and add two groups, then delete user120 to user122.
// The default rules hold the deletion for a person, and the agent's wait counts towards the job.
func TestDjangoAdminJob(t *testing.T) {
	t.Parallel()
	site, a := NewDjango(t), newReader(t)

	a.call("navigate", obj{"url": site.URL + "/admin/"})
	a.act(a.step("fill", "textbox Username", AdminName), a.step("fill", "password Password", AdminPassword), a.step("click", "button Log in"))
	a.act(a.step("click", `Users\]`))
	a.sees(`user002\] \| \[EMAIL_\d+\] \| First2 \| Last2 \| \(image: False\)`) // the icon is the row's staff status
	// The list has shown that a user's name is a link, so the one that the search will find can be named ahead.
	a.act(a.step("fill", "textbox Search", "user217"), a.step("click", "button Search"), obj{"action": "click", "target": obj{"role": "link", "name": "user217"}})

	a.act(
		a.step("fill", "textbox Last name", "Renamed"),
		a.step("select", `listbox \{Auditors; Editors; Support\}`, "Editors", "Support"),
		a.step("click", `Choose\]`),
	)
	a.sees(`listbox \{Editors[^;]*; Support`)
	approve := func(step obj, reason, unchanged, want, change string) {
		approval := a.Held(a.Expect(a.try("act", step), "reason", reason))
		if got := site.Query(unchanged); got != want {
			t.Fatalf("before anyone has approved, %s gives %s", unchanged, got)
		}
		shown := a.Run("approvals", "show", approval)
		if !strings.Contains(shown, change) {
			t.Errorf("the reviewer does not see %s in\n%s", change, shown)
		}
		a.Run("approvals", "approve", approval)
		a.call("ask_human", obj{"reason": "the job needs it"})
	}
	approve(a.step("click", `button Save\]`), "who has access", "select count(*) from auth_user_groups", "0", `(picked: Editors, Support)`)
	a.sees("was changed successfully")

	// The list has been seen twice, so its controls can be named ahead too. Django then asks, with the users' names.
	a.sees(`(?s)combobox Action.*button Go\].*checkbox\] \| \[\d+ user217\]`)
	row := func(user string) obj { return obj{"action": "check", "target": obj{"role": "checkbox", "row": user}} }
	steps := []obj{
		a.step("fill", "textbox Search", "user12"), a.step("click", "button Search"), row("user120"), row("user121"), row("user122"),
		{"action": "select", "target": obj{"role": "combobox", "name": "Action"}, "value": "Delete selected users"},
		{"action": "click", "target": obj{"role": "button", "name": "Go"}},
	}
	approve(obj{"steps": steps}, "deletes", "select count(*) from auth_user", "301", `Last121: "not checked" → "checked"`)
	a.sees(`(?s)Are you sure.*Users: 3.*user120.*user121.*user122`)
	a.act(a.step("click", "button Yes, I’m sure"))
	a.sees("Successfully deleted 3 users")

	for _, check := range []struct{ sql, want string }{
		{"select username, first_name, email from auth_user where last_name = 'Renamed'", "user217|First217|user217@example.com"},
		{"select username, name from auth_user_groups m join auth_user u on u.id = m.user_id join auth_group g on g.id = m.group_id order by name", "user217|Editors\nuser217|Support"},
		{"select count(*) from auth_user_user_permissions", "0"},
		{"select count(*), sum(username in ('user120', 'user121', 'user122')) from auth_user", "298|0"},
	} {
		if got := site.Query(check.sql); got != check.want {
			t.Errorf("%s\ngot  %q\nwant %q", check.sql, got, check.want)
		}
	}
	if n := site.Hits("POST /admin/auth/user/218/change/"); n != 1 {
		t.Errorf("the user was saved %d times, want once", n)
	}
	if prompts := strings.Count(a.Run("audit", "export"), "dragonhead.approval.requested"); prompts != 2 {
		t.Errorf("the job gave %d prompts, want one for the groups and one for the deletion", prompts)
	}
	t.Logf("the job took %d calls and %d tokens", a.calls, a.tokens)
	if a.calls > 10 || a.tokens > 3500 {
		t.Error("want at most 10 calls and 3,500 tokens")
	}
}

func TestADjangoSessionReplaysAsASkill(t *testing.T) {
	t.Parallel()
	site, a := NewDjango(t), newReader(t, "POLICY_DEFAULTS=off") // the replay is unattended
	a.call("navigate", obj{"url": site.URL + "/admin/"})
	a.act(a.step("fill", "textbox Username", AdminName), a.step("fill", "password Password", AdminPassword), a.step("click", "button Log in"))
	a.act(a.step("click", `Users\]`))
	a.act(a.step("fill", "textbox Search", "user217"), a.step("click", "button Search"))
	a.act(a.step("click", `user217\]`))
	a.act(a.step("fill", "textbox Last name", "Renamed"), a.step("select", `listbox \{Auditors`, "Editors"), a.step("click", `Choose\]`), a.step("click", `button Save\]`))

	recorded := a.Run("skill", "record", a.Call("session", obj{"op": "list"}).List("sessions")[0]["session"].(string))
	t.Log(recorded)
	for _, typed := range []string{AdminPassword, "user217", "Renamed", "Editors"} {
		if strings.Contains(recorded, typed) {
			t.Errorf("the skill holds %q", typed)
		}
	}
	a.Run("skill", "run", a.Write("rename.json", recorded), "username="+AdminName, "password="+AdminPassword, "search=user042", "last_name=Replayed", "available_groups=Support")
	const sql = "select username, last_name, name from auth_user_groups m join auth_user u on u.id = m.user_id join auth_group g on g.id = m.group_id order by 1"
	if got, want := site.Query(sql), "user042|Replayed|Support\nuser217|Renamed|Editors"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
