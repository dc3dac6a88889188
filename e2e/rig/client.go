package rig

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// clientVariable makes the test binary an MCP client's process. It holds the server's command line or URL.
const clientVariable = "RIG_CLIENT"

// Client is an agent whose MCP client is a process of its own, with a shell. The test's own commands are then a person's.
type Client struct {
	*Agent
	address string
}

// Client starts one. The server is a shell command that runs `dragon-head mcp`, or the URL of an edge.
func (h *Home) Client(server, token string) *Client {
	h.T.Helper()
	self, err := os.Executable()
	testkit.Must(h.T, err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.Must(h.T, err)
	defer listener.Close()
	file, err := listener.File()
	testkit.Must(h.T, err)
	defer file.Close()
	cmd := h.Command()
	cmd.Path, cmd.Args, cmd.ExtraFiles = self, []string{self}, []*os.File{file}
	cmd.Env = append(cmd.Env, clientVariable+"="+server, "PATH="+binDir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	c := &Client{Agent: &Agent{Home: h, Cmd: cmd}, address: "http://" + listener.Addr().String()}
	if !strings.HasPrefix(server, "http") {
		c.connect(&mcp.CommandTransport{Command: cmd, TerminateDuration: testkit.Patience}, "", nil)
		return c
	}
	testkit.Must(h.T, cmd.Start())
	h.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	c.Agent = h.Connect(Remote{URL: c.address + "/mcp", Token: token})
	return c
}

// Shell runs a command in the agent's shell, and returns all that it and whatever it starts print.
func (c *Client) Shell(command string) string {
	c.T.Helper()
	return c.ask("/shell", command)
}

// Post has the client's own process send a form, and returns the answer's body.
func (c *Client) Post(address string, form url.Values) string {
	c.T.Helper()
	return c.ask("/post?to="+url.QueryEscape(address), form.Encode())
}

func (c *Client) ask(path, body string) string {
	c.T.Helper()
	response, err := (&http.Client{Timeout: testkit.Patience}).Post(c.address+path, "text/plain", strings.NewReader(body))
	testkit.Must(c.T, err)
	defer func() { _ = response.Body.Close() }()
	out, err := io.ReadAll(response.Body)
	testkit.Must(c.T, err)
	return string(out)
}

// beClient is the process that Client starts. It passes the test's MCP on through connections of its own.
func beClient(server string) error {
	file := os.NewFile(3, "listener")
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	_ = file.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("/shell", func(w http.ResponseWriter, r *http.Request) {
		command, _ := io.ReadAll(r.Body)
		out, err := exec.Command("sh", "-c", string(command)).CombinedOutput()
		_, _ = fmt.Fprintf(w, "%s%v", out, err)
	})
	mux.HandleFunc("/post", func(w http.ResponseWriter, r *http.Request) {
		if response, err := http.Post(r.URL.Query().Get("to"), "application/x-www-form-urlencoded", r.Body); err == nil { //nolint:gosec // the test's own server
			_, _ = io.Copy(w, response.Body)
			_ = response.Body.Close()
		}
	})
	web := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	if edge, err := url.Parse(server); err == nil && edge.Scheme == "http" {
		mux.Handle("/mcp", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL = edge }})
		return web.Serve(listener)
	}
	go func() { _ = web.Serve(listener) }()
	cmd := exec.Command("sh", "-c", server)
	// Hiding the files' type makes exec give the server pipes of its own.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = io.MultiReader(os.Stdin), io.MultiWriter(os.Stdout), os.Stderr
	return cmd.Run()
}
