package rpc

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// SendHeartbeat says that a browser worker is alive.
func SendHeartbeat(c *bus.Conn, beat live.Heartbeat) error {
	msg, err := c.SignMessage(live.HeartbeatSubject, beat)
	if err != nil {
		return err
	}
	return c.NATS().PublishMsg(msg)
}

// OnHeartbeat calls alive for each heartbeat, until ctx ends.
func OnHeartbeat(ctx context.Context, c *bus.Conn, alive func(live.Heartbeat)) error {
	return c.Subscribe(ctx, live.HeartbeatSubject, func(msg *nats.Msg) {
		var beat live.Heartbeat
		if c.OpenRecent(events.Browser, msg, &beat) == nil {
			alive(beat)
		}
	})
}
