package hitl

import (
	"context"
	"log/slog"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notify"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/slack"
	"github.com/dragonhead/dragon-head/services/hitl/internal/teams"
	"github.com/dragonhead/dragon-head/services/hitl/internal/webhook"
)

// Notifiers returns the Slack, Teams and webhook channels that cfg turns on, for Config.Channels.
// A Slack app has one address for its answers, so whoever has it also answers in the logs of neighbours, unless that is nil.
func Notifiers(cfg *config.Config, neighbours review.Logs, log *slog.Logger) (runs []func(context.Context, *bus.Conn) error) {
	add := func(channel notify.Channel) {
		runs = append(runs, func(ctx context.Context, conn *bus.Conn) error { return notify.Run(ctx, conn, channel, log) })
	}
	console := cfg.Console.Link()
	if cfg.HITLBridge.Enabled {
		bridge := slack.New(cfg.HITLBridge, console, neighbours, log)
		bridge.Access = cfg.Access
		runs = append(runs, bridge.Listen)
		add(bridge.Channel())
	}
	if address := cfg.Approval.TeamsURL; address != "" {
		add(teams.Channel(address, console))
	}
	if address := cfg.Approval.WebhookURL; address != "" {
		add(webhook.Channel(address, cfg.Approval.WebhookKey, console))
	}
	return runs
}
