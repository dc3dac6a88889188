//go:build apps

package apps

import (
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type obj = rig.Obj

var o200k = codec.NewO200kBase()

func tokens(t *testing.T, text string) int {
	t.Helper()
	n, err := o200k.Count(text)
	testkit.Must(t, err)
	return n
}

// reader is an agent that knows a page only from its results, and keeps count of what they cost.
type reader struct {
	*rig.Agent
	t             *testing.T
	known         string // the last page and the changes since, newest first
	calls, tokens int
}

func newReader(t *testing.T, env ...string) *reader {
	return &reader{Agent: rig.NewHome(t, env...).Agent(), t: t}
}

// try makes a call, and learns from its result.
func (r *reader) try(tool string, args obj) rig.Reply {
	r.t.Helper()
	reply := r.Call(tool, args)
	cost := tokens(r.t, reply.Text)
	r.calls, r.tokens = r.calls+1, r.tokens+cost
	r.t.Logf("%s %v: %d tokens\n%s", tool, args, cost, reply.Text)
	if tool == "ask_human" {
		reply = reply.In("result")
	}
	if page := reply.Str("page"); page != "" {
		r.known = asBefore.ReplaceAllStringFunc(page, r.recall)
	} else {
		r.known = reply.Str("changes") + "\n" + r.known
	}
	return reply
}

var asBefore = regexp.MustCompile(`--- as on the last page: \[(\d+) .* … \[(\d+) .* ---`)

// recall returns the lines that a marker stands for.
func (r *reader) recall(marker string) string {
	ids := asBefore.FindStringSubmatch(marker)
	return r.sees(`\[` + ids[1] + ` (?s:.*?)\[` + ids[2] + ` [^\]]*\]`)[0]
}

// call makes a call, which must succeed.
func (r *reader) call(tool string, args obj) rig.Reply {
	r.t.Helper()
	return r.OK(r.try(tool, args))
}

func (r *reader) act(steps ...obj) rig.Reply {
	r.t.Helper()
	if len(steps) == 1 {
		return r.call("act", steps[0])
	}
	return r.call("act", obj{"steps": steps})
}

// sees ends the test unless the results have shown something, and returns the submatches.
func (r *reader) sees(pattern string) []string {
	r.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.known)
	if match == nil {
		r.t.Fatalf("no result has shown %s:\n%s", pattern, r.known)
	}
	return match
}

// step acts on a control that the results have shown; control matches what follows its id.
func (r *reader) step(action, control string, value ...string) obj {
	r.t.Helper()
	id, err := strconv.Atoi(r.sees(`\[(\d+) ` + control)[1])
	testkit.Must(r.t, err)
	step := obj{"action": action, "target_id": id}
	if len(value) == 1 {
		step["value"] = value[0]
	} else if len(value) > 1 {
		step["values"] = value
	}
	return step
}

func TestToolDefinitionsAreSmall(t *testing.T) {
	t.Parallel()
	list, err := rig.NewHome(t).Agent().Session.ListTools(t.Context(), nil)
	testkit.Must(t, err)
	definitions, err := json.Marshal(list.Tools)
	testkit.Must(t, err)
	cost := tokens(t, string(definitions))
	t.Logf("%d tools take %d tokens", len(list.Tools), cost)
	if len(list.Tools) == 0 || cost > 2500 {
		t.Error("want some tools, in at most 2,500 tokens")
	}
}
