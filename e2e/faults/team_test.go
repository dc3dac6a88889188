//go:build faults

package faults

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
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
	replicas map[string][]rig.Service
	balancer *rig.Balancer
	outages  []outage
}

// outage is a time in which a worker could not keep its sessions, and so must lose all that it had.
type outage struct {
	worker   string
	from, to time.Time
}

func startTeam(t *testing.T, random *rand.Rand) *team {
	home := rig.NewHome(t, "SERVE_HEALTH_ADDR=127.0.0.1:0", "MCP_HTTP_CALLS_PER_MINUTE=100000", "MCP_HTTP_TOKENS=team:"+rig.Token("team")).
		Policy(`[{"id": "pay", "text_regex": "^pay", "action": "require_human_approval", "scope": {"type": "action_only"}}]`)
	if testing.Short() {
		home.Env("AUDIT_SCREENSHOTS=off") // they cost more than the rest of a job
	}
	m := &team{Home: home, random: random, cluster: home.UseCluster(), replicas: map[string][]rig.Service{}}
	m.operator = m.cluster.As(bus.Operator)
	for _, name := range services {
		m.replicas[name] = []rig.Service{m.Serve(name), m.Serve(name)}
	}
	m.balancer = rig.NewBalancer(t, slices.Clone(m.replicas["mcp-edge"])...)
	return m
}

// strike brings a fault about, and returns what mends it.
func (m *team) strike(f fault) (mend func()) {
	switch f.target {
	case leader, follower:
		node := m.node(f.target == leader)
		return m.hit(node.Process, f, node.Start)
	case chromium:
		worker := m.replicas["browser"][m.random.IntN(2)]
		defer m.expectLoss(worker)()
		return m.hit(m.chromiumOf(worker), f, func() {}) // the worker does
	}
	i := m.random.IntN(2)
	victim := m.replicas[f.target][i]
	if f.target == "browser" {
		defer m.expectLoss(victim)()
	}
	return m.hit(victim.Process, f, func() {
		m.replicas[f.target][i] = m.Serve(f.target)
		m.balancer.Use(slices.Clone(m.replicas["mcp-edge"])...)
	})
}

func (m *team) hit(p *os.Process, f fault, restart func()) (mend func()) {
	if !f.freeze {
		testkit.Must(m.T, p.Kill())
		return restart
	}
	testkit.Must(m.T, p.Signal(syscall.SIGSTOP))
	thaw := sync.OnceFunc(func() { testkit.Must(m.T, p.Signal(syscall.SIGCONT)) })
	m.T.Cleanup(thaw)
	return thaw
}

// expectLoss notes that a worker is about to be struck, and returns what notes that it has been.
func (m *team) expectLoss(worker rig.Service) (struck func()) {
	o := outage{worker: m.logged(worker, `msg="taking sessions".* worker=(\S+)`), from: time.Now()}
	return func() {
		o.to = time.Now()
		m.outages = append(m.outages, o)
	}
}

func (m *team) logged(s rig.Service, pattern string) string {
	var found []string
	testkit.Eventually(m.T, "a service logs "+pattern, func() bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(s.Log())
		return found != nil
	})
	return found[1]
}

// node returns the log's leader, or one of the other two.
func (m *team) node(leads bool) *rig.Node {
	js, err := jetstream.New(m.operator.NATS())
	testkit.Must(m.T, err)
	var info *jetstream.ClusterInfo
	testkit.Eventually(m.T, "the log has a leader and two current copies", func() bool {
		log, err := js.Stream(m.T.Context(), bus.LogStream)
		if err != nil {
			return false
		}
		info = log.CachedInfo().Cluster
		return info.Leader != "" && len(info.Replicas) == 2 && info.Replicas[0].Current && info.Replicas[1].Current
	})
	nodes := slices.DeleteFunc(slices.Clone(m.cluster.Nodes), func(n *rig.Node) bool { return (n.Name == info.Leader) != leads })
	return nodes[m.random.IntN(len(nodes))]
}

func (m *team) chromiumOf(worker rig.Service) *os.Process {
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
			m.AwaitOK("http://" + m.logged(s, `probes" addr=(\S+)`) + "/readyz")
		}
	}
}
