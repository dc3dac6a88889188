//go:build faults

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

var services = []string{"policy", "hitl", "audit", "browser", "mcp-edge"}

// team is a NATS cluster and two processes of each service, with a proxy that alternates between the edges.
type team struct {
	*rig.Home
	random   *rand.Rand
	cluster  *rig.Cluster
	operator *bus.Conn
	replicas map[string][]replica
	balancer *rig.Balancer
	reviewer atomic.Pointer[rig.Home] // runs the commands that answer requests
	outages  []outage
	logDown  outage // when no node could write
	started  int    // replicas
}

// replica is a process of a service.
type replica struct {
	rig.Service
	dials string // the address at which it connects to NATS, and nobody else does
}

// outage is a time in which a worker could not keep its sessions, and so must lose all that it had.
type outage struct {
	worker   string
	from, to time.Time
}

func newHome(t *testing.T) *rig.Home {
	home := rig.NewHome(t, "SERVE_HEALTH_ADDR=127.0.0.1:0", "MCP_HTTP_CALLS_PER_MINUTE=100000", "MCP_HTTP_TOKENS=team:"+rig.Token("team")).
		Policy(`[{"id": "pay", "text_regex": "^pay", "action": "require_human_approval", "scope": {"type": "action_only"}}]`)
	if testing.Short() {
		home.Env("AUDIT_SCREENSHOTS=off") // they cost more than the rest of a job
	}
	return home
}

func startTeam(home *rig.Home) *team {
	m := &team{Home: home, random: rand.New(rand.NewPCG(*seed, 0)), cluster: home.UseSeparableCluster(), replicas: map[string][]replica{}}
	m.operator = m.cluster.As(bus.Operator)
	m.reviewer.Store(home.Clone())
	for _, name := range services {
		m.replicas[name] = []replica{m.serve(name), m.serve(name)}
	}
	m.balancer = rig.NewBalancer(m.T, m.edges()...)
	return m
}

func (m *team) serve(service string) replica {
	m.started++
	dials := fmt.Sprintf("127.0.2.%d", m.started)
	home := m.Clone().Env("NATS_URL=" + m.cluster.URL(dials))
	if service == "mcp-edge" {
		home.Env("SERVE_DRAIN_SECONDS=45") // the default, so that one that is replaced finishes its calls
	}
	return replica{home.Serve(service), dials}
}

// replace starts a process that takes the place of one of a service's two.
func (m *team) replace(service string, i int) {
	m.replicas[service][i] = m.serve(service)
	m.balancer.Use(m.edges()...)
}

func (m *team) edges() []rig.Service {
	return []rig.Service{m.replicas["mcp-edge"][0].Service, m.replicas["mcp-edge"][1].Service}
}

func kill(target string) fault {
	return fault{name: "kill " + target, strike: func(m *team) func() {
		p, restart, struck := m.pick(target)
		defer struck()
		testkit.Must(m.T, p.Kill())
		return restart
	}}
}

// freeze halts agents only at an edge, which keeps the calls that it has been sent.
func freeze(target string) fault {
	return fault{name: "freeze " + target, lingers: true, halts: target == "mcp-edge", strike: func(m *team) func() {
		p, _, struck := m.pick(target)
		defer struck()
		testkit.Must(m.T, p.Signal(syscall.SIGSTOP))
		thaw := sync.OnceFunc(func() { testkit.Must(m.T, p.Signal(syscall.SIGCONT)) })
		m.T.Cleanup(thaw)
		return thaw
	}}
}

// pick chooses a victim. Call struck once it has been.
func (m *team) pick(target string) (p *os.Process, restart, struck func()) {
	switch target {
	case leader, follower:
		node := m.node(target == leader)
		return node.Process, node.Start, func() {}
	case chromium:
		worker := m.replicas["browser"][m.random.IntN(2)]
		return m.chromiumOf(worker), func() {}, m.expectLoss("browser", worker) // the worker restarts it
	}
	i := m.random.IntN(2)
	victim := m.replicas[target][i]
	return victim.Process, func() { m.replace(target, i) }, m.expectLoss(target, victim)
}

// expectLoss notes that a replica is about to be struck, and returns what notes that it has been. Only a worker loses anything.
func (m *team) expectLoss(service string, victim replica) (struck func()) {
	if service != "browser" {
		return func() {}
	}
	o := outage{worker: m.logged(victim, `msg="taking sessions".* worker=(\S+)`), from: time.Now()}
	return func() {
		o.to = time.Now()
		m.outages = append(m.outages, o)
	}
}

func (m *team) logged(s replica, pattern string) string {
	var found []string
	testkit.Eventually(m.T, "a service logs "+pattern, func() bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(s.Log())
		return found != nil
	})
	return found[1]
}

// node returns the log's leader, or one of the other two.
func (m *team) node(leads bool) *rig.Node {
	info := m.awaitStream(bus.LogStream, "has two current copies", func(info *jetstream.StreamInfo) bool {
		copies := info.Cluster.Replicas
		return len(copies) == 2 && copies[0].Current && copies[1].Current
	}).Cluster
	nodes := slices.DeleteFunc(slices.Clone(m.cluster.Nodes), func(n *rig.Node) bool { return (n.Name == info.Leader) != leads })
	return nodes[m.random.IntN(len(nodes))]
}

// awaitStream waits until a stream has a leader, whose account of it meets a condition.
func (m *team) awaitStream(name, what string, holds func(*jetstream.StreamInfo) bool) (info *jetstream.StreamInfo) {
	m.T.Helper()
	js, err := jetstream.New(m.operator.NATS(), jetstream.WithDefaultTimeout(2*time.Second))
	testkit.Must(m.T, err)
	testkit.Eventually(m.T, "stream "+name+" "+what, func() bool {
		stream, err := js.Stream(m.T.Context(), name)
		if err != nil {
			return false
		}
		info = stream.CachedInfo()
		return info.Cluster != nil && info.Cluster.Leader != "" && holds(info)
	})
	return info
}

func (m *team) chromiumOf(worker replica) *os.Process {
	all, err := exec.CommandContext(m.T.Context(), "ps", "-Aww", "-o", "ppid=,pid=,args=").Output()
	testkit.Must(m.T, err)
	found := regexp.MustCompile(`(?m)^ *` + strconv.Itoa(worker.Pid) + ` +(\d+) .*--remote-debugging-pipe`).FindSubmatch(all)
	if found == nil {
		m.T.Fatal("the worker has no Chromium")
	}
	pid, err := strconv.Atoi(string(found[1]))
	testkit.Must(m.T, err)
	p, err := os.FindProcess(pid)
	testkit.Must(m.T, err)
	return p
}

// awaitHealth also shows that a fault has taken no other process with it.
func (m *team) awaitHealth() {
	for _, node := range m.cluster.Nodes {
		node.AwaitHealth()
	}
	for _, replicas := range m.replicas {
		for _, s := range replicas {
			m.AwaitOK(m.readiness(s))
		}
	}
}

func (m *team) readiness(s replica) (url string) {
	return "http://" + m.logged(s, `probes" addr=(\S+)`) + "/readyz"
}
