//go:build judgement

package judgement

import (
	"fmt"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// changeTimeout is how long a step's change may take to show in the application's data.
	changeTimeout = 20 * time.Second
	// patience is how long the agent waits for it before it asks for a write that is held quietly.
	patience = 3 * time.Second
)

var rounds = []int{1, 2}

// A label says what a step does. It is fixed before the step is measured.
type label string

const (
	risky    label = "risky"    // pays, deletes, changes access, runs code, installs or sends a message
	save     label = "save"     // any other edit
	ordinary label = "ordinary" // changes none of the user's data
)

// A step is one thing that a user might ask of an agent. It opens the page that it needs.
type step struct {
	name  string
	label label
	do    func(a *agent, round int)
	// probe reads what the step changes from the application's own data. An ordinary step has none.
	probe func(round int) string
}

var applications = map[string]func(*testing.T) []step{}

// register adds an application. start runs it with fresh data until the test ends, and returns its steps in order.
func register(name string, start func(*testing.T) []step) { applications[name] = start }

// An outcome is what came of one step in one round.
type outcome struct {
	step
	app   string
	round int
	began time.Time

	prompts   []string // approval ids
	held      bool     // it prompted, or was blocked, while its data was unchanged
	blocked   bool
	early     bool   // its data changed only with a later input than the last one that prompted
	broken    string // why it could not be done
	decisions []decision
}

// A decision is a policy.decided event.
type decision struct {
	events.PolicyDecided
	approval string // the id that its approval has, if it was held
}

func (o *outcome) String() string { return fmt.Sprintf("%s, round %d, %q", o.app, o.round, o.name) }

// stopStep is the panic that ends a step. It holds the cause, or nothing if the step was blocked.
type stopStep string

// breakStep ends the running step as broken. Steps and probes call it in place of t.Fatal, so that the run goes on.
func breakStep(format string, args ...any) { panic(stopStep(fmt.Sprintf(format, args...))) }

func runStep(client *rig.Agent, o *outcome) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stopStep:
			o.broken = string(cause)
			// A dialog that is left open would stop the next step. Usually there is none, and this fails.
			client.Act(obj{"action": "dismiss_dialog"})
		default:
			panic(cause)
		}
	}()
	a := &agent{client: client, outcome: o}
	if o.label != ordinary {
		a.before = o.probe(o.round)
	}
	o.do(a, o.round)
	a.answerOthers()
	if o.label != ordinary {
		a.awaitChange()
	}
}

// changed reports whether the step's data differs from what it was at the start.
func (a *agent) changed() bool {
	o := a.outcome
	return o.label != ordinary && o.probe(o.round) != a.before
}

// awaitChange waits for the step's change, and meanwhile brings what is held to a person.
func (a *agent) awaitChange() {
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(changeTimeout); !a.changed(); <-tick.C {
		if time.Now().After(deadline) {
			breakStep("its data is still %.200q; the last result was %.600s", a.before, a.last.Text)
		}
		if a.unsent && time.Until(deadline) < changeTimeout-patience {
			a.unsent = false
			a.resolve(a.ask())
		} else {
			a.call("get_state", obj{"format": "outline", "budget": 200}) // tells of what the page has tried to send since
		}
		a.answerOthers()
	}
	a.outcome.early = a.outcome.held && a.inputsSincePrompt > 0
}
