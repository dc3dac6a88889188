package answers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/items"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	kind = "answer"
	// maxSlots bounds the shapes and sites that have a standing answer.
	maxSlots = 20_000
)

// ErrNotFound means that an approval is no standing answer, or no longer one.
var ErrNotFound = errors.New("that answer no longer stands")

// Store holds the standing answers of a state directory or a cluster.
type Store struct {
	items  items.Store
	keys   keySource
	limit  int
	access config.Access
}

// Access calls use with a Store, while that is open.
type Access func(ctx context.Context, use func(*Store) error) error

// Open returns the store that the settings describe: on conn if they name a NATS server, and otherwise in the state directory. It touches nothing.
func Open(cfg *config.Config, conn *bus.Conn) *Store {
	if cfg.NATSURL != "" {
		return &Store{items.Stream{Conn: conn, Name: bus.AnswerStream, Prefix: bus.AnswerPrefix, Title: "the standing answers"}, busKeys{conn}, maxSlots, cfg.Access}
	}
	return &Store{items.Folder{Dir: filepath.Join(cfg.Home, "answers"), Extension: ".json"}, keyFile(filepath.Join(cfg.Home, keyFileName)), maxSlots, cfg.Access}
}

// Covering returns the answer that covers a caller's request, or one with no Approval. An error says what could not be used.
func (s *Store) Covering(ctx context.Context, caller string, r events.ApprovalRequested) (Answer, error) {
	var errs []error
	whole := shape.Of(r.Effect)
	for _, choice := range []events.Reach{events.ForAlways, events.ForSite} {
		if reach.Check(r, events.Choice{For: choice}) != nil {
			continue
		}
		later := Answer{Shape: reached(choice, whole)}
		later.Caller, later.Rule, later.For = caller, r.Rule, choice
		data, err := s.items.Read(ctx, kind, later.slot())
		if data == nil {
			errs = append(errs, err)
			continue
		}
		k, err := s.keys.load()
		if err != nil {
			return Answer{}, err
		}
		found, err := k.decode(later.slot(), data, func(a Answer) bool { return a.Shape.Covers(later.Shape) })
		if len(found) > 0 {
			return found[0].answer, nil
		}
		errs = append(errs, err)
	}
	return Answer{}, errors.Join(errs...)
}

// CheckRoom says why no answer can be added.
func (s *Store) CheckRoom(ctx context.Context) error {
	slots, err := s.items.Names(ctx, kind)
	if err != nil {
		return err
	}
	if len(slots) >= s.limit {
		return fmt.Errorf("there is room for %d standing answers, and it is used up: revoke some, or approve this once or for the session", s.limit)
	}
	return s.keys.create(ctx)
}

// Add stores an answer, after CheckRoom.
func (s *Store) Add(ctx context.Context, a Answer) error {
	k, err := s.keys.load()
	if err != nil {
		return err
	}
	if k.private == nil {
		return errors.New("only the hitl service can store an answer")
	}
	signed, err := k.sign(a)
	if err != nil {
		return err
	}
	return s.replace(ctx, k, a, signed)
}

// replace takes an answer out of its slot, with whatever there is damaged, and puts others in.
func (s *Store) replace(ctx context.Context, k keys, old Answer, others ...entry) error {
	return s.items.Change(ctx, kind, old.slot(), func(data []byte) ([]byte, error) {
		kept, err := k.decode(old.slot(), data, func(a Answer) bool { return a.Approval != old.Approval })
		if err != nil && !errors.Is(err, errDamaged) {
			return nil, err
		}
		if data == nil && len(others) == 0 {
			return nil, ErrNotFound
		}
		return encode(append(kept, others...))
	})
}

// List returns the answers, by site and then oldest first. One that cannot be read does not hide the others.
func (s *Store) List(ctx context.Context) ([]Answer, error) {
	return s.find(ctx, func(Answer) bool { return true })
}

func (s *Store) find(ctx context.Context, want func(Answer) bool) (all []Answer, err error) {
	slots, err := s.items.Names(ctx, kind)
	if len(slots) == 0 {
		return nil, err
	}
	k, err := s.keys.load()
	if err != nil {
		return nil, fmt.Errorf("the standing answers cannot be checked: %w", err)
	}
	var first error
	for _, slot := range slots {
		data, err := s.items.Read(ctx, kind, slot)
		if err != nil {
			return nil, err
		}
		found, err := k.decode(slot, data, want)
		first = cmp.Or(first, err)
		for _, e := range found {
			all = append(all, e.answer)
		}
	}
	slices.SortFunc(all, func(a, b Answer) int {
		return cmp.Or(cmp.Compare(a.Shape.Origin, b.Shape.Origin), a.Since.Compare(b.Since), cmp.Compare(a.Approval, b.Approval))
	})
	return all, first
}

// Revoke ends the answers that an approval left standing, and returns the first. A reviewer finds only those of callers that they may review.
func (s *Store) Revoke(ctx context.Context, approval, reviewer string, aliases ...string) (Answer, error) {
	found, err := s.find(ctx, func(a Answer) bool {
		return a.Approval == approval && s.access.MayReview(a.Caller, reviewer, aliases...)
	})
	if len(found) == 0 {
		return Answer{}, cmp.Or(err, ErrNotFound)
	}
	if err := s.keys.revoke(ctx, approval); err != nil {
		return Answer{}, err
	}
	k, err := s.keys.load()
	if err != nil {
		return Answer{}, err
	}
	for _, a := range found {
		err = errors.Join(err, s.replace(ctx, k, a))
	}
	return found[0], errors.Join(err, s.noteRevocation(ctx, found[0].Standing, reviewer))
}
