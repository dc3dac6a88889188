package rig

import (
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// Service is a `dragon-head serve` running as a process of its own.
type Service struct {
	*os.Process
	Stop func() // sends SIGTERM and waits
	URL  string // of MCP, if it has the edge
	Log  func() string
}

var edgeURL = regexp.MustCompile(`msg=ready service=mcp-edge url=(\S+)`)

// Serve starts some services, or with no name all, and waits until they are ready. To start only some, call UseBus first.
func (h *Home) Serve(names ...string) Service {
	h.T.Helper()
	var log testkit.Buffer
	cmd := h.Command(append([]string{"serve"}, names...)...)
	cmd.Stderr = io.MultiWriter(cmd.Stderr, &log)
	testkit.Must(h.T, cmd.Start())
	s := Service{Process: cmd.Process, Log: log.String, Stop: sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // the test may have killed it
		_ = cmd.Wait()
	})}
	h.T.Cleanup(s.Stop)
	if names == nil {
		names = []string{"policy", "hitl", "audit", "browser", "mcp-edge"}
	}
	for _, name := range names {
		testkit.Eventually(h.T, name+" is ready", func() bool { return strings.Contains(log.String(), "msg=ready service="+name) })
	}
	if found := edgeURL.FindStringSubmatch(log.String()); found != nil {
		s.URL = strings.Trim(found[1], `"`)
	}
	return s
}
