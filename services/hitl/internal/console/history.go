package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const maxHistory = 200

func (c *Console) history(w http.ResponseWriter, r *http.Request) error {
	var all []*approval.Approval
	err := c.logs(r.Context(), func(ctx context.Context, conn *bus.Conn) error {
		found, err := readHistory(ctx, conn)
		all = append(all, found...)
		return err
	})
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(a *approval.Approval) bool { return !c.shows(r.Context(), a.Caller) })
	slices.SortFunc(all, func(a, b *approval.Approval) int {
		return cmp.Or(b.Resolved.Compare(a.Resolved), cmp.Compare(a.ID, b.ID))
	})
	all = slices.CompactFunc(all, func(a, b *approval.Approval) bool { return a.ID == b.ID }) // a log is read again if its server stops
	return c.render(w, r, "history", "History", all[:min(len(all), maxHistory)])
}

// readHistory returns at least the latest maxHistory approvals of a log, reading no more of it than that takes.
func readHistory(ctx context.Context, conn *bus.Conn) ([]*approval.Approval, error) {
	head, err := conn.Head(ctx)
	for window := uint64(lookAround); err == nil; window *= 8 {
		ledger := approval.NewLedger()
		err = review.ReadInto(ctx, conn, bus.Select("*", head-min(head, window), review.Kinds...), ledger)
		if err == nil && (len(ledger.All) >= maxHistory || window >= head) {
			return slices.DeleteFunc(ledger.All, func(a *approval.Approval) bool { return a.Status == approval.Pending }), nil
		}
	}
	return nil, err
}
