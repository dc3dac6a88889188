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

// Conceal makes reads treat some fields as passwords until their values change. It ignores the fields of other tabs.
// If the tab cannot run a script now, as behind a dialog, this happens before its next script, and Last is empty until then.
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
	r.lastHasSecret = true
	r.mu.Unlock()
	_, _ = r.Read(ctx, false) // ignore the error: the next read conceals them
}

// conceal passes the waiting fields to the script.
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
