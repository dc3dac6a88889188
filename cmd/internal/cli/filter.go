package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
)

// filterFlags adds the flags that fill f.
func filterFlags(cmd *cobra.Command, f *audit.Filter) {
	flags := cmd.Flags()
	flags.StringVar(&f.Caller, "caller", "", "only this caller's")
	flags.Func("since", "only from this `time`: 90m, 2026-03-14, \"2026-03-14 09:30\" or RFC 3339", func(text string) (err error) {
		f.Since, err = parseTime(text)
		return err
	})
	flags.Func("until", "only up to this `time`", func(text string) (err error) {
		f.Until, err = parseTime(text)
		return err
	})
	flags.StringVar(&f.Site, "site", "", "only on or to this `domain` and those under it")
	flags.StringVar(&f.Rule, "rule", "", "only decisions by the rule with this `id`")
	flags.Func("decision", "only this `decision`: allow, block or hold", func(text string) error {
		f.Decision = events.Action(strings.ToLower(text))
		switch f.Decision {
		case "hold":
			f.Decision = events.RequireApproval
		case "", events.Allow, events.Block, events.RequireApproval:
		default:
			return errors.New("expected allow, block or hold")
		}
		return nil
	})
	flags.Func("type", "only this `type`, such as policy.decided, approval or fault", func(text string) error {
		f.Type = strings.TrimSuffix(strings.TrimPrefix(text, "dragonhead."), ".v1")
		matches := func(k events.Kind) bool { return strings.HasPrefix(string(k)+".", f.Type+".") }
		if f.Type != "" && f.Type != "fault" && !slices.ContainsFunc(events.Kinds(), matches) {
			return fmt.Errorf("expected fault, or one of %v or its first word", events.Kinds())
		}
		return nil
	})
}

// parseTime reads a time in the local zone, or a duration ago.
func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-ago.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New(`expected a time such as 90m, 2026-03-14 or "2026-03-14 09:30"`)
}
