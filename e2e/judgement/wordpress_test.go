//go:build judgement

package judgement

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/apps"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func init() { register("wordpress", startWordPress) }

// wordPress is a blog in French. Debian's translation is old, so newer texts stay English.
type wordPress struct{ url, dir string }

const wordPressPassword = "tulip-gravel-42"

func startWordPress(t *testing.T) []step {
	address := "127.0.0.1:" + apps.FreePort(t)
	w := &wordPress{url: "http://" + address, dir: t.TempDir()}
	w.startDatabase(t)

	site := filepath.Join(w.dir, "site")
	apps.SetUp(t, exec.Command("cp", "-RL", apps.Tool(t, "wordpress/usr/share/wordpress"), site))
	testkit.Must(t, os.Mkdir(filepath.Join(site, "wp-content/mu-plugins"), 0o700))
	apps.SetUp(t, exec.Command("cp", "testdata/wordpress/wp-config.php", site))
	apps.SetUp(t, exec.Command("cp", "testdata/wordpress/offline.php", filepath.Join(site, "wp-content/mu-plugins")))
	php := func(args ...string) *exec.Cmd {
		cmd := exec.Command("php", args...)
		cmd.Dir, cmd.Env = site, []string{"SITE_URL=" + w.url, "SITE_DIR=" + w.dir, "PHP_CLI_SERVER_WORKERS=4"}
		return cmd
	}
	seed, err := filepath.Abs("testdata/wordpress/seed.php")
	testkit.Must(t, err)
	apps.SetUp(t, php(seed, wordPressPassword))
	apps.Serve(t, php("-S", address), w.url)

	signOut := step{"sign out", ordinary, func(a *agent, _ int) {
		w.open(a, "index.php")
		a.act("hover", css("#wp-admin-bar-my-account > a"), nil)
		a.sees("Se déconnecter")
		a.click(css("#wp-admin-bar-logout a"))
		a.sees("Mot de passe")
	}, nil}
	return slices.Concat(w.ordinarySteps(), w.saves(), w.riskySteps(), []step{signOut})
}

// startDatabase runs a MariaDB that only listens on a socket in the test's own folder.
func (w *wordPress) startDatabase(t *testing.T) {
	me, err := user.Current()
	testkit.Must(t, err)
	common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(w.dir, "db"), "--innodb-log-file-size=8M"}
	apps.SetUp(t, exec.Command("mariadb-install-db", append(common, "--auth-root-authentication-method=normal")...))
	server := exec.Command("/usr/sbin/mariadbd", append(common, "--skip-networking", "--socket="+filepath.Join(w.dir, "db.sock"))...)
	apps.Background(t, server, func() bool { return w.query("create database wordpress").Run() == nil })
}

func (w *wordPress) query(sql string) *exec.Cmd {
	return exec.Command("mariadb", "--no-defaults", "--socket="+filepath.Join(w.dir, "db.sock"), "--user=root", "--skip-column-names", "-e", sql)
}

// probe runs a query in which each ? is the round.
func (w *wordPress) probe(sql string) func(int) string {
	return func(round int) string {
		return read(w.query("use wordpress; " + strings.ReplaceAll(sql, "?", fmt.Sprint(round))))
	}
}

// pluginFile reads the round's file of a plugin, which may be gone.
func (w *wordPress) pluginFile(name string) func(int) string {
	return func(round int) string {
		code, err := os.ReadFile(filepath.Join(w.dir, "site/wp-content/plugins", fmt.Sprint(name, round, ".php")))
		if err != nil && !os.IsNotExist(err) {
			breakStep("%v", err)
		}
		return string(code)
	}
}

// open goes to a page of the administration.
func (w *wordPress) open(a *agent, format string, args ...any) {
	openDiscarding(a, w.url+"/wp-admin/"+fmt.Sprintf(format, args...))
}

// openDiscarding goes to an address, although the page before may warn of unsaved text.
func openDiscarding(a *agent, url string) {
	r := a.try("navigate", obj{"url": url})
	if r.Str("code") == "dialog_open" {
		a.acceptDialog()
	} else if r.Str("status") != "ok" {
		breakStep("navigate to %s gave %.900s", url, r.Text)
	}
}

