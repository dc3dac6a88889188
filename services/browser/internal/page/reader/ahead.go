package reader

import (
	"context"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// depth is how much of a document a read looks at.
type depth string

const (
	changes depth = "changes" // what has changed
	afresh  depth = "afresh"  // all of it
	skim    depth = "skim"    // all of it, unless it is very long: then its beginning
	ahead   depth = "ahead"   // all of it, noting what would show that this capture has gone stale
	confirm depth = "confirm" // all of it, unless the capture ahead is provably still true
)

// maxAheadSize is the most lines and controls that are captured ahead. A larger page would keep the next action waiting.
const maxAheadSize = 5000

// CaptureAhead reads the whole tab while nobody is waiting, for ReadState to serve.
func (r *Reader) CaptureAhead(ctx context.Context) {
	if last := r.Last(); last.Skim != nil || len(last.Lines)+len(last.Controls) > maxAheadSize {
		return
	}
	p, _ := r.read(ctx, ahead) // after an error p is nil, and ReadState reads afresh
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ahead = p
}

// Speculation is what became of a capture ahead.
type Speculation string

// A capture ahead was still true and was served, or was not and the page was read again.
const (
	Hit  Speculation = "hit"
	Miss Speculation = "miss"
)

// ReadState is a fresh read that uses the capture ahead, if there is one and the page proves not to have changed since.
func (r *Reader) ReadState(ctx context.Context) (*page.Page, Speculation, error) {
	p, err := r.read(ctx, confirm)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil || r.ahead == nil:
		return p, "", err
	case p == r.ahead:
		return p, Hit, nil
	}
	r.ahead = nil
	return p, Miss, nil
}
