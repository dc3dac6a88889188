package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/services/audit"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

const (
	sealPublicName    = "seal.pub"
	maxCheckpointFile = 1 << 30
	maxNameShown      = 100
	verifyMemory      = 150 << 20
)

// publicSealKeys reads seal.pub for an operator who has not been given seal.key, with which the log could be forged.
func publicSealKeys(cfg *config.Config) ([]string, error) {
	keys, err := seal.LoadKeys(cfg.SealKeyFile())
	if cfg.NATSURL == "" || !errors.Is(err, fs.ErrNotExist) {
		return keys.Public(), err
	}
	text, err := textfile.Read(filepath.Join(cfg.KeysDir, sealPublicName), 1<<20)
	return strings.Fields(string(text)), err
}

func keyCommands() []*cobra.Command {
	var rotate bool
	key := &cobra.Command{
		Use: "key", Short: "Print the public keys that seal the log, oldest first", Args: cobra.NoArgs,
		RunE: operate(func(_ context.Context, o operator, _ []string) error {
			if rotate {
				if err := seal.Rotate(o.cfg.SealKeyFile()); err != nil {
					return err
				}
			}
			keys, err := publicSealKeys(o.cfg)
			if err != nil {
				return fmt.Errorf("%w; the key is made when a server first runs", err)
			}
			fmt.Println(strings.Join(keys, "\n"))
			return nil
		}),
	}
	key.Flags().BoolVar(&rotate, "rotate", false, "first add a new key, which seals from now on")
	return []*cobra.Command{key, {
		Use: "checkpoint", Short: "Print each log's newest checkpoint, to keep elsewhere", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			return o.each(ctx, func(ctx context.Context, s source) error {
				note, err := audit.LatestCheckpoint(ctx, s.conn)
				fmt.Print(note)
				return err
			})
		}),
	}}
}

func verifyCommand() *cobra.Command {
	var (
		opts        seal.Options
		checkpoints string
		asJSON      bool
	)
	cmd := jsonFlag(&cobra.Command{
		Use: "verify [FILE]", Short: "Check that the log, or an export of it, is as it was sealed", Args: cobra.MaximumNArgs(1),
		RunE: operate(func(ctx context.Context, o operator, args []string) (err error) {
			if opts.Keys, err = o.trustedKeys(opts.Keys); err != nil {
				return err
			}
			if checkpoints != "" {
				text, err := textfile.Read(checkpoints, maxCheckpointFile)
				if err == nil {
					opts.Outside, err = seal.ParseAll(string(text))
				}
				if err != nil {
					return fmt.Errorf("--checkpoint %s: %w", checkpoints, err)
				}
			}
			v := seal.NewVerifier(opts)
			if len(args) == 1 {
				err = verifyFile(args[0], v)
			} else {
				err = o.verifyLogs(ctx, v)
			}
			var reports []seal.Report
			if err == nil {
				reports, err = v.Finish()
			}
			return errors.Join(printReports(reports, asJSON, err == nil), err)
		}),
	}, &asJSON)
	cmd.Flags().StringArrayVar(&opts.Keys, "key", nil, "a public `key` from audit key, or a file of them; by default this machine's own")
	cmd.Flags().StringVar(&checkpoints, "checkpoint", "", "a `file` of checkpoints that were kept elsewhere")
	cmd.Flags().BoolVar(&opts.Trimmed, "trimmed", false, "accept a log whose oldest archives have been taken away")
	return cmd
}

func (o operator) trustedKeys(given []string) (keys []string, err error) {
	if len(given) == 0 {
		if keys, err = publicSealKeys(o.cfg); err != nil {
			return nil, fmt.Errorf("%w; give the log's public key with --key", err)
		}
	}
	for _, key := range given {
		if !strings.HasPrefix(key, "dragon-head+") {
			text, err := textfile.Read(key, 1<<20)
			if err != nil {
				return nil, fmt.Errorf("--key is neither a key, which starts with dragon-head+, nor a file: %w", err)
			}
			key = string(text)
		}
		if strings.TrimSpace(key) == "" {
			return nil, errors.New("--key names an empty file; `dragon-head audit key` prints the key")
		}
		keys = append(keys, strings.Fields(key)...)
	}
	return keys, nil
}

