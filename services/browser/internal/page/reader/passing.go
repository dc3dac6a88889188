package reader

import (
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// maxToasts is how many vanished messages a tab keeps until the agent is told.
const maxToasts = 8

// Toast is a message that a page showed, and has taken away again. Its text is not masked.
type Toast struct {
	Text  string
	AgeMS int64     `json:"age"` // on the wire only
	Shown time.Time `json:"-"`
}

// Refusal is the browser's refusal to submit a form. Its message is not masked, and may quote part of the field's value.
type Refusal struct {
	N       int
	Field   page.Ref `json:"-"` // the first that is invalid
	Message string
	Problem string // a property of ValidityState
	More    int    // invalid fields
}

// notePassing keeps what a read has learnt that the page does not show.
func (r *Reader) notePassing(document string, w wireRead) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, toast := range w.Toasts {
		toast.Shown = time.Now().Add(-time.Duration(toast.AgeMS) * time.Millisecond)
		r.toasts = append(r.toasts, toast)
	}
	r.toasts = slices.Delete(r.toasts, 0, max(0, len(r.toasts)-maxToasts))
	if w.Refusal != nil {
		w.Refusal.Field = page.Ref{Document: document, N: w.Refusal.N}
		r.refusal = w.Refusal
	}
}

// TakeToasts returns the messages that reads have found gone since the last call.
func (r *Reader) TakeToasts() (toasts []Toast) {
	r.mu.Lock()
	defer r.mu.Unlock()
	toasts, r.toasts = r.toasts, nil
	return toasts
}

// TakeRefusal returns the latest refusal that reads have found since the last call, or nil.
func (r *Reader) TakeRefusal() (refusal *Refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	refusal, r.refusal = r.refusal, nil
	return refusal
}
