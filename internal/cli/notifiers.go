package cli

import (
	"context"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// notifiers lists Slack, Teams and the webhook, as far as they are turned on.
func (p *process) notifiers() []func(context.Context, *bus.Conn) error {
	if p.cfg.NATSURL != "" {
		return hitl.Notifiers(p.cfg, nil, p.log)
	}
	return hitl.Notifiers(p.cfg, func(ctx context.Context, visit func(context.Context, *bus.Conn) error) error {
		return operator{p.cfg, p.log}.eachRunning(ctx, func(ctx context.Context, s source) error { return visit(ctx, s.conn) })
	}, p.log)
}
