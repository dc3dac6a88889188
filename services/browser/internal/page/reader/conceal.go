package reader

import (
	"context"
	"errors"
	"sync"
)

// concealing is the fields of a document that are yet to be concealed.
type concealing struct {
	mu     sync.Mutex
	fields []int
}

// Conceal has those of some fields that are in this tab read as passwords, for as long as they hold what they do now.
// If the tab can run no script, as behind a dialog, that is the first thing it does when it can, and Last is empty until then.
func (r *Reader) Conceal(ctx context.Context, fields []Element) {
	found := false
	for _, el := range fields {
		if c := &el.doc.concealing; el.doc.tab == r.Tab {
			c.mu.Lock()
			c.fields, found = append(c.fields, el.n), true
			c.mu.Unlock()
		}
	}
	if !found {
		return
	}
	r.mu.Lock()
	r.lastReveals = true
	r.mu.Unlock()
	_, _ = r.Read(ctx, false) // or else the next read does it
}

// conceal does what Conceal has left for a document.
func (d *document) conceal(ctx context.Context) error {
	c := &d.concealing
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; len(c.fields) > 0; c.fields = c.fields[1:] {
		if err := d.run(ctx, nil, "conceal", c.fields[0]); err != nil && !errors.Is(err, ErrGone) {
			return err
		}
	}
	return nil
}
