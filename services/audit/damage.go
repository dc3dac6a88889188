package audit

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

// recordDamaged writes each of cfg.Damaged in the log, unless it is there.
func (cfg Config) recordDamaged(ctx context.Context) error {
	if cfg.Damaged == nil {
		return nil
	}
	var known []events.LogDamaged
	err := cfg.Bus.ScanEvents(ctx, bus.Select("", 0, events.KindLogDamaged), func(e events.Event) {
		if d, err := events.Decode[events.LogDamaged](e); err == nil {
			known = append(known, d)
		}
	})
	for _, d := range cfg.Damaged {
		if err == nil && !slices.ContainsFunc(known, func(k events.LogDamaged) bool { return reflect.DeepEqual(k, d) }) {
			_, err = cfg.Bus.Publish(ctx, events.Scope{}, d)
		}
	}
	return err
}

// Repair writes in a log what it has lost, and seals that. It fails if the log differs from its seals in any other way.
// It returns nil if there was nothing to record.
func Repair(ctx context.Context, cfg Config, record events.LogDamaged) (*seal.Report, error) {
	keys, err := seal.LoadKeys(cfg.KeyFile)
	if err != nil {
		return nil, err
	}
	if cfg.paddedFrom, err = choosePadding(ctx, cfg.Bus); err != nil {
		return nil, err
	}
	// First, so that the check finds the log as every later one will.
	if err := cfg.sealOnce(ctx); err != nil {
		return nil, err
	}
	v := seal.NewVerifier(seal.Options{Keys: keys.Public(), Trimmed: true})
	if err := Lines(ctx, cfg.Bus, v.Add); err != nil {
		return nil, err
	}
	reports, err := v.Finish()
	gap, damaged := errors.AsType[*seal.GapError](err)
	if !damaged {
		if len(reports) == 0 {
			return nil, nil // it is empty
		}
		return nil, err
	}
	record.Log, record.Lost, record.Unproved = gap.Origin, gap.Lost, gap.Unproved
	if _, err := cfg.Bus.Publish(ctx, events.Scope{}, record); err != nil {
		return nil, err
	}
	return &gap.Report, cfg.sealOnce(ctx)
}

// sealOnce seals all that is in the log now.
func (cfg Config) sealOnce(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &sealer{Config: cfg}
	follower, err := s.follow(ctx)
	if err == nil {
		err = follower.AwaitCaughtUp(ctx)
	}
	if err != nil {
		return err
	}
	return s.sealAll(ctx)
}
