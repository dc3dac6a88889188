// Package audit watches over the log, and reads it back.
//
// [Run] is the service: it seals the log, feeds the sinks, and declares a session
// lost when its worker goes silent. The rest, and the packages beside this one, are for the operator's commands.
package audit

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/audit/internal/liveness"
)

const (
	// silentTicks is how many heartbeats in a row a worker may miss. They are counted
	// and not timed, so that a machine's sleep does not count as missed heartbeats.
	silentTicks = 10

	declareTimeout     = 3 * live.HeartbeatInterval
	checkpointInterval = time.Second
)

// Config is what the service needs.
type Config struct {
	Bus   *bus.Conn // in the audit role
	Log   *slog.Logger
	Ready func() // optional: told once the service has caught up with the log

	config.Audit
	KeyFile string    // the sealing keys; made if it is missing
	Mirror  io.Writer // gets the same lines as 0.4's files, if set

	Damaged []events.LogDamaged // other logs, which this one is to keep on the record

	paddedFrom uint64 // see choosePadding
}

type service struct {
	Config
	reader     *replay.Reader // guards state
	state      *liveness.State
	reconnects uint64
}

// Run serves until ctx ends.
//
// Every replica reads every event and acknowledges none. session.lost is
// published by compare-and-set, so a duplicate or a rival replica adds nothing.
func Run(ctx context.Context, cfg Config) error {
	head, err := cfg.Bus.Head(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	if cfg.paddedFrom, err = choosePadding(context.WithoutCancel(ctx), cfg.Bus); err != nil {
		return err
	}
	if err := cfg.recordDamaged(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := run(ctx, cfg, time.Tick(live.HeartbeatInterval)); ctx.Err() == nil {
			return err
		}
		return nil
	})
	// The sinks stop after the sealer, so that they get its last seal.
	feeding, stopFeeding := context.WithCancel(context.WithoutCancel(ctx))
	s := &sealer{Config: cfg}
	group.Go(func() error {
		defer stopFeeding()
		return s.run(ctx)
	})
	if cfg.CheckpointFile != "" {
		group.Go(func() error { return s.copyCheckpoints(feeding, "audit.checkpoint_file", cfg.appendCheckpoint) })
	}
	if cfg.CheckpointURL != "" {
		group.Go(func() error { return s.copyCheckpoints(feeding, "audit.checkpoint_url", cfg.postCheckpoint) })
	}
	if cfg.LogDir != "" {
		group.Go(func() error { return cfg.runFiles(feeding) })
	}
	if cfg.Mirror != nil {
		group.Go(func() error { return cfg.runMirror(feeding, head) })
	}
	if cfg.SinkURL != "" {
		group.Go(func() error { return cfg.runHTTP(feeding) })
	}
	return group.Wait()
}

func run(ctx context.Context, cfg Config, ticks <-chan time.Time) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &service{Config: cfg, state: liveness.NewState()}
	s.reader, err = replay.Start(ctx, s.Bus, replay.Config{
		Kinds: liveness.Kinds, Apply: s.state.Apply,
		Checkpoint: replay.Checkpoint{Owner: events.Audit, Version: liveness.Version}, State: s.state, SaveEvery: checkpointInterval,
	})
	if err != nil {
		return err
	}
	defer s.reader.Stop()
	if err := rpc.OnHeartbeat(ctx, s.Bus, s.heard); err != nil {
		return err
	}
	if s.Ready != nil {
		s.Ready()
	}
	for await(ctx, ticks) {
		s.tick(ctx)
	}
	return nil
}

// await waits for the next tick. It returns false if ctx ends first.
func await(ctx context.Context, ticks <-chan time.Time) bool {
	select {
	case <-ticks:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *service) heard(beat live.Heartbeat) {
	s.reader.Lock()
	defer s.reader.Unlock()
	s.state.Heard(beat.Worker)
}

func (s *service) tick(ctx context.Context) {
	listening := s.listening(ctx)
	s.reader.Lock()
	if !listening {
		s.state.Reset()
		s.reader.Unlock()
		return
	}
	lost := s.state.Tick(silentTicks)
	s.reader.Unlock()
	// Do not wait for an outage to pass: by then the worker may be back.
	fresh, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	for _, session := range lost {
		if fresh.Err() != nil {
			break // the next tick judges the rest
		}
		if err := s.declareLost(fresh, session); err != nil && ctx.Err() == nil {
			s.Log.Warn("will try again", "session", session.Scope.Session, "error", err)
		}
	}
}

// listening reports whether a heartbeat sent since the last tick would have reached us.
// It asks the log's leader, since a dead connection can look alive, and a live one can lead to a node that is cut off.
func (s *service) listening(ctx context.Context) bool {
	nc, before := s.Bus.NATS(), s.reconnects
	s.reconnects = nc.Stats().Reconnects
	if s.reconnects != before || !nc.IsConnected() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, live.HeartbeatInterval)
	defer cancel()
	_, err := s.Bus.Head(ctx)
	return err == nil
}

func (s *service) declareLost(ctx context.Context, session liveness.Session) error {
	id := session.Scope.Session
	// The state may be behind, or have taken a copy of session.opened for a new one.
	_, closed, err := s.Bus.First(ctx, events.KindSessionClosed.Filter(id))
	if err != nil {
		return err
	}
	if !closed {
		_, err := s.Bus.PublishOnce(telemetry.Continue(ctx, session.Trace), session.Scope, events.SessionLost{Worker: session.Worker})
		if err == nil {
			s.Log.Warn("session lost: its browser worker is silent", "session", id, "worker", session.Worker)
		} else if !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
	s.reader.Lock()
	defer s.reader.Unlock()
	delete(s.state.Open, id)
	return nil
}
