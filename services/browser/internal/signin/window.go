package signin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/sitedata"
)

const (
	// How often the login is read while the window is open. A browser that has quit cannot be asked,
	// and one whose last window has closed deletes its session cookies.
	cookiesEvery, storageEvery = 100 * time.Millisecond, time.Second
	maxOrigins                 = 200
)

// Window is a browser in which a person signs in.
//
// The login is that of the sites which the first tab and its popups have shown. The person may use other tabs for
// what an agent must not get, such as their password manager or their mail.
type Window struct {
	process *launch.Process
	conn    *devtools.Conn
	reader  *reader
	closed  chan struct{} // the person has closed the last tab
	loaded  chan struct{} // a page has loaded, and may have set cookies

	mu       sync.Mutex
	open     map[target.ID]bool // tabs
	followed map[target.ID]bool // the first tab and its popups
	sites    map[string]bool    // that those have shown
	origins  map[string]bool    // of those sites, that they or their frames have shown
	others   map[string]bool    // sites that other tabs have shown

	cookies []vault.Cookie
	stored  map[string]stored
}

// OpenWindow starts a browser of its own, with nothing stored, at a URL.
func OpenWindow(ctx context.Context, opts launch.Options, url string) (*Window, error) {
	opts.ShowWindow, opts.ForPerson = true, true
	process, err := launch.Launch(ctx, opts)
	if err != nil {
		return nil, err
	}
	w := &Window{
		process: process, conn: devtools.NewConn(process.Transport()), closed: make(chan struct{}), loaded: make(chan struct{}, 1), stored: map[string]stored{},
		open: map[target.ID]bool{}, followed: map[target.ID]bool{}, sites: map[string]bool{}, origins: map[string]bool{}, others: map[string]bool{},
	}
	go w.conn.Serve(w.handle)
	if err := w.begin(ctx, url); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Window) begin(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	root := w.conn.Session("")
	first, err := devtools.Call(ctx, root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", NewWindow: new(true)})
	if err != nil {
		return fmt.Errorf("the browser did not open a window: %w", err)
	}
	if w.reader, err = openReader(ctx, w.conn); err != nil {
		return err
	}
	w.mu.Lock()
	w.followed[first.TargetID] = true
	w.show(url, true)
	w.mu.Unlock()
	tab, err := attach(ctx, w.conn, first.TargetID)
	if err == nil {
		err = errors.Join(root.Call(ctx, "Target.setDiscoverTargets", map[string]bool{"discover": true}, nil), tab.Call(ctx, "Page.enable", nil, nil))
	}
	if err == nil {
		tab.Send("Page.navigate", map[string]string{"url": url}) // the window itself shows a failure
	}
	return err
}

type targetEvent struct {
	TargetID   target.ID
	TargetInfo struct {
		TargetID, OpenerID target.ID
		Type, URL          string
	}
}

func (w *Window) handle(e devtools.Event) {
	answerPaused(e)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch e.Method {
	case "Target.targetCreated", "Target.targetInfoChanged":
		tab := devtools.Params[targetEvent](e).TargetInfo
		if tab.Type != "page" || tab.TargetID == w.reader.id {
			return
		}
		w.open[tab.TargetID] = true
		w.followed[tab.TargetID] = w.followed[tab.TargetID] || w.followed[tab.OpenerID]
		if w.followed[tab.TargetID] {
			w.show(tab.URL, true)
		} else if isWeb(tab.URL) && len(w.others) < maxOrigins {
			w.others[site.Of(tab.URL)] = true
		}
	case "Page.frameNavigated":
		frame := devtools.Params[struct {
			Frame struct{ ParentID, URL string }
		}](e).Frame
		w.show(frame.URL, frame.ParentID == "")
		select {
		case w.loaded <- struct{}{}:
		default:
		}
	case "Target.detachedFromTarget":
		w.conn.Session(devtools.Params[struct{ SessionID target.SessionID }](e).SessionID).Abandon()
	case "Target.targetDestroyed":
		id := devtools.Params[targetEvent](e).TargetID
		if w.open[id] && len(w.open) == 1 && !w.isClosed() {
			close(w.closed)
		}
		delete(w.open, id)
	}
}

func isWeb(url string) bool {
	return strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
}

// show notes a document of a followed tab. The caller holds the lock.
func (w *Window) show(url string, top bool) {
	if isWeb(url) && len(w.origins) < maxOrigins && (top || w.sites[site.Of(url)]) {
		w.sites[site.Of(url)], w.origins[site.Origin(url)] = true, true
	}
}

func (w *Window) isClosed() bool {
	select {
	case <-w.closed:
		return true
	default:
		return false
	}
}

// Wait returns the login once done is closed, or the person has closed the window or the browser.
func (w *Window) Wait(ctx context.Context, done <-chan struct{}) (Login, error) {
	watching, stop := context.WithCancel(ctx)
	var storage sync.WaitGroup
	storage.Go(func() {
		for watching.Err() == nil {
			select {
			case <-watching.Done():
			case <-time.After(storageEvery):
				w.readStorage(watching) // the last reading reports what fails
			}
		}
	})
	for finished := false; !finished && ctx.Err() == nil; {
		select {
		case <-time.After(cookiesEvery):
		case <-w.loaded:
		case <-done:
			finished = true
		case <-w.closed:
			finished = true
		case <-w.conn.Closed():
			finished = true
		}
		_ = w.readCookies(ctx) // likewise
	}
	stop()
	storage.Wait()
	failures := w.readStorage(ctx)
	if err := w.readCookies(ctx); err != nil {
		failures = append(failures, fmt.Errorf("the cookies could not be read: %w", err))
	}
	return w.login(failures), context.Cause(ctx)
}

func (w *Window) readCookies(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	cookies, err := sitedata.Cookies(ctx, w.conn.Session(""), "Storage.getCookies", nil)
	if err != nil {
		return err
	}
	// The last tab's end is reported before the session cookies go. From then on, they stay as they were last read.
	if w.isClosed() {
		cookies = slices.Concat(slices.DeleteFunc(w.cookies, func(c vault.Cookie) bool { return c.Expires != 0 }), cookies)
	}
	w.cookies = cookies
	return nil
}

// readStorage brings each origin's storage up to date, as far as it can.
func (w *Window) readStorage(ctx context.Context) (failures []error) {
	w.mu.Lock()
	origins := slices.Sorted(maps.Keys(w.origins))
	w.mu.Unlock()
	for _, origin := range origins {
		var err error
		if w.stored[origin], err = w.reader.read(ctx, origin, w.stored[origin]); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

func (w *Window) login(failures []error) (l Login) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l.Cookies = slices.DeleteFunc(w.cookies, func(c vault.Cookie) bool { return !w.sites[under(c)] })
	for _, origin := range slices.Sorted(maps.Keys(w.stored)) {
		l.add(origin, w.stored[origin])
	}
	for _, err := range failures {
		if errors.Is(err, devtools.ErrClosed) || errors.Is(err, devtools.ErrDetached) {
			l.Notes = append(l.Notes, "the browser quit, so what a site stored in its last second may be missing")
			break
		}
		l.Notes = append(l.Notes, err.Error())
	}
	maps.DeleteFunc(w.others, func(other string, _ bool) bool { return w.sites[other] })
	if len(w.others) > 0 {
		l.Notes = append(l.Notes, "sites that only other tabs showed were left out: "+strings.Join(slices.Sorted(maps.Keys(w.others)), ", "))
	}
	return l
}

// under is the site whose pages have the use of a cookie.
func under(c vault.Cookie) string {
	if c.Partition.TopLevelSite != "" {
		return site.Of(c.Partition.TopLevelSite)
	}
	return c.Site()
}

// Close ends the browser and removes all that it has stored.
func (w *Window) Close() {
	w.process.Close()
	<-w.conn.Closed()
}
