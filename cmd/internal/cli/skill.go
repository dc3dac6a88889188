package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/services/browser"
)

func skillCommand() *cobra.Command {
	check := &cobra.Command{
		Use: "check FILE...", Short: "Check skill files without a browser", Args: cobra.MinimumNArgs(1),
		RunE: operate(func(_ context.Context, o operator, paths []string) error {
			var errs []error
			for _, path := range paths {
				skills, err := browser.CheckSkills(o.cfg, path)
				for name, s := range skills {
					fmt.Printf("%s: %s, %d steps\n", path, termtext.Line(name, maxName), len(s.Steps))
				}
				errs = append(errs, err)
			}
			return errors.Join(errs...)
		}),
	}
	var name string
	record := &cobra.Command{
		Use: "record SESSION", Short: "Print a session in the log as a skill, with a parameter for each typed value", Args: one("SESSION"),
		RunE: operate(func(ctx context.Context, o operator, args []string) error { return o.recordSkill(ctx, args[0], name) }),
	}
	record.Flags().StringVar(&name, "name", "", "what to call the skill; by default, after the session")
	return group("skill", "Do a job once, then repeat it without a model", record, check, skillRunCommand())
}

func (o operator) recordSkill(ctx context.Context, prefix, name string) error {
	var recorder skill.Recorder
	err := o.sessionEvents(ctx, prefix, func(r bus.Record) {
		name = cmp.Or(name, "session-"+r.Session)
		recorder.Add(r.Event)
	})
	if err != nil {
		return err
	}
	file, err := recorder.File(name)
	if err != nil {
		return err
	}
	for _, warning := range recorder.Warnings {
		warn(warning)
	}
	for line := range bytes.Lines(file) {
		fmt.Printf("%s\n", termtext.JSON(bytes.TrimSuffix(line, []byte("\n"))))
	}
	return nil
}
