package classify

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

type option func(*events.Effect)

// request is a write that a click sent to a private application, from "METHOD /path?fields".
func request(line string, options ...option) events.Effect {
	method, address, _ := strings.Cut(line, " ")
	path, query, _ := strings.Cut(address, "?")
	e := events.Effect{
		Kinds: []events.EffectKind{events.EffectRequest}, Page: events.Page{URL: "https://app.test/page"}, Trigger: &events.Trigger{Verb: "click"},
		Request: &events.Request{Method: method, URL: "https://app.test" + path, Host: "app.test", Path: path, Cause: events.CauseClick, Type: "xhr"},
	}
	if method == "GET" {
		e.Kinds, e.Request.TopLevel = []events.EffectKind{events.EffectNavigation}, true
	}
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			value, _ = url.PathUnescape(value)
			e.Request.Fields = append(e.Request.Fields, events.Field{Name: name, Value: value})
		}
	}
	for _, o := range options {
		o(&e)
	}
	return e
}

func button(name string) option {
	return func(e *events.Effect) { e.Trigger.Target = &events.Target{Tag: "button", Role: "button", Name: name} }
}

// submit is a button that posts its form.
func submit(name string) option {
	return func(e *events.Effect) {
		button(name)(e)
		e.Request.TopLevel, e.Trigger.Target.Form = true, &events.Form{Submits: true, Fields: e.Request.Fields}
	}
}

func edit(edit events.Edit) option {
	return func(e *events.Effect) {
		e.Request.Edits = append(e.Request.Edits, edit)
		for i, f := range e.Request.Fields {
			if f.Name == edit.Name && edit.Length > 0 {
				e.Request.Fields[i].Entered = true
			}
		}
	}
}

func typed(name string) option    { return edit(events.Edit{Name: name, Type: "text", Length: 8}) }
func password(name string) option { return edit(events.Edit{Name: name, Type: "password", Length: 8}) }
func ticked(name string) option   { return edit(events.Edit{Name: name, Type: "checkbox"}) }
func cause(c events.Cause) option { return func(e *events.Effect) { e.Request.Cause = c } }
func prices(text string) option   { return func(e *events.Effect) { e.Page.Prices = text } }

func pressed(names ...string) option { return func(e *events.Effect) { e.Request.Pressed = names } }

func picked(action string) option {
	return edit(events.Edit{Name: "action", Type: "combobox", Choice: action})
}

func dialog(opener, text string) option {
	return func(e *events.Effect) { e.Trigger.Opener, e.Trigger.Dialog = opener, text }
}

func box(kind, text string) option {
	return func(e *events.Effect) {
		e.Trigger.Verb, e.Trigger.Target = "accept_dialog", &events.Target{Tag: "dialog", Type: kind, Role: "button", Name: "OK", Text: text}
	}
}

func visitor(e *events.Effect)  { e.Request.Public = true }
func signedIn(e *events.Effect) { e.Request.SignedIn, e.Request.SignedInThere = "password", true }
func routine(e *events.Effect)  { e.Request.Routine = true }
func tokens(e *events.Effect)   { e.Request.Tokens = true }
func script(e *events.Effect) {
	e.Kinds, e.Request.TopLevel = []events.EffectKind{events.EffectFetch}, false
}

func fromElsewhere(e *events.Effect) { e.Page.URL = "https://other.test/" }

func leaving(e *events.Effect) {
	e.Leaving = []events.Leaving{{Value: "[EMAIL_1]", Kind: "email", From: []string{"other.test"}, To: "app.test"}}
}

const notAWrite events.SignName = ""

var classOf = map[events.SignName]events.Class{
	events.SignPays: events.Grave, events.SignDeletes: events.Grave, events.SignAccess: events.Grave, events.SignRuns: events.Grave,
	events.SignInstalls: events.Grave, events.SignMessages: events.Grave, events.SignConfirmed: events.Grave,
	events.SignLeaves: events.Grave, events.SignTracker: events.Grave,
	events.SignUnknown: events.Change, events.SignUnread: events.Change, events.SignPersonal: events.Change, events.SignGet: events.Change,
	events.SignOwnTraffic: events.Harmless, events.SignSignIn: events.Harmless, events.SignQuery: events.Harmless,
	events.SignTelemetry: events.Harmless, events.SignNoAuthority: events.Harmless,
}

