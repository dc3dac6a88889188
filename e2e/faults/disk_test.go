//go:build faults

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// harm is something that can happen to a file.
type harm string

const (
	changeByte harm = "change a byte of"
	zeroPage   harm = "zero a page of"
	cutShort   harm = "cut short"
	remove     harm = "remove"
)

var harms = []harm{changeByte, zeroPage, cutShort, remove}

// fileKinds has the patterns of each kind of file in a node's store, under its folder "jetstream". The log's records are first.
var fileKinds = []struct {
	name     string
	patterns []string
}{
	{"the log's records", []string{"$G/streams/DH/msgs/*.blk"}},
	{"other streams' records", []string{"$G/streams/DH_*/msgs/*.blk"}},
	{"indexes", []string{"$G/streams/*/msgs/*.db", "$SYS/_js_/*/msgs/*.db"}},
	{"configurations", []string{"$G/streams/*/meta.*", "$SYS/_js_/*/meta.*"}},
	{"queues", []string{"$G/streams/DH/obs/*/*"}},
	{"Raft's logs", []string{"$SYS/_js_/*/msgs/*.blk"}},
	{"Raft's votes and peers", []string{"$SYS/_js_/*/*.idx"}},
	{"Raft's snapshots", []string{"$SYS/_js_/*/snapshots/*"}},
}

func TestABusyTeamSurvivesDamagedAndFullDisks(t *testing.T) {
	home := newHome(t)
	for i := range 3 {
		store := home.StoreOf(i)
		testkit.Must(t, os.Mkdir(store, 0o700))
		testkit.Must(t, run("mount", "-t", "tmpfs", "-o", "size=512m", "tmpfs", store))
		t.Cleanup(func() { testkit.Must(t, run("umount", "--lazy", store)) })
	}
	m := startTeam(home)
	faults := []fault{
		{name: "fill the leader's disk", lingers: true, strike: func(m *team) func() { return m.fill(m.node(true)) }},
		{name: "fill every disk", lingers: true, halts: true, strike: func(m *team) func() {
			m.logDown.from = time.Now()
			mend := m.fill(m.cluster.Nodes...)
			return func() {
				mend()
				m.awaitHealth()
				m.logDown.to = time.Now()
			}
		}},
	}
	for _, how := range harms {
		log := fileKinds[0]
		faults = append(faults, fault{name: string(how) + " " + log.name, strike: func(m *team) func() { return m.damage(log.patterns, how) }})
	}
	for _, kind := range fileKinds[1:] {
		faults = append(faults, fault{name: "damage " + kind.name, strike: func(m *team) func() { return m.damage(kind.patterns, harms...) }})
	}
	m.survive(m.shuffled(faults))
}

// fill leaves no room on some nodes' disks. It is mended as docs/operations.md says: free some space, and restart what fails its health check.
func (m *team) fill(nodes ...*rig.Node) (mend func()) {
	ballast := func(node *rig.Node) string { return filepath.Join(node.Store, "ballast") }
	for _, node := range nodes {
		file, err := os.Create(ballast(node))
		for block := make([]byte, 1<<20); err == nil; {
			_, err = file.Write(block)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			m.T.Fatal(err)
		}
		testkit.Must(m.T, file.Close())
	}
	return func() {
		testkit.Eventually(m.T, "a node with a full disk fails its health check", func() bool {
			return slices.ContainsFunc(nodes, func(n *rig.Node) bool { return !n.Healthy() })
		})
		for _, node := range nodes {
			testkit.Must(m.T, os.Remove(ballast(node)))
		}
		for _, node := range slices.DeleteFunc(slices.Clone(nodes), (*rig.Node).Healthy) {
			node.Stop()
			node.Start()
		}
	}
}

// damage spoils a node's files of one kind, and starts it on them, since nobody knows yet.
// It is mended as docs/operations.md says: empty the node's volume.
func (m *team) damage(patterns []string, choices ...harm) (mend func()) {
	node := m.node(m.random.IntN(2) == 0)
	node.Stop()
	m.checkEachKindIsKnown(node)
	files := filesIn(m, node, patterns)
	if len(files) == 0 {
		m.T.Fatalf("%s has no file like %s", node.Name, patterns)
	}
	for _, file := range files {
		m.spoil(file, choices)
	}
	node.Start()
	leads := m.offerLead(node)
	return func() {
		verify := m.Command("audit", "verify")
		verify.Stderr = nil
		verdict, _ := verify.CombinedOutput() // it fails if it reads a damaged copy
		verdict = verdict[max(0, bytes.LastIndexByte(bytes.TrimSpace(verdict), '\n')+1):]
		m.T.Logf("%s is healthy: %v; it took the lead: %v; audit verify: %.150s", node.Name, node.Healthy(), leads, verdict)
		node.Stop()
		testkit.Must(m.T, os.RemoveAll(filepath.Join(node.Store, "jetstream")))
		node.Start()
		m.awaitStream(bus.LogStream, "is copied to "+node.Name, func(info *jetstream.StreamInfo) bool { return hasCurrentCopy(info.Cluster, node) })
	}
}

// offerLead asks the log's leader to hand over to a node, as an election might. It reports whether the node leads, which one that is not in order never does.
func (m *team) offerLead(node *rig.Node) bool {
	setup := m.cluster.As(bus.Setup)
	defer setup.Close()
	for deadline := time.Now().Add(outlast); time.Now().Before(deadline); <-time.After(100 * time.Millisecond) {
		info := m.awaitStream(bus.LogStream, "has a leader", func(*jetstream.StreamInfo) bool { return true }).Cluster
		if info.Leader == node.Name {
			return true
		}
		if hasCurrentCopy(info, node) {
			// Ignore the error: the next round shows what became of it.
			_, _ = setup.NATS().Request("$JS.API.STREAM.LEADER.STEPDOWN."+bus.LogStream, fmt.Appendf(nil, `{"placement": {"preferred": %q}}`, node.Name), time.Second)
		}
	}
	return false
}

func hasCurrentCopy(info *jetstream.ClusterInfo, node *rig.Node) bool {
	return info.Leader == node.Name || slices.ContainsFunc(info.Replicas, func(p *jetstream.PeerInfo) bool { return p.Name == node.Name && p.Current })
}

func filesIn(m *team, node *rig.Node, patterns []string) (files []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join(node.Store, "jetstream", pattern))
		testkit.Must(m.T, err)
		files = append(files, found...)
	}
	return files
}

// checkEachKindIsKnown fails if NATS keeps a file that fileKinds lacks.
func (m *team) checkEachKindIsKnown(node *rig.Node) {
	var known []string
	for _, kind := range fileKinds {
		known = append(known, filesIn(m, node, kind.patterns)...)
	}
	testkit.Must(m.T, filepath.WalkDir(node.Store, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(known, path) {
			m.T.Errorf("%s is of no kind that is damaged", path)
		}
		return err
	}))
}

// spoil does one of some harms to a file, at a random place.
func (m *team) spoil(file string, choices []harm) {
	data, err := os.ReadFile(file)
	testkit.Must(m.T, err)
	how := choices[m.random.IntN(len(choices))]
	if how == remove || len(data) == 0 {
		testkit.Must(m.T, os.Remove(file))
		return
	}
	switch at := m.random.IntN(len(data)); how {
	case changeByte:
		data[at] ^= 0xff
	case zeroPage:
		clear(data[at:min(at+4096, len(data))])
	default:
		data = data[:at]
	}
	testkit.Must(m.T, os.WriteFile(file, data, 0o600))
}
