package audit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/post"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/internal/sink"
	"github.com/dragonhead/dragon-head/services/audit/legacy"
)

// The names under which the sinks record their progress, for Retention.Readers.
const (
	fileSink = "files"
	httpSink = "http"
)

const (
	progressInterval = time.Second
	copyInterval     = sealInterval / 10 // between looks for a new checkpoint
	sinkGrace        = 2 * time.Second   // for a sink to finish at shutdown
)

var sinkRetries = retry.Schedule{First: 100 * time.Millisecond, Longest: 30 * time.Second}

// progress is where a sink records how far it has got. It has no state.
func progress(sink string) replay.Checkpoint {
	return replay.Checkpoint{Owner: events.Audit, Name: "progress." + sink, Version: 1}
}

// persist calls write until it succeeds or ctx ends.
func (cfg Config) persist(ctx context.Context, what string, write func() error) {
	_ = sinkRetries.Do(ctx, func() error { // each error is logged below
		err := write()
		if err != nil && ctx.Err() == nil {
			cfg.Log.Warn("could not write to "+what+"; will try again", "error", err)
		}
		return err
	})
}

// withGrace returns a context that ends sinkGrace after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(sinkGrace, cancel) })
	return longer, cancel
}

// catchUp waits until a reader has reached the log's present head, or ctx ends.
// If the head cannot be read, it asks reached once and returns the error.
func (cfg Config) catchUp(ctx context.Context, reached func(head uint64) bool) error {
	head, err := cfg.Bus.Head(ctx)
	for ticks := time.Tick(time.Millisecond); ctx.Err() == nil && !reached(head); {
		await(ctx, ticks)
	}
	return err
}

// feed gives a sink each message after a sequence, in order, trying each until it is taken.
// Nothing is acknowledged: save is told the progress now and then. When ctx ends it has a moment to reach the end.
func (cfg Config) feed(ctx context.Context, what string, after uint64, take func(context.Context, bus.Record) error, save func(context.Context, uint64) error) error {
	feeding, stop := withGrace(ctx)
	defer stop()
	var mu sync.Mutex // take and save never overlap
	done, saved := after, after
	follower, err := cfg.Bus.Watch(feeding, bus.Selection{After: after}, func(r bus.Record) {
		cfg.persist(feeding, what, func() error {
			mu.Lock()
			defer mu.Unlock()
			err := take(feeding, r)
			if err == nil {
				done = r.Seq
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	record := func(ctx context.Context) uint64 {
		mu.Lock()
		defer mu.Unlock()
		if done != saved && save(ctx, done) == nil {
			saved = done
		}
		return done
	}
	for ticks := time.Tick(progressInterval); await(ctx, ticks); {
		record(ctx)
	}
	_ = cfg.catchUp(feeding, func(head uint64) bool { return record(feeding) >= head }) // the next start sends the rest
	stop()
	<-follower.Done()
	return nil
}

// CheckLogDir makes the folder for 0.4's files, and fails unless it can be written.
func CheckLogDir(dir string) error {
	err := os.MkdirAll(dir, 0o750)
	var f *os.File
	if err == nil {
		f, err = os.CreateTemp(dir, ".check-")
	}
	if err != nil {
		return fmt.Errorf("audit.log_dir cannot be used: %w", err)
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func (cfg Config) runFiles(ctx context.Context) error {
	id := filepath.Base(cfg.Bus.Keyring().Origin())
	// Of the replicas that share the folder, one writes.
	lock := flock.New(filepath.Join(cfg.LogDir, ".dragon-head-"+id+".lock"))
	defer func() { _ = lock.Close() }()
	locked, err := lock.TryLock()
	if !locked && err == nil {
		locked, _ = lock.TryLockContext(ctx, progressInterval) // it fails when ctx ends
	}
	if !locked {
		return err
	}
	files, err := sink.OpenFiles(cfg.LogDir, id, cfg.MaxBytes, cfg.Durability == config.DurabilitySync)
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	return cfg.feed(ctx, "audit.log_dir", files.Seq(), func(_ context.Context, r bus.Record) error {
		return files.Write(r.Seq, legacyLines(r))
	}, func(ctx context.Context, seq uint64) error {
		return errors.Join(files.Save(), progress(fileSink).Save(ctx, cfg.Bus, seq, nil))
	})
}

func legacyLines(r bus.Record) []byte {
	if r.Fault != nil {
		return nil
	}
	return legacy.Lines(r.Event)
}

func (cfg Config) runMirror(ctx context.Context, after uint64) error {
	return cfg.feed(ctx, "stderr", after, func(_ context.Context, r bus.Record) error {
		_, _ = cfg.Mirror.Write(legacyLines(r)) // ignore write errors: stderr is only a copy
		return nil
	}, func(context.Context, uint64) error { return nil })
}

func (cfg Config) runHTTP(ctx context.Context) error {
	after, err := progress(httpSink).Load(context.WithoutCancel(ctx), cfg.Bus, new(any))
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/cloudevents+json; charset=utf-8"}}
	if cfg.SinkAuthorization != "" {
		header.Set("Authorization", cfg.SinkAuthorization)
	}
	exporter := Exporter{Conn: cfg.Bus, unsealed: cfg.paddedFrom}
	return cfg.feed(ctx, "audit.sink_url", after, func(ctx context.Context, r bus.Record) error {
		text, err := exporter.Line(ctx, r)
		if err != nil {
			return err
		}
		_, err = post.Send(ctx, cfg.SinkURL, header, text)
		return err
	}, func(ctx context.Context, seq uint64) error { return progress(httpSink).Save(ctx, cfg.Bus, seq, nil) })
}

// copyCheckpoints sends this replica's checkpoints to one place elsewhere, until ctx ends and once more then.
// The newest covers all before it, so each attempt sends only that.
func (s *sealer) copyCheckpoints(ctx context.Context, what string, send func(ctx context.Context, note string) error) error {
	sending, stop := withGrace(ctx)
	defer stop()
	sent := ""
	for ticks, running := time.Tick(copyInterval), true; running; {
		running = await(ctx, ticks)
		s.persist(sending, what, func() error {
			s.mu.Lock()
			note := s.newest
			s.mu.Unlock()
			if note == sent {
				return nil
			}
			if err := send(sending, note); err != nil {
				return err
			}
			sent = note
			return nil
		})
	}
	return nil
}

func (cfg Config) postCheckpoint(ctx context.Context, note string) error {
	_, err := post.Send(ctx, cfg.CheckpointURL, http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, []byte(note))
	return err
}

func (cfg Config) appendCheckpoint(_ context.Context, note string) error {
	f, err := os.OpenFile(cfg.CheckpointFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := f.WriteString(note)
	if info, statErr := f.Stat(); err != nil && statErr == nil {
		err = errors.Join(err, f.Truncate(info.Size()-int64(n))) // half a checkpoint would spoil the file
	}
	return errors.Join(err, f.Sync(), f.Close())
}
