//go:build deploy

package deploy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// statusField reads a line of /proc/PID/status.
func statusField(status, name string) string {
	found := regexp.MustCompile(`(?m)^` + name + `:\s*(.*)$`).FindStringSubmatch(status)
	if found == nil {
		return ""
	}
	return found[1]
}

func containersAreConfined(s stack) {
	var services []string
	for _, c := range s.running() {
		services = append(services, c.service())
		status := s.shell(c, "cat /proc/1/status")
		for name, want := range map[string]string{"Name": "tini", "Uid": "10001\t10001\t10001\t10001", "CapBnd": "0000000000000000", "NoNewPrivs": "1", "Seccomp": "2"} {
			if got := statusField(status, name); got != want {
				s.Errorf("%s: its first process has %s %q, want %q", c.service(), name, got, want)
			}
		}
		contains(s.T, s.shell(c, "touch /file 2>&1 || true"), "Read-only file system")
		if c.State.Health.Status != "healthy" {
			s.Errorf("%s is %q", c.service(), c.State.Health.Status)
		}
		for port, bindings := range c.NetworkSettings.Ports {
			for _, b := range bindings {
				if b.HostIP != "127.0.0.1" {
					s.Errorf("%s publishes %s on %q", c.service(), port, b.HostIP)
				}
			}
		}
	}
	if slices.Sort(services); strings.Join(services, " ") != "audit browser browser demo hitl mcp-edge nats policy" {
		s.Errorf("these are running: %v", services)
	}
}

func eachSeesOnlyItsOwnKeys(s stack) {
	const find = `find / -path /proc -prune -o \( -name '*.key' -o -name '*.tokens' \) -printf '%f\n' 2>/dev/null | sort`
	got := map[string]string{}
	for _, c := range s.running() {
		got[c.service()] = s.shell(c, find)
	}
	for _, name := range []string{"operator", "setup"} {
		got[name] = s.tool("", "--no-deps", "--entrypoint", "bash", name, "-c", find)
	}
	want := map[string]string{
		"mcp-edge": "agents.tokens mcp-edge.key", "browser": "browser.key vault.key", "policy": "policy.key", "hitl": "hitl.key reviewers.tokens",
		"audit": "audit.key seal.key", "operator": "operator.key vault.key", "setup": "setup.key",
	}
	for name, files := range got {
		if files = strings.Join(strings.Fields(files), " "); files != want[name] {
			s.Errorf("%s sees %q, want %q", name, files, want[name])
		}
	}
}

// reaches reports whether a packet gets from a container to an address and back. A refusal is an answer too.
func (s stack) reaches(from container, address, port string) bool {
	s.Helper()
	said := s.shell(from, fmt.Sprintf("timeout 2 bash -c '</dev/tcp/%s/%s && echo connected' 2>&1 || true", address, port))
	return strings.Contains(said, "connected") || strings.Contains(said, "Connection refused")
}

func theBrowserReachesOnlyNATS(s stack) {
	browser, nats := s.running("browser")[0], s.running("nats")[0]
	if !s.reaches(browser, "nats", "4222") {
		s.Error("the browser does not reach NATS")
	}
	for name, port := range map[string]string{"mcp-edge": "8931", "hitl": "8932", "policy": "8933", "audit": "8933"} {
		networks := s.running(name)[0].NetworkSettings.Networks
		if len(networks) == 0 {
			s.Errorf("%s has no address", name)
		}
		for _, network := range networks {
			if !s.reaches(nats, network.IPAddress, port) {
				s.Errorf("%s does not answer on its own network, so this proves nothing", name)
			}
			if s.reaches(browser, network.IPAddress, port) {
				s.Errorf("the browser reaches %s", name)
			}
		}
	}
}

// renderersAreSandboxed needs a page to be open on each worker.
func renderersAreSandboxed(s stack) {
	for _, c := range s.running("browser") {
		outer, _ := strconv.Atoi(statusField(s.shell(c, "cat /proc/1/status"), "Seccomp_filters"))
		if flags := s.shell(c, `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' '`); strings.Contains(flags, "--no-sandbox") {
			s.Errorf("the sandbox is off: %s", flags)
		}
		renderers := strings.Fields(s.shell(c, `grep -las -e '--type=rendere[r]' /proc/[0-9]*/cmdline | cut -d/ -f3`))
		if len(renderers) == 0 {
			s.Error("a worker has no renderer")
		}
		for _, pid := range renderers {
			facts := s.shell(c, "cd /proc/"+pid+" && cat status && sed 's/^/Users: /' uid_map && echo Interfaces: $(grep -o '[a-z0-9]*:' net/dev)")
			filters, _ := strconv.Atoi(statusField(facts, "Seccomp_filters"))
			ownPIDs := len(strings.Fields(statusField(facts, "NSpid"))) > 1
			oneUser := strings.HasSuffix(statusField(facts, "Users"), " 1")
			if filters <= outer || !ownPIDs || !oneUser || strings.Contains(statusField(facts, "Interfaces"), "eth") {
				s.Errorf("a renderer lacks a filter or a namespace of its own:\n%s", facts)
			}
		}
	}
}