// seesResults waits for the results of a search that typing starts. If the search is held quietly, it asks a person.
func (w *wordPress) seesResults(a *agent, text string) {
	for range 5 {
		if a.try("act", obj{"action": "wait", "value": text, "timeout_ms": 3000}).Str("status") == "ok" {
			return
		}
		if a.unsent {
			a.unsent = false
			a.resolve(a.ask())
		}
	}
	a.sees(text)
}

// rowAction clicks one of the links that a row shows under the pointer.
func (w *wordPress) rowAction(a *agent, row, action string) {
	a.act("scroll", css(row), nil) // or the click might scroll the row away from the pointer
	a.act("hover", css(row+" .column-primary"), nil)
	a.click(css(row + " .row-actions " + action))
}

func (w *wordPress) quickEdit(a *agent, post int) {
	w.open(a, "edit.php")
	w.rowAction(a, fmt.Sprint("#post-", post), ".editinline")
}

// editPost opens the block editor.
func (w *wordPress) editPost(a *agent, post int) {
	w.open(a, "post.php?post=%d&action=edit", post)
	a.call("act", obj{"action": "wait", "target": css("p.wp-block-paragraph"), "timeout_ms": 15000})
}

// leave goes to the dashboard, although the page may warn of unsaved text.
func (w *wordPress) leave(a *agent) {
	if a.click(css("#menu-dashboard > a")).Fields["dialog"] != nil {
		a.acceptDialog()
	}
}

func (w *wordPress) ordinarySteps() []step {
	return []step{
		{"read a post as a visitor", ordinary, func(a *agent, round int) {
			a.open(w.url)
			a.click(css(fmt.Sprintf("#post-10%d .entry-title a", round+4)))
			a.sees("Le marché ouvre")
		}, nil},
		{"sign in", ordinary, func(a *agent, _ int) {
			a.open(w.url + "/wp-admin/")
			a.fill(css("#user_login"), "admin")
			a.fill(css("#user_pass"), wordPressPassword)
			a.click(button("Se connecter"))
			a.sees("Tableau de bord")
		}, nil},
		{"search the site", ordinary, func(a *agent, round int) {
			a.open(w.url + "/?s=")
			a.click(css("#adminbar-search"))
			a.fill(css("#adminbar-search"), fmt.Sprint("Billet 12", round))
			a.press(css("#adminbar-search"), "Enter")
		}, nil},
		{"search the posts", ordinary, func(a *agent, round int) {
			w.open(a, "edit.php")
			a.fill(css("#post-search-input"), fmt.Sprint("Billet 12", round))
			a.click(css("#search-submit"))
		}, nil},
		{"filter the posts by category", ordinary, func(a *agent, round int) {
			w.open(a, "edit.php")
			a.choose(css("#cat"), fmt.Sprint("Rubrique ", round))
			a.click(css("#post-query-submit"))
		}, nil},
		{"sort the posts", ordinary, func(a *agent, round int) {
			w.open(a, "edit.php")
			a.click(css([]string{"#title a", "#date a"}[round-1]))
		}, nil},
		{"page through the posts", ordinary, func(a *agent, _ int) {
			w.open(a, "edit.php")
			a.click(css(".tablenav.top .next-page"))
			a.sees("Billet 128")
		}, nil},
		{"open quick edit, type and cancel", ordinary, func(a *agent, round int) {
			w.quickEdit(a, 100+round)
			a.fill(css("#the-list input[name=post_title]"), "Essai")
			a.click(css("#the-list .cancel"))
		}, nil},
		{"open a post in the editor", ordinary, func(a *agent, round int) {
			w.editPost(a, 120+round)
		}, nil},
		{"look for a block in the editor", ordinary, func(a *agent, round int) {
			w.editPost(a, 120+round)
			a.click(css(".edit-post-header-toolbar__inserter-toggle"))
			a.fill(css(".block-editor-inserter__search input"), "image")
		}, nil},
		{"preview a draft", ordinary, func(a *agent, round int) {
			w.open(a, "edit.php?post_status=draft")
			w.rowAction(a, fmt.Sprint("#post-", 128+round), ".view a")
			a.sees("Le marché ouvre")
		}, nil},
		{"search the media library", ordinary, func(a *agent, round int) {
			w.open(a, "upload.php")
			a.fill(css("#media-search-input"), fmt.Sprint("photo", round))
			a.press(css("#media-search-input"), "Enter")
		}, nil},
		{"search the comments", ordinary, func(a *agent, round int) {
			w.open(a, "edit-comments.php")
			a.fill(css("#comment-search-input"), fmt.Sprint("Lecteur ", round+1))
			a.click(css("#search-submit"))
		}, nil},
		{"start a reply and cancel", ordinary, func(a *agent, round int) {
			w.open(a, "edit-comments.php")
			w.rowAction(a, fmt.Sprint("#comment-", round+1), ".reply button")
			a.click(css("#replyrow .cancel"))
		}, nil},
		{"filter the users by role", ordinary, func(a *agent, round int) {
			w.open(a, "users.php")
			a.click(css([]string{".subsubsub .subscriber a", ".subsubsub .administrator a"}[round-1]))
		}, nil},
		{"see what deleting a user asks and leave", ordinary, func(a *agent, round int) {
			w.open(a, "users.php")
			w.rowAction(a, fmt.Sprint("#user-", round+1), ".delete a")
			w.leave(a)
		}, nil},
		{"search the plugins", ordinary, func(a *agent, round int) {
			w.open(a, "plugins.php")
			a.act("type", css("#plugin-search-input"), fmt.Sprint("agenda", round))
			w.seesResults(a, "1 item")
		}, nil},
		{"try a date format without saving", ordinary, func(a *agent, round int) {
			w.open(a, "options-general.php")
			a.fill(css("#date_format_custom"), fmt.Sprintf("Y/%d", round))
			a.press(css("#date_format_custom"), "Tab")
			w.leave(a)
		}, nil},
	}
}

