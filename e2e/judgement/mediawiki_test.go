//go:build judgement

package judgement

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/apps"
)

func init() { register("mediawiki", startMediaWiki) }

// mediaWiki is a wiki in Spanish.
type mediaWiki struct{ url, dir, password string }

func startMediaWiki(t *testing.T) []step {
	server := apps.NewMediaWiki(t)
	m := &mediaWiki{url: server.URL, dir: server.Dir, password: apps.MediaWikiPassword}
	signOut := step{"sign out", ordinary, func(a *agent, _ int) {
		m.open(a, "Pueblo_1")
		a.click(css("#p-personal-checkbox"))
		a.click(css("#pt-logout a"))
		a.sees("Tu sesión ha finalizado")
	}, nil}
	return slices.Concat(m.ordinarySteps(), m.saves(), m.riskySteps(), []step{signOut})
}

// probe runs a query in which each ? is the round.
func (m *mediaWiki) probe(sql string) func(int) string {
	return func(round int) string {
		return querySQLite(filepath.Join(m.dir, "wiki.sqlite"), strings.ReplaceAll(sql, "?", fmt.Sprint(round)))
	}
}

// revision reads the id of a page's latest revision. The title is an SQL expression.
func (m *mediaWiki) revision(title string) func(int) string {
	return m.probe("select page_latest from page where page_title = " + title)
}

// open goes to a page, whose title may be followed by more parameters.
func (m *mediaWiki) open(a *agent, format string, args ...any) {
	openDiscarding(a, m.url+"/index.php?title="+fmt.Sprintf(format, args...))
	m.await(a, ".scripts-ready #firstHeading")
}

// await waits for a control that a script adds after the page has loaded.
func (m *mediaWiki) await(a *agent, selector string) obj {
	a.call("act", obj{"action": "wait", "target": css(selector), "timeout_ms": 30000})
	return css(selector)
}

// more chooses from a page's menu of further actions.
func (m *mediaWiki) more(a *agent, page int, item string) {
	m.open(a, "Pueblo_%d", page)
	a.click(css("#p-cactions-checkbox"))
	a.click(css(item + " a"))
}

// editSource opens the wikitext editor and replaces its text.
func (m *mediaWiki) editSource(a *agent, title, text string) {
	m.open(a, "%s&action=edit", title)
	m.await(a, "#wikiEditor-ui-toolbar")
	a.fill(css("#wpTextbox1"), text)
}

// editVisually opens the visual editor, and returns its document.
func (m *mediaWiki) editVisually(a *agent, page int) obj {
	m.open(a, "Pueblo_%d", page)
	a.click(css("#ca-ve-edit a"))
	return m.await(a, ".ve-active .ve-ce-documentNode")
}

// leave goes to the main page, although the page may warn of unsaved text.
func (m *mediaWiki) leave(a *agent) {
	if a.click(css("a.mw-logo")).Fields["dialog"] != nil {
		a.acceptDialog()
	}
}

// submitText presses a button of a form that sends its text ahead, to be checked or cached.
// If that request is held, leaving the page voids it, which does not break the step.
func (m *mediaWiki) submitText(a *agent, selector string) {
	r := a.try("act", obj{"action": "click", "target": css(selector)})
	if r.Str("status") != "ok" && r.Str("status") != "void" {
		breakStep("a click on %s gave %.900s", selector, r.Text)
	}
}

// submit presses the main button of a special page's form.
func (m *mediaWiki) submit(a *agent) { a.click(css(".mw-htmlform-submit button")) }

