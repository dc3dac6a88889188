package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
	"github.com/dragonhead/dragon-head/services/policy"
)

// letters spells a number so that it is not taken for an id.
var letters = strings.NewReplacer("0", "g", "1", "h", "2", "i", "3", "j", "4", "k", "5", "l", "6", "m", "7", "n", "8", "o", "9", "p")

// nthSave is a form's post with a shape of its own.
func nthSave(n int) events.Effect {
	path := "/wiki/" + letters.Replace(fmt.Sprint(n)) + "/7/edit"
	r := &events.Request{
		Method: "POST", URL: "https://wiki.test" + path, Host: "wiki.test", Port: 443, Path: path, TopLevel: true, Cause: events.CauseClick, SignedIn: "password",
		Edits: []events.Edit{{Name: "text", Label: "Text", Type: "textbox", Length: 11}},
	}
	for _, name := range []string{"title", "text", "summary", "section", "language", "watch", "minor", "revision", "format", "editor"} {
		r.Fields = append(r.Fields, events.Field{Name: name, Value: "Hello there", Entered: name == "text"})
	}
	return events.Effect{
		Kinds: []events.EffectKind{events.EffectNavigation, events.EffectRequest}, Verb: "navigate", Request: r, Page: events.Page{URL: r.URL, Title: "Editing"},
		Trigger: &events.Trigger{Verb: "click", Target: &events.Target{Tag: "button", Role: "button", Name: "Save"}},
	}
}

// BenchmarkStandingAnswers times a decision among 10,000 standing answers: the class, the default rules and the lookup.
func BenchmarkStandingAnswers(b *testing.B) {
	const count = 10_000
	rules, err := policy.Load(config.Policy{})
	testkit.Must(b, err)
	cluster := testkit.NewBus(b)
	for name, answers := range map[string]*hitl.Answers{
		"folder":  hitl.OpenAnswers(&config.Config{Home: b.TempDir()}, nil),
		"cluster": hitl.OpenAnswers(&config.Config{NATSURL: cluster.URL}, cluster.As(events.HITL)),
	} {
		b.Run(name, func(b *testing.B) {
			testkit.Must(b, answers.CheckRoom(b.Context()))
			saves := make([]events.Effect, 2*count)
			for n := range saves {
				saves[n] = nthSave(n)
			}
			for n, save := range saves[:count] {
				a := hitl.StandingAnswer{Shape: shape.Of(save)}
				a.Approval, a.Caller, a.Rule, a.For = fmt.Sprint(n), "agent", "hold-change", events.ForAlways
				testkit.Must(b, answers.Add(b.Context(), a))
			}
			for outcome, first := range map[string]int{"covered": 0, "not covered": count} {
				b.Run(outcome, func(b *testing.B) {
					for n := 0; b.Loop(); n++ {
						save := saves[first+n%count]
						id, err := answers.Covering(b.Context(), "agent", events.ApprovalRequested{Decision: rules.Decide(save), Effect: save})
						if err != nil || (id.Approval != "") != (first == 0) {
							b.Fatalf("got %q, %v", id.Approval, err)
						}
					}
				})
			}
		})
	}
}