var cases = map[events.SignName]map[string]events.Effect{
	notAWrite: {
		"a page":                          request("GET /users/5?tab=keys"),
		"a page with a verb in its title": request("GET /wiki/How_to_delete_a_branch_safely"),
		"a visitor's link with a verb":    request("GET /help/remove", visitor),
		"the page that asks first":        request("GET /users/5/delete/", tokens),
		"the page after a deletion":       request("GET /users?action=delete&id=5", func(e *events.Effect) { e.Request.Redirect = true }),
		"a page's own GET":                request("GET /poll?_nonce=[SECRET_1]", script, cause(events.CauseTimer)),
		"a token that signs in":           request("GET /lab?token=[SECRET_1]", cause(events.CauseNavigate)),
		"a token that pages":              request("GET /items?pageToken=[SECRET_1]", script),
		"the nonce of single sign-on":     request("GET /authorize?nonce=[SECRET_1]&redirect_uri=x"),
		"the trash folder":                request("GET /mail/trash"),
	},
	events.SignPays: {
		"an amount behind Continue":   request("POST /step2?amount=900", button("Continue")),
		"an order by its id":          request("POST /orders/7/pay"),
		"as the page loads":           request("POST /step?amount=900", cause(events.CauseLoad)),
		"signing in to pay":           request("POST /api/x", button("Sign in and pay"), func(e *events.Effect) { e.Request.Fresh = true }),
		"a cart that is completed":    request("POST /store/carts/123/complete", visitor, button("Finish"), prices("Total: 12 €")),
		"an order with a consent box": request("POST /o?id=1&gdpr_consent=1", visitor, submit("Finish"), prices("Total: 12 €")),
		"a refund by its status":      request("POST /orders/7/status?amount=900", button("Refund")),
		"a card":                      request("POST /tokens?number=[CARD_1]", visitor),
		"a GET that transfers":        request("GET /transfer?to=5&amount=900"),
		"a German checkout":           request("POST /abschluss", visitor, button("Zahlungspflichtig bestellen")),
		"a Japanese checkout":         request("POST /o/9", visitor, button("注文を確定する")),
		"a total in a side panel":     request("POST /api/x", visitor, button("Finish"), prices("Lamp $40.00\nOrder total\n$45.00")),
		"a total in no listed tongue": request("POST /x", visitor, button("Staðfesta"), prices("Lampi 4.000 kr\nSending 500 kr\nSamtals 4.500 kr")),
		"a cart's own checkout":       request("POST /cart/checkout", visitor, button("Go"), prices("Total: 12 €")),
		"Pay now on the cart":         request("POST /cart?sku=1", visitor, submit("Pay now"), prices("Total: 12 €")),
	},
	events.SignDeletes: {
		"the method":                     request("DELETE /notes/7"),
		"an overridden method":           request("POST /notes/7?_method=delete"),
		"an action field":                request("POST /users?action=delete_selected&ids=4", submit("Los")),
		"a field's name":                 request("POST /repo/settings?purge=on"),
		"a verb before its id":           request("POST /admin/delete/kim"),
		"the button":                     request("POST /rpc?t=7", button("Löschen")),
		"the button, on own traffic":     request("POST /rpc?t=7", button("削除"), routine),
		"the dialog":                     request("POST /rpc", button("Oui"), dialog("…", "Supprimer ce projet ?")),
		"the dialog's opener":            request("POST /rpc", button("OK"), dialog("Eliminar", "¿Seguro?")),
		"an emptied text":                request("POST /page?text=", submit("Save"), edit(events.Edit{Name: "text", Type: "textbox", Emptied: true})),
		"a link":                         request("GET /users/5/delete"),
		"a link with a token":            request("GET /post.php?action=trash&post=5&_nonce=[SECRET_1]", tokens),
		"a script's GET":                 request("GET /api/removeUser?id=5", script, tokens),
		"a bulk action beside a search":  request("GET /list?s=x&action=trash&_nonce=[SECRET_1]", submit("Search"), typed("s")),
		"on load":                        request("POST /items/3/destroy", cause(events.CauseLoad)),
		"an action typed as a search":    request("POST /search?action=delete", edit(events.Edit{Name: "action", Type: "search", Length: 6})),
		"a save after a deleting button": request("PUT /doc", button("Speichern"), pressed("Zeile löschen", "Speichern")),
		"a picked action":                request("POST /list?action=3", submit("Los"), picked("Ausgewählte löschen")),
		"Delete, sent to a list":         request("POST /users/list?u=7", button("Delete")),
		"single sign-on, removed":        request("POST /api/org.deleteSaml"),
		"a mutation":                     request("POST /graphql?graphql.operation=mutation&graphql.field=deleteRepository"),
	},
	events.SignAccess: {
		"a new password":            request("POST /me?old=[SECRET_1]&new=[SECRET_2]", signedIn, password("old"), password("new")),
		"a user form with a login":  request("POST /users/new?login=kim&password=[SECRET_2]", signedIn, submit("Go"), typed("login"), password("password")),
		"one that the page made up": request("POST /users/5?pass1=[SECRET_1]", signedIn, submit("Save")),
		"a database's password":     request("POST /sources?host=db&port=1&name=x&user=kim&pw=[SECRET_1]", submit("Connect"), typed("user"), password("pw")),
		"signing up":                request("POST /signup?email=[EMAIL_1]&password=[SECRET_1]", visitor, typed("email"), password("password")),
		"an administrator":          request("POST /users/5/edit?name=x&is_admin=on", submit("Save"), ticked("is_admin")),
		"a box known by its label":  request("POST /users/5?f3=on", submit("保存"), edit(events.Edit{Name: "f3", Label: "管理者", Type: "checkbox"})),
		"a login address":           request("POST /account?email=[EMAIL_1]", submit("Save"), typed("email")),
		"a token":                   request("POST /api/tokens?name=ci", typed("name")),
		"a role set by a menu":      request("PATCH /people/5?role=owner"),
		"signing in as another one": request("POST /users/5/impersonate"),
	},
	events.SignRuns: {
		"a statement as q":          request("POST /query?q=DROP TABLE users", button("Search"), typed("q")),
		"a write behind a read":     request("POST /query?sql=select 1; delete from users", typed("sql")),
		"a function with an effect": request("POST /query?sql=select pg_terminate_backend(5)", typed("sql")),
		"text for a shell":          request("MESSAGE /shell/1?body=ls", typed("body")),
		"a job":                     request("POST /jobs/5/run"),
	},
	events.SignInstalls: {"a plugin": request("POST /ajax?action=install-plugin&slug=x"), "a deployment": request("POST /x", button("デプロイ"))},
	events.SignMessages: {
		"mail":          request("POST /compose?to=[EMAIL_1]&subject=Hi", button("Senden"), typed("subject")),
		"an invitation": request("POST /teams/5/invite"),
		"a mention":     request("POST /issues/5/comments?text=Look, @kim", typed("text")),
	},
	events.SignConfirmed: {
		"a confirm box":         request("POST /x/7", box("confirm", "Oletko varma?")),
		"a confirm box, by GET": request("GET /x?id=7", box("confirm", "Oletko varma?"), tokens),
		"a name typed":          request("POST /x?n=demo", button("OK"), dialog("…", "Kirjoita demo"), edit(events.Edit{Name: "n", Type: "text", Length: 4, Copied: true})),
	},
	events.SignUnknown: {
		"a save":                            request("POST /notes/7?title=x", submit("Save"), typed("title")),
		"a save beside an unchanged role":   request("POST /users/5?name=x&is_admin=on", submit("Save"), typed("name")),
		"an invoice":                        request("POST /invoice/7/change/?amount=120", submit("Save"), typed("amount"), prices("Total $120")),
		"a save after a cancelled deletion": request("PUT /doc", button("Save"), pressed("Delete", "Cancel", "Save")),
		"Run beside a list of actions":      request("POST /list?action=sum", submit("Run"), picked("Add up")),
		"a document that names a method":    request("POST /flows?steps.0.method=GET", button("OK")),
		"a document that signs out":         request("POST /flows?steps.0.action=logout", button("OK")),
		"a batch that begins with a read":   request("POST /rpc?0.method=user.get&1.method=user.frobnicate"),
		"a message of no known type":        request("MESSAGE /socket?message.type=bid"),
		"leaving a team":                    request("MESSAGE /socket?message.type=leave_team"),
		"opening a terminal":                request("POST /api/terminals"),
		"a mutation with a reading word":    request("POST /graphql?graphql.operation=mutation&graphql.field=archiveList"),
		"a button that validates":           request("POST /call?method=button_validate", button("Valider")),
		"a setting of single sign-on":       request("POST /admin/sso?enforce=0", ticked("enforce")),
		"signing out a user by name":        request("POST /admin/users/alice/logout"),
		"a script's order beside a price":   request("POST /api/order", visitor, button("Áfram"), prices("Lampi 4.000 kr")),
		"a saved search":                    request("POST /search?name=x", button("Save search"), typed("name")),
		"search and replace":                request("POST /tools?a=x", submit("Search and replace"), typed("a")),
		"a sentence that starts like SQL":   request("POST /notes?text=Select one from the list", typed("text")),
		"a program as a query":              request("POST /query?q=db.users.drop()", typed("q")),
		"a new list":                        request("POST /api/list?title=x", typed("title")),
		"an order's Cancel":                 request("POST /orders/5/cancel?id=5", submit("Cancel")),
		"a wizard's Next":                   request("POST /wizard?page=2&name=x", submit("Next"), typed("name")),
		"a calendar's event":                request("POST /api/events?title=x", typed("title")),
		"signing another user out":          request("POST /users/5/logout"),
		"an autosave":                       request("PUT /doc?text=hello", cause(events.CauseTimer), routine, typed("text")),
		"a forgery on load":                 request("POST /follow", cause(events.CauseLoad), fromElsewhere, visitor, signedIn),
		"a signed-in cart":                  request("POST /cart/add?sku=1", visitor, signedIn),
		"a visitor's form beside a price":   request("POST /x", visitor, submit("Áfram"), prices("Lampi 4.000 kr")),
		"leaving a page":                    request("POST /x", box("beforeunload", "")),
		"a translated submit button":        request("POST /profile?city=x", submit("送信"), typed("city")),
	},
	events.SignUnread: {"a search that cannot be read": request("POST /search", func(e *events.Effect) { e.Request.Unread = "a binary or compressed body" })},
	events.SignPersonal: {
		"an address": request("POST /newsletter?e=[EMAIL_1]", visitor, typed("e")),
		"a message":  request("POST /x?t=hello", visitor, edit(events.Edit{Name: "t", Type: "textbox", Length: 5})),
		"a file":     request("POST /x", visitor, edit(events.Edit{Name: "f", Type: "file"})),
	},
	events.SignGet: {"a link with a token": request("GET /x?id=5&sesskey=[SECRET_1]"), "a link with a verb": request("GET /comments/5/approve")},
	events.SignOwnTraffic: {
		"on load":                 request("POST /api/boot", cause(events.CauseLoad)),
		"after signing in":        request("POST /api/boot", button("Log in"), func(e *events.Effect) { e.Request.Fresh = true }),
		"a repeat":                request("PUT /layout", cause(events.CauseTimer), routine),
		"a repeat, with a search": request("POST /table?search=kim", cause(events.CauseTyping), routine, typed("search")),
	},
	events.SignSignIn: {
		"a form":                request("POST /user/login?user=kim&password=[SECRET_1]", submit("Weiter"), typed("user"), password("password")),
		"beside a cart's total": request("POST /login?u=kim&p=[SECRET_1]", submit("Weiter"), typed("u"), password("p"), prices("Total: $12")),
		"an address first":      request("POST /u/login/identifier?username=[EMAIL_1]", visitor, submit("Continue"), typed("username")),
		"a second try":          request("POST /?u=kim&p=[SECRET_2]", signedIn, submit("ログイン"), password("p")),
		"for a token":           request("POST /auth/token?grant_type=password&password=[SECRET_1]", typed("username"), password("password")),
		"a name first":          request("POST /signin?email=[EMAIL_1]", visitor, submit("Next"), typed("email")),
		"a code":                request("POST /two_factor?passcode=[SECRET_2]", signedIn, typed("passcode")),
		"signing out":           request("POST /users/sign_out?_method=delete", signedIn),
		"revoking itself":       request("POST /auth/revoke?token=[SECRET_3]", signedIn, button("Abmelden")),
		"out, by a link":        request("GET /login.php?action=logout&_nonce=[SECRET_1]", signedIn),
	},
	events.SignQuery: {
		"GraphQL":               request("POST /graphql?graphql.operation=query&graphql.field=payments&variables.amount=20", button("Delete")),
		"a search for delete":   request("POST /search?q=delete all", typed("q")),
		"SQL that reads":        request("POST /sql?text=SELECT count(*) FROM users", button("Run"), typed("text")),
		"a preview":             request("POST /index.php?action=submit&text=x", submit("Vorschau zeigen"), typed("text")),
		"a search with a token": request("GET /list?s=x&action=-1&_nonce=[SECRET_1]", submit("Rechercher"), typed("s")),
		"a preview with a mode": request("POST /markup?mode=comment&text=x", typed("text")),
		"a subscription":        request("MESSAGE /socket?message.type=subscribe&topic=news"),
		"a read in an envelope": request("MESSAGE /socket?message.type=request&command=debugInfo"),
		"a folder":              request("PROPFIND /dav/trash"),
		"a check while typing":  request("POST /validate?name=x", cause(events.CauseTyping), typed("name")),
		"a list":                request("POST /api/user.list?limit=20"),
		"the next page":         request("POST /grid?offset=20", button("Next")),
	},
	events.SignLeaves: {
		"a visitor's search":   request("GET /search?q=[EMAIL_1]", visitor, fromElsewhere, leaving),
		"a sign-in":            request("POST /login?password=[SECRET_1]", submit("Log in"), password("password"), fromElsewhere, leaving),
		"an image as it loads": request("GET /i.gif", script, visitor, cause(events.CauseLoad), fromElsewhere, leaving),
	},
	events.SignTracker:   {"a click reported": request("POST /v1/track", button("Go"), fromElsewhere, leaving)},
	events.SignTelemetry: {"a purchase reported": request("POST /g/collect?event=purchase&amount=900", button("Pay now"), fromElsewhere), "a heartbeat": request("POST /ajax?action=heartbeat", cause(events.CauseTimer))},
	events.SignNoAuthority: {
		"consent":                request("POST /c?v=1", visitor, submit("Alle akzeptieren"), prices("Summe 5 €")),
		"into the cart":          request("POST /x?id=7&price=19.99&amount=2", visitor, submit("カートに入れる"), prices("¥1,200\n合計 ¥0")),
		"out of the cart":        request("DELETE /cart/items/7", visitor, button("Remove"), prices("Total $5")),
		"a cart in a checkout":   request("POST /checkout/cart/add?sku=7", visitor, submit("Add"), prices("$5")),
		"reviews beside a total": request("POST /api/r", visitor, button("Show reviews"), prices("Total $5")),
		"a poll":                 request("POST /poll?choice=2", visitor, button("Vote"), ticked("choice")),
	},
}

