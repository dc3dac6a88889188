//go:build scale

package scale

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

var total = flag.Int("sessions", 5000, "how many sessions to hold open; a multiple of 100")

const (
	callers = 20 // each opens one session at a time
	workers = 4
	stages  = 5
	// otherReaders bounds the consumers that belong to no session: the queues', and the services' own.
	otherReaders = 20
	// memorySlack is how much dearer a session may be at the end than after two stages. Garbage collection moves the figure.
	memorySlack = 1.5
	noiseMB     = 2 // for a part that hardly grows
	restFor     = 5 * time.Second
)

// caller is one token's client, with its sessions.
type caller struct {
	*rig.Agent
	handles []string
}

func (c *caller) call(tool string, args rig.Obj) (rig.Reply, bool) {
	r, err := c.Try(c.T.Context(), tool, args)
	if err != nil || r.Str("status") != "ok" {
		c.T.Errorf("%s gave %s, %v", tool, r.Text, err)
		return r, false
	}
	return r, true
}

// read fails unless the session itself answers.
func (c *caller) read(handle string) bool {
	r, ok := c.call("get_state", rig.Obj{"session": handle})
	if ok && r.Str("answered_by") != handle {
		c.T.Errorf("a call in %s gave %s", handle, r.Text)
		return false
	}
	return ok
}

// fill opens sessions until the caller has n, and uses each once.
func (c *caller) fill(n int) {
	for len(c.handles) < n {
		r, ok := c.call("session", rig.Obj{"op": "open"})
		if !ok || !c.read(r.Str("session")) {
			return
		}
		c.handles = append(c.handles, r.Str("session"))
	}
}

// together returns how long it takes all callers to do something at once.
func together(t *testing.T, all []*caller, do func(*caller)) time.Duration {
	began := time.Now()
	var running sync.WaitGroup
	for _, c := range all {
		running.Go(func() { do(c) })
	}
	running.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return time.Since(began)
}

// usage returns the resident megabytes of some processes, and the processor time that they have had.
func usage(t *testing.T, pids ...int) (megabytes float64, cpu time.Duration) {
	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		testkit.Must(t, err)
		_, afterName, _ := strings.Cut(string(stat), ") ")
		field := func(number int) int { // as proc(5) numbers them
			n, err := strconv.Atoi(strings.Fields(afterName)[number-3])
			testkit.Must(t, err)
			return n
		}
		megabytes += float64(field(24)*os.Getpagesize()) / 1e6
		cpu += time.Duration(field(14)+field(15)) * 10 * time.Millisecond
	}
	return megabytes, cpu
}

func TestConsumersAndMemoryGrowNoFasterThanSessions(t *testing.T) {
	if *total <= 0 || *total%(callers*stages) != 0 {
		t.Fatalf("-sessions must be a multiple of %d", callers*stages)
	}
	var tokens []string
	for i := range callers {
		tokens = append(tokens, fmt.Sprintf("caller%d:%s", i, rig.Token(fmt.Sprint("caller", i))))
	}
	home := rig.NewHome(t, "MCP_HTTP_TOKENS="+strings.Join(tokens, ","), fmt.Sprint("MCP_HTTP_MAX_SESSIONS=", *total/callers))
	cluster := home.UseCluster()
	edge := home.Serve("mcp-edge")
	parts := map[string][]int{"edge": {edge.Pid}}
	for _, name := range []string{"policy", "hitl", "audit"} {
		parts["others"] = append(parts["others"], home.Serve(name).Pid)
	}
	for _, node := range cluster.Nodes {
		parts["NATS"] = append(parts["NATS"], node.Pid)
	}
	for range workers {
		startStandIn(t, cluster.As(events.Browser))
	}
	var all []*caller
	for _, entry := range tokens {
		_, token, _ := strings.Cut(entry, ":")
		all = append(all, &caller{Agent: home.Connect(rig.Remote{URL: edge.URL, Token: token})})
	}
	js, err := jetstream.New(cluster.As(bus.Operator).NATS())
	testkit.Must(t, err)
	consumers := func() int {
		log, err := js.Stream(t.Context(), bus.LogStream)
		testkit.Must(t, err)
		return log.CachedInfo().State.Consumers
	}

	memory := map[string][]float64{} // of each part: with no session, and after each stage
	noteMemory := func() {
		for name, pids := range parts {
			megabytes, _ := usage(t, pids...)
			memory[name] = append(memory[name], megabytes)
		}
	}
	noteMemory()
	t.Logf("0 sessions: %d consumers; MB: NATS %.0f, edge %.0f, others %.0f", consumers(), memory["NATS"][0], memory["edge"][0], memory["others"][0])
	for stage := 1; stage <= stages; stage++ {
		sessions := *total * stage / stages
		took := together(t, all, func(c *caller) { c.fill(sessions / callers) })

		_, before := usage(t, parts["NATS"]...)
		time.Sleep(restFor) // the period that is measured
		_, after := usage(t, parts["NATS"]...)
		var times []time.Duration
		for i := range 100 {
			c, began := all[i%callers], time.Now()
			c.read(c.handles[i*len(c.handles)/100])
			times = append(times, time.Since(began).Round(100*time.Microsecond))
		}
		slices.Sort(times)
		noteMemory()
		n := consumers()
		t.Logf("%d sessions: %d consumers; %.0f opened a second; a call takes %v, p95 %v; NATS at rest uses %.2f cores; MB: NATS %.0f, edge %.0f, others %.0f",
			sessions, n, float64(*total/stages)/took.Seconds(), times[49], times[94], (after-before).Seconds()/restFor.Seconds(),
			memory["NATS"][stage], memory["edge"][stage], memory["others"][stage])
		if n > 2*sessions+otherReaders {
			t.Errorf("%d sessions have %d consumers", sessions, n)
		}
	}
	for name, megabytes := range memory {
		early, late := (megabytes[2]-megabytes[0])/2, (megabytes[stages]-megabytes[0])/stages
		if late > memorySlack*early+noiseMB {
			t.Errorf("%s: a stage cost %.0f MB over the first two, and %.0f MB over all", name, early, late)
		}
	}

	took := together(t, all, func(c *caller) {
		for _, handle := range c.handles {
			if _, ok := c.call("session", rig.Obj{"op": "close", "session": handle}); !ok {
				return
			}
		}
	})
	testkit.Eventually(t, "the sessions' consumers are gone", func() bool { return consumers() <= otherReaders })
	t.Logf("all answered and closed in %v, which left %d consumers", took.Round(time.Second), consumers())
}
