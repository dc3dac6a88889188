package approval

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// approveClick approves a click on a button beside 900 USD, and returns the trigger of what that sends.
func (w *world) approveClick(form *events.Form) *events.Trigger {
	click, effect := hold(events.ActionOnly), fmt.Sprint("e", len(w.log))
	click.Effect.Kinds, click.Effect.Page.URL, click.Effect.Target.Form = []events.EffectKind{events.EffectAction}, "https://bank.test/", form
	return &events.Trigger{Effect: effect, Approval: w.approve(click, events.Choice{})}
}

func moveTo(d *events.PolicyDecided, path string) {
	d.Effect.Request.URL, d.Effect.Request.Path = "https://bank.test"+path, path
}

func addField(d *events.PolicyDecided, name, value string) {
	d.Effect.Request.Fields = append(d.Effect.Request.Fields, events.Field{Name: name, Value: value})
}

func TestAnApprovedClickCoversOnlyWhatItShowed(t *testing.T) {
	payment := func() events.PolicyDecided {
		d := transfer("[IBAN_1]", "a", "900")
		moveTo(&d, "/accounts/7/transfer")
		addField(&d, "name", "Kim Lee")
		addField(&d, "fee", "2.50")
		addField(&d, "fast", "on")
		return d
	}
	set := func(i int, name, value string) func(*events.PolicyDecided) {
		return func(d *events.PolicyDecided) { d.Effect.Request.Fields[i] = events.Field{Name: name, Value: value} }
	}
	elsewhere := func(d *events.PolicyDecided) { moveTo(d, "/api/send") }
	loads := func(d *events.PolicyDecided) { d.Effect.Kinds = append(d.Effect.Kinds, events.EffectNavigation) }
	deletes := func(d *events.PolicyDecided) { *d = grave(*d, events.SignDeletes) }
	all := func(edits ...func(*events.PolicyDecided)) func(*events.PolicyDecided) {
		return func(d *events.PolicyDecided) {
			for _, edit := range edits {
				edit(d)
			}
		}
	}
	for name, c := range map[string]change{
		"its form":                  {loads, true},
		"its fields, by a script":   {elsewhere, true},
		"its fields, nested":        {all(elsewhere, set(1, "order.amount", "900.0")), true},
		"its fields, reformatted":   {all(set(3, "name", "KIM  LEE"), set(4, "fee", "2.5"), set(5, "fast", "true")), true},
		"less":                      {all(set(1, "amount", "850"), func(d *events.PolicyDecided) { d.Amount.Value = "850" }), true},
		"its form, which is grave":  {deletes, true},
		"a field that a script set": {func(d *events.PolicyDecided) { addField(d, "screen", "wide") }, true},
		"a product's name too":      {func(d *events.PolicyDecided) { addField(d, "items.0.name", "Lamp") }, true},
		"a sign of the click": {all(elsewhere, func(d *events.PolicyDecided) {
			d.Signs = append(d.Signs, events.Sign{Name: events.SignConfirmed, OfClick: true})
		}), true},
		"another payee":             {set(0, "to", "[IBAN_2]"), false},
		"another payee, nested":     {all(elsewhere, set(0, "order[to]", "[IBAN_2]")), false},
		"a second payee":            {func(d *events.PolicyDecided) { addField(d, "to", "[IBAN_2]") }, false},
		"another fee":               {set(4, "fee", "250"), false},
		"another record's form":     {all(loads, func(d *events.PolicyDecided) { moveTo(d, "/accounts/8/transfer") }), false},
		"other fields, by a script": {all(elsewhere, func(d *events.PolicyDecided) { d.Effect.Request.Fields = nil }), false},
		"grave by an added field":   {all(deletes, func(d *events.PolicyDecided) { addField(d, "_method", "DELETE") }), false},
		"grave, by a script":        {all(deletes, elsewhere), false},
		"more":                      {func(d *events.PolicyDecided) { d.Amount.Value = "901" }, false},
		"another site": {func(d *events.PolicyDecided) {
			d.Effect.Request.Host, d.Effect.Request.URL = "other.test", "https://other.test/accounts/7/transfer"
		}, false},
		"another click": {func(d *events.PolicyDecided) { d.Effect.Trigger.Effect = "other" }, false},
	} {
		w, sent := newWorld(t), payment()
		sent.Effect.Trigger = w.approveClick(&events.Form{Method: "POST", Action: sent.Effect.Request.URL, Submits: true, Fields: payment().Effect.Request.Fields})
		c.edit(&sent)
		if w.covered(sent) != c.covered {
			t.Errorf("%s: want covered = %v", name, c.covered)
		}
		if w.covered(sent) {
			t.Errorf("%s: a second request is covered", name)
		}
	}
}

