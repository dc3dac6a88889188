package rig

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// NATSServer is the package from which a Cluster's servers are built.
const NATSServer = "github.com/nats-io/nats-server/v2"

const loopback = "127.0.0.1"

// Cluster is three nats-server processes on loopback, with three copies of each stream.
type Cluster struct {
	Nodes []*Node
	Keys  string // the folder

	home *Home
}

// Node is one server of a Cluster. It keeps its addresses and its store from one start to the next.
type Node struct {
	*os.Process
	Stop        func() // sends SIGTERM and waits
	Name, Store string
	Dials       string // the address at which it connects to the other nodes

	ClientPort, RoutePort int

	home          *Home
	conf, monitor string
}

// StoreOf is the folder in which the node with an index, from 0, will keep its data.
func (h *Home) StoreOf(node int) string { return filepath.Join(h.Dir, fmt.Sprintf("nats-%d", node+1)) }

// UseCluster sets a cluster up, as an operator would, for the home's later processes.
func (h *Home) UseCluster() *Cluster {
	h.T.Helper()
	return h.useCluster(false)
}

// UseSeparableCluster is UseCluster for a test that has a network namespace of its own. The nodes listen on every address,
// and each caller dials them at another, so a packet filter can tell whose a connection is.
func (h *Home) UseSeparableCluster() *Cluster {
	h.T.Helper()
	return h.useCluster(true)
}

func (h *Home) useCluster(separable bool) *Cluster {
	h.T.Helper()
	build := exec.Command("go", "build", "-o", binDir, NATSServer)
	if out, err := build.CombinedOutput(); err != nil {
		h.T.Fatalf("build nats-server: %v\n%s", err, out)
	}
	c := &Cluster{home: h, Keys: filepath.Join(h.Dir, "keys")}
	h.Run("setup", "keys", c.Keys)
	ports := h.freePorts(9)
	clients, routes, monitors := ports[:3], ports[3:6], ports[6:]
	for i := range 3 {
		n := &Node{Store: h.StoreOf(i), Dials: loopback, ClientPort: clients[i], RoutePort: routes[i], home: h, monitor: fmt.Sprintf("%s:%d", loopback, monitors[i])}
		n.Name = filepath.Base(n.Store)
		listen, gossip := loopback, ""
		if separable { // nobody may learn a working address from a node
			n.Dials, listen, gossip = fmt.Sprintf("127.0.1.%d", i+1), "0.0.0.0", `no_advertise: true, advertise: "127.0.0.1:1"`
		}
		var peers []string
		for _, port := range slices.Delete(slices.Clone(routes), i, i+1) {
			peers = append(peers, fmt.Sprintf(`"nats://%s:%d"`, n.Dials, port))
		}
		n.conf = h.Write(n.Name+".conf", fmt.Sprintf(`server_name: %s
			listen: "%s:%d"
			http: %s
			jetstream { store_dir: %q }
			cluster { name: test, listen: "%[2]s:%[6]d", routes: [%s], %s }
			include keys/nats-auth.conf
			`, n.Name, listen, n.ClientPort, n.monitor, n.Store, n.RoutePort, strings.Join(peers, ", "), gossip))
		n.Start()
		c.Nodes = append(c.Nodes, n)
	}
	h.Env("NATS_URL="+c.URL(loopback), "DRAGON_HEAD_KEYS="+c.Keys)
	for _, n := range c.Nodes {
		n.AwaitHealth()
	}
	h.Run("setup", "stream", "--replicas", "3")
	return c
}

// URL names every node at one address.
func (c *Cluster) URL(address string) string {
	var urls []string
	for _, n := range c.Nodes {
		urls = append(urls, fmt.Sprintf("nats://%s:%d", address, n.ClientPort))
	}
	return strings.Join(urls, ",")
}

// freePorts takes ports from below the range that the system hands out, so that no connection takes one while its node is down.
func (h *Home) freePorts(n int) (ports []int) {
	for port := 20000 + os.Getpid()%1000*10; len(ports) < n; port++ {
		if l, err := new(net.ListenConfig).Listen(h.T.Context(), "tcp", fmt.Sprintf("%s:%d", loopback, port)); err == nil {
			ports = append(ports, port)
			testkit.Must(h.T, l.Close())
		}
	}
	return ports
}

// As connects in a role.
func (c *Cluster) As(role bus.Role) *bus.Conn {
	t := c.home.T
	t.Helper()
	id, err := bus.LoadIdentity(c.Keys, role)
	testkit.Must(t, err)
	conn, err := bus.Connect(c.URL(loopback), id, testkit.Logger(t))
	testkit.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// Start runs the server, which must not be running.
func (n *Node) Start() {
	cmd := exec.Command(filepath.Join(binDir, "nats-server"), "-c", n.conf)
	cmd.Stderr = n.home.log
	testkit.Must(n.home.T, cmd.Start())
	wait := sync.OnceFunc(func() { _ = cmd.Wait() })
	n.Process, n.Stop = cmd.Process, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		wait()
	}
	n.home.T.Cleanup(func() {
		_ = cmd.Process.Kill() // the test may have
		wait()
	})
}

// Healthy reports whether the server passes its health check now.
func (n *Node) Healthy() bool { return n.home.Probe("http://" + n.monitor + "/healthz") }

// AwaitHealth waits until the server has caught up with its peers.
func (n *Node) AwaitHealth() {
	n.home.T.Helper()
	testkit.Eventually(n.home.T, n.Name+" is healthy", n.Healthy)
}

// Probe reports whether a probe answers 200.
func (h *Home) Probe(url string) bool {
	h.T.Helper()
	req, err := http.NewRequestWithContext(h.T.Context(), http.MethodGet, url, nil)
	testkit.Must(h.T, err)
	resp, err := (&http.Client{Timeout: testkit.Patience}).Do(req)
	return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
}

// AwaitOK waits until a probe answers 200.
func (h *Home) AwaitOK(url string) {
	h.T.Helper()
	testkit.Eventually(h.T, url+" answers 200", func() bool { return h.Probe(url) })
}
