//go:build apps

package jobs

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

var printCalls = flag.Bool("calls", false, "print every call and its result")

type obj = map[string]any

// turn is what an agent can do before it has to look at the page again.
type turn struct {
	url   string // to open, in place of steps
	steps []step
	shows string // text that the agent must then be given
	// guessed says that the agent can guess that text, and needs no more of the page than what is around it.
	guessed bool
}

// step is an action on a control that an earlier result has shown.
type step struct {
	role  string // link, button or field
	name  string // a regular expression
	holds string // the value of a field that has no name
	value string // for a field
	enter bool   // press Enter in the field afterwards
}

func link(name string) step        { return step{role: "link", name: name} }
func button(name string) step      { return step{role: "button", name: name} }
func fill(name, value string) step { return step{role: "field", name: name, value: value} }
func submit(name, value string) step {
	return step{role: "field", name: name, value: value, enter: true}
}

// cost is what one run of a job took.
type cost struct {
	calls, tokens, approvals int
	time                     time.Duration
}

// agent knows a page only from one tool's results, and counts what they cost.
type agent struct {
	cost
	t     *testing.T
	tool  tool.Tool
	known string // what the results have shown of the current page, newest first
}

var o200k = codec.NewO200kBase()

// call makes a call, which must not fail, and returns its text.
func (a *agent) call(name string, args obj) string {
	a.t.Helper()
	r, err := a.tool.(tool.Caller).Call(a.t.Context(), name, args)
	must(a.t, err)
	text := strings.Join(r.Texts, "\n")
	tokens, err := o200k.Count(text)
	must(a.t, err)
	a.calls, a.tokens, a.time = a.calls+1, a.tokens+tokens, a.time+r.Elapsed
	if *printCalls {
		a.t.Logf("%s %v: %d tokens, %d ms\n%s", name, args, tokens, r.Elapsed.Milliseconds(), text)
	}
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
