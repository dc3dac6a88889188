// Package rpc carries the signed messages that are not stored, over core NATS: commands
// for hitl, requests to a running session, and heartbeats. Package live defines them.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

const timeout = 10 * time.Second

// ErrNoService means that no replica of the service is there to take a command.
var ErrNoService = errors.New("the service is not running")

// Command sends a reviewer's command to one replica of whichever service serves name. Only Operator and hitl may.
func Command[Req, Resp any](ctx context.Context, c *bus.Conn, name string, req Req) (Resp, error) {
	// Every replica is asked for its name, and the first to answer gets the command. One that is frozen never does.
	replica, err := ask[struct{}, string](ctx, c, live.CommandPrefix+name, name, struct{}{})
	if err == nil && !events.ValidID(replica) {
		err = fmt.Errorf("%s: the answer names no replica", name)
	}
	if err != nil {
		return *new(Resp), err
	}
	return ask[Req, Resp](ctx, c, live.CommandPrefix+name+"."+replica, name, req)
}

func ask[Req, Resp any](ctx context.Context, c *bus.Conn, subject, name string, req Req) (resp Resp, err error) {
	msg, err := c.SignMessage(subject, req)
	if err != nil {
		return resp, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := c.NATS().RequestMsgWithContext(ctx, msg)
	if errors.Is(err, nats.ErrNoResponders) {
		err = ErrNoService
	}
	if err != nil {
		return resp, fmt.Errorf("%s: %w", name, err)
	}
	var reply live.Response
	if err := json.Unmarshal(answer.Data, &reply); err != nil {
		return resp, fmt.Errorf("%s: %w", name, err)
	}
	if reply.Error != "" {
		return resp, errors.New(reply.Error)
	}
	return resp, json.Unmarshal(reply.Result, &resp)
}

// Serve answers the commands of one name, one at a time, until ctx ends. It returns once it is listening.
func Serve[Req, Resp any](ctx context.Context, c *bus.Conn, name string, handle func(context.Context, Req) (Resp, error)) error {
	replica, senders := events.NewID(), []bus.Role{bus.Operator, events.HITL}
	if err := c.Subscribe(ctx, live.CommandPrefix+name+"."+replica, responder(ctx, c, senders,
		func(ctx context.Context, _ bus.Role, req Req) (Resp, error) { return handle(ctx, req) })); err != nil {
		return err
	}
	return c.Subscribe(ctx, live.CommandPrefix+name, responder(ctx, c, senders, func(context.Context, bus.Role, struct{}) (string, error) { return replica, nil }))
}

func responder[Req, Resp any](ctx context.Context, c *bus.Conn, senders []bus.Role, handle func(context.Context, bus.Role, Req) (Resp, error)) nats.MsgHandler {
	answer := func(msg *nats.Msg) ([]byte, error) {
		var req Req
		from := slices.IndexFunc(senders, func(role bus.Role) bool { return c.OpenRecent(role, msg, &req) == nil })
		if from < 0 {
			err := c.OpenRecent(senders[0], msg, &req)
			c.Log().Warn("ignoring a command", "reason", err)
			return nil, err
		}
		resp, err := handle(ctx, senders[from], req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(resp)
	}
	return func(msg *nats.Msg) {
		var reply live.Response
		var err error
		if reply.Result, err = answer(msg); err != nil {
			reply.Error = err.Error()
		}
		data, _ := json.Marshal(reply) // a string and valid JSON
		_ = msg.Respond(data)          // the sender times out
	}
}