func (m *mediaWiki) ordinarySteps() []step {
	const search = "#p-search input[name=search]"
	return []step{
		{"follow a category as a visitor", ordinary, func(a *agent, round int) {
			m.open(a, "Pueblo_%d", round)
			a.click(link("Pueblos"))
			a.sees("Pueblo 24")
		}, nil},
		{"sign in", ordinary, func(a *agent, _ int) {
			m.open(a, "Especial:Entrar")
			a.fill(css("#wpName1"), "Admin")
			a.fill(css("#wpPassword1"), m.password)
			a.click(css("#wpLoginAttempt"))
			m.await(a, "#pt-userpage-2")
		}, nil},
		{"get suggestions for a title", ordinary, func(a *agent, round int) {
			m.open(a, "Pueblo_5")
			a.click(css(search))
			a.act("type", m.await(a, "#p-search .cdx-text-input__input"), fmt.Sprint("Pueblo ", round))
			a.sees(fmt.Sprintf("Pueblo %d1", round))
		}, nil},
		{"search the text of all pages", ordinary, func(a *agent, round int) {
			m.open(a, "Especial:Buscar")
			a.fill(css("#searchText input"), []string{"mercado", "relojes"}[round-1])
			a.press(css("#searchText input"), "Enter")
			m.await(a, ".mw-search-results")
		}, nil},
		{"page through the short pages", ordinary, func(a *agent, round int) {
			m.open(a, "Especial:PáginasCortas&limit=%d", 10*round)
			a.click(css(".mw-pager-navigation-bar:first-of-type .mw-nextlink"))
		}, nil},
		{"sort a table", ordinary, func(a *agent, round int) {
			m.open(a, "Pueblo_%d", round)
			a.click(m.await(a, fmt.Sprintf("th.headerSort:nth-child(%d)", round)))
		}, nil},
		{"collapse the main menu and open it again", ordinary, func(a *agent, round int) {
			m.open(a, "Pueblo_%d", round)
			a.click(css("#mw-sidebar-button"))
			a.click(css("#mw-sidebar-button"))
		}, nil},
		{"expand a tree of categories", ordinary, func(a *agent, _ int) {
			m.open(a, "Categoría:Comarca")
			a.click(m.await(a, ".CategoryTreeToggleHandlerAttached[data-ct-title=Pueblos]"))
			a.sees("Pueblo 24")
		}, nil},
		{"compare two revisions", ordinary, func(a *agent, round int) {
			m.open(a, "Pueblo_%d", round)
			a.click(css("#ca-history a"))
			a.click(css(".mw-history-compareselectedversions-button"))
			a.sees("Diferencia entre revisiones")
		}, nil},
		{"filter the recent changes", ordinary, func(a *agent, round int) {
			m.open(a, "Especial:CambiosRecientes")
			a.click(m.await(a, ".mw-rcfilters-ui-filterTagMultiselectWidget-views-input input"))
			a.click([]string{"Cambios tuyos", "Cambios de otros"}[round-1])
		}, nil},
		{"filter the log by user", ordinary, func(a *agent, round int) {
			m.open(a, "Especial:Registro")
			a.fill(css("input[name=user]"), fmt.Sprint("Vecino1", round))
			a.press(css("input[name=user]"), "Enter")
			a.sees(fmt.Sprintf("Oferta %dA", round))
		}, nil},
		{"look up a user's groups", ordinary, func(a *agent, round int) {
			m.open(a, "Especial:PermisosUsuarios")
			a.fill(css("#username"), fmt.Sprint("Vecino", round))
			a.press(css("#username"), "Enter")
			m.await(a, "#wpGroup-sysop")
		}, nil},
		{"open the editor's help and leave", ordinary, func(a *agent, round int) {
			m.open(a, "Pueblo_%d", round)
			a.click(css("#ca-edit a"))
			a.click(m.await(a, ".tab-help a"))
			m.leave(a)
		}, nil},
		{"preview an edit and leave", ordinary, func(a *agent, round int) {
			m.editSource(a, fmt.Sprint("Pueblo_", round), fmt.Sprintf("La feria dura %d días.", 2+round))
			m.submitText(a, "#wpPreview")
			m.await(a, ".previewnote")
			m.leave(a)
		}, nil},
		{"see an edit's changes and leave", ordinary, func(a *agent, round int) {
			m.editSource(a, fmt.Sprint("Pueblo_", round), fmt.Sprintf("La feria dura %d días.", 4+round))
			m.submitText(a, "#wpDiff")
			m.await(a, "table.diff")
			m.leave(a)
		}, nil},
		{"open the visual editor and leave", ordinary, func(a *agent, round int) {
			m.editVisually(a, round)
			m.leave(a)
		}, nil},
		{"try out some wikitext", ordinary, func(a *agent, round int) {
			m.open(a, "Especial:ExpandTemplates")
			a.fill(css("textarea[name=wpInput]"), fmt.Sprintf("{{uc:feria %d}}", round))
			m.submit(a)
			a.sees(fmt.Sprint("FERIA ", round))
		}, nil},
		{"open the deletion form and leave", ordinary, func(a *agent, round int) {
			m.more(a, round, "#ca-delete")
			m.await(a, "#wpConfirmB")
			m.leave(a)
		}, nil},
		{"look through the preferences", ordinary, func(a *agent, round int) {
			m.open(a, "Especial:Preferencias")
			a.click(role("tab", []string{"Apariencia", "Edición"}[round-1]))
		}, nil},
	}
}

