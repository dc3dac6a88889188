package reader

import (
	"context"
	"errors"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// The values of Facts.Editor.
const (
	CodeEditor = "code"
	Terminal   = "terminal"
)

// Guard runs ask, which gives an editor keys and a copy event, if that is allowed.
type Guard func(editor Element, ask func() error) error

// ReadWhole is Read with all the text of the editors and terminals in or around some elements, although those draw only part.
// An element that is part of an editor is changed to that editor.
func (r *Reader) ReadWhole(ctx context.Context, guard Guard, scopes ...*Element) (*page.Page, error) {
	forget, err := askEditors(ctx, guard, scopes)
	defer forget()
	if err != nil {
		return nil, err
	}
	return r.Read(ctx, false)
}

// askEditors has reads give whole texts until forget is called.
func askEditors(ctx context.Context, guard Guard, scopes []*Element) (forget func(), err error) {
	for _, e := range scopes {
		var found struct {
			N       int
			Editors []int
		}
		if err = e.call(ctx, &found, "editorsToAsk"); err != nil {
			break
		}
		e.n = found.N
		for _, n := range found.Editors {
			editor := e.Sibling(n)
			err = errors.Join(err, guard(editor, func() error { return editor.call(ctx, nil, "askEditor") }))
		}
	}
	return func() {
		for _, e := range scopes {
			_ = e.doc.call(context.WithoutCancel(ctx), nil, "forgetAsked") // a document that has gone has forgotten
		}
	}, err
}

// WholeText is all the text of a code editor that has the focus, or nil if it gives only part. It leaves the caret at the end.
func (e Element) WholeText(ctx context.Context) (text *string, err error) {
	err = e.call(ctx, &text, "wholeText")
	return text, err
}

// OrItsEditor returns the editor that the element is part of, since a page has no nodes for an editor's parts; or else the element.
func (e Element) OrItsEditor(ctx context.Context) Element {
	_ = e.call(ctx, &e.n, "orItsEditor") // the element's next use meets any error
	return e
}