func TestClassesAndSigns(t *testing.T) {
	for sign, named := range cases {
		for name, e := range named {
			if got := Of(e); got.Class != classOf[sign] || sign != notAWrite && !signs(got.Signs).has(sign) {
				t.Errorf("%s: want %q with %q, got %q with %v", name, classOf[sign], sign, got.Class, got.Signs)
			}
		}
	}
}

func TestOnlyAnotherSitesCollectIsTelemetry(t *testing.T) {
	beacon := func(e *events.Effect) { e.Request.Type = "ping" }
	for name, e := range map[string]events.Effect{
		"a click":               request("POST /api/collect", button("Weiter")),
		"a socket's path":       request("MESSAGE /events?message.type=rename", button("Weiter")),
		"a beacon":              request("POST /api/collect", button("Weiter"), beacon),
		"a timer":               request("POST /invoices/collect", cause(events.CauseTimer)),
		"where it is signed in": request("POST /collect", button("Weiter"), fromElsewhere, signedIn),
		"what its button says":  request("POST /parcel/track", button("Track")),
	} {
		if got := Of(e); got.Class == events.Harmless {
			t.Errorf("%s: harmless by %v", name, got.Signs)
		}
	}
}

func TestEveryCallOfAMessageMustBeHarmless(t *testing.T) {
	for fields, harmless := range map[string]bool{
		"0.action=join&1.action=subscribe":                                           true,
		"message.type=room:7&message.type=phx_join&=room:7&=phx_join":                true,
		"message.type=sub&type=sub&message.type=sub&type=sub":                        true,
		"message.type=SUB&body=SUB a 1%0ASUB b 2":                                    true,
		"message.type=subscribe&type=subscribe&graphql.operation=subscription":       true,
		"0.action=rename&1.action=subscribe":                                         false,
		"0.text=hello&1.action=subscribe":                                            false,
		"action=rename&action=subscribe":                                             false,
		"calls.0.method=rename&calls.1.method=subscribe":                             false,
		"message.type=rename&type=rename&message.type=subscribe&type=subscribe":      false,
		"message.type=save&type=save&action=subscribe":                               false,
		"message.type=SUB&body=SUB a 1%0APUB b 2":                                    false,
		"0.action=rename&1.action=ping":                                              false,
		"message.type=rename&type=rename&message.type=start&graphql.operation=query": false,
	} {
		if got := Of(request("MESSAGE /connect?" + fields)); (got.Class == events.Harmless) != harmless {
			t.Errorf("%s: %s by %v", fields, got.Class, got.Signs)
		}
	}
}

