package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// What is not a fact travels over core NATS and is not stored.

const (
	heartbeatSubject = livePrefix + "worker"
	viewPrefix       = livePrefix + "view."
)

// HeartbeatInterval is how often a browser worker says that it is alive.
const HeartbeatInterval = time.Second

// Beat is what a browser worker says of itself.
type Beat struct {
	Worker string `json:"worker"`
	Room   bool   `json:"room"` // it would take another session
}

// Heartbeat says that a browser worker is alive.
func (c *Conn) Heartbeat(beat Beat) error {
	msg, err := c.signedMessage(heartbeatSubject, beat)
	if err != nil {
		return err
	}
	return c.nc.PublishMsg(msg)
}

// OnHeartbeat calls alive for each heartbeat, until ctx ends.
func (c *Conn) OnHeartbeat(ctx context.Context, alive func(Beat)) error {
	return c.subscribe(ctx, heartbeatSubject, func(msg *nats.Msg) {
		var beat Beat
		if c.openLive(events.Browser, msg, &beat) == nil {
			alive(beat)
		}
	})
}

// ErrNoService means that no replica of the service is there to take a command.
var ErrNoService = errors.New("the service is not running")

type commandReply struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// Command sends a reviewer's command to one replica of whichever service serves name. Only Operator and hitl may.
func Command[Req, Resp any](ctx context.Context, c *Conn, name string, req Req) (Resp, error) {
	// Every replica is asked for its name, and the first to answer gets the command. One that is frozen never does.
	replica, err := ask[struct{}, string](ctx, c, commandPrefix+name, name, struct{}{})
	if err == nil && !events.ValidID(replica) {
		err = fmt.Errorf("%s: the answer names no replica", name)
	}
	if err != nil {
		return *new(Resp), err
	}
	return ask[Req, Resp](ctx, c, commandPrefix+name+"."+replica, name, req)
}

func ask[Req, Resp any](ctx context.Context, c *Conn, subject, name string, req Req) (resp Resp, err error) {
	msg, err := c.signedMessage(subject, req)
	if err != nil {
		return resp, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	answer, err := c.nc.RequestMsgWithContext(ctx, msg)
	if errors.Is(err, nats.ErrNoResponders) {
		err = ErrNoService
	}
	if err != nil {
		return resp, fmt.Errorf("%s: %w", name, err)
	}
	var reply commandReply
	if err := json.Unmarshal(answer.Data, &reply); err != nil {
		return resp, fmt.Errorf("%s: %w", name, err)
	}
	if reply.Error != "" {
		return resp, errors.New(reply.Error)
	}
	return resp, json.Unmarshal(reply.Result, &resp)
}

// Serve answers the commands of one name, one at a time, until ctx ends. It returns once it is listening.
func Serve[Req, Resp any](ctx context.Context, c *Conn, name string, handle func(context.Context, Req) (Resp, error)) error {
	replica, senders := events.NewID(), []Role{Operator, events.HITL}
	if err := c.subscribe(ctx, commandPrefix+name+"."+replica, responder(ctx, c, senders,
		func(ctx context.Context, _ Role, req Req) (Resp, error) { return handle(ctx, req) })); err != nil {
		return err
	}
	return c.subscribe(ctx, commandPrefix+name, responder(ctx, c, senders, func(context.Context, Role, struct{}) (string, error) { return replica, nil }))
}

func responder[Req, Resp any](ctx context.Context, c *Conn, senders []Role, handle func(context.Context, Role, Req) (Resp, error)) nats.MsgHandler {
	answer := func(msg *nats.Msg) ([]byte, error) {
		var req Req
		from := slices.IndexFunc(senders, func(role Role) bool { return c.openLive(role, msg, &req) == nil })
		if from < 0 {
			err := c.openLive(senders[0], msg, &req)
			c.log.Warn("ignoring a command", "reason", err)
			return nil, err
		}
		resp, err := handle(ctx, senders[from], req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(resp)
	}
	return func(msg *nats.Msg) {
		var reply commandReply
		var err error
		if reply.Result, err = answer(msg); err != nil {
			reply.Error = err.Error()
		}
		data, _ := json.Marshal(reply) // a string and valid JSON
		_ = msg.Respond(data)          // the sender times out
	}
}

func (c *Conn) subscribe(ctx context.Context, subject string, handle nats.MsgHandler) error {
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
