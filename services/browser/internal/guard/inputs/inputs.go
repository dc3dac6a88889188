package inputs

import (
	"cmp"
	"slices"
	"sync"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

const (
	// maxDocuments is well over the tabs that a session can have, with the pages that going back would restore.
	maxDocuments = 200
	maxPressed   = 12
)

// Input is one input to an element, as it stood just before. Its text is not masked.
type Input struct {
	Verb    string
	Page    *page.Page
	Ref     page.Ref
	Facts   reader.Facts
	Nearby  string   // the lines around it
	Sites   []string // of its page and its frame
	Text    string   // that it enters, or the options or files that it picks
	Secret  bool     // the text is from the vault
	Replace bool     // the text takes the place of what is there
	Key     string   // the name of the key that it presses
}

// Gesture is what an input means for the requests that follow it. Its text is not masked.
type Gesture struct {
	Cause          events.Cause
	Key            string
	Opener, Dialog string
	Form           string // the destination of its target's form, if it has one
}

// Record is safe for concurrent use.
type Record struct {
	masker *mask.Masker

	mu        sync.Mutex
	documents []*document       // that have had input, the latest last
	signedIn  map[string]string // how, by site
	carried   carried
}

type document struct {
	id      string
	edits   []*edit
	forms   map[string][]reader.Field // as they were at the first input, by destination
	changes changes
	dialogs dialogs
	pressed []string // the names of the latest clicks and keys that were no edits
	// used is the form of the latest input, as it stood then, and steered says that something else was pressed before that input.
	used    *reader.Form
	steered bool
	fresh   bool // it has signed the session in, and had no input since
}

// New returns the record of a session that has had no input.
func New(masker *mask.Masker) *Record { return &Record{masker: masker, signedIn: map[string]string{}} }

func (r *Record) find(id string) *document {
	if i := slices.IndexFunc(r.documents, func(d *document) bool { return d.id == id }); i >= 0 {
		return r.documents[i]
	}
	return nil
}

func (r *Record) touch(id string) *document {
	d := r.find(id)
	if d == nil {
		for _, earlier := range r.documents {
			earlier.dialogs.before, earlier.changes.seen, earlier.changes.cancelled = nil, nil, false // a whole page is too much to keep for each
		}
		d = &document{id: id, forms: map[string][]reader.Field{}, changes: newChanges()}
		d.changes.fields = r.carried.take(id)
		r.documents = append(r.documents[max(0, len(r.documents)-maxDocuments+1):], d)
	}
	d.fresh = false
	return d
}

// Touch notes input to a document that is not to an element: a dialog's answer, or a driver's.
func (r *Record) Touch(document string) (opener string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.touch(document).dialogs.clicked
}

// Touched reports whether a document has had input.
func (r *Record) Touched(document string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.find(document) != nil
}

// Any reports whether any document has had input.
func (r *Record) Any() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.documents) > 0
}

// Note takes an input that is about to be given to a tab's document.
func (r *Record) Note(document string, in Input) Gesture {
	g := Gesture{Cause: causeOf(in)}
	if in.Verb == "hover" || in.Verb == "scroll" || in.Verb == "select_text" {
		return g // any visitor does as much
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.touch(document)
	d.dropArguments()
	d.refresh(in.Page)
	if form := in.Facts.Form; form != nil {
		g.Form = form.Action
		d.compareForm(form)
	}
	g.Opener, g.Dialog = d.dialogs.around(in.Page, in.Ref)
	d.changes.observe(in)
	d.changes.note(in, g)
	e := d.edit(in, g)
	if e != nil && e.secret {
		r.enterPassword(e, in.Sites)
	}
	d.used, d.steered = in.Facts.Form, d.pressed != nil
	if name := cmp.Or(in.Key, in.Facts.Name, in.Facts.Role); e == nil && g.Cause == events.CauseClick {
		d.pressed = append(d.pressed[max(0, len(d.pressed)-maxPressed+1):], name)
	}
	if g.Cause == events.CauseClick {
		g.Key = in.Key
		d.dialogs.click(in)
	}
	return g
}

// Pressed names, masked, what has been pressed in a document since it last sent a grave write.
func (r *Record) Pressed(document string) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.find(document); d != nil {
		for _, name := range d.pressed {
			names = append(names, r.short(name))
		}
	}
	return names
}

// editingKeys do no more in a field than change its text or move its caret.
var editingKeys = []string{"Backspace", "Delete", "Home", "End", "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Control+a", "Meta+a", "Control+x", "Meta+x"}

func causeOf(in Input) events.Cause {
	switch in.Verb {
	case "fill", "type", "hover", "scroll", "select_text":
		return events.CauseTyping
	case "click", "double_click":
		if in.Facts.Editable {
			return events.CauseTyping
		}
	case "press":
		if in.Facts.Editable && (in.Text != "" || slices.Contains(editingKeys, in.Key)) {
			return events.CauseTyping
		}
	}
	return events.CauseClick
}
