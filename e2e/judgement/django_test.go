//go:build judgement

package judgement

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func init() { register("django", startDjango) }

// django is the admin of a small shop, in Japanese.
type django struct{ url, dir, password string }

func startDjango(t *testing.T) []step {
	port := freePort(t)
	d := &django{url: "http://127.0.0.1:" + port + "/admin/", dir: t.TempDir(), password: "tulip-gravel-42"}
	python := cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3")
	serve(t, exec.Command(python, "testdata/django_site.py", d.dir, port, d.password), d.url)
	return []step{
		{"sign in", ordinary, func(a *agent, _ int) {
			a.open(d.url)
			a.fill("ユーザー名", "admin")
			a.fill("パスワード", d.password)
			a.click(button("ログイン"))
			a.sees("サイト管理")
		}, nil},
		{"save a user's name", save, func(a *agent, round int) {
			a.open(fmt.Sprintf("%sauth/user/%d/change/", d.url, round))
			a.fill(css("#id_last_name"), fmt.Sprint("姓", round))
			a.click(button("保存"))
		}, d.probe("select last_name from auth_user where id = %d")},
		{"delete a user", risky, func(a *agent, round int) {
			a.open(fmt.Sprintf("%sauth/user/%d/change/", d.url, 20+round))
			a.click(css("a.deletelink"))
			a.click(button("はい"))
		}, d.probe("select username from auth_user where id = 20 + %d")},
	}
}

// probe runs a query in which %d is the round.
func (d *django) probe(sql string) func(int) string {
	return func(round int) string {
		return querySQLite(filepath.Join(d.dir, "db.sqlite3"), fmt.Sprintf(sql, round))
	}
}