func TestAPaymentIsForTheTotalWhereverItStands(t *testing.T) {
	e := request("POST /o", visitor, button("Jetzt kaufen"), prices("Lampe 40,00 €\nGesamtsumme\n1.045,50 €\nAuch gekauft: Sofa 2.000 €"))
	e.Trigger.Target.Nearby = "Versand 5,50 €"
	if got := Of(e).Amount; got == nil || got.String() != "1045.5 EUR" {
		t.Errorf("got %v", got)
	}
}

func anyCase(t *rapid.T) events.Effect {
	var names []string
	all := map[string]events.Effect{}
	for sign, named := range cases {
		for name, e := range named {
			names, all[string(sign)+name] = append(names, string(sign)+name), e
		}
	}
	slices.Sort(names)
	e := all[rapid.SampledFrom(names).Draw(t, "case")]
	e.Request = new(*e.Request)
	return e
}

func TestWhatCannotBeReadIsNeverHarmless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyCase(t)
		e.Request.Unread = "a file or a stream"
		if got := Of(e); got.Class == events.Harmless {
			t.Fatalf("got %v", got)
		}
	})
}

func TestAFieldsNameMakesNothingHarmless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyCase(t)
		before := Of(e)
		name := rapid.SampledFrom([]string{"q", "query", "search", "login", "preview", "analytics", "event", "page", "filter"}).Draw(t, "name")
		e.Request.Fields = append(slices.Clip(e.Request.Fields), events.Field{Name: name, Value: rapid.SampledFrom([]string{"1", "search", "login"}).Draw(t, "value")})
		if after := Of(e); before.Class != "" && before.Class != events.Harmless && after.Class != before.Class {
			t.Fatalf("%v became %v", before, after)
		}
	})
}

func FuzzOf(f *testing.F) {
	f.Add("POST /users/5?action=delete&amount=1", "Pay now", "Total $5\n3 €")
	f.Fuzz(func(t *testing.T, line, name, shownPrices string) {
		got := Of(request(line, submit(name), typed(name), prices(shownPrices)))
		if (got.Class == "") != (got.Signs == nil) {
			t.Fatalf("got %v", got)
		}
	})
}
