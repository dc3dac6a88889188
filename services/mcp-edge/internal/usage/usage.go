// Package usage builds Dragon Head 0.4's usage report from the log.
package usage

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// The prices of 0.4's enterprise tier, in millionths of a dollar.
const (
	fastPrice, fullPrice, deltaPrice, speculativePrice = 80, 200, 40, 15
	visualPrice, actionPrice, hitlPrice, mebibytePrice = 850, 60, 1200, 300
)

// Report is the result of get_usage_report.
type Report struct {
	PlanTier string `json:"plan_tier"`
	States   struct {
		Fast        uint64 `json:"fast"`
		Full        uint64 `json:"full"`
		Delta       uint64 `json:"delta"`
		Speculative uint64 `json:"speculative"`
	} `json:"state_generations"`
	Visuals   uint64 `json:"visual_captures"`
	Actions   uint64 `json:"actions_executed"`
	HITL      uint64 `json:"hitl_events"`
	Retention struct {
		Events uint64 `json:"retained_events"`
		Bytes  uint64 `json:"retained_bytes"`
	} `json:"audit_retention"`
	Restarts int    `json:"browser_restarts"`
	Misses   uint64 `json:"speculative_misses"`
	Cost     struct {
		States    uint64 `json:"state_generations"`
		Visuals   uint64 `json:"visual_captures"`
		Actions   uint64 `json:"actions_executed"`
		HITL      uint64 `json:"hitl_events"`
		Retention uint64 `json:"audit_retention"`
		Total     uint64 `json:"total"`
	} `json:"cost_microusd"`
}

// Meter counts what one caller has done since a point in the log.
type Meter struct {
	conn   *bus.Conn
	caller string

	mu     sync.Mutex
	after  uint64
	counts Report
	args   map[string]options // of the reads that have no result yet
}

type options struct{ Delivery, Mode string }

// NewMeter counts the events after a sequence.
func NewMeter(conn *bus.Conn, caller string, after uint64) *Meter {
	return &Meter{conn: conn, caller: caller, after: after, args: map[string]options{}}
}

// Report adds what has happened since the last one.
func (m *Meter) Report(ctx context.Context) (Report, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	selection := bus.Select("*", m.after, events.KindCallAccepted, events.KindCallHeld, events.KindCallCompleted, events.KindApprovalResolved, events.KindSessionClosed)
	err := m.conn.ScanEvents(ctx, selection, func(e events.Event) {
		m.after = e.Seq
		if e.Caller == m.caller {
			m.count(e)
		}
	})
	if err != nil {
		return Report{}, err
	}
	kept, err := m.conn.Usage(ctx)
	r := m.counts
	r.PlanTier, r.Retention.Events, r.Retention.Bytes = "enterprise", kept.Events, kept.Bytes
	c := &r.Cost
	c.States = r.States.Fast*fastPrice + r.States.Full*fullPrice + r.States.Delta*deltaPrice + r.States.Speculative*speculativePrice
	c.Visuals, c.Actions, c.HITL, c.Retention = r.Visuals*visualPrice, r.Actions*actionPrice, r.HITL*hitlPrice, (kept.Bytes+1<<20-1)>>20*mebibytePrice
	c.Total = c.States + c.Visuals + c.Actions + c.HITL + c.Retention
	return r, err
}

func (m *Meter) count(e events.Event) {
	switch e.Kind {
	case events.KindCallAccepted:
		var args options
		if p, _ := events.Decode[events.CallAccepted](e); json.Unmarshal(p.Args, &args) == nil && args != (options{}) {
			m.args[e.Call] = args
		}
	case events.KindCallHeld:
		delete(m.args, e.Call)
		m.counts.HITL++
	case events.KindApprovalResolved:
		if p, _ := events.Decode[events.ApprovalResolved](e); p.Channel == toolspec.AskHuman && p.Outcome == events.Approved {
			m.counts.HITL++
		}
	case events.KindSessionClosed:
		p, _ := events.Decode[events.SessionClosed](e)
		m.counts.Restarts = max(m.counts.Restarts, p.Restarts)
	case events.KindCallCompleted:
		if p, err := events.Decode[events.CallCompleted](e); err == nil && p.Tool == toolspec.RunSkill {
			m.counts.Actions += uint64(len(p.Done))
		} else if err == nil && p.Status == events.StatusOK {
			m.completed(p.Reply, m.args[e.Call])
		}
		delete(m.args, e.Call)
	}
}

func (m *Meter) completed(reply events.Reply, args options) {
	r := &m.counts
	if reply.Speculation == "miss" {
		r.Misses++
	}
	switch reply.Tool {
	case toolspec.Act, toolspec.Navigate:
		var result struct{ Replayed bool }
		if json.Unmarshal(reply.Result, &result) == nil && !result.Replayed {
			r.Actions++
		}
	case toolspec.GetVisual:
		if args.Mode != "clean" {
			r.Visuals++
		}
	case toolspec.GetState:
		switch {
		case args.Delivery == "delta":
			r.States.Delta++
		case reply.Speculation == "hit":
			r.States.Speculative++
		default:
			r.States.Fast++
			r.States.Full++
		}
	}
}
