package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy"
)

func policyCommand() *cobra.Command {
	var (
		asJSON bool
		other  string
	)
	check := &cobra.Command{
		Use: "check FILE", Short: "Find the mistakes in a rule file", Args: one("FILE"),
		RunE: func(_ *cobra.Command, args []string) error { return checkRules(args[0]) },
	}
	test := jsonFlag(&cobra.Command{
		Use: "test CASES...", Short: "Run files of example effects against their rules", Args: cobra.MinimumNArgs(1),
		RunE: operate(func(_ context.Context, o operator, args []string) error {
			return testRules(args, o.cfg, asJSON)
		}),
	}, &asJSON)
	explain := &cobra.Command{
		Use: "explain [ID]", Short: "Show why an effect or approval got its decision; by default the latest that was not allowed", Args: cobra.MaximumNArgs(1),
		RunE: operate(func(ctx context.Context, o operator, args []string) error {
			return o.explain(ctx, strings.Join(args, ""), cmp.Or(other, o.cfg.Policy.File))
		}),
	}
	explain.Flags().StringVar(&other, "rules", "", "use this rule `file` in place of the configured one")
	backtest := jsonFlag(&cobra.Command{
		Use: "backtest FILE", Short: "List the logged decisions that a rule file would change", Args: one("FILE"),
		RunE: operate(func(ctx context.Context, o operator, args []string) error { return o.backtest(ctx, args[0], asJSON) }),
	}, &asJSON)
	defaults := &cobra.Command{
		Use: "defaults", Short: "Print the default rules", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.Write(policy.Defaults())
			return err
		},
	}
	return group("policy", "Work on rules without a browser", defaults, check, test, explain, backtest, learnCommand())
}

func checkRules(file string) error {
	rules, err := policy.Load(config.Policy{File: file, Defaults: config.DefaultsOff})
	if err != nil {
		fmt.Println(err)
		return errReported
	}
	for _, warning := range rules.Warnings() {
		fmt.Println("warning:", warning)
	}
	noun := "rules"
	if rules.Len() == 1 {
		noun = "rule"
	}
	fmt.Printf("%s: %d %s, %s\n", file, rules.Len(), noun, rules.Digest())
	return nil
}

func ruling(action events.Action, rule string) string {
	if rule == "" {
		return string(action)
	}
	return fmt.Sprintf("%s by %s", action, rule)
}

func printIndented(lines []string) {
	for _, line := range lines {
		fmt.Println("  " + termtext.Line(line, maxDetail))
	}
}

func testRules(files []string, cfg *config.Config, asJSON bool) error {
	passed, failed := 0, 0
	for _, file := range files {
		outcomes, err := policy.Test(file, cfg)
		if err != nil {
			return err
		}
		for _, o := range outcomes {
			if o.Passed {
				passed++
			} else {
				failed++
			}
			if asJSON {
				if err := printJSON(o); err != nil {
					return err
				}
			} else if !o.Passed {
				fmt.Printf("%s: %q: expected %s, got %s\n", file, o.Name, ruling(o.Expect, o.Rule), ruling(o.Decision.Action, o.Decision.Rule))
				printIndented(o.Why)
			}
		}
	}
	if !asJSON {
		fmt.Printf("%d passed, %d failed\n", passed, failed)
	}
	if failed > 0 {
		return errReported
	}
	return nil
}

// decisions visits the decisions of every log, each once.
func (o operator) decisions(ctx context.Context, visit func(events.Event, events.PolicyDecided)) error {
	seen := map[int]uint64{}
	return o.each(ctx, func(ctx context.Context, s source) error {
		return policy.Decisions(ctx, s.conn, func(e events.Event, d events.PolicyDecided) error {
			if e.Seq > seen[s.store] {
				seen[s.store] = e.Seq
				visit(e, d)
			}
			return nil
		})
	})
}