func verifyFile(path string, v *seal.Verifier) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	size, _ := f.Seek(0, io.SeekEnd) // a pipe has none
	_, _ = f.Seek(0, io.SeekStart)
	bar := newProgress(float64(size))
	defer bar.clear()
	return audit.FileLines(f, func(line []byte) error {
		bar.advance(float64(len(line) + 1))
		return v.Add(line)
	})
}

// limitMemory makes the collector take back the blocks that an idle store caches as it is read. A store that was
// busy a moment ago also holds the ids of its newest events, and a limit below those would leave time only for collecting.
func limitMemory() (lift func()) {
	runtime.GC()
	var held runtime.MemStats
	runtime.ReadMemStats(&held)
	before := debug.SetMemoryLimit(max(verifyMemory, 2*int64(held.HeapAlloc)))
	return func() { debug.SetMemoryLimit(before) }
}

func (o operator) verifyLogs(ctx context.Context, v *seal.Verifier) error {
	var broken error
	return o.once(ctx, func(ctx context.Context, s source) error {
		head, err := s.conn.Head(ctx)
		if err != nil || broken != nil {
			return err
		}
		defer limitMemory()()
		bar := newProgress(float64(head))
		defer bar.clear()
		err = audit.Lines(ctx, s.conn, func(line []byte) error {
			bar.advance(1)
			return v.Add(line)
		})
		if err == nil {
			err = v.EndLog()
		}
		broken = err
		return err
	})
}

func describeReport(r seal.Report) string {
	text := fmt.Sprintf("Events %d to %d of log %s are as they were sealed, and %d later ones are not yet sealed.", r.First, r.Sealed, r.Origin, r.Unsealed)
	if r.Sealed == 0 {
		return fmt.Sprintf("A log has no seal, so nothing vouches for its %d events.", r.Unsealed)
	}
	if r.Faults > 0 {
		text += fmt.Sprintf(" %d messages were unsigned or copies, and were not acted on (at %v).", r.Faults, r.FaultsAt)
	}
	if r.RepairedBy != "" {
		text += fmt.Sprintf(" The exception is on its record, from a repair by %s: %s.", termtext.Line(r.RepairedBy, maxNameShown), r.Gaps())
	} else if r.Lost != nil {
		text += fmt.Sprintf(" The exception is that %s.", r.Gaps())
	}
	for _, other := range r.Others {
		text += fmt.Sprintf(" It records that the log %s was damaged, and had lost events %v.", termtext.Line(other.Log, maxNameShown), other.Lost)
	}
	if r.Outside == 0 {
		return text + " Only a checkpoint kept elsewhere could show that its end was cut off."
	}
	return text + fmt.Sprintf(" An outside checkpoint confirms it up to %d.", r.Outside)
}

func printReports(reports []seal.Report, asJSON, complete bool) error {
	sealed := false
	for _, r := range reports {
		sealed = sealed || r.Sealed > 0
		if err := printItem(r, asJSON, describeReport(r)); err != nil {
			return err
		}
	}
	if complete && !sealed {
		return errors.New("nothing is sealed, so nothing could be verified")
	}
	return nil
}

// progress draws a bar on stderr, if that is a terminal and the work takes a while.
type progress struct {
	total, done float64
	steps       int
	next        time.Time
	drawn       bool
}

func newProgress(total float64) *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		total = 0
	}
	return &progress{total: total, next: time.Now().Add(200 * time.Millisecond)}
}

func (p *progress) advance(by float64) {
	const width = 40
	p.done += by
	p.steps++
	if p.steps%1024 != 0 || p.total == 0 || time.Now().Before(p.next) {
		return
	}
	share := min(p.done/p.total, 1)
	p.next, p.drawn = time.Now().Add(100*time.Millisecond), true
	fmt.Fprintf(os.Stderr, "\r[%-*s] %3.0f%%  %d events", width, strings.Repeat("#", int(share*width)), 100*share, p.steps)
}

func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
