package audit

import (
	"context"
	"sort"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

// A line's sequence is padded so that it sorts as a string. The first release did not pad, and may still seal
// beside this one during an upgrade, so each seal says how it wrote the lines that it is the first to cover.

// choosePadding returns the PaddedFrom of this process's seals. It changes no line that could have been exported already.
func choosePadding(ctx context.Context, conn *bus.Conn) (uint64, error) {
	from, err := latestPadding(ctx, conn)
	if from != 0 || err != nil {
		return from, err
	}
	head, err := conn.Head(ctx)
	return head + 1, err
}

// latestPadding returns the PaddedFrom of the latest seal, or 1 if there is none.
func latestPadding(ctx context.Context, conn *bus.Conn) (uint64, error) {
	latest, err := latestSeal(ctx, conn)
	if latest.Size == 0 {
		return 1, err
	}
	return latest.Sealed.PaddedFrom, err
}

// paddings are what a log's seals state, with one entry for each run of seals that agree.
type paddings []padding

type padding struct{ through, from uint64 }

func (p *paddings) add(s seal.Seal) {
	n := len(*p)
	switch {
	case n > 0 && s.Size <= (*p)[n-1].through:
	case n > 0 && s.Sealed.PaddedFrom == (*p)[n-1].from:
		(*p)[n-1].through = s.Size
	default:
		*p = append(*p, padding{s.Size, s.Sealed.PaddedFrom})
	}
}

// of returns the PaddedFrom of the seal that covers a sequence, or else the latest's.
func (p paddings) of(seq uint64) uint64 {
	if len(p) == 0 {
		return 1
	}
	return p[sort.Search(len(p)-1, func(i int) bool { return p[i].through >= seq })].from
}

// Exporter gives single messages of a log, in order, as lines of the export. It reads only the seals that it needs.
type Exporter struct {
	Conn *bus.Conn

	unsealed uint64 // the PaddedFrom of messages that no seal covers yet; 0 means the latest seal's
	covering padding
}

// Line returns a message's line.
func (x *Exporter) Line(ctx context.Context, r bus.Record) (_ []byte, err error) {
	if r.Line == nil && r.Seq > x.covering.through {
		if x.covering, err = x.find(ctx, r.Seq); err != nil {
			return nil, err
		}
	}
	return line.Of(r, x.covering.from)
}

func (x *Exporter) find(ctx context.Context, seq uint64) (padding, error) {
	for r, err := range x.Conn.Records(ctx, sealSubject, seq) {
		if err != nil {
			return padding{}, err
		}
		if s, err := seal.Read(r.Event); r.Fault == nil && err == nil && s.Size >= seq {
			return padding{s.Size, s.Sealed.PaddedFrom}, nil
		}
	}
	if x.unsealed != 0 {
		return padding{from: x.unsealed}, nil
	}
	from, err := latestPadding(ctx, x.Conn)
	return padding{from: from}, err
}
