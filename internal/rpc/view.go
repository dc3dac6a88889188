package rpc

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// View asks the worker that has a session, whose key is in session.opened. With no key
// the request is signed but not encrypted, so it must hold no input. The reply always is encrypted.
func View(ctx context.Context, c *bus.Conn, session, workerKey string, req live.Request) (reply live.Reply, err error) {
	if !events.ValidID(session) {
		return reply, errors.New("not a session's id")
	}
	key, err := curve.NewKey()
	if err != nil {
		return reply, err
	}
	out := live.Envelope{Key: key.Public(), Clear: &req}
	if workerKey != "" {
		if out, err = encrypt(key, workerKey, req); err != nil {
			return reply, err
		}
	}
	in, err := ask[live.Envelope, live.Envelope](ctx, c, live.ViewPrefix+session, session, out)
	if err != nil {
		return reply, err
	}
	if workerKey != "" {
		in.Key = workerKey
	}
	return reply, decrypt(key, in, &reply)
}

// ServeView answers a session's live requests, several at once, until ctx ends. Policy may ask only for facts, and the edge only for values.
func ServeView(ctx context.Context, c *bus.Conn, session string, key *curve.Key, handle func(context.Context, live.Request) (live.Reply, error)) error {
	respond := responder(ctx, c, []bus.Role{bus.Operator, events.HITL, events.Policy, events.Edge}, func(ctx context.Context, from bus.Role, in live.Envelope) (live.Envelope, error) {
		req := in.Clear
		if req == nil {
			req = new(live.Request)
			if err := decrypt(key, in, req); err != nil {
				return live.Envelope{}, err
			}
		}
		if from == events.Policy && req.Op != live.Facts {
			return live.Envelope{}, errors.New("policy may ask only for facts")
		}
		req.ForClient = from == events.Edge
		if req.ForClient && req.Op != live.Values {
			return live.Envelope{}, errors.New("the edge may ask only for values")
		}
		reply, err := handle(ctx, *req)
		if err != nil {
			return live.Envelope{}, err
		}
		return encrypt(key, in.Key, reply)
	})
	return c.Subscribe(ctx, live.ViewPrefix+session, func(msg *nats.Msg) { go respond(msg) })
}

func encrypt(from *curve.Key, to string, v any) (out live.Envelope, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		out.Key = from.Public()
		out.Box, err = from.Seal(data, to)
	}
	return out, err
}

func decrypt(key *curve.Key, s live.Envelope, into any) error {
	data, err := key.Open(s.Box, s.Key)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
