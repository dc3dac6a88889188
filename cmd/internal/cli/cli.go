// Package cli is the command line: it reads the configuration, hands the
// services to package supervisor, and runs the operator's commands.
//
// Results go to stdout; logs, warnings and errors go to stderr. The exit status
// is 0 when all is well, 1 when something failed and 2 for wrong usage.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/telemetry"
)

const (
	exitFailure = 1
	exitUsage   = 2

	mcpProgram = "dragon-head-mcp"
)

// Main runs dragon-head and returns its exit status. Started as dragon-head-mcp, it serves MCP when given nothing else to do.
func Main() int {
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == mcpProgram {
		return execute(rootCommand(mcpProgram))
	}
	return execute(rootCommand("dragon-head"))
}

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

// statusError is a failure with an exit status of its own.
type statusError struct {
	error
	status int
}

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported is a failure that the command has already described.
var errReported = errors.New("failed")

func execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
	}
	if e, ok := errors.AsType[statusError](err); ok {
		return e.status
	}
	if _, usage := errors.AsType[usageError](err); usage || !parsed {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

func rootCommand(name string) *cobra.Command {
	mcpCmd := mcpCommand()
	root := group(name, "A browser for AI agents that their owners can trust",
		mcpCmd, serveCommand(), demoCommand(), consoleCommand(), approvalsCommand(), auditCommand(), policyCommand(), skillCommand(),
		secretCommand(), profileCommand(), vaultCommand(), artifactsCommand(), pluginCommand(), packCommand(), cdpCommand(),
		setupCommand(), healthCommand(), doctorCommand(), selfTestCommand(), initCommand(), versionCommand())
	root.SilenceErrors, root.SilenceUsage = true, true

	// These flags are Dragon Head 0.4's spelling of the subcommands with the same names.
	flags := root.Flags()
	flags.Bool("doctor", false, "the same as the doctor command")
	flags.Bool("self-test", false, "the same as the self-test command")
	flags.BoolP("version", "V", false, "the same as the version command")
	client := flags.String("init", "", "the same as the init command, for one `client` or all")
	flags.Lookup("init").NoOptDefVal = allClients
	if name == mcpProgram {
		flags.AddFlagSet(mcpCmd.Flags())
	}

	noCommand := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		var chosen *cobra.Command
		for _, sub := range root.Commands() {
			if flag := flags.Lookup(sub.Name()); flag != nil && flag.Changed && flag.Value.String() != "false" {
				if chosen != nil {
					return usagef("--%s and --%s cannot be combined", chosen.Name(), sub.Name())
				}
				chosen = sub
			}
		}
		switch {
		case chosen != nil:
		case name == mcpProgram && len(args) == 0:
			chosen = mcpCmd
		default:
			return noCommand(cmd, args)
		}
		if *client != "" && *client != allClients {
			args = append(args, *client)
		}
		if err := chosen.ValidateArgs(args); err != nil {
			return usageError{err}
		}
		return chosen.RunE(cmd, args)
	}
	return root
}

// group makes a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				fmt.Fprint(os.Stderr, cmd.UsageString())
				return usagef("name a command")
			}
			if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
				return usagef("unknown command %q; did you mean %s?", args[0], strings.Join(similar, " or "))
			}
			return usagef("unknown command %q", args[0])
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// loadConfig reads the configuration and makes the logger. It has no other effect.
func loadConfig() (*config.Config, *slog.Logger, error) {
	cfg, err := config.Load(os.Getenv)
	if err != nil {
		return nil, nil, err
	}
	if err := dirs.CheckPrivate(cfg.Home); err != nil {
		return nil, nil, fmt.Errorf("%w; DRAGON_HEAD_HOME names another state directory", err)
	}
	return cfg, slog.New(telemetry.WithTraceIDs(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.LogLevel}))), nil
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Println(cmd.Root().Name(), version())
			return err
		},
	}
}

// release is set by the linker, in make dist.
var release string

// version is the release's, or else the module's as the go command recorded it.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
