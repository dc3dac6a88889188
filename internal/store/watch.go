package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/store/blocks"
)

const (
	// MinFree is the room that a disk must have before a log that has found it full tries again.
	MinFree = 1 << 20

	probeFile       = "probe"
	probeInterval   = 250 * time.Millisecond
	watchInterval   = time.Second
	recheckInterval = 10 * time.Second
)

var (
	errRestoring = errors.New("a file of the log is damaged, and is being restored from its copy")
	errGivenUp   = errors.New("the log is damaged, so this server does nothing more; one that is started now goes on in an intact store")
)

// watch copies the server's finished blocks, and starts the server again after a full disk or damage, until ctx ends.
func (s *Store) watch(ctx context.Context) {
	copying, rechecking, turn := time.Tick(watchInterval), time.Tick(recheckInterval), 0
	for {
		run := s.current.Load()
		for run.writable.Err() == nil {
			select {
			case <-ctx.Done():
				return
			case <-run.writable.Done():
			case <-copying:
				run.copy(ctx)
			case <-rechecking:
				if errors.Is(run.copiers[0].Recheck(turn), blocks.ErrDamaged) {
					run.fail(errRestoring)
				}
				turn++
			}
		}
		err := retry.Every(probeInterval).Do(ctx, func() error { return s.restart(ctx, run) })
		if ctx.Err() != nil {
			return
		} else if err != nil {
			s.giveUp(ctx, run, err)
			return
		}
		s.cfg.Log.Warn("the log can be written again")
	}
}

// copy brings the copies up to date, and so notices a block that the server has cut.
func (r *serverRun) copy(ctx context.Context) {
	if err := r.copiers[0].Append(0); err != nil {
		r.failToCopy(err)
	}
	for _, copier := range r.copiers {
		var err error
		for more := true; more && err == nil && ctx.Err() == nil && r.writable.Err() == nil; {
			more, err = copier.Finish()
		}
		if errors.Is(err, blocks.ErrDamaged) { // after any other error, the block keeps the copy that it has until the next time
			r.fail(errRestoring)
		}
	}
}

func (r *serverRun) failToCopy(err error) {
	if errors.Is(err, blocks.ErrDamaged) {
		r.fail(errRestoring)
	} else {
		r.fail(unwritable(err.Error()))
	}
}

// restart replaces a server that has failed. Its error is permanent if the log has lost events.
func (s *Store) restart(ctx context.Context, failed *serverRun) error {
	path := filepath.Join(s.dir, probeFile)
	if err := errors.Join(os.WriteFile(path, make([]byte, MinFree), 0o600), os.RemoveAll(path)); err != nil {
		return err
	}
	if err := failed.stop(); err != nil {
		return err
	}
	found, err := inspect(s.dir, checkMode{quick: !failed.damaged()})
	if err != nil {
		return err
	}
	s.storing.Lock()
	stored := s.stored.Load()
	s.storing.Unlock()
	log := &found.streams[0]
	log.DropLossAfter(stored) // events that were on their way: nobody has read them, and their publishers have been given an error
	if !log.Restorable() {
		return retry.Permanent(found.damage())
	} else if log.Last < stored { // readers have passed these sequences, and would miss the events that took them
		return retry.Permanent(fmt.Errorf("the log has lost the events after %d", log.Last))
	}
	if _, err := found.mend(s.cfg.Log); err != nil {
		return err
	}
	if err := (&blocks.Copier{Stream: log.Stream}).Append(0); err != nil { // so that a server starts only once there is room for this
		return err
	}
	s.syncing.Lock()
	s.synced = 0
	s.syncing.Unlock()
	return s.start(ctx)
}

// giveUp refuses all further writes, and frees the store for commands.
func (s *Store) giveUp(ctx context.Context, stopped *serverRun, why error) {
	s.cfg.Log.Error("restart this server, which does nothing more: "+why.Error(), "store", s.dir)
	run := *stopped
	run.writable, run.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	run.fail(errGivenUp)
	s.current.Store(&run)
	s.release()
}

func (r *serverRun) damaged() bool {
	cause := context.Cause(r.writable)
	return errors.Is(cause, errRestoring) || errors.Is(cause, errGivenUp)
}

// stop stops the server. A write that failed half way was never acknowledged, so what it left is taken away.
func (r *serverRun) stop() (err error) {
	stopServer(r.server)
	if r.writable.Err() == nil || r.damaged() {
		return nil
	}
	for _, copier := range r.copiers {
		err = errors.Join(err, copier.CutTornEnd())
	}
	return err
}
