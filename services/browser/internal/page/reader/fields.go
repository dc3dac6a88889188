package reader

import (
	"context"
	"errors"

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
	err = e.call(ctx, &c, "describeOptions", wanted)
	return c, err
}

// Choose selects options of a select, and returns the value that it should now show.
func (e Element) Choose(ctx context.Context, wanted []string) (value string, err error) {
	err = e.call(ctx, &value, "chooseOptions", wanted)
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
	if err := e.call(ctx, &taken, "setFiles", files); err != nil || taken {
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
	taken, err := e.doc.callMethod(ctx, "setFiles", object, files)
	if err != nil || isTrue(taken) {
		return ignorePageReaction(err)
	}
	return ErrOneFile
}

// Blur takes the keyboard from the element, which closes a list of suggestions.
func (e Element) Blur(ctx context.Context) error {
	return ignorePageReaction(e.call(ctx, nil, "dropFocus"))
}
