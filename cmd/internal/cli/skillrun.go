package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// skillRun is an agent with no model: it runs one skill, and waits as an agent would.
type skillRun struct {
	name, url, profile string
	params             map[string]any

	byAgent bool // it was started by an MCP client, and so is told of no way to answer

	client  *mcp.ClientSession
	session string
}

func skillRunCommand() *cobra.Command {
	var r skillRun
	cmd := &cobra.Command{
		Use: "run NAME|FILE [PARAM=VALUE...]", Short: "Run a skill, wait for any approval, and print its result", Args: cobra.MinimumNArgs(1),
		RunE: operate(func(ctx context.Context, o operator, args []string) error {
			r.name, r.params = args[0], map[string]any{}
			for _, arg := range args[1:] {
				key, value, ok := strings.Cut(arg, "=")
				if _, twice := r.params[key]; !ok || twice {
					return usagef("expected each parameter once, as PARAM=VALUE")
				}
				r.params[key] = value
			}
			if strings.HasSuffix(strings.ToLower(r.name), ".json") {
				if o.cfg.NATSURL != "" {
					return usagef("with NATS_URL the browser service has the skills: give a name, not a file")
				}
				s, err := skill.Read(r.name)
				if err != nil {
					return err
				}
				o.cfg.Skills.Files, r.name = []string{r.name}, s.Name
			}
			o.cfg.Approval.TrustClient = false // its waiting is nobody's approval
			r.byAgent = o.checkPerson() != nil
			var failed error
			served := o.inProcess(ctx, func(transport mcp.Transport) { failed = r.converse(ctx, transport) })
			if failed != nil && ctx.Err() != nil {
				return errors.New("interrupted before the job was finished; `dragon-head audit sessions` finds what was done")
			}
			return cmp.Or(served, failed)
		}),
	}
	cmd.Flags().StringVar(&r.url, "url", "", "a page to open first")
	cmd.Flags().StringVar(&r.profile, "profile", "", "the saved login to start from")
	return cmd
}

// toolResult is as much of any tool's result as the command line needs.
type toolResult struct {
	Status           events.Status
	Session, Message string
	Reason, Takeover string
	Approval         string `json:"approval_id"`
	Pending          bool
	Step             int

	text    string
	isError bool
}

func callTool(ctx context.Context, client *mcp.ClientSession, tool string, args map[string]any) (result toolResult, err error) {
	reply, err := client.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return result, err
	}
	if text, ok := reply.Content[0].(*mcp.TextContent); ok {
		result.text, result.isError = text.Text, reply.IsError
	}
	return result, json.Unmarshal([]byte(result.text), &result)
}

func (r *skillRun) call(ctx context.Context, tool string, args map[string]any) (toolResult, error) {
	args["session"] = r.session
	return callTool(ctx, r.client, tool, args)
}

// finish repeats a call, under one call_id, until it is neither held nor running.
func (r *skillRun) finish(ctx context.Context, tool string, args map[string]any) (toolResult, error) {
	args["call_id"] = tool
	for told := ""; ; {
		result, err := r.call(ctx, tool, args)
		if err != nil || result.Status != events.StatusHeld && result.Status != events.StatusRunning {
			return result, err
		}
		if result.Status == events.StatusHeld && result.Approval != told {
			told = result.Approval
			fmt.Fprintln(os.Stderr, termtext.Line(result.Message, maxDetail), r.hint("Answer in `dragon-head console`, or with `dragon-head approvals approve "+told+"`."))
		}
		if _, err := r.wait(ctx); err != nil {
			return result, err
		}
	}
}

func (r *skillRun) hint(forPerson string) string {
	if r.byAgent {
		return "Tell your user that it waits in Dragon Head's inbox."
	}
	return forPerson
}

func (r *skillRun) wait(ctx context.Context) (toolResult, error) {
	return r.call(ctx, toolspec.AskHuman, map[string]any{"reason": fmt.Sprintf("The skill %.100s was started at a terminal.", r.name)})
}

func (r *skillRun) converse(ctx context.Context, transport mcp.Transport) (err error) {
	if r.client, err = mcp.NewClient(&mcp.Implementation{Name: "dragon-head skill run", Version: version()}, nil).Connect(ctx, transport, nil); err != nil {
		return err
	}
	defer r.client.Close()
	open := map[string]any{"op": "open"}
	if r.profile != "" {
		open["profile"] = r.profile
	}
	result, err := callTool(ctx, r.client, toolspec.Session, open)
	r.session = result.Session
	if err == nil && r.session != "" && r.url != "" {
		result, err = r.finish(ctx, toolspec.Navigate, map[string]any{"url": r.url})
	}
	if err == nil && r.session != "" && cmp.Or(result.Status, events.StatusOK) == events.StatusOK {
		result, err = r.finish(ctx, toolspec.RunSkill, map[string]any{"skill_name": r.name, "params": r.params, "whole": true})
	}
	if err != nil {
		return err
	}
	fmt.Printf("%s\n", termtext.JSON([]byte(result.text)))
	switch result.Status {
	case events.StatusCompleted:
		return nil
	case events.StatusNotFound:
		return errors.New("no skill has that name: list its file in skills.files, give the .json file itself, or for a pack's say PACK/NAME")
	case events.StatusHandoff:
		fmt.Fprintf(os.Stderr, "The skill hands over to a person: %s\n%s\n", termtext.Line(result.Reason, maxDetail), r.hint("Take over in `dragon-head console`; Ctrl-C ends the session."))
		for result.Pending = true; err == nil && result.Pending; {
			result, err = r.wait(ctx)
		}
		if err != nil || result.Takeover == string(events.TakeoverDone) {
			return err
		}
		return errors.New("nobody finished the job")
	}
	why := termtext.Line(cmp.Or(result.Message, string(result.Status)), maxDetail)
	if result.Step > 0 {
		return fmt.Errorf("step %d: %s", result.Step, why)
	}
	return errors.New(why)
}
