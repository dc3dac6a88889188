package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

const (
	portFile         = "DevToolsActivePort"
	maxPortFileBytes = 1024
	consentLimit     = 2 * time.Minute
	maxMessageBytes  = 128 << 20
)

var errNotListening = errors.New("remote debugging is off")

// userDataDirs lists where the stable releases of Chrome, Chromium and Edge keep their data.
func userDataDirs() (dirs []string) {
	root, _ := os.UserConfigDir() // with none, there is nowhere to look
	products := []string{"google-chrome", "chromium", "microsoft-edge"}
	switch runtime.GOOS {
	case "darwin":
		products = []string{"Google/Chrome", "Chromium", "Microsoft Edge"}
	case "windows":
		root, products = os.Getenv("LOCALAPPDATA"), []string{"Google/Chrome/User Data", "Chromium/User Data", "Microsoft/Edge/User Data"}
	default:
		root = cmp.Or(os.Getenv("CHROME_CONFIG_HOME"), root)
	}
	for _, product := range products {
		if filepath.IsAbs(root) {
			dirs = append(dirs, filepath.Join(root, product))
		}
	}
	return dirs
}

func connect(ctx context.Context, dir string, asking func(dir string)) (chromedp.Transport, error) {
	dirs := []string{dir}
	if dir == "" {
		dirs = userDataDirs()
	}
	for _, dir := range dirs {
		transport, err := dial(ctx, dir, asking)
		if !errors.Is(err, errNotListening) {
			return transport, err
		}
	}
	return nil, fmt.Errorf("no running browser has remote debugging on (looked in %s); in Chrome 144 or later, turn it on at chrome://inspect/#remote-debugging. "+
		"If its data is elsewhere, give --user-data-dir the folder above the profile path in chrome://version", strings.Join(dirs, ", "))
}

var portFileForm = regexp.MustCompile(`^\s*(\d{1,5})\s+(/devtools/browser[\w/-]*)\s*$`)

// endpoint reads the two lines of a browser's port file. The address is on loopback whatever they say.
func endpoint(text []byte) (string, bool) {
	m := portFileForm.FindSubmatch(text)
	if m == nil {
		return "", false
	}
	port, err := strconv.ParseUint(string(m[1]), 10, 16)
	return fmt.Sprintf("ws://127.0.0.1:%d%s", port, m[2]), err == nil && port != 0
}

// dial returns once the person has answered the browser's question, which holds the handshake back.
func dial(ctx context.Context, dir string, asking func(dir string)) (chromedp.Transport, error) {
	path := filepath.Join(dir, portFile)
	text, err := textfile.Read(path, maxPortFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNotListening
	} else if err != nil {
		return nil, err
	}
	url, ok := endpoint(text)
	if !ok {
		return nil, fmt.Errorf("%s does not hold a port and a path; turn remote debugging off and on again at chrome://inspect/#remote-debugging", path)
	}
	ctx, cancel := context.WithTimeout(ctx, consentLimit)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { asking(dir) }})
	direct := &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	conn, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: direct})
	failed, _ := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		conn.SetReadLimit(maxMessageBytes)
		return socket{conn}, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("nobody answered the browser's question within %v; run this again, and choose Allow", consentLimit)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case failed != nil && failed.Op == "dial": // the file outlasts its browser
		return nil, errNotListening
	case response != nil && response.StatusCode == http.StatusForbidden:
		return nil, errors.New("the browser refused the connection; run this again, and choose Allow when it asks")
	}
	return nil, fmt.Errorf("the port in %s did not answer as a browser does (%w); turn remote debugging off and on again at chrome://inspect/#remote-debugging", path, err)
}

// socket carries the DevTools protocol over a WebSocket.
type socket struct{ conn *websocket.Conn }

func (s socket) Read(ctx context.Context, msg *cdproto.Message) error {
	_, text, err := s.conn.Read(ctx)
	if err != nil {
		return err
	}
	return jsonv2.Unmarshal(text, msg, chromedp.DefaultUnmarshalOptions)
}

func (s socket) Write(ctx context.Context, msg *cdproto.Message) error {
	text, err := jsonv2.Marshal(msg, chromedp.DefaultMarshalOptions)
	if err != nil {
		return err
	}
	return s.conn.Write(ctx, websocket.MessageText, text)
}

func (s socket) Close() error { return s.conn.CloseNow() }
