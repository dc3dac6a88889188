//go:build faults

package faults

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestABusyTeamSurvivesPartitions(t *testing.T) {
	m := startTeam(newHome(t))
	m.survive(m.shuffled(slices.Concat(
		each([]string{leader, follower}, isolate),
		each(slices.Concat(services, []string{leader}), cutOff),
		each([]string{"browser", "policy", leader}, deafen),
	)))
}

// isolate parts a node from the others. Its clients still reach it, and it answers their pings.
func isolate(target string) fault {
	return fault{name: "isolate " + target, lingers: true, strike: func(m *team) func() {
		node := m.node(target == leader)
		in, out := m.routesOf(node)
		return m.dropAt(node, slices.Concat(in, out))
	}}
}

// cutOff drops all that passes between a service and NATS, or between a node and anybody.
func cutOff(target string) fault { return partition("cut off ", target, true) }

// deafen is cutOff in one direction: what the victim sends still arrives, until TCP stops for want of acknowledgements.
func deafen(target string) fault { return partition("deafen ", target, false) }

// partition halts agents only at an edge, which the balancer goes on using.
func partition(verb, target string, bothWays bool) fault {
	choose := func(in, out []string) []string {
		if bothWays {
			return slices.Concat(in, out)
		}
		return in
	}
	return fault{name: verb + target, lingers: true, halts: target == "mcp-edge", strike: func(m *team) func() {
		if target == leader {
			node := m.node(true)
			in, out := m.routesOf(node)
			return m.dropAt(node, choose(append(in, fmt.Sprint("tcp dport ", node.ClientPort)), append(out, fmt.Sprint("tcp sport ", node.ClientPort))))
		}
		victim := m.replicas[target][m.random.IntN(2)]
		defer m.expectLoss(target, victim)()
		heal := m.drop(choose([]string{"ip saddr " + victim.dials}, []string{"ip daddr " + victim.dials}))
		testkit.Eventually(m.T, "the victim is not ready", func() bool { return !m.Probe(m.readiness(victim)) })
		return heal
	}}
}

// routesOf matches the packets that go to a node from the other nodes, and those that it sends them.
func (m *team) routesOf(node *rig.Node) (in, out []string) {
	return []string{fmt.Sprint("tcp dport ", node.RoutePort), "ip saddr " + node.Dials},
		[]string{fmt.Sprint("tcp sport ", node.RoutePort), "ip daddr " + node.Dials}
}

// dropAt is drop for a node's packets. Before it heals, it sees that the log has gone on without that node.
func (m *team) dropAt(node *rig.Node, matches []string) (heal func()) {
	undo := m.drop(matches)
	return func() {
		m.awaitStream(bus.LogStream, "goes on without "+node.Name, func(info *jetstream.StreamInfo) bool {
			return slices.ContainsFunc(info.Cluster.Replicas, func(p *jetstream.PeerInfo) bool {
				return p.Name == node.Name && (!p.Current || p.Active > 3*time.Second)
			})
		})
		undo()
	}
}

// drop discards the packets that any of some nftables expressions matches. It does so as they arrive, so their sender gets no error.
func (m *team) drop(matches []string) (heal func()) {
	rules := "add table ip faults; add chain ip faults input { type filter hook input priority 0; }"
	for _, match := range matches {
		rules += "; add rule ip faults input " + match + " drop"
	}
	testkit.Must(m.T, run("nft", rules))
	heal = sync.OnceFunc(func() { testkit.Must(m.T, run("nft", "delete table ip faults")) })
	m.T.Cleanup(heal)
	return heal
}