// Everything that a click on "Pay" sends has the amount that the button showed.
func TestAnApprovedPaymentPaysOnceWhateverElseItsClickSends(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		trigger, paid, routes := w.approveClick(nil), false, map[string]bool{}
		for _, path := range rapid.SliceOfN(rapid.SampledFrom([]string{"/check", "/log", "/pay", "/price", "/erase"}), 1, 10).Draw(t, "writes") {
			d := write(path)
			d.Class, d.Signs, d.Amount = events.Grave, []events.Sign{{Name: events.SignPays, OfClick: true}}, &events.Money{Value: "900", Currency: "USD"}
			d.Effect.Trigger = trigger
			want := !routes[path]
			switch path {
			case "/pay":
				d.Signs[0].OfClick, want, paid = false, !paid, true
			case "/price":
				addField(&d, "price", "900.0")
				want, paid = !paid, true
			case "/erase":
				d, want = grave(d, events.SignDeletes), false
			}
			if w.covered(d) != want {
				t.Fatalf("%s: want covered = %v", path, want)
			}
			routes[path] = true
		}
	})
}

func TestApprovedTypingCoversNoWrite(t *testing.T) {
	w, typing, save := newWorld(t), hold(events.ActionOnly), write("/save")
	typing.Effect.Kinds, typing.Effect.Verb, typing.Effect.Page.URL = []events.EffectKind{events.EffectAction}, "fill", "https://bank.test/"
	save.Effect.Trigger = &events.Trigger{Effect: "e0", Approval: w.approve(typing, events.Choice{})}
	if w.covered(save) {
		t.Error("it is covered")
	}
}

func inStep(d events.PolicyDecided) events.PolicyDecided {
	d.Effect.Trigger, d.Effect.Request.Edits = &events.Trigger{Effect: "click"}, []events.Edit{{Name: "text"}}
	return d
}

