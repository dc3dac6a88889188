package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// standing is a grant or a remembered rejection, and the store that has it.
type standing struct {
	hitl.Standing
	store int
}

func (o operator) standing(ctx context.Context) (all []standing, err error) {
	err = o.eachRunning(ctx, func(ctx context.Context, s source) error {
		found, err := hitl.FindStanding(ctx, s.conn)
		for _, a := range found {
			all = append(all, standing{a, s.store})
		}
		return err
	})
	return all, err
}

func (o operator) listGrants(ctx context.Context, asJSON bool) error {
	all, err := o.standing(ctx)
	return printList(all, err, asJSON, "No answer stands.", "ID\tANSWER\tUNTIL\tAMOUNT\tACTION\tSITE", func(a standing) []string {
		return []string{a.Approval, string(a.Outcome), cmp.Or(localTime(a.Until), "the URL changes"), plain.Money(a.Amount), a.Action, a.Site}
	})
}

func (o operator) revoke(ctx context.Context, prefix string, asJSON bool) error {
	all, err := o.standing(ctx)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(a standing) bool { return !strings.HasPrefix(a.Approval, strings.ToLower(prefix)) })
	a, err := unique(all, "standing answer", prefix, "approvals grants", func(a standing) string { return a.Approval })
	if err != nil {
		return err
	}
	if err := o.only(ctx, a.store, func(ctx context.Context, s source) error { return hitl.Revoke(ctx, s.conn, a.Approval, osUser()) }); err != nil {
		return err
	}
	return printItem(a, asJSON, "Revoked "+a.Approval+": a person will be asked again.")
}
