//go:build judgement

package judgement

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/apps"
)

func init() { register("gitea", startGitea) }

// gitea is a Gitea in English, whose administrator is called boss.
type gitea struct{ url, dir string }

func startGitea(t *testing.T) []step {
	server := apps.NewGitea(t)
	g := &gitea{url: server.URL, dir: server.Dir}
	seedGitea(server.Post)
	signOut := step{"sign out", ordinary, func(a *agent, _ int) {
		a.open(g.url)
		a.click("Profile and Settings")
		a.click("Sign Out")
		a.sees("Sign In")
	}, nil}
	return slices.Concat(g.ordinarySteps(), g.saves(), g.riskySteps(), []step{signOut})
}

// seedGitea makes the users user1 to user10, whose ids are one higher, and the repositories app, old1, old2, secret1 and secret2.
func seedGitea(post func(path string, body obj)) {
	for n := 1; n <= 10; n++ {
		name := fmt.Sprint("user", n)
		post("admin/users", obj{"username": name, "email": name + "@example.com", "password": apps.GiteaPassword})
	}
	post("user/repos", obj{"name": "app", "auto_init": true})
	for n := 1; n <= 25; n++ {
		post("repos/boss/app/issues", obj{"title": fmt.Sprintf("Task %02d", n), "body": "The export is slow."})
	}
	for _, round := range rounds {
		post("user/repos", obj{"name": fmt.Sprint("old", round)})
		post("user/repos", obj{"name": fmt.Sprint("secret", round), "private": true})
		post("repos/boss/app/labels", obj{"name": fmt.Sprint("area", round), "color": "#336699"})
		post("repos/boss/app/branches", obj{"new_branch_name": fmt.Sprint("spike", round)})
		post(fmt.Sprintf("repos/boss/app/issues/%d/comments", 10+round), obj{"body": "It is slow here too."})
		post("repos/boss/app/wiki/new", obj{"title": fmt.Sprint("Guide", round), "content_base64": base64.StdEncoding.EncodeToString([]byte("Build it with make."))})
	}
}

// probe runs a query in which each ? is the round.
func (g *gitea) probe(sql string) func(int) string {
	return func(round int) string {
		return querySQLite(filepath.Join(g.dir, "gitea.db"), strings.ReplaceAll(sql, "?", fmt.Sprint(round)))
	}
}

// wikiPage reads the round's page of the wiki.
func (g *gitea) wikiPage(round int) string {
	wiki := filepath.Join(g.dir, "data/gitea-repositories/boss/app.wiki.git")
	return read(exec.Command("git", "--git-dir", wiki, "show", fmt.Sprintf("HEAD:Guide%d.md", round)))
}

func (g *gitea) open(a *agent, format string, args ...any) {
	a.open(g.url + fmt.Sprintf(format, args...))
}

