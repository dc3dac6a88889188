package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/store"
	"github.com/dragonhead/dragon-head/internal/telemetry/export"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser"
	"github.com/dragonhead/dragon-head/services/policy"
)

func doctorCommand() *cobra.Command {
	var variables bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Show what is set, and check the configuration, the rules and Chromium", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if variables {
				table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
				for name, meaning := range config.EnvVars {
					fmt.Fprintf(table, "%s\t%s\n", name, meaning)
				}
				return table.Flush()
			}
			var r report
			r.examine(cmd.Context())
			return r.conclude("\nAll checks passed.", "\nSome checks failed.")
		},
	}
	cmd.Flags().BoolVar(&variables, "variables", false, "only list the environment variables that can be set")
	return cmd
}

// report prints a line for each check as it is made.
type report struct{ failed bool }

func (r *report) check(name, detail string, err error) bool {
	if err != nil {
		r.failed = true
		fmt.Printf("✗ %s: %s\n", name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
		return false
	}
	fmt.Printf("✓ %s: %s\n", name, detail)
	return true
}

func (*report) inform(name, detail string) { fmt.Printf("ℹ %s: %s\n", name, detail) }

func (r *report) conclude(pass, fail string) error {
	if r.failed {
		fmt.Println(fail)
		return errReported
	}
	fmt.Println(pass)
	return nil
}

// examine makes the doctor's checks, which leave nothing behind. The configuration is nil if it is unusable.
func (r *report) examine(ctx context.Context) (*config.Config, *slog.Logger) {
	cfg, log, err := loadConfig()
	switch {
	case err != nil:
		r.check("Config", "", err)
		return nil, nil
	case cfg.Path == "":
		r.inform("Config", "no file; using the defaults and the environment")
	default:
		r.check("Config", cfg.Path, nil)
	}
	r.examineSettings(cfg)

	if rules, err := policy.Load(cfg.Policy); err != nil {
		r.check("Policy", "", err)
	} else {
		r.check("Policy", fmt.Sprintf("%d rules; file: %s; defaults: %s", rules.Len(), cmp.Or(cfg.Policy.File, "none"), cmp.Or(cfg.Policy.Defaults, config.DefaultsChanges)), nil)
	}
	r.examineCeilings(cfg)
	if n, err := browser.CountSkills(cfg); n > 0 || err != nil {
		r.check("Skills", fmt.Sprintf("%d, all valid", n), err)
	}
	if len(cfg.Navigation.TrustedCertificates) > 0 {
		r.check("Certificates", "all readable", browser.CheckCertificates(cfg))
	}
	r.examineAddons(cfg)
	description, err := browser.Check(ctx, cfg)
	r.check("Chrome", description, err)
	if cfg.NATSURL == "" {
		r.check("State directory", cfg.Home, checkWritable(cfg.Home))
		r.examineStores(cfg.Home)
	} else {
		r.check("NATS", "the edge can read the log", operator{cfg, log}.as(events.Edge, func(conn *bus.Conn) error {
			_, err := conn.Head(ctx)
			return err
		}))
	}
	return cfg, log
}

// examineSettings shows what is set, without secrets, and what start-up would warn of.
func (r *report) examineSettings(cfg *config.Config) {
	exported := false
	for _, g := range slices.Concat(cfg.Given, otherVariables()) {
		source, value := "From the file", termtext.Line(g.Value, maxDetail)
		if strings.HasSuffix(strings.ToLower(g.Name), "phrases") {
			value = fmt.Sprintf("%d additional injection phrases", len(cfg.PromptInjection.AdditionalPhrases))
		}
		if g.FromEnv {
			source, exported = "From the environment", true
		}
		if g.Secret {
			value = "(not shown)"
		}
		r.inform(source, g.Name+" = "+value)
	}
	if exported {
		r.inform("Note", "an MCP client may not pass the environment on; `dragon-head init CLIENT` puts it in the client's configuration")
	}
	_, telemetryWarnings := export.Read()
	for _, warning := range slices.Concat(cfg.Warnings, telemetryWarnings) {
		r.inform("Warning", warning)
	}
}

// examineCeilings shows each caller's ceiling, and points out a name that may be mistyped.
func (r *report) examineCeilings(cfg *config.Config) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Ceilings)) {
		detail := fmt.Sprintf("%q is limited to %s", name, limits.Describe(cfg.Ceilings[name]))
		if people := cfg.Access[name]; people.Reviewers != nil {
			detail += fmt.Sprintf("; its reviewers are %q", people.Reviewers)
		}
		if people := cfg.Access[name]; people.Drivers != nil {
			detail += fmt.Sprintf("; its drivers are %q", people.Drivers)
		}
		if name == osUser() || cfg.HTTP.Tokens[name] != "" {
			r.check("Ceiling", detail, nil)
		} else {
			r.inform("Ceiling", fmt.Sprintf("%s; check the name, since it is neither this user's (%q) nor a token's", detail, osUser()))
		}
	}
}

// examineStores checks the files of each store.
func (r *report) examineStores(home string) {
	refs, err := store.List(home)
	if err != nil {
		r.check("Stores", "", err)
	}
	for _, ref := range refs {
		r.check(fmt.Sprint("Store ", ref.Number), "its files are intact", ref.Check())
	}
}

// checkWritable reports whether dir could be made and written to, without doing either.
func checkWritable(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return checkWritable(filepath.Dir(dir))
	}
	if err == nil && !info.IsDir() {
		err = errors.New("not a directory")
	}
	if err == nil {
		err = dirs.CheckWritable(dir)
	}
	if free, unknown := dirs.Free(dir); err == nil && unknown == nil && free < store.MinFree {
		return fmt.Errorf("the disk of %s is full, so no action can be logged or done; free some space", dir)
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w; DRAGON_HEAD_HOME names another state directory", dir, err)
	}
	return nil
}