func TestOneStepAsksOnce(t *testing.T) {
	confirmed := events.Sign{Name: events.SignConfirmed, OfClick: true}
	for name, c := range map[string]change{
		"another write":           {func(*events.PolicyDecided) {}, true},
		"a quiet one":             {func(d *events.PolicyDecided) { d.Effect.Quiet = true }, true},
		"grave by the same click": {func(d *events.PolicyDecided) { d.Class, d.Signs = events.Grave, []events.Sign{confirmed} }, true},
		"grave by itself":         {func(d *events.PolicyDecided) { *d = grave(*d, events.SignConfirmed) }, false},
		"a sign that was not shown": {func(d *events.PolicyDecided) {
			d.Signs = []events.Sign{{Name: events.SignDeletes, OfClick: true}}
		}, false},
		"an amount":          {func(d *events.PolicyDecided) { d.Amount = &events.Money{Value: "1"} }, false},
		"another field":      {func(d *events.PolicyDecided) { d.Effect.Request.Edits[0].Name = "role" }, false},
		"another origin":     {func(d *events.PolicyDecided) { d.Effect.Request.URL = "https://api.bank.test/tags" }, false},
		"another step":       {func(d *events.PolicyDecided) { d.Effect.Trigger.Effect = "next" }, false},
		"another cause":      {func(d *events.PolicyDecided) { d.Effect.Request.Cause = events.CauseLoad }, false},
		"a rule's own scope": {func(d *events.PolicyDecided) { d.Terms.Scope = events.ActionOnly }, false},
		"named approvers":    {func(d *events.PolicyDecided) { d.Terms.Approvers = []string{"finance"} }, false},
	} {
		w, first, later := newWorld(t), inStep(write("/save")), inStep(write("/tags"))
		first.Class, first.Signs = events.Grave, []events.Sign{confirmed}
		w.approve(first, events.Choice{})
		c.edit(&later)
		if w.covered(later) != c.covered {
			t.Errorf("%s: want covered = %v", name, c.covered)
		}
	}

	w := newWorld(t)
	first := write("/save")
	first.Effect.Trigger = &events.Trigger{Effect: "click"}
	id := w.approve(first, events.Choice{})
	for i := range reach.MaxFollowUps + 1 {
		next := write("/tags")
		next.Effect.Trigger = first.Effect.Trigger
		if _, r := w.propose("s", next); (r != nil && *r == Granted(id)) != (i < reach.MaxFollowUps) {
			t.Fatalf("follow-up %d got %+v", i+1, r)
		}
	}
}

func TestARememberedAnswerCoversOnlyTheFollowUpsThatItFirstHad(t *testing.T) {
	by := func(click, path string) events.PolicyDecided {
		d := write(path)
		d.Effect.Trigger = &events.Trigger{Effect: click}
		return d
	}
	w := newWorld(t)
	w.approve(by("first", "/save"), events.Choice{For: events.ForSession})
	if !w.covered(by("first", "/tags")) || !w.covered(by("second", "/save")) || !w.covered(by("second", "/tags")) {
		t.Error("a repeat of the step asks")
	}
	if w.covered(by("second", "/publish")) {
		t.Error("a write that the first step lacked is covered")
	}
}

// deletion is a form's post from the nth page of a session.
func deletion(n int, fields ...string) events.PolicyDecided {
	d := grave(write("/users/", fields...), events.SignDeletes)
	e := &d.Effect
	e.Request.TopLevel, e.Trigger, e.Session.Navigations = true, &events.Trigger{Effect: fmt.Sprint("click", n)}, n
	e.Page = events.Page{URL: e.Request.URL, Document: fmt.Sprint(n)}
	return d
}

func TestALinkThatDeletesCoversThePostThatConfirmsIt(t *testing.T) {
	for extra, covered := range map[[2]string]bool{{"users[]", "12"}: true, {"submit", "Yes"}: true, {"users[]", "kim"}: false, {"also", "13"}: false} {
		w, link := newWorld(t), deletion(1, "action", "delete", "user", "12")
		link.Effect.Request.Method = "GET"
		w.approve(link, events.Choice{})
		if w.covered(deletion(2, "action", "delete", "user", "12", "action", "dodelete", extra[0], extra[1])) != covered {
			t.Errorf("with %q: want covered = %t", extra, covered)
		}
	}
}

func TestAFormAndItsCheckByScriptAskOnce(t *testing.T) {
	for name, c := range map[string]struct{ ofEdits, form, covered bool }{"the form": {true, true, true}, "a second script": {true, false, false}, "its own sign": {false, true, false}} {
		w, check, later := newWorld(t), inStep(grave(write("/check"), events.SignAccess)), inStep(grave(write("/password"), events.SignAccess))
		check.Effect.Request.TopLevel, later.Effect.Request.TopLevel = false, c.form
		later.Signs[0].OfEdits = c.ofEdits
		w.approve(check, events.Choice{})
		if w.covered(later) != c.covered {
			t.Errorf("%s: want covered = %t", name, c.covered)
		}
	}
}