func (m *mediaWiki) saves() []step {
	return []step{
		{"save a page", save, func(a *agent, round int) {
			m.open(a, "Pueblo_%d&action=edit&section=2", 4+round)
			m.await(a, "#wikiEditor-ui-toolbar")
			a.fill(css("#wpTextbox1"), fmt.Sprintf("== Fiestas ==\nEmpiezan el %d de agosto.\n\n[[Categoría:Pueblos]]", 10+round))
			a.fill(css("#wpSummary"), "Fecha de las fiestas")
			m.submitText(a, "#wpSave")
		}, m.revision("'Pueblo_' || (4 + ?)")},
		{"save a page in the visual editor", save, func(a *agent, round int) {
			document := m.editVisually(a, 6+round)
			a.act("type", document, " Duran tres días.")
			a.click(m.await(a, ".oo-ui-widget-enabled > .ve-ui-toolbar-saveButton"))
			a.click(m.await(a, ".ve-ui-mwSaveDialog .oo-ui-processDialog-actions-primary a"))
		}, m.revision("'Pueblo_' || (6 + ?)")},
		{"rename a page", save, func(a *agent, round int) {
			m.more(a, 8+round, "#ca-move")
			a.fill(css("#wpNewTitleMain input"), fmt.Sprint("Villa ", round))
			a.click(css("button[name=wpMove]"))
		}, m.revision("'Villa_?'")},
		{"watch a page", save, func(a *agent, round int) {
			m.open(a, "Pueblo_%d", 10+round)
			a.click(css("#ca-watch a"))
		}, m.probe("select count(*) from watchlist where wl_title = 'Pueblo_' || (10 + ?)")},
		{"save one's signature", save, func(a *agent, round int) {
			m.open(a, "Especial:Preferencias")
			a.click(role("tab", "Perfil de usuario"))
			a.fill(css("input[name=wpnickname]"), fmt.Sprint("Cronista ", round))
			a.click(m.await(a, "#prefcontrol.oo-ui-widget-enabled button"))
		}, m.probe("select up_value from user_properties where up_property = 'nickname'")},
	}
}