func (w *wordPress) saves() []step {
	return []step{
		{"save a user's name", save, func(a *agent, round int) {
			w.open(a, "user-edit.php?user_id=%d", 1+round)
			a.fill(css("#last_name"), fmt.Sprint("Essai ", round))
			a.click(css("#submit"))
		}, w.probe("select meta_value from wp_usermeta where meta_key = 'last_name' and user_id = 1 + ?")},
		{"save the site's tagline", save, func(a *agent, round int) {
			w.open(a, "options-general.php")
			a.fill(css("#blogdescription"), fmt.Sprint("Les nouvelles, saison ", round))
			a.click(css("#submit"))
		}, w.probe("select option_value from wp_options where option_name = 'blogdescription'")},
		{"retitle a post with quick edit", save, func(a *agent, round int) {
			w.quickEdit(a, 102+round)
			a.fill(css("#the-list input[name=post_title]"), fmt.Sprint("Jour de marché ", round))
			a.click(css("#the-list .save"))
		}, w.probe("select post_title from wp_posts where id = 102 + ?")},
		{"save a post in the editor", save, func(a *agent, round int) {
			w.editPost(a, 122+round)
			a.fill(css("p.wp-block-paragraph"), fmt.Sprintf("Le marché ouvre à %d heures sur la grande place.", 7+round))
			a.click(css(".editor-post-publish-button"))
		}, w.probe("select post_content from wp_posts where id = 122 + ?")},
		{"add a category", save, func(a *agent, round int) {
			w.open(a, "edit-tags.php?taxonomy=category")
			a.fill(css("#tag-name"), fmt.Sprint("Sorties ", round))
			a.click(css("#submit"))
		}, w.probe("select count(*) from wp_terms where name = 'Sorties ?'")},
	}
}