func (o operator) explain(ctx context.Context, id, file string) error {
	rules, err := policy.LoadGuarded(o.cfg, file)
	if err != nil {
		return err
	}
	var (
		found   events.Event
		decided events.PolicyDecided
	)
	err = o.decisions(ctx, func(e events.Event, d events.PolicyDecided) {
		wanted := id == "" && d.Action != events.Allow || id != "" && (strings.HasPrefix(e.Effect, id) || strings.HasPrefix(events.ApprovalID(e.Effect), id))
		if wanted && e.Time.After(found.Time) {
			found, decided = e, d
		}
	})
	if found.ID == "" {
		return errors.Join(err, errors.New("the log has no such decision; `dragon-head audit tail` shows each one's effect id"))
	}
	fmt.Printf("Effect %s, %s: %s\n", found.Effect, localTime(found.Time), termtext.Line(plain.Action(decided.Effect), maxDetail))
	facts := []string{"page: " + decided.Effect.Page.URL}
	if decided.Amount != nil {
		facts = append(facts, "amount: "+plain.Money(decided.Amount))
	}
	if r := decided.Effect.Request; r != nil {
		for _, f := range r.Fields {
			facts = append(facts, "field: "+f.Name+" = "+plain.Quoted(f.Value))
		}
	}
	printIndented(facts)
	fmt.Println("Decided:", termtext.Line(strings.TrimSuffix(ruling(decided.Action, decided.Rule)+": "+decided.Reason, ": "), maxDetail))
	if rules.Digest() != decided.RuleSet {
		now := rules.Decide(decided.Effect)
		fmt.Printf("That was under other rules (%.19s). These would decide: %s\n", decided.RuleSet, ruling(now.Action, now.Rule))
	}
	if lacks := policy.Lacks(decided.Effect); lacks != "" {
		fmt.Println("It cannot be judged again exactly:", lacks)
	}
	printIndented(rules.Explain(decided.Effect))
	return err
}

// change is a logged decision that other rules would make differently, or that lacks the facts to be judged again.
type change struct {
	Time    time.Time       `json:"time"`
	Session string          `json:"session"`
	Effect  string          `json:"effect"`
	What    string          `json:"what"`
	Was     events.Decision `json:"was"`
	Now     events.Decision `json:"now"`
	Lacks   string          `json:"lacks,omitempty"` // if set, Now is only what the logged facts give
}

func (o operator) backtest(ctx context.Context, file string, asJSON bool) error {
	rules, err := policy.LoadGuarded(o.cfg, file)
	if err != nil {
		return err
	}
	var changes []change
	total, lacking := 0, 0
	err = o.decisions(ctx, func(e events.Event, was events.PolicyDecided) {
		total++
		c := change{e.Time, e.Session, e.Effect, plain.Action(was.Effect), was.Decision, rules.Decide(was.Effect), policy.Lacks(was.Effect)}
		if c.Lacks != "" {
			lacking++
		}
		// Which rule allows something makes no difference to anyone.
		if c.Lacks != "" || c.Now.Action != was.Action || c.Now.Action != events.Allow && c.Now.Rule != was.Rule {
			changes = append(changes, c)
		}
	})
	summary := fmt.Sprintf("%d of %d decisions would change.", len(changes)-lacking, total)
	if lacking > 0 {
		summary += fmt.Sprintf(" Another %d lack the facts to be judged again.", lacking)
	}
	err = printList(changes, err, asJSON, summary, "TIME\tEFFECT\tWAS\tWOULD BE\tWHAT", func(c change) []string {
		if c.Lacks != "" {
			return []string{localTime(c.Time), c.Effect, ruling(c.Was.Action, c.Was.Rule), "unknown: facts missing", c.What + " (" + c.Lacks + ")"}
		}
		return []string{localTime(c.Time), c.Effect, ruling(c.Was.Action, c.Was.Rule), ruling(c.Now.Action, c.Now.Rule), c.What}
	})
	if len(changes) > 0 && !asJSON {
		fmt.Fprintln(os.Stderr, summary)
	}
	return err
}
