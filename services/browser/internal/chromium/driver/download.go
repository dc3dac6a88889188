package driver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/browser"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// spoolFolder is where Chromium writes downloads, under names of its own, in a home that is removed with it.
const spoolFolder = "downloads"

// Why a download gave no file.
var (
	ErrTooLarge    = errors.New("it is over the size limit")
	ErrInterrupted = errors.New("the transfer broke off")
)

// Transfer is a download that Chromium has begun to spool. It must be discarded in the end.
type Transfer struct {
	URL, Name string
	Tab       *Tab
	FrameID   string

	context *Context
	guid    string
	ended   chan struct{}
	err     error // set before ended is closed
}

func (c *Context) downloadBehavior() browser.SetDownloadBehaviorParams {
	params := browser.SetDownloadBehaviorParams{Behavior: "deny", BrowserContextID: c.id, EventsEnabled: new(true)}
	if c.hooks.Download != nil && c.browser.home != "" {
		params.Behavior, params.DownloadPath = "allowAndName", filepath.Join(c.browser.home, spoolFolder)
	}
	return params
}

// Downloads counts the downloads that have begun in the context.
func (c *Context) Downloads() int {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	return c.downloads
}

func (b *Browser) downloadBegan(e devtools.Event) {
	p := devtools.Params[struct{ GUID, FrameID, URL, SuggestedFilename string }](e)
	from := b.sources[p.FrameID]
	c := from.context
	// A popup whose first load was a download would stay blank. The transfer goes on without it.
	if tab := from.tab; tab != nil && tab.id == p.FrameID && tab.unused() {
		b.closeTarget(tab.id)
	}
	switch {
	case c == nil: // nobody could answer for it, and its context is not known
		for _, c := range b.contexts {
			c.cancelDownload(p.GUID)
		}
	case c.hooks.Download != nil:
		t := &Transfer{URL: p.URL, Name: p.SuggestedFilename, Tab: from.tab, FrameID: p.FrameID, context: c, guid: p.GUID, ended: make(chan struct{})}
		b.transfers[p.GUID] = t
		c.downloads++
		if from.tab != nil {
			from.tab.activity++
		}
		c.hooks.Download(t)
		c.hooks.Changed.Notify()
	}
}

func (c *Context) cancelDownload(guid string) {
	devtools.Send(c.browser.root, browser.CancelDownload, browser.CancelDownloadParams{GUID: guid, BrowserContextID: c.id})
}

func (b *Browser) downloadProgressed(e devtools.Event) {
	p := devtools.Params[struct {
		GUID, State               string
		TotalBytes, ReceivedBytes float64
	}](e)
	t := b.transfers[p.GUID]
	switch {
	case t == nil:
		if p.State == "completed" {
			go b.unspool(p.GUID) // it was given up too late
		}
		return
	case max(p.TotalBytes, p.ReceivedBytes) > float64(t.context.hooks.MaxDownload):
		t.err = ErrTooLarge
		t.context.cancelDownload(t.guid)
	case p.State == "canceled":
		t.err = ErrInterrupted
	case p.State != "completed":
		return
	}
	delete(b.transfers, p.GUID)
	close(t.ended)
}

// Wait returns the file once it is whole.
func (t *Transfer) Wait(ctx context.Context) ([]byte, error) {
	select {
	case <-t.ended:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if t.err != nil {
		return nil, t.err
	}
	// Chromium may run as another user, and must not be able to have us read a file of ours.
	root, err := os.OpenRoot(t.context.browser.home)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name := filepath.Join(spoolFolder, t.guid)
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	limit := t.context.hooks.MaxDownload
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, ErrTooLarge
	}
	return data, err
}

// Discard stops the transfer if it is still going, and removes what was spooled.
func (t *Transfer) Discard() {
	b := t.context.browser
	b.mu.Lock()
	if b.transfers[t.guid] != nil {
		delete(b.transfers, t.guid)
		t.context.cancelDownload(t.guid)
	}
	b.mu.Unlock()
	b.unspool(t.guid)
}

// unspool leaves what it cannot remove to go with Chromium's home.
func (b *Browser) unspool(guid string) {
	if root, err := os.OpenRoot(b.home); err == nil {
		defer root.Close()
		_ = root.Remove(filepath.Join(spoolFolder, guid))
	}
}
