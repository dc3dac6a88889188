// Package tool drives browser tools over MCP stdio. Each has a file, and does
// the same few things in its own words, so that one benchmark measures them all.
package tool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The viewport of every browser, which is Dragon Head's.
const (
	Width  = 1280
	Height = 800
)

// Tool is a running browser tool.
type Tool interface {
	// Open loads a page.
	Open(ctx context.Context, url string) (Result, error)
	// Read returns the whole page in the tool's usual form.
	Read(ctx context.Context) (Result, error)
	// Click clicks a button of the page.
	Click(ctx context.Context, b Button) (Result, error)
	// PIDs are the processes from which all of the tool's descend, the server first.
	PIDs() []int
	Close() error
}

// Starter starts a tool.
type Starter func(context.Context, Setup) (Tool, error)

// Button names one in both of the ways that tools have.
type Button struct{ CSS, Name string }

// Setup is what all tools share.
type Setup struct {
	Chromium string // the browser's path
	Origin   string // the loopback origin that the browser may reach
	Fastest  bool   // each tool runs in the settings that make it quickest, and not in its defaults
	Reviews  bool   // the benchmark, though it is the MCP client, may answer what Dragon Head holds
}

// NewSetup finds the browser: CHROME_PATH, or else the first on PATH.
func NewSetup(origin string) (Setup, error) {
	for _, name := range []string{os.Getenv("CHROME_PATH"), "chromium-headless-shell", "chrome-headless-shell", "chromium", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return Setup{Chromium: path, Origin: origin}, nil
		}
	}
	return Setup{}, errors.New("no Chromium found: run make chromium, or set CHROME_PATH")
}

// OfflineFlags keep a Chromium that has no guard of its own on loopback.
var OfflineFlags = []string{
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings",
}

// peerFlags are OfflineFlags for a tool that does not run Chromium as another user, as root must for the sandbox.
func peerFlags() []string {
	if os.Geteuid() == 0 {
		return append(slices.Clone(OfflineFlags), "--no-sandbox")
	}
	return OfflineFlags
}

// Result is what one or more calls gave the agent.
type Result struct {
	Texts   []string // each text block, as sent
	Elapsed time.Duration
}

// Shows reports whether the agent got some text.
func (r Result) Shows(text string) bool {
	return slices.ContainsFunc(r.Texts, func(t string) bool { return strings.Contains(t, text) })
}

// find returns what the one group of a regular expression first matches.
func (r Result) find(pattern string) (string, error) {
	match := regexp.MustCompile(pattern).FindStringSubmatch(strings.Join(r.Texts, "\n"))
	if match == nil {
		return "", fmt.Errorf("the page that was read has no %s", pattern)
	}
	return match[1], nil
}

// Plus joins two results.
func (r Result) Plus(more Result) Result {
	return Result{slices.Concat(r.Texts, more.Texts), r.Elapsed + more.Elapsed}
}

// server is an MCP server with a home directory of its own.
type server struct {
	session *mcp.ClientSession
	cmd     *exec.Cmd
}

// start runs the command that prepare makes for a new home. It inherits no settings.
func start(ctx context.Context, prepare func(home string) (*exec.Cmd, error)) (*server, error) {
	home, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return nil, err
	}
	cmd, err := prepare(home)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(home))
	}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = home, &stderr
	cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"), "HOME="+home, "DO_NOT_TRACK=1")
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w\n%s", cmd, err, &stderr), os.RemoveAll(home))
	}
	return &server{session, cmd}, nil
}

func (s *server) call(ctx context.Context, name string, args map[string]any) (Result, error) {
	began := time.Now()
	reply, err := s.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", name, err)
	}
	r := Result{Elapsed: time.Since(began)}
	for _, content := range reply.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			r.Texts = append(r.Texts, text.Text)
		}
	}
	if reply.IsError || len(r.Texts) == 0 {
		return r, fmt.Errorf("%s failed: %s", name, r.Texts)
	}
	return r, nil
}

func (s *server) PIDs() []int { return []int{s.cmd.Process.Pid} }

func (s *server) Close() error { return errors.Join(s.session.Close(), os.RemoveAll(s.cmd.Dir)) }
