package bus

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// sealed is a live request or reply, encrypted for the other side.
type sealed struct {
	Key   string        `json:"key"` // the sender's curve key
	Box   []byte        `json:"box,omitempty"`
	Clear *live.Request `json:"clear,omitempty"`
}

// View asks the worker that has a session, whose key is in session.opened. With no key
// the request is signed but not encrypted, so it must hold no input. The reply always is encrypted.
func (c *Conn) View(ctx context.Context, session, workerKey string, req live.Request) (reply live.Reply, err error) {
	if !events.ValidID(session) {
		return reply, errors.New("not a session's id")
	}
	key, err := curve.NewKey()
	if err != nil {
		return reply, err
	}
	out := sealed{Key: key.Public(), Clear: &req}
	if workerKey != "" {
		if out, err = seal(key, workerKey, req); err != nil {
			return reply, err
		}
	}
	in, err := ask[sealed, sealed](ctx, c, viewPrefix+session, session, out)
	if err != nil {
		return reply, err
	}
	if workerKey != "" {
		in.Key = workerKey
	}
	return reply, in.open(key, &reply)
}

// ServeView answers a session's live requests, several at once, until ctx ends. Policy may ask only for facts.
func (c *Conn) ServeView(ctx context.Context, session string, key *curve.Key, handle func(context.Context, live.Request) (live.Reply, error)) error {
	respond := responder(ctx, c, []Role{Operator, events.HITL, events.Policy}, func(ctx context.Context, from Role, in sealed) (sealed, error) {
		req := in.Clear
		if req == nil {
			req = new(live.Request)
			if err := in.open(key, req); err != nil {
				return sealed{}, err
			}
		}
		if from == events.Policy && req.Op != live.Facts {
			return sealed{}, errors.New("policy may ask only for facts")
		}
		reply, err := handle(ctx, *req)
		if err != nil {
			return sealed{}, err
		}
		return seal(key, in.Key, reply)
	})
	return c.subscribe(ctx, viewPrefix+session, func(msg *nats.Msg) { go respond(msg) })
}

func seal(from *curve.Key, to string, v any) (out sealed, err error) {
	data, err := json.Marshal(v)
	if out.Key = from.Public(); err == nil {
		out.Box, err = from.Seal(data, to)
	}
	return out, err
}

func (s sealed) open(key *curve.Key, into any) error {
	data, err := key.Open(s.Box, s.Key)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
