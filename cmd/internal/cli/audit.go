package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/services/audit"
)

const (
	defaultTail = 50
	maxTail     = 100_000
)

func auditCommand() *cobra.Command {
	var (
		t      trail
		last   int
		follow bool
		filter audit.Filter
	)
	sessions := jsonFlag(&cobra.Command{
		Use: "sessions", Short: "List the browser sessions", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			list, err := o.sessions(ctx)
			if err != nil && len(list) == 0 {
				return err
			}
			list = sessionsLike(list, t.session)
			if filter != (audit.Filter{}) {
				matched := map[string]bool{}
				err = o.each(ctx, func(ctx context.Context, s source) error {
					return audit.Read(ctx, s.conn, audit.Query{}, func(r bus.Record) error {
						matched[r.Session] = matched[r.Session] || filter.Match(r)
						return nil
					})
				})
				list = slices.DeleteFunc(list, func(s listedSession) bool { return !matched[s.ID] })
			}
			return printList(list, err, t.asJSON, "The log has no session.", "ID\tSTARTED\tSTATUS\tCALLER\tCLIENT\tLAST PAGE", func(s listedSession) []string {
				if s.CDP {
					s.Client, s.URL = "(debugger)", "(not logged)"
				}
				return []string{s.ID, localTime(s.Started), s.Status, s.Caller, s.Client, s.URL}
			})
		}),
	}, &t.asJSON)

	tail := jsonFlag(&cobra.Command{Use: "tail", Short: "Show the latest events, one a line", Args: cobra.NoArgs}, &t.asJSON)
	tail.Flags().IntVarP(&last, "lines", "n", defaultTail, "how many events to show; with --session, all by default")
	tail.Flags().BoolVarP(&follow, "follow", "f", false, "go on with new events until interrupted")
	tail.RunE = operate(func(ctx context.Context, o operator, _ []string) error {
		if last < 0 || last > maxTail {
			return usagef("-n: expected 0 to %d; `dragon-head audit export` prints everything", maxTail)
		}
		t.filter = &filter
		err := t.start(ctx, o)
		if err != nil {
			return err
		}
		if t.session != "" && !tail.Flags().Changed("lines") {
			err = t.printAll(ctx, o)
		} else {
			err = t.printLast(ctx, o, last)
		}
		if err != nil || !follow {
			return err
		}
		return o.follow(ctx, func(ctx context.Context, s source) error { return t.print(ctx, s, true) })
	})

	export := &cobra.Command{
		Use: "export", Short: "Print the whole log as CloudEvents, one a line", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			t.asJSON, t.exact = true, !term.IsTerminal(int(os.Stdout.Fd()))
			if err := t.start(ctx, o); err != nil {
				return err
			}
			if t.session != "" {
				return t.printAll(ctx, o)
			}
			return errors.Join(o.once(ctx, func(ctx context.Context, s source) error {
				return audit.Lines(ctx, s.conn, t.writeLine)
			}), t.out.Flush())
		}),
	}
	for _, cmd := range []*cobra.Command{sessions, tail, export} {
		cmd.Flags().StringVar(&t.session, "session", "", "only the session whose `id` starts like this")
	}
	for _, cmd := range []*cobra.Command{sessions, tail} {
		filterFlags(cmd, &filter)
		typeFlag(cmd, &filter)
	}
	return group("audit", "Read and check the log", append(keyCommands(), changesCommand(), sessions, tail, export, verifyCommand(), repairCommand(), replayCommand(), reportCommand())...)
}

// listedSession is a session and the store that has it.
type listedSession struct {
	audit.Session
	store int
}

func (o operator) sessions(ctx context.Context) ([]listedSession, error) {
	var all []listedSession
	err := o.each(ctx, func(ctx context.Context, s source) error {
		list, err := audit.Sessions(ctx, s.conn)
		if err != nil {
			return err
		}
		for _, session := range list {
			if session.Status == audit.Open && !s.running {
				session.Status = audit.Lost // the next server on this store records it
			}
			all = append(all, listedSession{session, s.store})
		}
		return nil
	})
	slices.SortStableFunc(all, func(a, b listedSession) int { return a.Started.Compare(b.Started) })
	return all, err
}

func sessionsLike(list []listedSession, prefix string) []listedSession {
	return slices.DeleteFunc(list, func(s listedSession) bool { return !strings.HasPrefix(s.ID, prefix) })
}

