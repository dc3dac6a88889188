package reader

import (
	"context"
	"errors"

	"github.com/chromedp/cdproto/runtime"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// Choices is what a select makes of some wanted options.
type Choices struct {
	Found    []bool // whether each names exactly one option
	Multiple bool
	Options  []page.Option
}

// FindOptions looks for options of a select, by label or value, without choosing them.
func (e Element) FindOptions(ctx context.Context, wanted []string) (c Choices, err error) {
	err = e.doc.call(ctx, &c, "findOptions", e.n, wanted)
	return c, err
}

// Choose selects options of a select, and returns the value that it should now show.
func (e Element) Choose(ctx context.Context, wanted []string) (value string, err error) {
	err = e.doc.call(ctx, &value, "choose", e.n, wanted)
	return value, ignorePageReaction(err)
}

// File is a file to upload.
type File struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// ErrOneFile means that several files were offered to an input that takes one.
var ErrOneFile = errors.New("the field takes only one file")

// SetFiles gives files to the element, which is a file input.
func (e Element) SetFiles(ctx context.Context, files []File) error {
	taken := true
	if err := e.doc.call(ctx, &taken, "setFiles", e.n, files); err != nil || taken {
		return ignorePageReaction(err)
	}
	return ErrOneFile
}

// AnswerChooser gives files to the chooser that a click on the element has opened.
func (e Element) AnswerChooser(ctx context.Context, chooser *driver.Chooser, files []File) error {
	if chooser.Session != e.doc.frame.Session {
		return ErrGone
	}
	object, err := e.doc.resolve(ctx, chooser.Node, e.doc.world)
	if err != nil || object == "" {
		return errors.Join(err, ErrGone)
	}
	defer e.doc.release(object)
	if err := e.doc.send(ctx, runtime.CallFunctionOn.Method, e.doc.invoke("takeChooser", object), nil); err != nil {
		return err
	}
	return e.Sibling(0).SetFiles(ctx, files)
}
