// Package demo plays an agent that files a $900 expense. The site is its own;
// the server, the browser, the rule, the approval and the log are the real ones.
package demo

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// Config is what the demo runs with.
type Config struct {
	Executable string   // this program
	Chromium   []string // the settings that choose it, as NAME=value
	In         io.Reader
	Out, Err   io.Writer
	Terminal   bool // a person can answer on In
}

type demo struct {
	Config
	site  site
	url   string
	env   []string
	agent *mcp.ClientSession
}

// Run plays the demo in a temporary state directory, and fails if anything is not as it says.
func Run(ctx context.Context, cfg Config) error {
	home, err := dirs.MakeTemp("dragon-head-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	policy := filepath.Join(home, "policy.json")
	if err := os.WriteFile(policy, policyJSON, 0o600); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	d := &demo{Config: cfg, url: "http://" + listener.Addr().String()}
	server := &http.Server{Handler: d.site.handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	// The user's own choice of Chromium holds; their rules, log, sinks and bus are left alone.
	d.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "AUDIT_") })
	d.env = append(append(d.env, cfg.Chromium...), "XDG_CONFIG_HOME="+home, "DRAGON_HEAD_HOME="+home, "POLICY_FILE="+policy, "NAVIGATION_ALLOWED_ORIGINS="+d.url,
		"NATS_URL=", "APPROVAL_TRUST_CLIENT=false", "PRIVACY_AGENT_VIEW=masked", "DRAGON_HEAD_LOG=warn",
		"HITL_BRIDGE_ENABLED=false", "APPROVAL_TEAMS_URL=", "APPROVAL_WEBHOOK_URL=",
		"APPROVAL_ALLOW_FROM_CLIENT=true") // the demo plays the reviewer too
	client := mcp.NewClient(&mcp.Implementation{Name: "dragon-head demo"}, nil)
	if d.agent, err = client.Connect(ctx, &mcp.CommandTransport{Command: d.command(ctx, "mcp")}, nil); err != nil {
		return fmt.Errorf("start the MCP server: %w", err)
	}
	defer func() { _ = d.agent.Close() }()
	return d.play(ctx)
}

func (d *demo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.Executable, args...)
	cmd.Env, cmd.Stderr = d.env, withoutOwnWarning{d.Err}
	return cmd
}

// withoutOwnWarning drops the warning about a setting that only the demo's temporary state directory has.
type withoutOwnWarning struct{ io.Writer }

var ownWarning = regexp.MustCompile(`(?m)^.*approval\.allow_from_client is on.*\n`)

func (w withoutOwnWarning) Write(lines []byte) (int, error) {
	_, err := w.Writer.Write(ownWarning.ReplaceAll(lines, nil))
	return len(lines), err
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.Out, format+"\n", args...) }

func (d *demo) quote(text string) {
	for line := range strings.Lines(strings.TrimSpace(text) + "\n") {
		d.say("    %s", strings.TrimRight(line, "\n"))
	}
}

type reply struct {
	Status, Message, Page string
	ApprovalID            string `json:"approval_id"`
	Result                *reply
}

func (d *demo) call(ctx context.Context, tool, args, wantStatus string) (reply, error) {
	var r reply
	result, err := d.agent.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return r, err
	}
	structured, err := json.Marshal(result.StructuredContent)
	if err == nil {
		err = json.Unmarshal(structured, &r)
	}
	if r.Result != nil {
		r = *r.Result
	}
	if err == nil && r.Status != wantStatus {
		err = fmt.Errorf("%s ended as %q, not %q: %s", tool, r.Status, wantStatus, r.Message)
	}
	d.quote(r.Page + r.Message)
	return r, err
}

func (d *demo) play(ctx context.Context) error {
	d.say("An expense site is running at %s. One rule applies: over $500, a person decides.", d.url)
	var held reply
	for _, step := range []struct{ story, tool, args, status string }{
		{"The agent opens the site, and sees:", toolspec.Navigate, fmt.Sprintf(`{"url":%q}`, d.url), "ok"},
		{"It signs in. Personal data comes back as placeholders:", toolspec.Act, fmt.Sprintf(`{"steps":[
			{"action":"fill","target":{"name":"Email"},"value":%q},
			{"action":"fill","target":{"name":"Password"},"value":%q},
			{"action":"click","target":{"role":"button","name":"Sign in"}}]}`, email, password), "ok"},
		{"It writes a note and submits the expense:", toolspec.Act, `{"steps":[
			{"action":"fill","target":{"name":"Note"},"value":"Client dinner"},
			{"action":"click","target":{"name":"Submit expense"}}]}`, "requires_human_approval"},
	} {
		d.say("\n%s", step.story)
		var err error
		if held, err = d.call(ctx, step.tool, step.args, step.status); err != nil {
			return err
		}
	}
	if err := d.count(0); err != nil {
		return err
	}
	approved, err := d.review(ctx, held.ApprovalID)
	if err != nil {
		return err
	}
	status, expenses := "rejected", int32(0)
	if approved {
		status, expenses = "ok", 1
	}
	d.say("\nThe agent, waiting in ask_human, gets:")
	if _, err := d.call(ctx, toolspec.AskHuman, `{"reason":"The user asked me to file this expense."}`, status); err != nil {
		return err
	}
	if err := d.count(expenses); err != nil {
		return err
	}
	d.say("\nThe log:")
	trail, err := d.operate(ctx, "audit", "tail", "-n", "1000")
	if err == nil && (strings.Contains(trail, password) || strings.Contains(trail, email) || strings.Contains(trail, card)) {
		return errors.New("the trail shows something that should be masked")
	}
	return err
}

func (d *demo) count(want int32) error {
	got := d.site.expenses.Load()
	d.say("\nExpenses that have reached the site: %d", got)
	if got != want {
		return fmt.Errorf("the site should have had %d", want)
	}
	return nil
}

// operate runs an operator's command, as a user would in another terminal.
func (d *demo) operate(ctx context.Context, args ...string) (string, error) {
	d.say("  $ dragon-head %s", strings.Join(args, " "))
	out, err := d.command(ctx, args...).Output()
	d.quote(string(out))
	return string(out), err
}

func (d *demo) review(ctx context.Context, id string) (approved bool, err error) {
	d.say("\nThe reviewer sees:")
	if _, err := d.operate(ctx, "approvals", "show", id); err != nil {
		return false, err
	}
	approved = true
	if d.Terminal {
		_, _ = fmt.Fprint(d.Out, "\nApprove it? [y/N] ")
		answer := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(d.In).ReadString('\n') // no answer is a no
			answer <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case text := <-answer:
			approved = text == "y" || text == "yes"
		case <-ctx.Done():
			return false, ctx.Err()
		}
	} else {
		d.say("\nThere is no terminal to ask at, so a scripted reviewer approves.")
	}
	verdict := "reject"
	if approved {
		verdict = "approve"
	}
	_, err = d.operate(ctx, "approvals", verdict, id)
	return approved, err
}
