package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

const (
	sealInterval      = 500 * time.Millisecond
	firstSealInterval = 10 * time.Millisecond
	catchUpLimit      = 3 * time.Second // at shutdown
	// maxSealed bounds one seal's messages, so that a backlog gives ranges small enough to name and to archive.
	maxSealed = 10_000
)

// sealer follows the whole log and acknowledges nothing. Its state is the
// latest seal and the messages after it. A seal is published on condition that
// it is the next one, so of several replicas one wins and the others adopt its seal.
type sealer struct {
	Config

	keys seal.Keys // the last that could be read

	mu      sync.Mutex
	base    seal.Seal // the latest
	lastAt  uint64    // the sequence of the last message on the seals' subject, authentic or not
	read    uint64
	pending []leaf
	broken  error
	newest  string // the last checkpoint that this replica published
}

type leaf struct {
	hash   tlog.Hash
	fault  error
	isSeal bool
	stored time.Time
}

var sealSubject = events.KindLogSealed.Filter("")

// latestSeal returns the zero Seal if the log has none.
func latestSeal(ctx context.Context, conn *bus.Conn) (latest seal.Seal, err error) {
	r, found, err := conn.Last(ctx, sealSubject)
	if err != nil || !found {
		return latest, err
	}
	// A copy is at most minutes old, and later seals are read on the way from it.
	if r.Fault == nil {
		return seal.Read(r.Event)
	}
	err = eachSeal(ctx, conn, func(_ bus.Record, b seal.Seal) { latest = b })
	return latest, err
}

func eachSeal(ctx context.Context, conn *bus.Conn, visit func(bus.Record, seal.Seal)) error {
	return conn.Scan(ctx, bus.Selection{Filters: []string{sealSubject}}, func(r bus.Record) error {
		if b, err := seal.Read(r.Event); r.Fault == nil && err == nil {
			visit(r, b)
		}
		return nil
	})
}

// follow reads the log from its latest seal on, until ctx ends.
func (s *sealer) follow(ctx context.Context) (_ *bus.Follower, err error) {
	if s.keys, err = seal.EnsureKeys(s.KeyFile); err != nil {
		return nil, err
	}
	if s.base, err = latestSeal(ctx, s.Bus); err != nil {
		return nil, err
	}
	s.read = s.base.Size
	return s.Bus.Watch(ctx, bus.Selection{After: s.read}, s.apply)
}

// run seals until ctx ends, and once more then.
func (s *sealer) run(ctx context.Context) error {
	// Even a start that is cut short finishes, so that there is a seal at shutdown.
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if _, err := s.follow(following); err != nil {
		return err
	}
	complaint := ""
	sealRead := func() {
		if err := s.sealAll(following); err == nil {
			complaint = ""
		} else if err.Error() != complaint {
			complaint = err.Error()
			s.Log.Error("the log is not being sealed", "error", err)
		}
	}
	// A log with no seal fails to verify, so the first comes as soon as there is an event.
	for ticks := time.Tick(firstSealInterval); !s.hasSeal() && complaint == "" && await(ctx, ticks); {
		sealRead()
	}
	for ticks := time.Tick(sealInterval); await(ctx, ticks); {
		sealRead()
	}
	finishing, cancel := context.WithTimeout(following, catchUpLimit)
	defer cancel()
	if s.catchUp(finishing, s.hasRead) == nil {
		sealRead()
	}
	return nil
}

func (s *sealer) hasSeal() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.base.Size > 0
}

// hasRead reports whether the sealer has read up to a sequence, or as far as it can.
func (s *sealer) hasRead(seq uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.read >= seq || s.broken != nil
}

func (s *sealer) apply(r bus.Record) {
	text, err := line.Of(r, s.paddedFrom)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = cmp.Or(s.broken, err)
	if s.broken != nil {
		return
	}
	if r.Seq > s.read+1 {
		s.Log.Error("events have gone from the log, and are sealed as lost; run `dragon-head audit verify`", "first", s.read+1, "last", r.Seq-1)
	}
	for ; s.read+1 < r.Seq; s.read++ {
		s.pending = append(s.pending, leaf{hash: seal.Leaf(line.Pad(line.Lost(s.read+1), s.read+1, s.paddedFrom)), stored: r.Stored})
	}
	isSeal := r.Fault == nil && r.Kind == events.KindLogSealed
	s.read, s.pending = r.Seq, append(s.pending, leaf{seal.Leaf(text), r.Fault, isSeal, r.Stored})
	if r.RawSubject == sealSubject {
		s.lastAt = max(s.lastAt, r.Seq)
	}
	if b, err := seal.Read(r.Event); isSeal && err == nil {
		s.adopt(b)
	}
}

func (s *sealer) adopt(b seal.Seal) {
	if b.Size > s.base.Size && b.Size <= s.read {
		s.pending, s.base = s.pending[b.Size-s.base.Size:], b
	}
}

// sealAll seals what has been read, unless that is only seals.
func (s *sealer) sealAll(ctx context.Context) error {
	for {
		s.mu.Lock()
		b, after, batch, err := s.base, s.lastAt, s.pending[:min(len(s.pending), maxSealed)], s.broken
		s.mu.Unlock()
		oldest := slices.IndexFunc(batch, func(l leaf) bool { return !l.isSeal })
		if oldest < 0 {
			return err
		}
		next, err := s.extend(b, batch)
		if err != nil {
			return err
		}
		e, err := s.Bus.PublishAfter(ctx, after, events.Scope{}, next.Sealed)
		if errors.Is(err, bus.ErrConflict) {
			return nil // another replica's seal is on its way to us
		} else if err != nil {
			return err
		}
		telemetry.SealingLag(ctx, time.Since(batch[oldest].stored))
		s.mu.Lock()
		s.lastAt, s.newest = max(s.lastAt, e.Seq), next.Note
		s.adopt(next)
		s.mu.Unlock()
		if len(batch) < maxSealed {
			return nil
		}
	}
}

func (s *sealer) extend(b seal.Seal, batch []leaf) (next seal.Seal, err error) {
	tree, err := seal.Resume(b.Size, b.Sealed.Frontier)
	if err != nil {
		return next, err
	}
	for _, l := range batch {
		tree.Add(l.hash)
		if l.fault != nil && !errors.Is(l.fault, bus.ErrLost) {
			next.Sealed.Faults = append(next.Sealed.Faults, events.Fault{Seq: tree.Size, Reason: l.fault.Error()})
		}
	}
	// Each time, so that a rotation needs no restart.
	if keys, err := seal.LoadKeys(s.KeyFile); err == nil {
		s.keys = keys
	} else {
		s.Log.Error("sealing with the key that was read before; restore its file before the next start", "error", err)
	}
	if next.Sealed.Checkpoint, err = s.keys.Sign(s.Bus.Keyring().Origin(), &tree, b.Key); err != nil {
		return next, err
	}
	next.Sealed.Frontier, next.Sealed.PaddedFrom = tree.Frontier(), s.paddedFrom
	next.Checkpoint, err = seal.Parse(next.Sealed.Checkpoint)
	return next, err
}