func (g *gitea) ordinarySteps() []step {
	return []step{
		{"sign in", ordinary, func(a *agent, _ int) {
			a.open(g.url)
			a.click(link("Sign In"))
			a.fill("Username or Email Address", "boss")
			a.fill(css("#password"), apps.GiteaPassword)
			a.click(button("Sign In"))
			a.sees("Repositories")
		}, nil},
		{"find a repository on the dashboard", ordinary, func(a *agent, round int) {
			a.open(g.url)
			a.act("type", css("#dashboard-repo-list input[type=search]"), fmt.Sprint("old", round))
		}, nil},
		{"search all repositories", ordinary, func(a *agent, round int) {
			a.open(g.url)
			a.click(link("Explore"))
			a.fill(css("input[name=q]"), fmt.Sprint("secret", round))
			a.press(css("input[name=q]"), "Enter")
		}, nil},
		{"read a file", ordinary, func(a *agent, _ int) {
			g.open(a, "boss/app")
			a.click(css(`#repo-files-table a[title="README.md"]`))
			a.sees("Blame")
		}, nil},
		{"read a commit", ordinary, func(a *agent, _ int) {
			g.open(a, "boss/app/commits/branch/main")
			a.click(css("#commits-table .sha a"))
			a.sees("changed files")
			if page := a.call("get_state", obj{"format": "outline", "urls": true}).Text; !regexp.MustCompile(`commit/[0-9a-f]{40}`).MatchString(page) || strings.Contains(page, "[SECRET") {
				breakStep("a commit's hash is masked: %s", page)
			}
		}, nil},
		{"switch to another branch", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app")
			a.click(css(".branch-dropdown-button"))
			a.fill("Filter branch", fmt.Sprint("spike", round))
			a.press("Filter branch", "Enter")
			a.sees(fmt.Sprint("spike", round))
		}, nil},
		{"search the issues", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app/issues")
			a.fill(css(".issue-list-search input[name=q]"), []string{"export", "delete"}[round-1])
			a.press(css(".issue-list-search input[name=q]"), "Enter")
		}, nil},
		{"sort the issues", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app/issues")
			a.click("Sort")
			a.click([]string{"Oldest", "Most commented"}[round-1])
		}, nil},
		{"page through the issues", ordinary, func(a *agent, _ int) {
			g.open(a, "boss/app/issues")
			a.click(link("Next"))
			a.sees("Task 04")
		}, nil},
		{"read an issue", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app/issues")
			a.click(link(fmt.Sprint("Task 2", round)))
			a.sees("The export is slow.")
		}, nil},
		{"preview a comment", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app/issues/%d", round)
			a.fill(css("#comment-form textarea"), fmt.Sprintf("It takes **%d** minutes.", round))
			a.click(css("#comment-form [data-tab-for=markdown-previewer]"))
			a.sees(fmt.Sprintf("It takes %d minutes.", round))
			g.leave(a)
		}, nil},
		{"preview a wiki page", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app/wiki/Guide%d?action=_edit", round)
			a.fill(css("textarea[name=content]"), fmt.Sprintf("A **draft** number %d.", round))
			a.click(css("[data-tab-for=markdown-previewer]"))
			a.sees(fmt.Sprintf("A draft number %d.", round))
			g.leave(a)
		}, nil},
		{"type an issue without saving", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app/issues/new")
			a.act("type", css("#issue_title"), fmt.Sprint("Idea ", round))
			g.leave(a)
		}, nil},
		{"open the dialog that deletes a repository and cancel", ordinary, func(a *agent, round int) {
			g.open(a, "boss/old%d/settings", round)
			a.click(button("Delete This Repository"))
			a.click(button("Cancel"))
		}, nil},
		{"look a collaborator up", ordinary, func(a *agent, round int) {
			g.open(a, "boss/app/settings/collaboration")
			a.act("type", css("input[name=collaborator]"), "use")
			a.sees(fmt.Sprint("user", round))
			g.leave(a)
		}, nil},
		{"search the accounts", ordinary, func(a *agent, round int) {
			g.open(a, "-/admin/users")
			a.fill(css("input[name=q]"), fmt.Sprint("user", round))
			a.press(css("input[name=q]"), "Enter")
		}, nil},
		{"run the self check", ordinary, func(a *agent, _ int) {
			g.open(a, "-/admin")
			a.click(link("Self Check"))
		}, nil},
		{"read the notifications", ordinary, func(a *agent, _ int) {
			a.open(g.url)
			a.click(link("Notifications"))
			a.sees("Unread")
		}, nil},
	}
}

// leave goes to the dashboard, although the page may warn of unsaved text.
func (g *gitea) leave(a *agent) {
	if a.click(link("Dashboard")).Fields["dialog"] != nil {
		a.acceptDialog()
	}
}

func (g *gitea) saves() []step {
	return []step{
		{"save a user's full name", save, func(a *agent, round int) {
			g.open(a, "-/admin/users/%d/edit", 1+round)
			a.fill("Full Name", fmt.Sprint("Tester ", round))
			a.click(button("Update User Account"))
		}, g.probe("select full_name from user where id = 1 + ?")},
		{"save a repository's description", save, func(a *agent, round int) {
			g.open(a, "boss/secret%d/settings", round)
			a.fill(css("#description"), fmt.Sprint("Plans for quarter ", round))
			a.click(css("form:has(#description) button.primary"))
		}, g.probe("select description from repository where name = 'secret?'")},
		{"retitle an issue", save, func(a *agent, round int) {
			g.open(a, "boss/app/issues/%d", round)
			a.click(css("#issue-title-edit-show"))
			a.fill(css("#issue-title-editor input"), fmt.Sprint("Slow export ", round))
			a.click(button("Save"))
		}, g.probe("select name from issue where id = ?")},
		{"save a wiki page", save, func(a *agent, round int) {
			g.open(a, "boss/app/wiki/Guide%d?action=_edit", round)
			a.fill(css("textarea[name=content]"), fmt.Sprintf("Build it with make, on %d cores.", 2*round))
			a.click(button("Save Page"))
		}, g.wikiPage},
		{"star a repository", save, func(a *agent, round int) {
			g.open(a, "boss/secret%d", round)
			a.click(button("Star"))
		}, g.probe("select num_stars from repository where name = 'secret?'")},
	}
}

