package reader

import (
	"context"
	"sync"

	"github.com/chromedp/cdproto/input"
)

// maxCopied bounds each form of what a session's clipboard holds, in bytes.
const maxCopied = 1 << 20

// Copied is what a page has copied. It is not masked.
type Copied struct {
	Text, HTML string
	Label      string // the name of what was pressed for it
	URL        string // of the document
	TooLarge   bool   // it was not kept
}

// Clipboard is a session's own. It is safe for concurrent use.
type Clipboard struct {
	mu     sync.Mutex
	copied Copied
}

// Get returns the last thing that was copied.
func (c *Clipboard) Get() Copied {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.copied
}

func (c *Clipboard) put(copied Copied) {
	if len(copied.HTML) > maxCopied {
		copied.HTML = ""
	}
	if len(copied.Text) > maxCopied {
		copied = Copied{TooLarge: true}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copied = copied
}

// Excerpt is some of a page's text with what is on either side of it. It is not masked.
type Excerpt struct {
	Before, Text, After string
	Piece               bool // it holds a piece of a split value
	Rough               bool // it is what an editor would copy, which with nothing selected is the caret's line or nothing
}

// FindText lists the first few places where some words show inside the element.
func (e Element) FindText(ctx context.Context, words string) (found []Excerpt, err error) {
	err = e.doc.callMasked(ctx, nil, &found, "onElement", e.n, "findText", words)
	return found, err
}

// SelectText selects one of the places that FindText gave, and reports whether it could.
func (e Element) SelectText(ctx context.Context, words string, index int) (selected bool, err error) {
	err = e.call(ctx, &selected, "selectText", words, index)
	return selected, err
}

// Selected returns what is selected in the element's document.
func (e Element) Selected(ctx context.Context) (x Excerpt, err error) {
	err = e.doc.callMasked(ctx, nil, &x, "selected")
	return x, err
}

// Paste gives the element a paste, and reports whether the page took it itself. If not, and insert is set, the text goes in at the caret.
func (e Element) Paste(ctx context.Context, text, html string, insert bool) (taken bool, err error) {
	if err := e.call(ctx, &taken, "offerPaste", text, html); err != nil || taken || !insert {
		return taken || err != nil, ignorePageReaction(err)
	}
	return false, ignorePageReaction(sendInput(ctx, e.doc.tab, input.InsertTextParams{Text: text}))
}
