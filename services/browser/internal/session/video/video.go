package video

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/camera"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
)

const (
	width, height = 1280, 800

	// A page is looked at often while it changes, and ever less while it does not.
	soonest, latest = 500 * time.Millisecond, 30 * time.Second
	// A frame shows for as long as it lasted, within these bounds.
	shortestStill, longestStill = 400 * time.Millisecond, 2 * time.Second

	frameLimit = 5 * time.Second
	keyEvery   = 30 // frames, so that a player can seek
	// partBytes leaves room in an artifact for one more frame.
	partBytes = artifact.MaxBytes - 1<<20
	maxParts  = 8
)

// Recorder records one session. It does nothing until it is started, and is safe for concurrent use.
type Recorder struct {
	Scope     events.Scope
	Browser   *driver.Browser
	Tabs      *tabs.Set
	Takeover  *takeover.State
	Artifacts artifact.Store

	mu      sync.Mutex // is held while a frame is made
	encoder *encoder   // nil unless it is recording
	stop    context.CancelFunc
	acted   chan struct{}
	last    []byte // the latest picture
	shownAt time.Time
	at      time.Duration
	frames  []frame // of the part that is not saved yet
	size    int
	saved   []artifact.Info
	err     error // what ended the recording early
}

// Start begins the recording, which goes on until Finish. After Finish it does nothing.
func (r *Recorder) Start(ctx context.Context) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop != nil {
		return nil
	}
	if r.encoder, err = newEncoder(ctx, r.Browser); err != nil {
		return err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	r.stop, r.acted = stop, make(chan struct{}, 1)
	go r.follow(life)
	return nil
}

func (r *Recorder) follow(life context.Context) {
	for wait := soonest; life.Err() == nil; {
		select {
		case <-life.Done():
		case <-r.acted:
			wait = soonest
		case <-time.After(wait):
			wait = min(2*wait, latest)
			if r.addFrame(life) {
				wait = soonest
			}
		}
	}
}

// Capture adds the page as it is now, and watches closely for what follows.
func (r *Recorder) Capture(ctx context.Context) {
	r.addFrame(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.acted <- struct{}{}:
	default:
	}
}

// addFrame reports whether the page has changed.
func (r *Recorder) addFrame(ctx context.Context) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.encoder == nil || r.err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, frameLimit)
	defer cancel()
	png := r.picture(ctx)
	if png == nil || bytes.Equal(png, r.last) {
		return false
	}
	// The encoder's next frame builds on this one, so it is not given up with a call.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*frameLimit)
	defer cancel()
	r.at += min(max(time.Since(r.shownAt), shortestStill), longestStill)
	r.last, r.shownAt = png, time.Now()
	f, err := r.encoder.encode(ctx, png, r.at, len(r.frames)%keyEvery == 0)
	if r.err = err; err != nil {
		return false
	}
	r.frames, r.size = append(r.frames, f), r.size+len(f.Data)+frameOverhead
	if r.size >= partBytes {
		r.err = r.save(ctx)
	}
	if len(r.saved) == maxParts {
		r.err = fmt.Errorf("a recording has at most %d files", maxParts)
	}
	return true
}

// frameOverhead is more than a frame's own bytes in the file.
const frameOverhead = 64

// picture returns a masked PNG, or nil if there can be none now.
func (r *Recorder) picture(ctx context.Context) (png []byte) {
	defer func() {
		if recover() != nil { // a page that finds a fault of ours must not end every other session with it
			r.err = errors.New("a picture of the page failed")
		}
	}()
	began, tab := time.Now(), r.Tabs.Current()
	if tab == nil || r.Takeover.Active() || tab.State().URL == "about:blank" {
		return nil
	}
	exposure, err := camera.Take(ctx, r.Tabs.Reader(tab), r.Tabs.Masker, camera.Subject{})
	if err != nil || r.Takeover.During(began, time.Now()) {
		return nil
	}
	if png, _, err = exposure.PNG(nil); err != nil {
		return nil
	}
	return png
}

func (r *Recorder) save(ctx context.Context) error {
	if len(r.frames) == 0 {
		return nil
	}
	file, err := mux(r.frames)
	r.frames, r.size = nil, 0
	if err != nil {
		return err
	}
	info := artifact.Info{Name: "session-" + r.Scope.Session + ".webm", Caller: r.Scope.Caller, Session: r.Scope.Session, Kind: artifact.Video}
	if info, err = r.Artifacts.PutNumbered(ctx, info, file); err == nil {
		r.saved = append(r.saved, info)
	}
	return err
}

// Finish ends the recording, and returns its files. The error says why some of it is missing. Later calls return the same.
func (r *Recorder) Finish(ctx context.Context) ([]artifact.Info, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop == nil {
		r.stop = func() {}
	}
	if r.encoder != nil {
		r.stop()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), frameLimit)
		defer cancel()
		r.err = errors.Join(r.err, r.save(ctx))
		r.encoder.context.Close(ctx)
		r.encoder, r.last = nil, nil
	}
	return r.saved, r.err
}
