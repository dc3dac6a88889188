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

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// Cluster is three nats-server processes on loopback, with three copies of each stream.
type Cluster struct {
	Nodes []*Node

	home      *Home
	url, keys string
}

// Node is one server of a Cluster. It keeps its addresses and its store from one start to the next.
type Node struct {
	*os.Process
	Name string

	home          *Home
	conf, monitor string
}

// UseCluster sets a cluster up, as an operator would, for the home's later processes.
func (h *Home) UseCluster() *Cluster {
	h.T.Helper()
	build := exec.Command("go", "build", "-o", binDir, "github.com/nats-io/nats-server/v2")
	if out, err := build.CombinedOutput(); err != nil {
		h.T.Fatalf("build nats-server: %v\n%s", err, out)
	}
	c := &Cluster{home: h, keys: filepath.Join(h.Dir, "keys")}
	h.Run("setup", "keys", c.keys)
	addrs := h.freeAddrs(9)
	clients, routes, monitors := addrs[:3], addrs[3:6], addrs[6:]
	for i := range 3 {
		n := &Node{Name: fmt.Sprintf("nats-%d", i+1), home: h, monitor: monitors[i]}
		n.conf = h.Write(n.Name+".conf", fmt.Sprintf(`server_name: %s
			listen: %s
			http: %s
			jetstream { store_dir: %q }
			cluster { name: test, listen: %s, routes: ["nats://%s"] }
			include keys/nats-auth.conf
			`, n.Name, clients[i], monitors[i], filepath.Join(h.Dir, n.Name), routes[i], strings.Join(slices.Delete(slices.Clone(routes), i, i+1), `", "nats://`)))
		n.Start()
		c.Nodes = append(c.Nodes, n)
	}
	c.url = "nats://" + strings.Join(clients, ",nats://")
	h.Env("NATS_URL="+c.url, "DRAGON_HEAD_KEYS="+c.keys)
	for _, n := range c.Nodes {
		n.AwaitHealth()
	}
	h.Run("setup", "stream", "--replicas", "3")
	return c
}

// freeAddrs takes ports from below the range that the system hands out, so that no connection takes one while its node is down.
func (h *Home) freeAddrs(n int) (addrs []string) {
	for port := 20000 + os.Getpid()%1000*10; len(addrs) < n; port++ {
		if l, err := new(net.ListenConfig).Listen(h.T.Context(), "tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			addrs = append(addrs, l.Addr().String())
			testkit.Must(h.T, l.Close())
		}
	}
	return addrs
}

// As connects in a role.
func (c *Cluster) As(role bus.Role) *bus.Conn {
	t := c.home.T
	t.Helper()
	id, err := bus.LoadIdentity(c.keys, role)
	testkit.Must(t, err)
	conn, err := bus.Connect(c.url, id, testkit.Logger(t))
	testkit.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// Start runs the server, which must not be running.
func (n *Node) Start() {
	cmd := exec.Command(filepath.Join(binDir, "nats-server"), "-c", n.conf)
	cmd.Stderr = &n.home.log
	testkit.Must(n.home.T, cmd.Start())
	n.Process = cmd.Process
	n.home.T.Cleanup(func() {
		_ = cmd.Process.Kill() // the test may have
		_ = cmd.Wait()
	})
}

// AwaitHealth waits until the server has caught up with its peers.
func (n *Node) AwaitHealth() {
	n.home.T.Helper()
	n.home.AwaitOK("http://" + n.monitor + "/healthz")
}

// AwaitOK waits until a probe answers 200.
func (h *Home) AwaitOK(url string) {
	h.T.Helper()
	req, err := http.NewRequestWithContext(h.T.Context(), http.MethodGet, url, nil)
	testkit.Must(h.T, err)
	testkit.Eventually(h.T, url+" answers 200", func() bool {
		resp, err := (&http.Client{Timeout: testkit.Patience}).Do(req)
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
}