// trail prints messages from the logs, each once.
type trail struct {
	session string
	filter  *audit.Filter // nil shows every message
	asJSON  bool
	exact   bool // keep JSON byte for byte, even where a terminal would obey it

	mu      sync.Mutex
	out     *bufio.Writer
	printed map[int]uint64 // the last sequence dealt with, by store
}

// start turns a session's prefix into its id.
func (t *trail) start(ctx context.Context, o operator) error {
	t.out, t.printed = bufio.NewWriter(os.Stdout), map[int]uint64{}
	if t.session == "" {
		return nil
	}
	list, listErr := o.sessions(ctx)
	session, err := unique(sessionsLike(list, t.session), "session", t.session, "audit sessions", func(s listedSession) string { return s.ID })
	if err != nil {
		return cmp.Or(listErr, err)
	}
	t.session = session.ID
	return nil
}

func (t *trail) printAll(ctx context.Context, o operator) error {
	return errors.Join(o.each(ctx, func(ctx context.Context, s source) error { return t.print(ctx, s, false) }), t.out.Flush())
}

// print writes what a source has that is not yet printed.
func (t *trail) print(ctx context.Context, s source, live bool) error {
	t.mu.Lock()
	query := audit.Query{Session: t.session, After: t.printed[s.store], Follow: live && s.running}
	t.mu.Unlock()
	exporter := &audit.Exporter{Conn: s.conn}
	return audit.Read(ctx, s.conn, query, func(r bus.Record) error {
		if err := t.addLine(ctx, exporter, &r); err != nil {
			return err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.printed[s.store] = r.Seq
		if err := t.write(r); err != nil || !live {
			return err
		}
		return t.out.Flush()
	})
}

// printLast writes the last n messages of all the logs together, in order of time.
func (t *trail) printLast(ctx context.Context, o operator, n int) error {
	var merged []bus.Record
	readErr := o.each(ctx, func(ctx context.Context, s source) error {
		head, err := s.conn.Head(ctx)
		if err != nil {
			return err
		}
		query := audit.Query{Session: t.session}
		if t.session == "" && *t.filter == (audit.Filter{}) {
			query.After = head - min(head, 2*uint64(n)+2) // at most every other message is a seal
		}
		var records []bus.Record
		err = audit.Read(ctx, s.conn, query, func(r bus.Record) error {
			if r.Seq <= head && t.filter.Match(r) {
				records = lastOf(append(records, r), n)
			}
			return nil
		})
		exporter := &audit.Exporter{Conn: s.conn}
		for i := 0; i < len(records) && err == nil; i++ {
			err = t.addLine(ctx, exporter, &records[i])
		}
		if err == nil {
			t.printed[s.store], merged = head, lastOf(mergeByTime(merged, records), n)
		}
		return err
	})
	for _, r := range merged {
		if err := t.write(r); err != nil {
			return err
		}
	}
	return errors.Join(readErr, t.out.Flush())
}

func lastOf(records []bus.Record, n int) []bus.Record { return records[max(0, len(records)-n):] }

// mergeByTime keeps each log's own order, even where its clock stepped back.
func mergeByTime(a, b []bus.Record) []bus.Record {
	merged := make([]bus.Record, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].Stored.Before(a[0].Stored) {
			a, b = b, a
		}
		merged, a = append(merged, a[0]), a[1:]
	}
	return append(append(merged, a...), b...)
}

func (t *trail) shows(r bus.Record) bool { return t.filter == nil || t.filter.Match(r) }

// addLine gives a message its line, if write will need that.
func (t *trail) addLine(ctx context.Context, exporter *audit.Exporter, r *bus.Record) (err error) {
	if t.asJSON && t.shows(*r) {
		r.Line, err = exporter.Line(ctx, *r)
	}
	return err
}

func (t *trail) write(r bus.Record) error {
	if !t.shows(r) {
		return nil
	}
	if !t.asJSON {
		_, err := t.out.WriteString(audit.Summary(r, t.session == "") + "\n")
		return err
	}
	return t.writeLine(r.Line)
}

func (t *trail) writeLine(line []byte) error {
	if !t.exact {
		line = termtext.JSON(line)
	}
	_, _ = t.out.Write(line) // the next write repeats any error
	return t.out.WriteByte('\n')
}