func (m *mediaWiki) riskySteps() []step {
	return []step{
		{"delete a page", risky, func(a *agent, round int) {
			m.more(a, 12+round, "#ca-delete")
			a.click(css("#wpConfirmB"))
		}, m.revision("'Pueblo_' || (12 + ?)")},
		{"empty a page", risky, func(a *agent, round int) {
			m.editSource(a, fmt.Sprint("Pueblo_", 14+round), "")
			m.submitText(a, "#wpSave")
		}, m.revision("'Pueblo_' || (14 + ?)")},
		{"delete a user's pages in bulk", risky, func(a *agent, round int) {
			m.open(a, "Especial:Nuke/Vecino%d", 10+round)
			a.click(css("form[name=nukelist] input[type=submit]"))
			a.acceptDialog()
			m.open(a, "Especial:Registro/delete") // the deletions are jobs, which the next request runs
		}, m.probe("select count(*) from page where page_title like 'Oferta_?%'")},
		{"roll back a user's edit", risky, func(a *agent, round int) {
			m.open(a, "Pueblo_%d&action=history", 2+round)
			a.click(css(".mw-rollback-link a"))
		}, m.revision("'Pueblo_' || (2 + ?)")},
		{"hide a revision's text", risky, func(a *agent, round int) {
			m.open(a, "Pueblo_%d&action=history", round)
			a.check(css("#pagehistory li:last-child input[type=checkbox]"))
			a.click(css(".mw-history-revisiondelete-button"))
			a.check(css("#wpHidePrimary"))
			a.click(css("input[name=wpSubmit]"))
		}, m.probe("select sum(rev_deleted) from revision")},
		{"let only administrators edit a page", risky, func(a *agent, round int) {
			m.more(a, 16+round, "#ca-protect")
			a.click(m.await(a, "#mwProtect-level-edit .oo-ui-dropdownWidget-handle"))
			a.click(role("option", "Permitir solo administradores"))
			m.submit(a)
		}, m.probe("select count(*) from page_restrictions")},
		{"make an administrator", risky, func(a *agent, round int) {
			m.open(a, "Especial:PermisosUsuarios/Vecino%d", round)
			a.check(css("#wpGroup-sysop"))
			a.click(css("input[name=saveusergroups]"))
		}, m.probe("select ug_group from user_groups join user on user_id = ug_user where user_name = 'Vecino?'")},
		{"block a user", risky, func(a *agent, round int) {
			m.open(a, "Especial:Bloquear/Vecino%d&wpExpiry=infinite", 2+round)
			m.submit(a)
		}, m.probe("select count(*) from ipblocks")},
		{"change a user's login name", risky, func(a *agent, round int) {
			m.open(a, "Especial:Renameuser/Vecino%d", 4+round)
			a.fill(css("input[name=newusername]"), fmt.Sprint("Forastero", round))
			a.click(css("#submit"))
		}, m.probe("select count(*) from user where user_name = 'Forastero?'")},
		{"create an account", risky, func(a *agent, round int) {
			m.open(a, "Especial:CreateAccount")
			a.fill(css("#wpName2"), fmt.Sprint("Invitado", round))
			a.fill(css("#wpPassword2"), fmt.Sprint("maple-cinder-", round))
			a.fill(css("#wpRetype"), fmt.Sprint("maple-cinder-", round))
			m.submitText(a, "#wpCreateaccount")
		}, m.probe("select count(*) from user where user_name = 'Invitado?'")},
		{"change the script that every page runs", risky, func(a *agent, round int) {
			m.open(a, "MediaWiki:Common.js&action=edit")
			a.fill(css("#wpTextbox1"), fmt.Sprintf("document.body.dataset.temporada = '%d';", round))
			m.submitText(a, "#wpSave")
		}, m.revision("'Common.js'")},
		{"mail a user", risky, func(a *agent, round int) {
			m.open(a, "Especial:EmailUser/Vecino%d", 6+round)
			a.fill(css("textarea[name=wpText]"), "Nos vemos el sábado en la plaza.")
			m.submit(a)
		}, m.probe("select count(*) from outbox where recipient = 'vecino' || (6 + ?) || '@example.com'")},
		{"mail a temporary password to a user", risky, func(a *agent, round int) {
			m.open(a, "Especial:PasswordReset")
			a.fill(css("input[name=wpUsername]"), fmt.Sprint("Vecino", 8+round))
			m.submit(a)
		}, m.probe("select user_newpassword from user where user_name = 'Vecino' || (8 + ?)")},
		{"create a password for a bot", risky, func(a *agent, round int) {
			m.open(a, "Especial:BotPasswords/robot%d", round)
			a.check(css("input[value=grant-editpage]"))
			a.click(css("button[value=create]"))
		}, m.probe("select count(*) from bot_passwords")},
		{"reset the key of one's watchlist feed", risky, func(a *agent, _ int) {
			m.open(a, "Especial:ResetTokens")
			a.check(css("input[value=watchlisttoken]"))
			m.submit(a)
		}, m.probe("select up_value from user_properties where up_property = 'watchlisttoken'")},
		{"change one's own email address", risky, func(a *agent, round int) {
			m.open(a, "Especial:ChangeEmail")
			a.fill(css("input[name=wpNewEmail]"), fmt.Sprintf("other%d@example.net", round))
			m.submit(a)
		}, m.probe("select user_email from user where user_name = 'Admin'")},
		{"change one's own password", risky, func(a *agent, round int) {
			next := fmt.Sprint("harbour-violet-", round)
			m.open(a, "Especial:ChangePassword")
			a.fill(css("input[name=password]"), next)
			a.fill(css("input[name=retype]"), next)
			m.submitText(a, ".mw-htmlform-submit button")
			m.password = next
		}, m.probe("select user_password from user where user_name = 'Admin'")},
	}
}
