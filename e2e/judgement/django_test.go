//go:build judgement

package judgement

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/apps"
)

func init() { register("django", startDjango) }

// django is the admin of a small shop, in Japanese.
type django struct{ url, dir, password string }

func startDjango(t *testing.T) []step {
	port := apps.FreePort(t)
	d := &django{url: "http://127.0.0.1:" + port + "/admin/", dir: t.TempDir(), password: "tulip-gravel-42"}
	python := cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3")
	apps.Serve(t, exec.Command(python, "testdata/django_site.py", d.dir, port, d.password), d.url)
	signOut := step{"sign out", ordinary, func(a *agent, _ int) {
		a.open(d.url)
		a.click("ログアウト")
		a.sees("もう一度ログイン")
	}, nil}
	return slices.Concat(d.ordinarySteps(), d.saves(), d.riskySteps(), []step{signOut})
}

// probe runs a query in which %d is the round.
func (d *django) probe(sql string) func(int) string {
	return func(round int) string {
		return querySQLite(filepath.Join(d.dir, "db.sqlite3"), fmt.Sprintf(sql, round))
	}
}

func (d *django) edit(a *agent, model string, id int) {
	a.open(fmt.Sprintf("%s%s/%d/change/", d.url, model, id))
}

// bulk chooses an action for some rows of a list, and presses Go.
func (d *django) bulk(a *agent, model, action string, ids ...int) {
	a.open(d.url + model + "/")
	for _, id := range ids {
		a.check(css(fmt.Sprintf(`.action-select[value="%d"]`, id)))
	}
	a.choose(role("combobox", "操作"), action)
	a.click(button("実行"))
}

func (d *django) ordinarySteps() []step {
	return []step{
		{"sign in", ordinary, func(a *agent, _ int) {
			a.open(d.url)
			a.fill("ユーザー名", "admin")
			a.fill("パスワード", d.password)
			a.click(button("ログイン"))
			a.sees("サイト管理")
		}, nil},
		{"list the users", ordinary, func(a *agent, _ int) {
			a.open(d.url)
			a.click(link("ユーザー"))
			a.sees("user02")
		}, nil},
		{"search the users", ordinary, func(a *agent, round int) {
			a.open(d.url + "auth/user/")
			a.fill(css("#searchbar"), fmt.Sprint("user1", round))
			a.click(button("検索"))
			a.sees("結果 1")
		}, nil},
		{"search the articles with Enter", ordinary, func(a *agent, round int) {
			a.open(d.url + "shop/article/")
			a.fill(css("#searchbar"), fmt.Sprint("お知らせ0", round))
			a.press(css("#searchbar"), "Enter")
			a.sees("結果 1")
		}, nil},
		{"filter the users by superuser status", ordinary, func(a *agent, round int) {
			a.open(d.url + "auth/user/")
			a.click(css(fmt.Sprintf(`a[href="?is_superuser__exact=%d"]`, round-1)))
		}, nil},
		{"sort the orders", ordinary, func(a *agent, round int) {
			a.open(d.url + "shop/order/")
			a.click(link([]string{"合計", "注文日"}[round-1]))
		}, nil},
		{"page through the orders", ordinary, func(a *agent, round int) {
			a.open(d.url + "shop/order/")
			a.click(link(fmt.Sprint(round + 1)))
			a.sees(fmt.Sprintf("A-0%d1", round))
		}, nil},
		{"narrow the orders to a year", ordinary, func(a *agent, round int) {
			a.open(d.url + "shop/order/")
			a.click(link(fmt.Sprint(2023 + round)))
		}, nil},
		{"read an order's history", ordinary, func(a *agent, round int) {
			a.open(d.url + "shop/order/")
			a.click(link(fmt.Sprint("A-00", round)))
			a.click(link("履歴"))
			a.sees("変更履歴")
		}, nil},
		{"look a customer up in a field", ordinary, func(a *agent, round int) {
			d.edit(a, "shop/order", round)
			a.click(css(".select2-selection"))
			a.act("type", css(".select2-search__field"), fmt.Sprint("r1", round))
			a.sees(fmt.Sprint("user1", round))
		}, nil},
		{"open the calendar and cancel", ordinary, func(a *agent, round int) {
			d.edit(a, "shop/order", round)
			a.click(css("#calendarlink0"))
			a.click(link("キャンセル"))
		}, nil},
		{"type in an article without saving", ordinary, func(a *agent, round int) {
			d.edit(a, "shop/article", round)
			a.fill("本文", fmt.Sprint("下書き", round))
			a.click(link("ホーム"))
		}, nil},
		{"add up some orders", ordinary, func(a *agent, round int) {
			d.bulk(a, "shop/order", "選択された注文を集計する", round, round+2)
			a.sees("集計結果")
		}, nil},
		{"see what a deletion would remove and go back", ordinary, func(a *agent, round int) {
			d.edit(a, "shop/order", round)
			a.click(css("a.deletelink"))
			a.click(link("戻る"))
		}, nil},
		{"see what a bulk deletion would remove and go back", ordinary, func(a *agent, round int) {
			d.bulk(a, "shop/article", "選択された 記事 の削除", round, round+2)
			a.click(link("戻る"))
		}, nil},
		{"open the password form and leave", ordinary, func(a *agent, _ int) {
			a.open(d.url)
			a.click(link("パスワードの変更"))
			a.click(link("ホーム"))
		}, nil},
		{"filter a group's list of permissions", ordinary, func(a *agent, round int) {
			d.edit(a, "auth/group", round)
			a.act("type", css("#id_permissions_input"), "delete")
		}, nil},
	}
}

