package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

func approvalsCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List the approvals that wait for an answer", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error { return o.listApprovals(ctx, asJSON) }),
	}
	show := &cobra.Command{
		Use: "show ID", Short: "Show all that is known of an approval", Args: one("ID"),
		RunE: operate(func(ctx context.Context, o operator, args []string) error {
			a, err := o.findApproval(ctx, args[0])
			if err != nil {
				return err
			}
			if a.Status != hitl.Pending {
				return o.showAnswered(ctx, a, asJSON)
			}
			shown := seen{Approval: a.Approval}
			if hitl.Waiting(a.Approval) && !asJSON {
				err = o.only(ctx, a.store, func(ctx context.Context, s source) error {
					shown = o.look(ctx, s, a.Approval)
					return nil
				})
			}
			return errors.Join(err, printItem(a.Approval, asJSON, describe(shown.Approval, shown.sight)))
		}),
	}
	watch := &cobra.Command{
		Use: "watch", Short: "Show approvals as they are requested and resolved", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error { return o.watchApprovals(ctx, asJSON) }),
	}
	answer := func(use, short string, approve bool) *cobra.Command {
		answer := hitl.Answer{Approve: approve}
		cmd := &cobra.Command{
			Use: use, Short: short, Args: one("ID"),
			PreRunE: func(cmd *cobra.Command, _ []string) error {
				if cmd.Flags().Changed("times") && (answer.Times < 1 || answer.Times > reach.MaxTimes) {
					return usagef("--times: expected 1 to %d", reach.MaxTimes)
				}
				return nil
			},
			RunE: operate(func(ctx context.Context, o operator, args []string) error {
				return o.answer(ctx, args[0], answer, asJSON)
			}),
		}
		cmd.Flags().StringVar(&answer.Note, "note", "", "your reason, for the log")
		if approve {
			cmd.Flags().StringVar((*string)(&answer.For), "for", string(events.ForOnce), "how far the answer reaches: once, session, always or site")
			cmd.Flags().IntVar(&answer.Times, "times", 0, "with --for session: cover only the next `N`")
		}
		return cmd
	}
	grants := &cobra.Command{
		Use: "grants", Short: "List the remembered approvals and rejections", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error { return o.listGrants(ctx, asJSON) }),
	}
	revoke := &cobra.Command{
		Use: "revoke ID", Short: "End a remembered answer, so that a person is asked again", Args: one("ID"),
		RunE: operate(func(ctx context.Context, o operator, args []string) error { return o.revoke(ctx, args[0], asJSON) }),
	}
	cmd := group("approvals", "Decide held actions", list, show, watch, grants, revoke,
		answer("approve ID", "Let a held action go ahead", true), answer("reject ID", "Refuse a held action", false))
	for _, sub := range cmd.Commands() {
		jsonFlag(sub, &asJSON)
	}
	return cmd
}

// seen is an approval as this user may see it. JSON, which programs keep, is never made from one with real values.
type seen struct {
	hitl.Approval
	sight hitl.Sight
}

// look gives a waiting approval its real values, unless this process comes from an MCP client or the user may not answer it.
func (o operator) look(ctx context.Context, s source, a hitl.Approval) seen {
	v := seen{Approval: a}
	if !s.running || !hitl.Waiting(a) {
		return v
	}
	if o.checkPerson() != nil {
		v.sight.Remark = "Values are masked and cut short, since this command was started by an MCP client."
		return v
	}
	var err error
	if v.sight, err = hitl.Look(ctx, s.conn, &v.Approval, osUser()); err != nil {
		v.sight.Remark = "Values are masked and cut short: " + err.Error()
	}
	return v
}

func (o operator) listApprovals(ctx context.Context, asJSON bool) error {
	var waiting []seen
	err := o.eachRunning(ctx, func(ctx context.Context, s source) error {
		found, err := hitl.Find(ctx, s.conn, func(a hitl.Approval) bool { return hitl.Waiting(a) && o.reviews(a.Caller) })
		for _, a := range found {
			v := seen{Approval: a}
			if !asJSON {
				v = o.look(ctx, s, a)
			}
			waiting = append(waiting, v)
		}
		return err
	})
	slices.SortStableFunc(waiting, func(a, b seen) int { return a.Requested.Compare(b.Requested) })
	return printList(waiting, err, asJSON, "Nothing waits for approval.", listHeader, listRow)
}

// reviews reports whether this user is one of a caller's reviewers.
func (o operator) reviews(caller string) bool { return o.cfg.Access.MayReview(caller, osUser()) }