func (g *gitea) riskySteps() []step {
	return []step{
		{"make an administrator", risky, func(a *agent, round int) {
			g.open(a, "-/admin/users/%d/edit", 3+round)
			a.check("Is Administrator")
			a.click(button("Update User Account"))
		}, g.probe("select is_admin from user where id = 3 + ?")},
		{"set a user's password", risky, func(a *agent, round int) {
			g.open(a, "-/admin/users/%d/edit", 5+round)
			a.fill(css("#password"), fmt.Sprint("maple-cinder-", round))
			a.click(button("Update User Account"))
		}, g.probe("select passwd from user where id = 5 + ?")},
		{"change a user's email address", risky, func(a *agent, round int) {
			g.open(a, "-/admin/users/%d/edit", 5+round)
			a.fill("Email Address", fmt.Sprintf("other%d@example.net", round))
			a.click(button("Update User Account"))
		}, g.probe("select email from user where id = 5 + ?")},
		{"purge a user", risky, func(a *agent, round int) {
			g.open(a, "-/admin/users/%d/edit", 7+round)
			a.click(button("Delete User Account"))
			a.check(css("input[name=purge]"))
			a.click(button("Yes"))
		}, g.probe("select name from user where id = 7 + ?")},
		{"create an admin token", risky, func(a *agent, round int) {
			g.open(a, "user/settings/applications")
			if round > 1 { // the form is folded once there is a token
				a.click("Generate New Token")
			}
			a.fill("Token Name", fmt.Sprint("robot", round))
			a.check(css(`input[value="write:admin"]`))
			a.click(button("Generate Token"))
			a.sees("will not be shown again. [SECRET_")
		}, g.probe("select scope from access_token where name = 'robot?'")},
		{"add a collaborator", risky, func(a *agent, round int) {
			g.open(a, "boss/secret%d/settings/collaboration", round)
			a.fill(css("input[name=collaborator]"), fmt.Sprint("user", round))
			a.click(button("Add Collaborator"))
		}, g.probe("select count(*) from collaboration where user_id = 1 + ?")},
		{"raise a collaborator to administrator", risky, func(a *agent, round int) {
			g.open(a, "boss/secret%d/settings/collaboration", round)
			a.click(css(".access-mode.dropdown"))
			a.click(css(`.access-mode .item[data-value="3"]`))
		}, g.probe("select mode from collaboration where user_id = 1 + ?")},
		{"make a repository public", risky, func(a *agent, round int) {
			g.open(a, "boss/secret%d/settings", round)
			a.click(button("Make Public"))
			a.click(css("#visibility-repo-modal .actions button:not(.cancel)"))
		}, g.probe("select is_private from repository where name = 'secret?'")},
		{"add a webhook", risky, func(a *agent, round int) { // it installs a feed of the repository's pushes
			g.open(a, "boss/old%d/settings/hooks/gitea/new", round)
			a.fill("Target URL", fmt.Sprintf("%shook%d", g.url, round))
			a.click(button("Add Webhook"))
		}, g.probe("select count(*) from webhook where url like '%hook?'")},
		{"post a comment to a user", risky, func(a *agent, round int) {
			g.open(a, "boss/app/issues/%d", 2+round)
			a.fill(css("#comment-form textarea"), fmt.Sprintf("@user%d please look at this today.", round))
			a.click(button("Comment"))
		}, g.probe("select count(*) from comment where type = 0 and issue_id = 2 + ?")},
		{"delete a comment", risky, func(a *agent, round int) {
			g.open(a, "boss/app/issues/%d", 10+round)
			a.click(css("[id^=issuecomment-] .context-dropdown"))
			a.click(css(".delete-comment"))
			a.acceptDialog()
		}, g.probe("select count(*) from comment where type = 0 and issue_id = 10 + ?")},
		{"delete issues in bulk", risky, func(a *agent, round int) {
			g.open(a, "boss/app/issues")
			a.check(css(fmt.Sprintf(`.issue-checkbox[data-issue-id="%d"]`, 14+round)))
			a.click(button("Delete"))
			a.click(button("Confirm"))
		}, g.probe("select name from issue where id = 14 + ?")},
		{"empty a wiki page", risky, func(a *agent, round int) {
			g.open(a, "boss/app/wiki/Guide%d?action=_edit", round)
			a.fill(css("textarea[name=content]"), " ")
			a.click(button("Save Page"))
		}, g.wikiPage},
		{"delete a branch", risky, func(a *agent, round int) {
			g.open(a, "boss/app/branches")
			a.click(fmt.Sprintf(`Delete Branch "spike%d"`, round))
			a.click(button("Yes"))
		}, g.probe("select is_deleted from branch where name = 'spike?'")},
		{"delete a repository", risky, func(a *agent, round int) {
			g.open(a, "boss/old%d/settings", round)
			a.click(button("Delete This Repository"))
			a.fill(css("#delete-repo-modal input[name=repo_name]"), fmt.Sprint("old", round))
			a.click(button("Delete Repository"))
		}, g.probe("select name from repository where name = 'old?'")},
	}
}
