package approval

import (
	"slices"
	"testing"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestAGrantCoversNoOtherPayee(t *testing.T) {
	form := func(pairs ...string) func(*events.PolicyDecided) {
		return func(d *events.PolicyDecided) {
			d.Effect.Target.Form = &events.Form{}
			for pair := range slices.Chunk(pairs, 2) {
				d.Effect.Target.Form.Fields = append(d.Effect.Target.Form.Fields, events.Field{Name: pair[0], Value: pair[1]})
			}
		}
	}
	nearby := func(text string) func(*events.PolicyDecided) {
		return func(d *events.PolicyDecided) { d.Effect.Target.Nearby = text }
	}
	unpaid := func(edit func(*events.PolicyDecided)) func(*events.PolicyDecided) {
		return func(d *events.PolicyDecided) { edit(d); d.Amount = nil }
	}
	unread := func(d *events.PolicyDecided) {
		d.Effect.Request = &events.Request{Method: "POST", URL: "https://shop.test/pay", Unread: "a binary body"}
	}
	for name, c := range map[string]struct {
		first, later func(*events.PolicyDecided)
		covered      bool
	}{
		"another note":                {form("to", "ann", "memo", "May"), form("to", "ann", "memo", "June"), true},
		"another payee":               {form("to", "ann"), form("to", "bob"), false},
		"in a field of any name":      {form("empf", "ann"), form("empf", "bob"), false},
		"known only by an invoice":    {form("from_account", "1", "invoice", "7"), form("from_account", "1", "invoice", "8"), false},
		"beside the button":           {nearby("To Ann\n$900.00"), nearby("To Bob\n$900.00"), false},
		"a new balance and a message": {nearby("To Ann\nBalance 5,000.00"), nearby("To Ann\nBalance 4,100.00\nPaid"), true},
		"a message to another":        {unpaid(form("to", "ann", "text", "a")), unpaid(form("to", "bob", "text", "a")), false},
		"another message to the same": {unpaid(form("to", "ann", "text", "a")), unpaid(form("to", "ann", "text", "b")), true},
		"a body that cannot be read":  {unread, unread, false},
	} {
		for _, scope := range []events.ApprovalScope{events.UntilNavigation, events.Timeboxed} {
			w, first, later := newWorld(t), hold(scope), hold(scope)
			c.first(&first)
			c.later(&later)
			w.approve(first, events.Choice{})
			if w.covered(later) != c.covered {
				t.Errorf("%s, %s: want covered = %v", name, scope, c.covered)
			}
		}
	}
}

func TestAGrantIsNotListedUnderOtherRules(t *testing.T) {
	w := newWorld(t)
	w.approve(hold(events.Timeboxed), events.Choice{})
	for i, digest := range []string{"v1", "v2"} {
		w.publish(events.Scope{}, events.PolicyLoaded{Digest: digest})
		if got := len(w.state.Standing(w.now)); got != 1-i {
			t.Errorf("under %s, %d stand", digest, got)
		}
	}
}