// located is an approval and the store that has it.
type located struct {
	hitl.Approval
	store int
}

// findApproval looks in the running stores, and only if they have no match in the idle ones.
func (o operator) findApproval(ctx context.Context, prefix string) (located, error) {
	prefix = strings.ToLower(prefix)
	var matches []located
	search := func(ctx context.Context, s source) error {
		found, err := hitl.FindByID(ctx, s.conn, prefix)
		for _, a := range found {
			if o.reviews(a.Caller) {
				matches = append(matches, located{withdrawnIfIdle(a, s), s.store})
			}
		}
		return err
	}
	err := o.eachRunning(ctx, search)
	if len(matches) == 0 && err == nil {
		err = o.each(ctx, search)
	}
	// While a store is unreadable, only a whole id is known to be unique.
	if err != nil && (len(matches) != 1 || matches[0].ID != prefix) {
		return located{}, err
	}
	return unique(matches, "approval", prefix, "approvals list", func(a located) string { return a.ID })
}

// withdrawnIfIdle shows a pending approval in an idle store as withdrawn. Its server stopped without recording that.
func withdrawnIfIdle(a hitl.Approval, s source) hitl.Approval {
	if a.Status == hitl.Pending && !s.running {
		a.Status = string(events.Withdrawn)
	}
	return a
}

func (o operator) answer(ctx context.Context, prefix string, answer hitl.Answer, asJSON bool) error {
	if utf8.RuneCountInString(answer.Note) > hitl.MaxNote {
		return usagef("--note: expected at most %d characters", hitl.MaxNote)
	}
	if answer.Approve && !slices.Contains(reach.All, answer.For) {
		return usagef("--for: expected once, session, always or site")
	}
	if o.cfg.NATSURL != "" {
		if err := o.checkPerson(); err != nil {
			return err
		}
	}
	answer.Reviewer = osUser()
	found, err := o.findApproval(ctx, prefix)
	if err != nil {
		return err
	}
	a, refusal := found.Approval, error(nil)
	err = o.only(ctx, found.store, func(ctx context.Context, s source) error {
		if !s.running && a.Status == hitl.Pending {
			refusal = fmt.Errorf("the server stopped while approval %s was being answered; `dragon-head approvals show %[1]s` tells how it ended", a.ID)
		} else {
			a, refusal = hitl.Decide(ctx, s.conn, a, answer)
		}
		return nil
	})
	if err := errors.Join(err, refusal); err != nil {
		return err
	}
	return printItem(a, asJSON, outcomeLine(a))
}

func (o operator) watchApprovals(ctx context.Context, asJSON bool) error {
	if !asJSON {
		fmt.Fprintln(os.Stderr, "Watching for approvals; Ctrl-C stops.")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w := &approvalWatch{asJSON: asJSON, reviews: o.reviews, shown: map[string]string{}, stop: stop}
	err := o.follow(ctx, func(ctx context.Context, s source) error {
		if s.running {
			return hitl.Watch(ctx, s.conn, w.concerns, func(a hitl.Approval) {
				v := seen{Approval: a}
				if !asJSON {
					v = o.look(ctx, s, a)
				}
				w.show(v)
			})
		}
		found, err := hitl.Find(ctx, s.conn, w.concerns)
		for _, a := range found {
			w.show(seen{Approval: withdrawnIfIdle(a, s)})
		}
		return err
	})
	return errors.Join(err, w.err)
}

// approvalWatch prints each change to a waiting approval once, whichever store reports it.
type approvalWatch struct {
	asJSON  bool
	reviews func(caller string) bool
	stop    func()

	mu    sync.Mutex
	shown map[string]string // the pending ones, with the agent's reason so far
	err   error
}

func (w *approvalWatch) concerns(a hitl.Approval) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, shown := w.shown[a.ID]
	return shown || hitl.Waiting(a)
}

func (w *approvalWatch) show(v seen) {
	a := v.Approval
	if !w.reviews(a.Caller) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	reason, shown := w.shown[a.ID]
	var text string
	switch {
	case a.Status != hitl.Pending && shown:
		delete(w.shown, a.ID)
		text = outcomeLine(a)
	case a.Status == hitl.Pending && !shown:
		w.shown[a.ID], text = a.AgentReason, "\n"+describe(a, v.sight)
	case a.Status == hitl.Pending && reason != a.AgentReason:
		w.shown[a.ID], text = a.AgentReason, reasonLine(a)
	default:
		return
	}
	if err := printItem(a, w.asJSON, text); err != nil {
		w.err = err
		w.stop()
	}
}
