package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
)

// filterFlags adds the flags that fill f.
func filterFlags(cmd *cobra.Command, f *audit.Filter) {
	flags := cmd.Flags()
	flags.StringVar(&f.Caller, "caller", "", "only this caller's")
	flags.Func("since", "only from this `time`: today, 90m, 7d, 2026-03-14, \"2026-03-14 09:30\" or RFC 3339", func(text string) (err error) {
		f.Since, err = changes.ParseTime(text, time.Now(), false)
		return err
	})
	flags.Func("until", "only up to this `time`; a day counts whole", func(text string) (err error) {
		f.Until, err = changes.ParseTime(text, time.Now(), true)
		return err
	})
	flags.StringVar(&f.Site, "site", "", "only on or to this `domain` and those under it")
	flags.StringVar(&f.Rule, "rule", "", "only decisions by the rule with this `id`")
	flags.Func("decision", "only this `decision`: allow, block, hold or mock", func(text string) error {
		f.Decision = events.Action(strings.ToLower(text))
		switch f.Decision {
		case "hold":
			f.Decision = events.RequireApproval
		case "", events.Allow, events.Block, events.RequireApproval, events.Mock:
		default:
			return errors.New("expected allow, block, hold or mock")
		}
		return nil
	})
}

// typeFlag adds the flag that picks events by their kind.
func typeFlag(cmd *cobra.Command, f *audit.Filter) {
	cmd.Flags().Func("type", "only this `type`, such as policy.decided, approval or fault", func(text string) error {
		f.Type = strings.TrimSuffix(strings.TrimPrefix(text, "dragonhead."), ".v1")
		matches := func(k events.Kind) bool { return strings.HasPrefix(string(k)+".", f.Type+".") }
		if f.Type != "" && f.Type != "fault" && !slices.ContainsFunc(events.Kinds(), matches) {
			return fmt.Errorf("expected fault, or one of %v or its first word", events.Kinds())
		}
		return nil
	})
}
