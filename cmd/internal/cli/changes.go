package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// maxChanged bounds the changed fields on one line of the table, in characters; --json and --csv have the rest.
const maxChanged = 200

func changesCommand() *cobra.Command {
	var (
		filter        audit.Filter
		session       string
		last          int
		asJSON, asCSV bool
	)
	cmd := jsonFlag(&cobra.Command{
		Use: "changes", Short: "List what agents changed, how each change ended, and who allowed it", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			if asJSON && asCSV {
				return usagef("expected --json or --csv, not both")
			}
			if last < 0 {
				return usagef("-n: expected 0 or more")
			}
			if session != "" {
				t := trail{session: session}
				if err := t.start(ctx, o); err != nil {
					return err
				}
				session = t.session
			}
			records, err := o.changes(ctx, changes.Filter{
				Since: filter.Since, Until: filter.Until, Caller: filter.Caller, Site: filter.Site, Session: session, Rule: filter.Rule, Decision: filter.Decision,
				Type: filter.Type,
			})
			if last > 0 {
				records = records[max(0, len(records)-last):]
			}
			switch {
			case asCSV:
				return errors.Join(err, changes.WriteCSV(os.Stdout, records))
			case asJSON || len(records) == 0:
				return printList(records, err, asJSON, "No agent changed anything that matches.", "", nil)
			}
			return errors.Join(err, printChanges(records))
		}),
	}, &asJSON)
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV, for a spreadsheet")
	cmd.Flags().IntVarP(&last, "lines", "n", 0, "only the last `N`")
	cmd.Flags().StringVar(&session, "session", "", "only the session whose `id` starts like this")
	filterFlags(cmd, &filter)
	typeFlag(cmd, &filter)
	return cmd
}

// changes returns those of all logs that a filter picks and this user may review, oldest first.
func (o operator) changes(ctx context.Context, filter changes.Filter) (records []changes.Record, err error) {
	user, hidden := osUser(), false
	keep := func(r changes.Record) bool {
		matches, may := filter.Match(r), o.cfg.Access.MayReview(r.Caller, user)
		hidden = hidden || matches && !may
		return matches && may
	}
	err = o.each(ctx, func(ctx context.Context, s source) error {
		fold, err := changes.Read(ctx, s.conn, filter.Since)
		if err == nil {
			fold.Running = func(string) bool { return s.running }
			records = append(records, fold.Records(keep)...)
		}
		return err
	})
	if hidden {
		warn("the changes of callers whose reviewers do not include " + user + " are left out")
	}
	return changes.Sort(records), err
}

// printChanges puts what has no bound on its length last, so that it does not push the other columns apart.
func printChanges(records []changes.Record) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME\tSESSION\tCALLER\tDRIVER\tOUTCOME\tDECIDED\tCHANGE")
	for _, r := range records {
		cells := []string{localTime(r.Time), fmt.Sprintf("%.8s", r.Session), r.Caller, cmp.Or(r.Driver, "agent"), r.Headline(), r.Who()}
		for i, cell := range cells {
			cells[i] = cmp.Or(termtext.Line(cell, maxCell), "-")
		}
		change := strings.TrimSpace(r.Does + " " + r.Sum())
		if len(r.Fields) > 0 {
			change += ": " + termtext.Line(strings.Join(r.Fields, "; "), maxChanged)
		}
		if !strings.Contains(r.Does, r.Path) {
			change += " [" + termtext.Line(r.Path, maxCell) + "]"
		}
		if r.Reason != "" && r.Decision != string(events.Rejected) {
			change += " (" + r.Reason + ")"
		}
		fmt.Fprintln(table, strings.Join(append(cells, termtext.Line(change, 2*maxDetail)), "\t"))
	}
	return table.Flush()
}

// showAnswered prints an approval that has ended, with what became of its step and the repeats in its session that its answer has decided.
func (o operator) showAnswered(ctx context.Context, a located, asJSON bool) error {
	shown := struct {
		hitl.Approval
		Outcome []changes.Record `json:"outcome,omitempty"`
		Repeats []changes.Record `json:"repeats,omitempty"`
	}{Approval: a.Approval}
	err := o.only(ctx, a.store, func(ctx context.Context, s source) error {
		fold, err := changes.ReadApproval(ctx, s.conn, a.Session, a.Seq)
		if err == nil {
			fold.Running = func(string) bool { return s.running }
			shown.Outcome, shown.Repeats = fold.Of(a.ID)
		}
		return err
	})
	var f plain.Facts
	for _, r := range shown.Outcome {
		f.Add("Outcome", r.Told()+" ("+r.Action+")")
	}
	for _, r := range shown.Repeats {
		f.Add("Repeat", localTime(r.Time)+" "+r.Does+" "+r.Sum()+": "+r.Told())
	}
	// The outcome comes straight after the line that has the answer.
	first, rest, _ := strings.Cut(describe(a.Approval, hitl.Sight{}), "\n")
	lines := []string{first}
	for _, fact := range f {
		lines = append(lines, fmt.Sprintf("  %-12s %s", fact.Label, fact.Value))
	}
	return errors.Join(err, printItem(shown, asJSON, strings.Join(append(lines, rest), "\n")))
}
