package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

const (
	// changeRule is the default rule that holds a change.
	changeRule = "hold-change"
	// onlyAChange is what no standing answer reaches past: a grave write, an amount, and the default rule about flagged pages.
	onlyAChange = "request.class == 'change' && !has_amount && session.flagged_sites.all(site, site == request.site)"
)

// learnedRule is a standing answer as a rule file has it.
type learnedRule struct {
	ID           string              `json:"id"`
	Action       events.Action       `json:"action"`
	Reason       string              `json:"reason"`
	On           []events.EffectKind `json:"on"`
	SkipDefaults bool                `json:"skip_defaults"`
	When         string              `json:"when"`
}

func learnCommand() *cobra.Command {
	return &cobra.Command{
		Use: "learn", Short: "Print the standing answers as a rule file", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			return o.answers(ctx, func(answers *hitl.Answers) error {
				all, err := answers.List(ctx)
				if err != nil {
					return err
				}
				return printLearned(all)
			})
		}),
	}
}

func printLearned(answers []hitl.StandingAnswer) error {
	var lines []string
	seen := map[string]int{} // an approval has an answer for each write of its step
	for _, a := range answers {
		if a.Rule != changeRule {
			warn(fmt.Sprintf("leaving out %s: it answers rule %q, and an allow would reach past that rule's conditions", a.Approval, a.Rule))
			continue
		}
		rule := learn(a)
		if seen[a.Approval]++; seen[a.Approval] > 1 {
			rule.ID += fmt.Sprint("-", seen[a.Approval])
		}
		line, err := plainjson.Marshal(rule)
		if err != nil {
			return err
		}
		lines = append(lines, "\n  "+string(termtext.JSON(line)))
	}
	_, err := fmt.Printf("[%s\n]\n", strings.Join(lines, ","))
	return err
}

// learn words an answer as a rule. CEL reads every escape that strconv.Quote writes, so a page's text stays a string.
func learn(a hitl.StandingAnswer) learnedRule {
	when := []string{"session.caller == " + strconv.Quote(a.Caller), "request.origin == " + strconv.Quote(a.Shape.Origin)}
	if a.For == events.ForAlways {
		changed := make([]string, len(a.Shape.Changed))
		for i, name := range a.Shape.Changed {
			changed[i] = strconv.Quote(name)
		}
		noOthers := "request.changed.all(name, name in [" + strings.Join(changed, ", ") + "])"
		if len(changed) == 0 {
			noOthers = "size(request.changed) == 0"
		}
		when = append(when, "request.shape == "+strconv.Quote(a.Shape.String()), noOthers)
	}
	return learnedRule{
		ID: "learned-" + a.Approval, Action: events.Allow, On: []events.EffectKind{events.EffectRequest}, SkipDefaults: true,
		Reason: termtext.Line(fmt.Sprintf("on %s, %s approved %s", a.Since.Format(time.DateOnly), a.Reviewer, a.Action), maxDetail),
		When:   strings.Join(append(when, onlyAChange), " && "),
	}
}
