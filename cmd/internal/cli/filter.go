package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
)

// filterFlags is an audit.Filter as it is typed.
type filterFlags struct{ caller, since, until, site, rule, decision, kind string }

func (f *filterFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.caller, "caller", "", "only this caller's")
	flags.StringVar(&f.since, "since", "", "only from this `time`: 90m, 2026-03-14, \"2026-03-14 09:30\" or RFC 3339")
	flags.StringVar(&f.until, "until", "", "only up to this `time`")
	flags.StringVar(&f.site, "site", "", "only on or to this `domain` and those under it")
	flags.StringVar(&f.rule, "rule", "", "only decisions by the rule with this `id`")
	flags.StringVar(&f.decision, "decision", "", "only these decisions: allow, block or hold")
	flags.StringVar(&f.kind, "type", "", "only this `type`, such as policy.decided, approval or fault")
}

func (f filterFlags) parse() (filter audit.Filter, err error) {
	filter = audit.Filter{Caller: f.caller, Site: f.site, Rule: f.rule, Type: strings.TrimSuffix(strings.TrimPrefix(f.kind, "dragonhead."), ".v1")}
	if filter.Since, err = moment("--since", f.since); err != nil {
		return filter, err
	}
	if filter.Until, err = moment("--until", f.until); err != nil {
		return filter, err
	}
	filter.Decision = events.Action(strings.ToLower(f.decision))
	switch filter.Decision {
	case "hold":
		filter.Decision = events.RequireApproval
	case "", events.Allow, events.Block, events.RequireApproval:
	default:
		return filter, usagef("--decision: expected allow, block or hold")
	}
	if filter.Type != "" && filter.Type != "fault" && !slices.ContainsFunc(events.Kinds(), func(k events.Kind) bool { return strings.HasPrefix(string(k)+".", filter.Type+".") }) {
		return filter, usagef("--type: expected fault, or one of %v or its first word", events.Kinds())
	}
	return filter, nil
}

// moment reads a time in the local zone, or a duration ago.
func moment(flag, text string) (time.Time, error) {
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
	return time.Time{}, usagef("%s: expected a time such as 90m, 2026-03-14 or \"2026-03-14 09:30\"", flag)
}
