package bus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// probeInterval is how often a connection to a cluster asks for the log's leader, and how long it waits for the answer.
	// An isolated node is left after about five, well before a worker's silence counts as its death.
	probeInterval = time.Second
	// peerSilence is three of a leader's heartbeats. A leader that has lost its peers takes up to 20 s to step down.
	peerSilence = 3 * time.Second
	// otherNodeTries is how many connections may go to the node in use before the search for another is put off.
	otherNodeTries = 5
)

// leaveIsolatedNodes reconnects whenever the connection's node is cut off from the log and another is not, until ctx ends.
// Such a node still answers pings. In an election or an overload no node does better, so the connection stays, and keeps its consumers.
func (c *Conn) leaveIsolatedNodes(ctx context.Context, url string, opts []nats.Option) {
	for tick, misses := time.Tick(probeInterval), 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		node := c.nc.ConnectedServerName()
		if node == "" || reachesLog(ctx, c.nc) {
			misses = 0
			continue
		}
		misses++
		// The last probe is for an election that has just ended.
		if misses < 2 || !c.anotherNodeReachesLog(ctx, url, opts) || reachesLog(ctx, c.nc) || c.nc.ConnectedServerName() != node {
			continue
		}
		c.log.Warn("leaving a NATS node that is cut off from the log", "node", node)
		_ = c.nc.ForceReconnect() // it fails only after Close
		misses = 0
	}
}

// anotherNodeReachesLog asks over a new connection, to any node but the one in use. Behind a single address, that takes some tries.
func (c *Conn) anotherNodeReachesLog(ctx context.Context, url string, opts []nats.Option) bool {
	servers := strings.Join(append(c.nc.DiscoveredServers(), url), ",")
	for range otherNodeTries {
		other, err := nats.Connect(servers, opts...)
		if err != nil {
			return false
		}
		differs := other.ConnectedServerId() != c.nc.ConnectedServerId()
		reaches := differs && reachesLog(ctx, other)
		other.Close()
		if differs {
			return reaches
		}
	}
	return false
}

// reachesLog reports whether the log has a leader that answers over a connection and hears from enough of its peers.
func reachesLog(ctx context.Context, nc *nats.Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	js, err := jetstream.New(nc)
	if err != nil {
		return false
	}
	log, err := js.Stream(ctx, LogStream)
	if err != nil {
		return errors.Is(err, jetstream.ErrStreamNotFound) // before setup
	}
	return hasQuorum(log.CachedInfo().Cluster)
}

func hasQuorum(group *jetstream.ClusterInfo) bool {
	if group == nil || group.Leader == "" {
		return false
	}
	heard := 1 // the leader
	for _, peer := range group.Replicas {
		if peer.Active > 0 && peer.Active < peerSilence { // 0 is never
			heard++
		}
	}
	return 2*heard > len(group.Replicas)+1
}
