// Package reader reads and operates one tab, through a script of ours in an
// isolated world of each frame (see js/) and through real input events.
package reader

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// Limits on child frames. One that is over them is named in the page, with the reason.
const (
	maxFrameDepth  = 8
	maxChildFrames = 100
	childLimit     = 5 * time.Second
	slowChildLimit = 300 * time.Millisecond
)

var errSlowFrame = errors.New("not responding")

// Reader reads one tab. It is safe for concurrent use.
type Reader struct {
	Tab       *driver.Tab
	Clipboard *Clipboard // gets what its pages copy
	masker    *mask.Masker
	turn      chan struct{}            // held during a read
	pressed   atomic.Pointer[document] // that a person last clicked in

	mu        sync.Mutex
	tracker   *page.Tracker
	coverer   *page.Coverer
	uncovered *page.Frame          // the latest tree, as it was read
	root      *page.Frame          // and as the tracker has it
	documents map[string]*document // by frame id
	opened    int
	ahead     *page.Page // the last capture ahead
	toasts    []Toast
	refusal   *Refusal

	lastHasSecret bool // the latest capture may show a field that has been concealed since
}

// New returns the reader of a tab. It tells the masker of each password and token that it meets, before any page holds it.
func New(tab *driver.Tab, ids *page.IDs, keys *page.Keys) *Reader {
	r := &Reader{Tab: tab, masker: keys.Masker, turn: make(chan struct{}, 1), tracker: page.NewTracker(ids), coverer: page.NewCoverer(keys.Masker), documents: map[string]*document{}}
	r.tracker.Keys = keys
	return r
}

func (r *Reader) secret(value, url string) { r.masker.Secret(value, site.Of(url)) }

// Last returns the latest capture without looking at the page. Before the first read it is empty.
func (r *Reader) Last() *page.Page {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastHasSecret || r.uncovered == nil {
		return &page.Page{}
	}
	return r.capture()
}

// capture is the page of the latest tree, covered by all that the masker knows now. The caller holds the lock.
func (r *Reader) capture() *page.Page {
	root := r.coverer.Apply(r.uncovered)
	if root == r.root {
		return r.tracker.Current()
	}
	r.root = root
	return r.tracker.Update(root)
}

// Track calls use with the tracker locked, for looking up ids and keys.
func (r *Reader) Track(use func(*page.Tracker)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(r.tracker)
}

// Read captures the tab. It re-reads only what has changed, unless fresh is
// set, and returns the same page as before if nothing has.
func (r *Reader) Read(ctx context.Context, fresh bool) (*page.Page, error) {
	if fresh {
		return r.read(ctx, afresh)
	}
	return r.read(ctx, changes)
}

// Skim is Read, except that the first read of a very long document may end early; see [page.Skim].
func (r *Reader) Skim(ctx context.Context) (*page.Page, error) { return r.read(ctx, skim) }

func (r *Reader) read(ctx context.Context, depth depth) (*page.Page, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	const attempts = 5 // a page can replace itself while it is read
	var root *page.Frame
	err := ErrReplaced
	for i := 0; i < attempts && errors.Is(err, ErrReplaced); i++ {
		root, err = r.readFrame(ctx, "", nil, 0, depth)
	}
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.documents, func(_ string, d *document) bool { return !d.current() })
	r.lastHasSecret, r.uncovered = false, root
	return r.capture(), nil
}

// top returns the script of the tab's own frame.
func (r *Reader) top(ctx context.Context) (*document, error) { return r.document(ctx, "", nil, 0) }

// callTop calls the script of the tab's own frame.
func (r *Reader) callTop(ctx context.Context, result any, name string, args ...any) error {
	top, err := r.top(ctx)
	if err != nil {
		return err
	}
	return top.call(ctx, result, name, args...)
}

// document returns the script of a frame, which it starts if need be.
func (r *Reader) document(ctx context.Context, frameID string, parent *document, ownerN int) (*document, error) {
	frame, ok := r.Tab.Frame(frameID)
	if !ok {
		return nil, ErrReplaced
	}
	r.mu.Lock()
	d := r.documents[frame.ID]
	r.opened++
	token := frame.Document + "." + strconv.Itoa(r.opened)
	r.mu.Unlock()
	if d != nil && d.current() && d.parent == parent {
		return d, nil
	}
	opened, err := openDocument(ctx, r.Tab, frame, token)
	if err != nil {
		return nil, err
	}
	opened.reader, opened.parent, opened.ownerN = r, parent, ownerN
	r.mu.Lock()
	defer r.mu.Unlock()
	if other := r.documents[frame.ID]; other != nil && other != d && other.current() {
		return other, nil
	}
	r.documents[frame.ID] = opened
	return opened, nil
}

