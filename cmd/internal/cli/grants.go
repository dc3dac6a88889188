package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// everyStore is the store of an answer that all servers share.
const everyStore = -1

// standing is an answer that also holds for repeats, and the store that has it.
type standing struct {
	hitl.Standing
	store int
	idle  bool // no server has that store
}

// answers runs use on the answers that were given for always or for a site. It needs no running service.
func (o operator) answers(ctx context.Context, use func(*hitl.Answers) error) error {
	if o.cfg.NATSURL == "" {
		return use(hitl.OpenAnswers(o.cfg, nil))
	}
	return o.external(ctx, func(_ context.Context, s source) error { return use(hitl.OpenAnswers(o.cfg, s.conn)) })
}

func (o operator) standing(ctx context.Context) (all []standing, err error) {
	err = o.each(ctx, func(ctx context.Context, s source) error {
		found, err := hitl.FindStanding(ctx, s.conn)
		all = slices.DeleteFunc(all, func(a standing) bool { return a.store == s.store }) // its server stopped during an earlier reading
		for _, a := range found {
			// The next server applies an idle store's rejections. Its grants have ended with their sessions.
			if s.running || a.Outcome == events.Rejected {
				all = append(all, standing{a, s.store, !s.running})
			}
		}
		return err
	})
	if err != nil && o.cfg.NATSURL != "" {
		return all, err // the answers are on the same server
	}
	err = errors.Join(err, o.answers(ctx, func(answers *hitl.Answers) error {
		found, err := answers.List(ctx)
		for _, a := range found {
			all = append(all, standing{Standing: a.Standing, store: everyStore})
		}
		noted, unread := answers.Revocations(ctx)
		all = slices.DeleteFunc(all, func(a standing) bool { return a.idle && hitl.Lifted(noted, a.Standing) })
		return errors.Join(err, unread)
	}))
	return slices.DeleteFunc(all, func(a standing) bool { return !o.reviews(a.Caller) }), err
}

func (o operator) listGrants(ctx context.Context, asJSON bool) error {
	all, err := o.standing(ctx)
	return printList(all, err, asJSON, "No answer stands.", "ID\tANSWER\tFOR\tUNTIL\tCALLER\tAMOUNT\tACTION\tSITE", func(a standing) []string {
		return []string{a.Approval, string(a.Outcome), string(a.For), cmp.Or(localTime(a.Until), a.Lasts()), a.Caller, plain.Money(a.Amount), a.Action, a.Site}
	})
}

func (o operator) revoke(ctx context.Context, prefix string, asJSON bool) error {
	if err := o.checkPerson(); err != nil {
		return err
	}
	prefix = strings.ToLower(prefix)
	all, err := o.standing(ctx)
	all = slices.DeleteFunc(all, func(a standing) bool { return !strings.HasPrefix(a.Approval, prefix) })
	// While something is unreadable, only a whole id is known to be unique.
	if err != nil && (len(all) != 1 || all[0].Approval != prefix) {
		return err
	}
	a, err := unique(all, "standing answer", prefix, "approvals grants", func(a standing) string { return a.Approval })
	if err != nil {
		return err
	}
	switch {
	case a.store == everyStore:
		err = o.revokeShared(ctx, a.Approval)
	case a.idle:
		err = o.answers(ctx, func(answers *hitl.Answers) error { return answers.Lift(ctx, a.Standing, osUser()) })
	default:
		err = o.only(ctx, a.store, func(ctx context.Context, s source) error { return hitl.Revoke(ctx, s.conn, a.Approval, osUser()) })
	}
	if err != nil {
		return err
	}
	return printItem(a, asJSON, "Revoked "+a.Approval+": a person will be asked again.")
}

// revokeShared has a running service revoke an answer, so that its log tells of it. If none does, the answer is removed without that.
func (o operator) revokeShared(ctx context.Context, approval string) error {
	result := rpc.ErrNoService
	_ = o.eachRunning(ctx, func(ctx context.Context, s source) error { // a store that cannot be joined leaves result as it is
		if errors.Is(result, rpc.ErrNoService) {
			result = hitl.Revoke(ctx, s.conn, approval, osUser())
		}
		return nil
	})
	if !errors.Is(result, rpc.ErrNoService) {
		return result
	}
	return o.answers(ctx, func(answers *hitl.Answers) error {
		_, err := answers.Revoke(ctx, approval, osUser())
		return err
	})
}
