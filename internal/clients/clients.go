package clients

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dragonhead/dragon-head/internal/process"
)

const whatToDo = "Only a person may do this, from a terminal of their own that the client did not start. " +
	"An agent must tell its user, and wait"

// Registry is the MCP clients of a state directory. A nil Registry knows none and refuses nobody.
type Registry struct {
	dir string

	mu  sync.Mutex
	own []process.ID // this server's, which it knows whatever becomes of the files
}

// Open returns the registry of a state directory. It touches nothing.
func Open(home string) *Registry { return &Registry{dir: filepath.Join(home, "clients")} }

// AddStarter records the client that has started this process as its server on stdio.
func (r *Registry) AddStarter() error {
	if r == nil {
		return nil
	}
	line, err := process.LineageOf(os.Getpid())
	if err != nil {
		return fmt.Errorf("find the MCP client's process: %w; approval.allow_from_client does without it", err)
	}
	if client, found := starter(line); found {
		return r.add(client.ID)
	}
	return nil
}

// AddSender records the client that has sent a request, if it is on this machine.
func (r *Registry) AddSender(req *http.Request) error {
	if line := r.sender(req); line != nil {
		if client, found := connector(line); found {
			return r.add(client.ID)
		}
	}
	return nil
}

// sender is the lineage of the process that has sent a request, or nil if that is not known.
func (r *Registry) sender(req *http.Request) process.Lineage {
	local, isTCP := req.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	remote, err := netip.ParseAddrPort(req.RemoteAddr)
	if r == nil || !isTCP || err != nil {
		return nil
	}
	var likely []int
	for _, id := range r.ownClients() {
		likely = append(likely, id.PID)
	}
	pid, found := process.AtTCP(remote, local.AddrPort(), likely...)
	if !found {
		return nil
	}
	line, _ := process.LineageOf(pid) // nil if it has exited
	return line
}

func (r *Registry) ownClients() []process.ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.own)
}

func (r *Registry) add(client process.ID) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.own, client) {
		return nil
	}
	r.own = append(slices.DeleteFunc(r.own, func(id process.ID) bool { return !id.Running() }), client)
	return r.write(client)
}

// Check returns nil if a process may act as a reviewer, and otherwise says why not and what a person can do.
func (r *Registry) Check(line process.Lineage) error {
	if r == nil {
		return nil
	}
	listed, err := r.listClients()
	if err != nil {
		return fmt.Errorf("cannot tell a person from an agent: %w", err)
	}
	for _, id := range append(r.ownClients(), listed...) {
		client, err := process.Describe(id.PID)
		switch {
		case err != nil || client.ID != id: // it has exited
		case len(line) == 0:
			return errors.New("refused: the system does not say where this process comes from. " + whatToDo)
		case slices.ContainsFunc(line, func(p process.Info) bool { return p.ID == id }):
			return fmt.Errorf("refused: this process comes from the MCP client (%q, process %d). %s", client.Name, id.PID, whatToDo)
		case detached(line, client):
			return fmt.Errorf("refused: this process was detached from its parent, which may have been the MCP client (%q, process %d). %s", client.Name, id.PID, whatToDo)
		}
	}
	return nil
}

// CheckSelf is Check for this process.
func (r *Registry) CheckSelf() error {
	line, _ := process.LineageOf(os.Getpid()) // Check refuses an unknown one
	return r.Check(line)
}

// CheckSender is Check for the sender of a request. One on another machine, or of another user, passes.
func (r *Registry) CheckSender(req *http.Request) error {
	if line := r.sender(req); line != nil {
		return r.Check(line)
	}
	return nil
}

// detached reports whether a lineage looks as if it had been cut off from client, as by nohup, setsid or a double fork.
func detached(line process.Lineage, client process.Info) bool {
	i := slices.IndexFunc(line, process.Info.Adopts)
	if i < 1 {
		return false
	}
	orphan, adopter := line[i-1], line[i]
	older := orphan.Start < client.Start || orphan.Start == client.Start && orphan.PID < client.PID
	// A desktop with no service manager starts its programs as a double fork does, often in the client's own group.
	ownWindow := slices.ContainsFunc(line[:i], func(p process.Info) bool {
		return p.Terminal && p.Session != client.Session || browsers.MatchString(p.Name)
	})
	switch {
	case older, ownWindow:
		return false
	case orphan.Group == client.Group && orphan.Group != adopter.Group:
		return true
	case orphan.Session == adopter.Session: // the adopter has started it
		return false
	case orphan.Session == client.Session:
		return true
	}
	return line[0].Unit == client.Unit // a service has a control group of its own
}
