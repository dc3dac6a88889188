package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// The streams. Only Setup may create or change one.
const (
	LogStream   = "DH"       // every event: the transport and the audit log
	StateStream = "DH_STATE" // the latest checkpoint of each service
	BlobStream  = "DH_BLOBS" // images, by digest
	VaultStream = "DH_VAULT" // secrets and profiles, encrypted

	ArtifactStream = "DH_ARTIFACTS" // screenshots, PDFs and downloads, by owner and name
	AnswerStream   = "DH_ANSWERS"   // reviewers' standing answers, signed

	StatePrefix    = "dhstate."
	BlobPrefix     = "dhblob."
	VaultPrefix    = "dhvault."
	ArtifactPrefix = "dhartifact."
	AnswerPrefix   = "dhanswer."

	// LostSubject has the empty messages that stand in a mended log for those that damage destroyed.
	LostSubject = "dh.log.lost"

	formatKey     = "dragonhead.format"
	formatVersion = "1"
)

// Queue is a durable consumer whose events are shared out among the replicas of one service.
type Queue struct {
	name  string
	kind  events.Kind
	owner Role
}

// The work queues.
var (
	SessionQueue  = Queue{"sessions", events.KindSessionRequested, events.Browser}
	ProposalQueue = Queue{"proposals", events.KindEffectProposed, events.Policy}

	queues = []Queue{SessionQueue, ProposalQueue}
)

// queueAckWait is how soon a dead replica's work goes to another. It is below the time that anyone waits for that work.
const queueAckWait = 2 * time.Second

// maxReaders bounds the log's consumers, of which a session has one at its worker and one at each edge that has served it.
// A stream that states no limit gets the server's, which is 1,000.
const maxReaders = 100_000

var streams = []jetstream.StreamConfig{
	{Name: LogStream, Subjects: []string{"dh.>"}, MaxConsumers: maxReaders},
	{Name: StateStream, Subjects: []string{StatePrefix + ">"}, MaxMsgsPerSubject: 1},
	{Name: BlobStream, Subjects: []string{BlobPrefix + ">"}},
	{Name: VaultStream, Subjects: []string{VaultPrefix + ">"}, MaxMsgsPerSubject: 1},
	{Name: ArtifactStream, Subjects: []string{ArtifactPrefix + ">"}, MaxMsgsPerSubject: 1},
	{Name: AnswerStream, Subjects: []string{AnswerPrefix + ">"}, MaxMsgsPerSubject: 1},
}

// Streams names the streams, the log's first.
func Streams() (names []string) {
	for _, cfg := range streams {
		names = append(names, cfg.Name)
	}
	return names
}

// Embedded is Provision's number of replicas for a server that ends with its clients. Its queues need not outlast it.
const Embedded = 0

// Provision creates whichever streams and queues are missing, and gives the log its limit of readers if it has none. It needs the Setup role.
// A stream that an upgrade adds gets at least as many replicas as the log has.
func (c *Conn) Provision(ctx context.Context, replicas int) error {
	copies := max(replicas, 1)
	for _, cfg := range streams {
		cfg.Storage, cfg.Replicas = jetstream.FileStorage, copies
		// Retention purges, and only Setup may.
		cfg.DenyDelete, cfg.Discard = true, jetstream.DiscardNew
		cfg.Metadata = map[string]string{formatKey: formatVersion}
		stream, err := c.js.Stream(ctx, cfg.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = c.js.CreateStream(ctx, cfg)
		}
		if err == nil && cfg.Name == LogStream {
			copies = max(copies, stream.CachedInfo().Config.Replicas)
		}
		if err == nil {
			err = checkFormat(stream)
		}
		if err == nil && cfg.MaxConsumers > 0 && stream.CachedInfo().Config.MaxConsumers <= 0 {
			err = c.limitReaders(ctx, stream.CachedInfo().Config, cfg.MaxConsumers)
		}
		if err != nil {
			return fmt.Errorf("set up stream %s: %w", cfg.Name, err)
		}
	}
	for _, q := range queues {
		_, err := c.js.Consumer(ctx, LogStream, q.name)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			// Nobody still waits for work from before the queue was made.
			_, err = c.js.CreateConsumer(ctx, LogStream, jetstream.ConsumerConfig{
				Durable: q.name, FilterSubject: q.kind.Filter("*"), AckPolicy: jetstream.AckExplicitPolicy, AckWait: queueAckWait,
				DeliverPolicy: jetstream.DeliverNewPolicy, MemoryStorage: replicas == Embedded,
			})
		}
		if err != nil {
			return fmt.Errorf("set up queue %s: %w", q.name, err)
		}
	}
	return nil
}

// limitReaders changes nothing else in a stream. If the server refuses, the stream still works as it did.
func (c *Conn) limitReaders(ctx context.Context, found jetstream.StreamConfig, limit int) error {
	found.MaxConsumers = limit
	_, err := c.js.UpdateStream(ctx, found)
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		c.log.Warn("the log keeps NATS's own limit of consumers, and each session needs two", "error", err)
		return nil
	}
	return err
}

func checkFormat(stream jetstream.Stream) error {
	if v := stream.CachedInfo().Config.Metadata[formatKey]; v != formatVersion {
		return fmt.Errorf("the stream has format %q and this program reads %q: upgrade Dragon Head", v, formatVersion)
	}
	return nil
}
