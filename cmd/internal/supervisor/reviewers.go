package supervisor

import (
	"net/http"

	"github.com/dragonhead/dragon-head/internal/clients"
	"github.com/dragonhead/dragon-head/internal/process"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// recordProcesses tells the state directory's other processes of this one's client, and of this one if it may bring them Slack's answers.
func (p *Process) recordProcesses() (err error) {
	if p.Config.HITLBridge.Enabled && p.Neighbours != nil {
		err = clients.Open(p.Config.Home).AddServer()
	}
	if err == nil && p.Stdio {
		err = p.clients.AddStarter()
	}
	if err != nil && p.Config.NATSURL != "" { // the log is elsewhere, so the state directory may be read-only
		p.Log.Warn("commands on this machine will not know the MCP client", "error", err)
		return nil
	}
	return err
}

// recordSender records a client on this machine that has connected over HTTP.
func (p *Process) recordSender(r *http.Request) {
	if err := p.clients.AddSender(r); err != nil {
		p.Log.Warn("other servers will not know this MCP client", "error", err)
	}
}

// admit judges a reviewer's command from another process.
func (p *Process) admit(peer process.Lineage, subject string) error {
	// One server takes Slack's answers for all, and it descends from its own client.
	if p.clients != nil && p.Config.HITLBridge.Enabled && hitl.IsAnswer(subject) && len(peer) > 0 && p.clients.IsServer(peer[0].ID) {
		return nil
	}
	return p.clients.Check(peer)
}