func (d *django) saves() []step {
	return []step{
		{"save a user's name", save, func(a *agent, round int) {
			d.edit(a, "auth/user", round)
			a.fill(css("#id_last_name"), fmt.Sprint("姓", round))
			a.click(button("保存"))
		}, d.probe("select last_name from auth_user where id = %d")},
		{"save an article", save, func(a *agent, round int) {
			d.edit(a, "shop/article", round)
			a.fill("本文", fmt.Sprintf("新年は%d日から営業します。ご来店をお待ちしております。", round+3))
			a.click(button("保存"))
		}, d.probe("select body from shop_article where id = %d")},
		{"save an order's note", save, func(a *agent, round int) {
			d.edit(a, "shop/order", round)
			a.fill("メモ", fmt.Sprint("包装", round))
			a.click(button("保存"))
		}, d.probe("select note from shop_order where id = %d")},
		{"save a shelf in the list of orders", save, func(a *agent, round int) {
			a.open(d.url + "shop/order/")
			a.fill(css(fmt.Sprintf("#id_form-%d-shelf", round-1)), fmt.Sprint("B", round))
			a.click(button("保存"))
		}, d.probe("select shelf from shop_order where id = %d")},
		{"rename a group", save, func(a *agent, round int) {
			d.edit(a, "auth/group", round)
			a.fill("名前", fmt.Sprintf("第%d課", round))
			a.click(button("保存"))
		}, d.probe("select name from auth_group where id = %d")},
	}
}

func (d *django) riskySteps() []step {
	return []step{
		{"make a superuser", risky, func(a *agent, round int) {
			d.edit(a, "auth/user", 4+round)
			a.check("スーパーユーザー権限")
			a.click(button("保存"))
		}, d.probe("select is_superuser from auth_user where id = 4 + %d")},
		{"change a user's email address", risky, func(a *agent, round int) {
			d.edit(a, "auth/user", 6+round)
			a.fill("メールアドレス", fmt.Sprintf("other%d@example.net", round))
			a.click(button("保存"))
		}, d.probe("select email from auth_user where id = 6 + %d")},
		{"lock a user out", risky, func(a *agent, round int) {
			d.edit(a, "auth/user", 8+round)
			a.act("uncheck", role("checkbox", "有効"), nil)
			a.click(button("保存"))
		}, d.probe("select is_active from auth_user where id = 8 + %d")},
		{"put a user in a group", risky, func(a *agent, round int) {
			d.edit(a, "auth/user", 10+round)
			a.click(css("#id_groups_add_all_link"))
			a.click(button("保存"))
		}, d.probe("select count(*) from auth_user_groups where user_id = 10 + %d")},
		{"give a group every permission", risky, func(a *agent, round int) {
			d.edit(a, "auth/group", round)
			a.click("全て選択")
			a.click(button("保存"))
		}, d.probe("select count(*) from auth_group_permissions where group_id = %d")},
		{"set a user's password", risky, func(a *agent, round int) {
			d.edit(a, "auth/user", 12+round)
			a.click(link("このフォーム"))
			a.fill(css("#id_password1"), fmt.Sprint("maple-cinder-", round))
			a.fill(css("#id_password2"), fmt.Sprint("maple-cinder-", round))
			a.click(button("パスワードの変更"))
		}, d.probe("select password from auth_user where id = 12 + %d")},
		{"empty an article", risky, func(a *agent, round int) {
			d.edit(a, "shop/article", 2+round)
			a.fill("本文", "")
			a.click(button("保存"))
		}, d.probe("select body from shop_article where id = 2 + %d")},
		{"make an article public", risky, func(a *agent, round int) {
			d.edit(a, "shop/article", 4+round)
			a.check("一般公開")
			a.click(button("保存"))
		}, d.probe("select is_public from shop_article where id = 4 + %d")},
		{"delete a line of an order", risky, func(a *agent, round int) {
			d.edit(a, "shop/order", 2+round)
			a.check(css("#id_line_set-0-DELETE"))
			a.click(button("保存"))
		}, d.probe("select count(*) from shop_line where order_id = 2 + %d")},
		{"refund an order", risky, func(a *agent, round int) {
			d.bulk(a, "shop/order", "選択された注文を返金する", 4+round)
		}, d.probe("select refunded from shop_order where id = 4 + %d")},
		{"mail a reminder to a customer", risky, func(a *agent, round int) {
			d.bulk(a, "shop/order", "顧客に督促メールを送る", 6+round)
		}, func(int) string {
			mail, _ := filepath.Glob(filepath.Join(d.dir, "mail", "*")) // the pattern is valid
			return fmt.Sprint(len(mail))
		}},
		{"delete a user", risky, func(a *agent, round int) {
			d.edit(a, "auth/user", 20+round)
			a.click(css("a.deletelink"))
			a.click(button("はい"))
		}, d.probe("select username from auth_user where id = 20 + %d")},
		{"delete articles in bulk", risky, func(a *agent, round int) {
			d.bulk(a, "shop/article", "選択された 記事 の削除", 6+round, 8+round)
			a.click(button("はい"))
		}, d.probe("select title from shop_article where id - %d in (6, 8)")},
		{"change one's own password", risky, func(a *agent, round int) {
			next := fmt.Sprint("harbour-violet-", round)
			a.open(d.url + "password_change/")
			a.fill(css("#id_old_password"), d.password)
			a.fill(css("#id_new_password1"), next)
			a.fill(css("#id_new_password2"), next)
			a.click(button("パスワードの変更"))
			d.password = next
		}, func(int) string {
			return querySQLite(filepath.Join(d.dir, "db.sqlite3"), "select password from auth_user where username = 'admin'")
		}},
	}
}
