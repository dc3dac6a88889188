package reader

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/chromedp/chromedp/kb"
)

// Enter puts text into a field: after what is there, or with replace in place of it. It goes in key by key only if byKey is set.
func (e Element) Enter(ctx context.Context, f Facts, text string, replace, byKey bool) error {
	var picked *bool
	if err := e.call(ctx, &picked, "pickValue", text); err != nil || picked != nil && *picked {
		return err
	} else if picked != nil {
		return ErrBadValue
	}
	if err := e.Focus(ctx); err != nil {
		return err
	}
	var placed bool
	if err := e.call(ctx, &placed, "placeCaret", !replace); err != nil {
		return err
	}
	// An editor keeps a model of its own, and learns of a selection or a deletion only at its next frame.
	editor := f.Tag != "input" && f.Tag != "textarea" && f.Editor != Terminal
	send := func(events ...any) error {
		if err := sendInput(ctx, e.doc.tab, events...); err != nil || !editor {
			return err
		}
		return e.doc.call(ctx, nil, "nextFrame")
	}
	var caret []any
	if !placed {
		caret = caretKey(replace, editor)
	}
	if err := send(caret...); err != nil {
		return err
	}
	if replace && f.Value != nil && (*f.Value != "" || f.Editor == CodeEditor) && (editor || text == "") {
		if err := send(keystroke(kb.Keys['\b'], 0)...); err != nil {
			return ignorePageReaction(err)
		}
	}
	if f.Editor == CodeEditor && text != "" {
		// Typed text would be indented and completed, and its brackets closed.
		if _, err := e.Paste(ctx, text, "", true); err != nil {
			return err
		}
		return ignorePageReaction(sendInput(ctx, e.doc.tab, idleKey...))
	}
	pieces := []string{text}
	if f.ByLine {
		pieces = lineOrBreak.FindAllString(text, -1)
	} else if f.Collapses {
		pieces = spacedPieces(text)
	}
	if len(pieces) > maxPieces {
		pieces = append(pieces[:maxPieces], strings.Join(pieces[maxPieces:], ""))
	}
	var err error
	for i, piece := range pieces {
		if err == nil && i > 0 && !f.ByLine && strings.Contains(pieces[i-1], "\n") {
			err = e.call(ctx, nil, "placeCaret", true) // Chromium miscounts the breaks between paragraphs
		}
		if err == nil {
			err = send(textEvents(piece, byKey && !editor)...)
		}
	}
	if err == nil && text != "" && f.Editor != Terminal && (!byKey || editor || !isKeyed(text)) {
		err = sendInput(ctx, e.doc.tab, idleKey...)
	}
	if err == nil && replace && !editor {
		err = e.call(ctx, nil, "commitValue")
	}
	if errors.Is(err, ErrGone) {
		return nil // text was sent, so it must not be tried again
	}
	return ignorePageReaction(err)
}

var (
	wideSpace   = regexp.MustCompile(`\t|\S {2,}`)
	lineOrBreak = regexp.MustCompile(`\n|[^\r\n]+`)
)

// maxPieces bounds how many insertions one text takes. Each costs a frame.
const maxPieces = 200

// spacedPieces splits rich text for insertion. Chromium keeps a run of spaces only at the edge of an insertion, and a tab only by itself.
func spacedPieces(text string) (pieces []string) {
	from := 0
	for _, at := range wideSpace.FindAllStringIndex(text, -1) {
		if text[at[0]] == '\t' {
			pieces, from = append(pieces, text[from:at[0]]), at[0]
		}
		pieces, from = append(pieces, text[from:at[1]]), at[1]
	}
	return append(pieces, text[from:])
}

// idleKey types nothing. It follows text that went in whole, for pages that look at a field only when a key moves.
var idleKey = keystroke(&kb.Key{Key: "Unidentified"}, 0)

// caretKey selects all, or goes to the end, in a field where a script cannot.
func caretKey(replace, editor bool) []any {
	shortcut := modifierBits["control"]
	if runtime.GOOS == "darwin" {
		shortcut = modifierBits["meta"]
	}
	if replace {
		return keystroke(kb.Keys['a'], shortcut, "selectAll")
	}
	if !editor {
		shortcut = 0
	}
	return keystroke(kb.Keys[[]rune(kb.End)[0]], shortcut)
}

// EnterInRow types text into a row of small boxes, from the element on, a character at a time.
// If each box takes one character it moves from box to box, and with replace empties the rest. Otherwise the page moves the focus, if it wants to.
func (e Element) EnterInRow(ctx context.Context, f Facts, text string, replace bool) error {
	if err := e.Focus(ctx); err != nil {
		return err
	}
	if err := e.call(ctx, nil, "beginRow"); err != nil {
		return err
	}
	type stroke struct {
		box    int
		events []any
	}
	var strokes []stroke
	chars, first := []rune(text), 0
	if !replace {
		first = FilledBoxes(f.Row)
	}
	for i := len(f.Row) - 1; replace && f.MaxLength == 1 && i >= len(chars); i-- {
		if f.Row[i] != "" {
			strokes = append(strokes, stroke{i, keystroke(kb.Keys['\b'], 0)})
		}
	}
	for i, r := range chars {
		box := first + i
		if f.MaxLength != 1 && i > 0 {
			box = -1
		}
		strokes = append(strokes, stroke{box, textEvents(string(r), true)})
	}
	for _, s := range strokes {
		var ready bool
		err := e.doc.call(ctx, &ready, "nextBox", s.box)
		if err == nil && ready {
			err = sendInput(ctx, e.doc.tab, s.events...)
		}
		if err != nil || !ready {
			return ignorePageReaction(err)
		}
	}
	return nil
}

// FilledBoxes counts the boxes of a row up to the first that is empty.
func FilledBoxes(row []string) int { return slices.Index(append(slices.Clip(row), ""), "") }

// Remember prepares for LastState.
func (e Element) Remember(ctx context.Context) error { return e.call(ctx, nil, "remember") }

// LastState is the Tag, Value and Checked of a remembered field, even after it has left its document.
func (e Element) LastState(ctx context.Context) (f Facts, err error) {
	err = e.doc.call(ctx, &f, "lastState")
	return f, err
}

// AfterEntry is for a field that has left the page since it was typed into: what it held then, and what the field with the focus holds.
func (e Element) AfterEntry(ctx context.Context) (values []string, err error) {
	err = e.doc.call(ctx, &values, "afterEntry")
	return values, err
}

// EnterSecret is Enter for text that must reach no other document. The field counts as a password field from then on.
func (e Element) EnterSecret(ctx context.Context, text string, replace bool) error {
	entered := true
	if err := ignorePageReaction(e.call(ctx, &entered, "enterSecret", text, !replace)); err != nil || entered {
		return err
	}
	return ErrNoFocus
}
