package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

// Subscribe hands a core NATS subject's messages to handle until ctx ends. It returns once the server has the subscription.
func (c *Conn) Subscribe(ctx context.Context, subject string, handle nats.MsgHandler) error {
	sub, err := c.nc.Subscribe(subject, handle)
	if err != nil {
		return fmt.Errorf("listen on %s: %w", subject, err)
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	_, err = request(ctx, c, func(ctx context.Context) (struct{}, error) {
		err := c.nc.FlushWithContext(ctx)
		if errors.Is(err, nats.ErrConnectionClosed) && !c.nc.IsClosed() {
			err = nats.ErrDisconnected // it subscribes again as it reconnects
		}
		return struct{}{}, err
	})
	return err
}
