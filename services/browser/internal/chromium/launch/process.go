package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/internal/config"
)

const (
	startTimeout  = 60 * time.Second
	exitTimeout   = 5 * time.Second // for killed processes to disappear
	stderrTimeout = time.Second     // for a browser that closed its pipe to say why
)

// Options says how to run Chromium.
type Options struct {
	// Path is the value of CHROME_PATH. If it is empty, [Find] searches the usual places.
	Path string
	// PageTools lets pages define tools (WebMCP).
	PageTools bool
	// ShowWindow runs with a visible window, which needs a full browser.
	ShowWindow bool
	// ForPerson leaves the browser as a person knows it, with a network of its own that nothing guards. It needs ShowWindow.
	ForPerson bool
	// NoSandbox turns Chromium's sandbox off, and logs a warning.
	NoSandbox bool
	// Proxy is the 127.0.0.1:port of an HTTP proxy for the default context, which otherwise has no network.
	Proxy string
	// TrustedKey is the pin of a key whose certificates are accepted for any site, or "".
	TrustedKey string
	// Region sets the locale and the time zone of every process. Its location is for each context to set.
	Region config.Region
	// Log never receives Chromium's own output, which can hold page text. It may be nil.
	Log *slog.Logger
}

// A Process is a running Chromium. Call Close even after it has exited.
type Process struct {
	log     *slog.Logger
	profile *profile
	cmd     *exec.Cmd
	conn    *chromedp.PipeConn
	pipe    io.ReadWriter // under conn
	product string

	killGroup  func() // ends the process and its descendants
	stderr     tail
	stderrPipe *os.File
	exited     chan struct{} // the process we started has ended
	gone       chan struct{} // so have its descendants, which all share its stderr
	closeOnce  sync.Once
}

// Launch starts Chromium with no tab open and waits for its first answer, for
// at most a minute. ctx bounds only the start. Under root, Chromium runs as the
// user nobody.
//
// Without opts.Proxy the default browser context cannot reach the network. Give
// each context a proxy on 127.0.0.1, by that address: Chromium resolves no names.
func Launch(ctx context.Context, opts Options) (*Process, error) {
	path, err := Find(opts.Path, opts.ShowWindow)
	if err != nil {
		return nil, err
	}
	if err := checkDisplay(); opts.ForPerson && err != nil {
		return nil, err
	}
	who, err := browserUser()
	if err != nil {
		return nil, err
	}
	prof, err := newProfile(who)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary browser profile (%w); set %s to a writable directory", err, tempVariable)
	}
	p := &Process{
		log:     cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		profile: prof,
		cmd:     exec.Command(path, append(arguments(opts), "--user-data-dir="+filepath.Join(prof.home(), userData))...),
		exited:  make(chan struct{}),
		gone:    make(chan struct{}),
	}
	p.cmd.Dir, p.cmd.Env = prof.home(), append(environment(prof.home(), opts.ShowWindow), regionVariables(opts.Region)...)
	if opts.ForPerson {
		p.cmd.Env = append(p.cmd.Env, personVariables()...)
	}
	if opts.NoSandbox {
		p.log.Warn("Chromium's sandbox is off: a page that exploits the browser gets the rights of its user")
	}
	if err := p.start(who); err != nil {
		return nil, errors.Join(execError(path, prof.home(), who, err), prof.remove())
	}
	watchErr := prof.watch(p.PID())
	go p.wait()
	sweep() // while Chromium starts

	if err := cmp.Or(watchErr, p.awaitFirstAnswer(ctx)); err != nil {
		p.Close()
		return nil, startError(path, err, p.stderr.String())
	}
	if err := checkVersion(path, p.product); err != nil {
		p.Close()
		return nil, err
	}
	p.log.Debug("browser started", "product", p.product, "pid", p.PID())
	return p, nil
}

// start runs the command with the DevTools pipes.
func (p *Process) start(who account) error {
	commandsR, commandsW, err1 := os.Pipe()
	repliesR, repliesW, err2 := os.Pipe()
	stderrR, stderrW, err3 := os.Pipe()
	defer closeFiles(commandsR, repliesW, stderrW)

	err := cmp.Or(err1, err2, err3)
	if err == nil {
		p.cmd.Stderr = stderrW
		p.killGroup, err = startGroup(p.cmd, who, commandsR, repliesW)
	}
	if err != nil {
		closeFiles(commandsW, repliesR, stderrR)
		return err
	}
	p.conn, p.stderrPipe = chromedp.NewPipeConn(repliesR, commandsW), stderrR
	p.pipe = struct {
		io.Reader
		io.Writer
	}{repliesR, commandsW}
	go func() {
		_, _ = io.Copy(&p.stderr, stderrR)
		close(p.gone)
	}()
	return nil
}

func closeFiles(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// wait takes the rest of the group down with the process we started, which may
// be only a wrapper script.
func (p *Process) wait() {
	_ = p.cmd.Wait()
	p.killGroup()
	p.profile.unwatch()
	close(p.exited)
}

// awaitFirstAnswer waits for the answer to a first command, or says why none came.
func (p *Process) awaitFirstAnswer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = p.conn.Close() })
	err := p.readProduct(ctx)
	if !stop() {
		return fmt.Errorf("no answer yet: %w", ctx.Err())
	}
	if err == nil {
		return nil
	}
	select {
	case <-p.exited:
		return errors.New(p.cmd.ProcessState.String())
	case <-time.After(stderrTimeout):
		return err
	}
}

func (p *Process) readProduct(ctx context.Context) error {
	if err := p.conn.Write(ctx, &cdproto.Message{ID: 1, Method: "Browser.getVersion"}); err != nil {
		return err
	}
	var reply cdproto.Message
	for reply.ID != 1 {
		if err := p.conn.Read(ctx, &reply); err != nil {
			return err
		}
	}
	var version struct {
		Product string `json:"product"`
	}
	err := json.Unmarshal(reply.Result, &version)
	p.product = version.Product
	return err
}

// Transport returns the DevTools connection. Message id 1 has been used.
func (p *Process) Transport() chromedp.Transport { return p.conn }

// Pipe returns the bytes under Transport: JSON messages, each ended by a zero byte. Use only one of the two.
func (p *Process) Pipe() io.ReadWriter { return p.pipe }

// Product returns the browser's name and version, such as "HeadlessChrome/156.0.8078.73".
func (p *Process) Product() string { return p.product }

// Home returns the one folder that Chromium may write to. It is removed with the process.
func (p *Process) Home() string { return p.profile.home() }

// PID returns the id of the process that was started, and on Unix of its process group.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once Chromium has ended, for whatever reason.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Close kills Chromium and returns when its processes and profile are gone.
// It may be called more than once, from any goroutine.
func (p *Process) Close() {
	p.closeOnce.Do(func() {
		// The pipe stays open until Chromium is dead, because a browser that
		// sees it close sends the requests that were being held.
		select {
		case <-p.exited:
		default:
			p.killGroup()
			<-p.exited
		}
		select {
		case <-p.gone:
		case <-time.After(exitTimeout):
			p.log.Warn("a browser process is slow to exit", "group", p.PID())
		}
		_ = p.conn.Close()
		_ = p.stderrPipe.Close()
		if err := p.profile.remove(); err != nil {
			if failed, ok := errors.AsType[*os.PathError](err); ok {
				err = failed.Err // a path in the profile can name a site
			}
			p.log.Warn("the temporary browser profile could not be removed", "error", err)
		}
	})
}
