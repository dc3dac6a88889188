package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
	"github.com/dragonhead/dragon-head/services/audit/legacy"
	"github.com/dragonhead/dragon-head/services/audit/seal"
	"github.com/dragonhead/dragon-head/services/audit/timeline"
)

const maxShownLine = 100_000

func replayCommand() *cobra.Command {
	var (
		at          uint64
		asJSON      bool
		format, out string
	)
	cmd := jsonFlag(&cobra.Command{
		Use: "replay SESSION|FILE", Short: "Show what a session's agent asked and was told, or report on one of 0.4's audit files", Args: one("SESSION or FILE"),
		RunE: operate(func(ctx context.Context, o operator, args []string) error {
			if format != "markdown" && format != "json" {
				return usagef("--format: expected markdown or json")
			}
			asJSON = asJSON || format == "json"
			var text bytes.Buffer
			replay := func() error { return o.replay(ctx, &text, args[0], at, asJSON) }
			if _, err := os.Stat(args[0]); err == nil || strings.ContainsAny(args[0], "./") {
				replay = func() error { return replayLegacy(&text, args[0], asJSON) }
			}
			if err := replay(); err != nil {
				return err
			}
			if out != "" {
				return os.WriteFile(out, text.Bytes(), 0o600)
			}
			_, err := text.WriteTo(os.Stdout)
			return err
		}),
	}, &asJSON)
	cmd.Flags().Uint64Var(&at, "at", 0, "only what the agent knew of the page at this `sequence`")
	cmd.Flags().StringVar(&format, "format", "markdown", "0.4's spelling: json is --json")
	cmd.Flags().StringVar(&out, "out", "", "write to this `file`")
	return cmd
}

func replayLegacy(w *bytes.Buffer, path string, asJSON bool) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	summary := legacy.NewReport()
	err = audit.FileLines(f, summary.Add)
	switch {
	case errors.Is(err, legacy.ErrBrokenChain):
		return statusError{fmt.Errorf("%s: %w", path, err), exitUsage} // as 0.4's script does
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case !asJSON:
		w.WriteString(summary.Markdown())
		return nil
	}
	line, err := json.Marshal(summary)
	w.Write(append(termtext.JSON(line), '\n'))
	return err
}

// withSession calls use on the log that has the one session whose id starts with prefix.
func (o operator) withSession(ctx context.Context, prefix string, use func(context.Context, source, string) error) error {
	list, listErr := o.sessions(ctx)
	matches := sessionsLike(list, prefix)
	if len(matches) == 0 {
		return cmp.Or(listErr, fmt.Errorf("no session has an id that starts with %q; see `dragon-head audit sessions`", prefix))
	}
	session, err := unique(matches, "session", prefix, "audit sessions", func(s listedSession) string { return s.ID })
	if err != nil {
		return err
	}
	return cmp.Or(o.once(ctx, func(ctx context.Context, s source) error {
		if s.store != session.store {
			return nil
		}
		return use(ctx, s, session.ID)
	}), listErr)
}

// sessionEvents visits the authentic events of the one session whose id starts with prefix.
func (o operator) sessionEvents(ctx context.Context, prefix string, visit func(bus.Record)) error {
	return o.withSession(ctx, prefix, func(ctx context.Context, s source, id string) error {
		return audit.Read(ctx, s.conn, audit.Query{Session: id}, func(r bus.Record) error {
			if r.Fault == nil {
				visit(r)
			}
			return nil
		})
	})
}

func (o operator) replay(ctx context.Context, w *bytes.Buffer, prefix string, at uint64, asJSON bool) error {
	var t timeline.Timeline
	err := o.sessionEvents(ctx, prefix, func(r bus.Record) {
		t.Add(r.Event)
		if r.Kind == events.KindCDPOpened {
			fmt.Fprintf(os.Stderr, "This session has no calls to replay.\n%s\n", audit.Summary(r, false))
		}
	})
	steps := t.Steps
	if at != 0 {
		steps = t.Known(at)
	}
	for _, step := range steps {
		if !asJSON {
			writeStep(w, step)
			continue
		}
		line, encodeErr := plainjson.Marshal(step)
		err = cmp.Or(err, encodeErr)
		w.Write(append(termtext.JSON(line), '\n'))
	}
	return err
}

func writeStep(w *bytes.Buffer, step timeline.Step) {
	view, remark := step.View(), ""
	if !step.Delivered {
		remark = " (how the call ended; not sent to the agent)"
	} else if step.Withheld {
		remark = " (the agent got this unmasked; that form is withheld)"
	}
	fmt.Fprintf(w, "%d  %s  %s %s\n", step.Seq, step.Time.Local().Format(time.TimeOnly), termtext.Line(step.Tool, maxName), termtext.Line(string(step.Args), maxDetail))
	fmt.Fprintf(w, "  → %s%s\n", termtext.Line(view.Rest, maxShownLine), remark)
	for line := range strings.Lines(termtext.Lines(view.Text, maxShownLine)) {
		fmt.Fprintf(w, "  │ %s\n", strings.TrimSuffix(line, "\n"))
	}
	w.WriteByte('\n')
}

func reportCommand() *cobra.Command {
	var (
		out  string
		keys []string
	)
	cmd := &cobra.Command{
		Use: "report SESSION", Short: "Write a session as one self-contained HTML file", Args: one("SESSION"),
		RunE: operate(func(ctx context.Context, o operator, args []string) error {
			return o.withSession(ctx, args[0], func(ctx context.Context, s source, id string) error {
				report, last := audit.NewReport(ctx, s.conn, id), uint64(0)
				if err := audit.Read(ctx, s.conn, audit.Query{Session: id}, func(r bus.Record) error { report.Add(r); last = r.Seq; return nil }); err != nil {
					return err
				}
				if !s.running {
					report.Abandon()
				}
				report.EmbedVideos(func(caller, name string) []byte {
					_, file, _ := artifact.Open(o.cfg, s.conn).Get(ctx, caller, name) // the report says that it is gone
					return file
				})
				report.Verification = o.verification(ctx, s, keys, last)
				var page bytes.Buffer
				path := cmp.Or(out, "session-"+id+".html")
				if err := errors.Join(report.Write(&page), os.WriteFile(path, page.Bytes(), 0o600)); err != nil {
					return err
				}
				fmt.Println(path)
				return nil
			})
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "the `file` to write; by default session-ID.html")
	cmd.Flags().StringArrayVar(&keys, "key", nil, "as for audit verify")
	return cmd
}

// verification checks the log that holds a session whose last event has a sequence.
func (o operator) verification(ctx context.Context, s source, given []string, last uint64) audit.Verification {
	keys, err := o.trustedKeys(given)
	v := seal.NewVerifier(seal.Options{Keys: keys, Trimmed: true})
	if err == nil {
		err = audit.Lines(ctx, s.conn, v.Add)
	}
	var reports []seal.Report
	if err == nil {
		reports, err = v.Finish()
	}
	switch {
	case err != nil:
		return audit.Verification{State: "bad", Text: err.Error()}
	case len(reports) != 1:
		return audit.Verification{State: "bad", Text: "The log is not one unbroken sequence."}
	case reports[0].Sealed < last, reports[0].Lost != nil:
		return audit.Verification{State: "partial", Text: describeReport(reports[0])}
	}
	return audit.Verification{State: "good", Text: describeReport(reports[0])}
}