func TestAnApprovedDeletionCoversItsOneConfirmation(t *testing.T) {
	first := func() events.PolicyDecided {
		d := deletion(1, "csrf", "[SECRET_1]", "action", "delete", "index", "0", "selected", "[EMAIL_1]", "selected", "8")
		d.Effect.Request.Fields[3].Digest = "kim"
		return d
	}
	confirmation := func(n int) events.PolicyDecided {
		d := deletion(n, "selected", "8", "selected", "[EMAIL_1]", "action", "delete", "csrf", "[SECRET_2]", "post", "yes")
		d.Effect.Request.Fields[1].Digest = "kim"
		return d
	}
	without := func(i int) func(*events.PolicyDecided) {
		return func(d *events.PolicyDecided) {
			d.Effect.Request.Fields = slices.Delete(d.Effect.Request.Fields, i, i+1)
		}
	}
	for name, c := range map[string]change{
		"the confirmation":   {func(*events.PolicyDecided) {}, true},
		"with a way back":    {func(d *events.PolicyDecided) { addField(d, "next", "/") }, true},
		"after a box":        {func(d *events.PolicyDecided) { *d = grave(*d, events.SignConfirmed) }, true},
		"another record":     {func(d *events.PolicyDecided) { d.Effect.Request.Fields[1].Digest = "kai" }, false},
		"one more record":    {func(d *events.PolicyDecided) { addField(d, "selected", "9") }, false},
		"no action":          {without(2), false},
		"a mere repeat":      {without(4), false},
		"another option":     {func(d *events.PolicyDecided) { addField(d, "purge", "1") }, false},
		"another path":       {func(d *events.PolicyDecided) { moveTo(d, "/groups/") }, false},
		"another origin":     {func(d *events.PolicyDecided) { d.Effect.Request.URL = "https://bank.test:8443/users/" }, false},
		"an edit":            {func(d *events.PolicyDecided) { d.Effect.Request.Edits = []events.Edit{{Name: "post"}} }, false},
		"an amount":          {func(d *events.PolicyDecided) { d.Amount = &events.Money{Value: "1"} }, false},
		"another sign":       {func(d *events.PolicyDecided) { *d = grave(*d, events.SignRuns) }, false},
		"an unread part":     {func(d *events.PolicyDecided) { d.Effect.Request.Unread = "the rest" }, false},
		"a page between":     {func(d *events.PolicyDecided) { d.Effect.Session.Navigations++ }, false},
		"the first page":     {func(d *events.PolicyDecided) { d.Effect.Page.Document = "1" }, false},
		"another tab's page": {func(d *events.PolicyDecided) { d.Effect.Page.URL = "https://bank.test/" }, false},
		"no click":           {func(d *events.PolicyDecided) { d.Effect.Request.Cause = events.CauseLoad }, false},
		"a rule's own scope": {func(d *events.PolicyDecided) { d.Terms.Scope = events.ActionOnly }, false},
	} {
		w, later := newWorld(t), confirmation(2)
		id := w.approve(first(), events.Choice{})
		c.edit(&later)
		if _, r := w.propose("s", later); (r != nil && *r == Granted(id)) != c.covered {
			t.Errorf("%s: got %+v, want covered = %v", name, r, c.covered)
		}
		third := confirmation(3)
		addField(&third, "really", "yes")
		if w.covered(later) || w.covered(third) {
			t.Errorf("%s: a second confirmation is covered", name)
		}
	}

	w := newWorld(t)
	w.approve(first(), events.Choice{})
	w.now = w.now.Add(reach.ConfirmWithin - time.Second)
	if !w.covered(confirmation(2)) {
		t.Error("it is not covered in time")
	}
	w.approve(first(), events.Choice{})
	w.now = w.now.Add(reach.ConfirmWithin)
	if w.covered(confirmation(2)) {
		t.Error("it is covered late")
	}
}
