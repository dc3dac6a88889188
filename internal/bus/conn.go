package bus

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// MaxEventBytes bounds one event.
const MaxEventBytes = 8 << 20

// Conn is one role's connection. It is safe for concurrent use.
type Conn struct {
	id  Identity
	nc  *nats.Conn
	js  jetstream.JetStream
	log *slog.Logger

	stop      context.CancelFunc // ends leaveIsolatedNodes
	clustered bool
	disk      Disk
	archives  string
	opened    sync.Map // the streams that LastMessage has read, by name
}

// Connect joins the server at url, and keeps reconnecting until Close.
func Connect(url string, id Identity, log *slog.Logger, opts ...nats.Option) (*Conn, error) {
	login, err := id.Login.PublicKey()
	if err != nil {
		return nil, err
	}
	log = log.With("service", string(id.Role))
	if url != "" {
		// A node that has frozen or lost its network closes nothing. It is left well before a worker's silence counts as its death.
		opts = append([]nats.Option{nats.PingInterval(live.HeartbeatInterval), nats.MaxPingsOutstanding(4)}, opts...)
	}
	opts = append([]nats.Option{
		nats.Name("dragon-head " + string(id.Role)),
		nats.Nkey(login, id.Login.Sign),
		nats.CustomInboxPrefix(inboxPrefix(id.Role)),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		// A write made while cut off must fail now, not surface later when its writer has given up.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("bus error", "error", err) }),
	}, opts...)
	nc, err := nats.Connect(url, opts...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS as %s: %w", id.Role, err)
	}
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		nc.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Conn{id: id, nc: nc, js: js, log: log, stop: stop, clustered: nc.ConnectedClusterName() != "", disk: serversDisk{}}
	if c.clustered {
		go c.leaveIsolatedNodes(ctx, url, opts)
	}
	return c, nil
}

// Close ends the connection.
func (c *Conn) Close() {
	c.stop()
	c.nc.Close()
}

// Role returns whose connection it is.
func (c *Conn) Role() Role { return c.id.Role }

// Keyring returns every role's public keys.
func (c *Conn) Keyring() Keyring { return c.id.Keyring }

// Log returns the logger that names the role.
func (c *Conn) Log() *slog.Logger { return c.log }

// NATS returns the connection underneath, with the role's permissions.
func (c *Conn) NATS() *nats.Conn { return c.nc }

// Head returns the sequence of the last event in the log.
func (c *Conn) Head(ctx context.Context) (uint64, error) {
	stream, err := c.stream(ctx, LogStream)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}
