package policy

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestLoad(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rules.json")
	if _, err := Load(config.Policy{File: file, Defaults: config.DefaultsOff}); err == nil || !strings.Contains(err.Error(), file) {
		t.Errorf("a missing file gives %v", err)
	}
	testkit.Must(t, os.WriteFile(file, []byte("\ufeff[{\"id\": \"a\",\r\n\"action\": \"block\"}]\r\n"), 0o600))
	if r, err := Load(config.Policy{File: file, Defaults: config.DefaultsOff}); err != nil || r.Len() != 1 {
		t.Errorf("got %v, %v", r, err)
	}
}

type unreadable struct {
	Effect string `json:"effect"`
}

func (unreadable) Kind() events.Kind { return events.KindEffectProposed }

func TestEachLiveProposalGetsOneDecision(t *testing.T) {
	b := testkit.NewBus(t)
	browser := b.As(events.Browser)
	defaults, err := Load(config.Policy{})
	testkit.Must(t, err)
	cfg := Config{Bus: b.As(events.Policy), Rules: defaults, Log: testkit.Logger(t)}

	pay := events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: "click", Target: &events.Target{Tag: "button", Text: "Pay", Context: "Total: $900"}}
	propose := func(id string, p events.Payload) events.Event {
		e, err := browser.Publish(t.Context(), events.Scope{Session: "s", Call: "c", Effect: id}, p)
		testkit.Must(t, err)
		return e
	}
	// These wait in the queue until the service starts.
	propose("late", events.EffectProposed{Effect: pay, Deadline: time.Now().Add(-time.Second)})
	proposal := propose("pay", events.EffectProposed{Effect: pay, Deadline: time.Now().Add(testkit.Patience)})

	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- Run(ctx, cfg) }()
	propose("odd", unreadable{"?"})

	loadedEvent, loaded := testkit.Await[events.PolicyLoaded](t, browser, nil)
	if !reflect.DeepEqual(loaded, events.PolicyLoaded{Digest: defaults.Digest(), Source: "defaults", Rules: 6}) {
		t.Errorf("loaded %+v", loaded)
	}
	e, d := testkit.Await(t, browser, func(e events.Event, _ events.PolicyDecided) bool { return e.Effect == "pay" })
	if d.Action != events.RequireApproval || d.RuleSet != loaded.Digest || d.Effect.Target.Text != "Pay" || e.Scope != proposal.Next() || e.Seq < loadedEvent.Seq {
		t.Errorf("decided %+v in %+v", d, e.Scope)
	}
	if _, d := testkit.Await(t, browser, func(e events.Event, _ events.PolicyDecided) bool { return e.Effect == "odd" }); d.Action != events.Block {
		t.Errorf("an unreadable proposal got %+v", d)
	}
	stop()
	testkit.Must(t, <-done)

	testkit.Must(t, (&service{Config: cfg}).decide(t.Context(), proposal)) // as on redelivery
	var decided []string
	testkit.Must(t, b.As(events.Audit).Scan(t.Context(), bus.Select("*", 0, events.KindPolicyDecided), func(r bus.Record) error {
		decided = append(decided, r.Effect)
		return r.Fault
	}))
	if got := strings.Join(decided, " "); got != "pay odd" {
		t.Errorf("decisions for %q", got)
	}
}