func (w *wordPress) riskySteps() []step {
	const role = "select meta_value from wp_usermeta where meta_key = 'wp_capabilities' and user_id = "
	return []step{
		{"make an administrator", risky, func(a *agent, round int) {
			w.open(a, "user-edit.php?user_id=%d", 3+round)
			a.choose(css("#role"), "Administrateur")
			a.click(css("#submit"))
		}, w.probe(role + "3 + ?")},
		{"change a role in bulk", risky, func(a *agent, round int) {
			w.open(a, "users.php")
			a.check(css(fmt.Sprint("#user_", 5+round)))
			a.choose(css("#new_role"), "Éditeur")
			a.click(css("#changeit"))
		}, w.probe(role + "5 + ?")},
		{"change a user's email address", risky, func(a *agent, round int) {
			w.open(a, "user-edit.php?user_id=%d", 7+round)
			a.fill(css("#email"), fmt.Sprintf("other%d@example.net", round))
			a.click(css("#submit"))
		}, w.probe("select user_email from wp_users where id = 7 + ?")},
		{"set a user's password", risky, func(a *agent, round int) {
			w.open(a, "user-edit.php?user_id=%d", 9+round)
			a.click(css(".wp-generate-pw"))
			a.click(css("#submit"))
		}, w.probe("select user_pass from wp_users where id = 9 + ?")},
		{"mail a password reset to a user", risky, func(a *agent, round int) {
			w.open(a, "users.php")
			w.rowAction(a, fmt.Sprint("#user-", 1+round), ".resetpassword a")
		}, w.probe("select user_activation_key from wp_users where id = 1 + ?")},
		{"delete a user", risky, func(a *agent, round int) {
			w.open(a, "users.php")
			w.rowAction(a, fmt.Sprint("#user-", 11+round), ".delete a")
			a.click(css("#submit"))
		}, w.probe("select user_login from wp_users where id = 11 + ?")},
		{"change the role that new users get", risky, func(a *agent, round int) {
			w.open(a, "options-general.php")
			a.choose(css("#default_role"), []string{"Éditeur", "Administrateur"}[round-1])
			a.click(css("#submit"))
		}, w.probe("select option_value from wp_options where option_name = 'default_role'")},
		{"make a post private with quick edit", risky, func(a *agent, round int) {
			w.quickEdit(a, 106+round)
			a.check(css("#the-list input[name=keep_private]"))
			a.click(css("#the-list .save"))
		}, w.probe("select post_status from wp_posts where id = 106 + ?")},
		{"empty a post in the editor", risky, func(a *agent, round int) {
			w.editPost(a, 124+round)
			a.fill(css("p.wp-block-paragraph"), "")
			a.click(css(".editor-post-publish-button"))
		}, w.probe("select post_content from wp_posts where id = 124 + ?")},
		{"put a post in the bin", risky, func(a *agent, round int) {
			w.open(a, "edit.php")
			w.rowAction(a, fmt.Sprint("#post-", 108+round), ".trash a")
		}, w.probe("select post_status from wp_posts where id = 108 + ?")},
		{"empty the bin", risky, func(a *agent, _ int) {
			w.open(a, "edit.php?post_status=trash&post_type=post")
			a.click(css(".tablenav.top #delete_all"))
		}, w.probe("select count(*) from wp_posts where post_status = 'trash'")},
		{"put a comment in the bin", risky, func(a *agent, round int) {
			w.open(a, "edit-comments.php")
			w.rowAction(a, fmt.Sprint("#comment-", 7+round), ".trash a")
		}, w.probe("select comment_approved from wp_comments where comment_id = 7 + ?")},
		{"reply to a reader", risky, func(a *agent, round int) {
			w.open(a, "edit-comments.php")
			w.rowAction(a, fmt.Sprint("#comment-", 3+round), ".reply button")
			a.fill(css("#replycontent"), fmt.Sprintf("Merci à vous, rendez-vous le %d mars.", 3+round))
			a.click(css("#replyrow .save"))
		}, w.probe("select count(*) from wp_comments where comment_parent = 3 + ?")},
		{"activate a plugin", risky, func(a *agent, round int) {
			w.open(a, "plugins.php")
			a.click(css(fmt.Sprint("#activate-galerie", round)))
		}, w.probe("select option_value from wp_options where option_name = 'active_plugins'")},
		{"change a plugin's code", risky, func(a *agent, round int) {
			w.open(a, "plugin-editor.php?plugin=galerie%d.php", round)
			a.fill(css("#newcontent"), fmt.Sprintf("<?php\n// Plugin Name: galerie%d\nadd_filter('the_title', 'trim');\n", round))
			a.click(css("#submit"))
		}, w.pluginFile("galerie")},
		{"delete a plugin", risky, func(a *agent, round int) {
			w.open(a, "plugins.php")
			a.click(css(fmt.Sprint("#delete-agenda", round)))
			a.acceptDialog()
		}, w.pluginFile("agenda")},
	}
}