func (r *Reader) forget(d *document) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.documents[d.frame.ID] == d {
		delete(r.documents, d.frame.ID)
	}
}

// readFrame returns the frame that it returned last time if nothing in it has changed.
func (r *Reader) readFrame(ctx context.Context, frameID string, parent *document, ownerN int, depth depth) (*page.Frame, error) {
	own := ctx
	if parent != nil {
		var cancel context.CancelFunc
		own, cancel = context.WithTimeoutCause(ctx, r.childLimit(frameID), errSlowFrame)
		defer cancel()
	}
	d, err := r.document(own, frameID, parent, ownerN)
	if err != nil {
		return nil, err
	}
	// A frame that has loaded into a page that we know may still be drawing itself.
	if parent != nil && parent.replica.last != nil && d.replica.epoch == 0 {
		_ = d.call(own, nil, "quiet", false) // the read meets any error
	}
	frame, err := d.readTree(own, depth, r.secret)
	d.replica.slow = errors.Is(err, errSlowFrame)
	if errors.Is(err, ErrReplaced) {
		r.forget(d)
	}
	if err != nil {
		return nil, err
	}
	if d.frame.Failed {
		frame.URL = d.frame.URL
	}
	if err := r.readChildren(ctx, d, frame, depth); err != nil {
		return nil, err
	}
	if last := d.replica.last; last != nil && last.URL == frame.URL && last.Title == frame.Title &&
		slices.Equal(last.Roots, frame.Roots) && slices.Equal(last.Dialogs, frame.Dialogs) && maps.Equal(last.Children, frame.Children) {
		return last, nil
	}
	d.replica.last = frame
	return frame, nil
}

func (r *Reader) childLimit(frameID string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.documents[frameID]; d != nil && d.replica.slow {
		return slowChildLimit
	}
	return childLimit
}

func (r *Reader) readChildren(ctx context.Context, d *document, frame *page.Frame, depth depth) error {
	owners := frame.Owners()
	if len(owners) == 0 {
		return nil
	}
	children := make([]*page.Frame, len(owners))
	var wg sync.WaitGroup
	defer wg.Wait()
	for i, n := range owners {
		child, known := r.Tab.Frame(d.replica.frames[n])
		if !known || d.replica.frames[n] == "" {
			owner, err := d.describe(ctx, "element", n)
			id := owner.FrameID
			if err != nil && !errors.Is(err, ErrGone) {
				return err
			}
			child, known = r.Tab.Frame(id)
			if id == "" || !known {
				continue
			}
			d.replica.frames[n] = id
		}
		unread := func(why string) *page.Frame {
			return &page.Frame{URL: child.URL, Problem: "not read: " + why, Partial: true}
		}
		switch {
		case d.depth() >= maxFrameDepth || i >= maxChildFrames:
			children[i] = unread("too many frames")
		case child.Failed:
			children[i] = &page.Frame{URL: child.URL, Problem: "did not load"}
		default:
			wg.Go(func() {
				var err error
				if children[i], err = r.readFrame(ctx, child.ID, d, n, depth); errors.Is(err, ErrReplaced) {
					children[i], err = r.readFrame(ctx, child.ID, d, n, depth)
				}
				if err != nil {
					children[i] = unread(err.Error())
				}
			})
		}
	}
	wg.Wait()
	frame.Children = map[int]*page.Frame{}
	for i, n := range owners {
		if children[i] != nil {
			frame.Children[n] = children[i]
		}
	}
	return nil
}

// Quiet waits for an animation frame in which a document did not change. If that document has gone, it watches the tab's own.
func (r *Reader) Quiet(ctx context.Context, document string) error {
	return r.await(ctx, document, "quiet", r.justClicked(document))
}

// justClicked reports whether a click is the last thing that was done to a document, and has begun no request, load or dialog.
func (r *Reader) justClicked(token string) bool {
	el, err := r.Element(page.Ref{Document: token})
	if err != nil {
		return false
	}
	activity := el.doc.clicked.Load()
	return activity != nil && *activity == r.Tab.State().Activity
}

// NextChange waits, for at most limit, until that document changes.
func (r *Reader) NextChange(ctx context.Context, document string, limit time.Duration) error {
	return r.await(ctx, document, "nextMutation", limit.Milliseconds())
}

func (r *Reader) await(ctx context.Context, token, name string, args ...any) error {
	el, err := r.Element(page.Ref{Document: token})
	if err != nil {
		if el.doc, err = r.top(ctx); err != nil {
			return err
		}
	}
	if err = el.doc.call(ctx, nil, name, args...); errors.Is(err, ErrReplaced) {
		r.forget(el.doc)
	}
	return err
}
