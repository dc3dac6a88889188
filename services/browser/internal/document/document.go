package document

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

// Limits on one file.
const (
	maxRows      = 200_000
	maxColumns   = 1000
	maxCells     = 2_000_000
	maxParts     = 1000 // sheets or pages
	maxTextBytes = 24_000_000
	timeLimit    = 35 * time.Second
)

// The values of Document.Format.
const (
	CSV      = "csv"
	Workbook = "workbook"
	PDF      = "pdf"
	Text     = "text"
)

// Document is all that a file says.
type Document struct {
	Format    string
	Separator string   // of a CSV file's cells
	Parts     []Part   // a workbook's sheets, a PDF's pages, or else one
	Notes     []string // what was guessed or could not be read, with no text of the file's
}

// Part is a table in a CSV file or a workbook, and otherwise text.
type Part struct {
	Name   string // of a sheet
	Hidden bool   // the sheet is
	Text   string

	Rows   [][]string // with no empty row, and no empty cell at the end of one
	Header int        // the index of the row that names the columns, or -1
	Body   int        // the index of the first row of data
}

// Error says why a file cannot be read, as a clause with the next step.
type Error struct{ Code, Reason string }

func (e *Error) Error() string { return e.Reason }

func unreadable(reason string) error { return &Error{"unreadable_file", reason} }

func tooLarge(limit int, unit string) error {
	return &Error{"too_large", fmt.Sprintf("it has over %d %s; download a smaller part of it", limit, unit)}
}

var (
	errProtected = &Error{"encrypted_file", "it is protected by a password; download a copy that is not"}
	errSlow      = &Error{"timeout", fmt.Sprintf("it was not read within %v; try again, or download a smaller part of it", timeLimit)}
	errOtherKind = unreadable("it is not a CSV file, an .xlsx workbook, a PDF, or text in UTF-8, Windows-1252 or UTF-16 with a byte order mark; download it as one of those")
)

// turns bounds the files that a process reads at once, and so its memory.
var turns = make(chan struct{}, 2)

// Reader reads files.
type Reader struct {
	// CacheDir keeps the compiled PDF reader between files and processes. With "" it is compiled for each file.
	CacheDir string
}

// Read returns a file's contents, an [*Error], or the cause of ctx's end. The name only tells CSV from other text.
func (r Reader) Read(ctx context.Context, name string, data []byte) (*Document, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errSlow)
	defer cancel()
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	var (
		d    *Document
		err  error
		done = make(chan struct{})
	)
	go func() { // only compiling the PDF reader outlasts ctx
		defer close(done)
		defer func() { <-turns }()
		d, err = r.read(ctx, name, data)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return d, err
}

func (r Reader) read(ctx context.Context, name string, data []byte) (*Document, error) {
	const pdfHeaderWithin = 1024
	extension := strings.ToLower(path.Ext(name))
	switch at := bytes.Index(data[:min(len(data), pdfHeaderWithin)], []byte("%PDF-")); {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readWorkbook(ctx, data)
	case at == 0 || at > 0 && extension == ".pdf":
		return r.readPDF(ctx, data)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")): // the container of old Office files, and of encrypted new ones
		if bytes.Contains(data, []byte(strings.Join(strings.Split("EncryptedPackage", ""), "\x00"))) {
			return nil, errProtected
		}
		return nil, unreadable("it is in an Office format from before 2007, such as .xls; download it as .xlsx or CSV")
	}
	text, guessed := textfile.DecodeAny(data)
	if isBinary(text) {
		return nil, errOtherKind
	}
	text = strings.ReplaceAll(text, "\x00", "")
	d := &Document{Format: Text}
	if guessed {
		d.Notes = append(d.Notes, "It is not UTF-8, and was read as Windows-1252.")
	}
	// Sites also give the name .xls to text with tabs, and send a page of HTML in place of the file that was asked for.
	start := strings.ToLower(strings.TrimSpace(text[:min(len(text), 100)]))
	markup := strings.HasPrefix(start, "<!doctype") || strings.HasPrefix(start, "<html") || strings.HasPrefix(start, "<table") || strings.HasPrefix(start, "<?xml")
	if !markup && slices.Contains([]string{".csv", ".tsv", ".tab", ".psv", ".xls"}, extension) {
		return d, d.readCSV(ctx, text)
	}
	d.Parts = []Part{{Text: strings.ReplaceAll(text, "\r\n", "\n")}}
	return d, nil
}

// isBinary tells a picture or the like from text with a stray NUL. A tenth of compressed data is control characters.
func isBinary(text string) bool {
	controls := 0
	for _, c := range []byte(text) {
		if c < ' ' && !strings.ContainsRune("\t\n\r\f\x1b", rune(c)) {
			controls++
		}
	}
	return strings.ContainsRune(text, 0) && controls > 1+len(text)/25
}

// tally counts what has been read of a file against the limits.
type tally struct{ rows, cells, bytes int }

func (t *tally) addText(text string) error {
	t.bytes += len(text)
	if t.bytes > maxTextBytes {
		return tooLarge(maxTextBytes, "bytes of text")
	}
	return nil
}

func (t *tally) addRow(row []string) error {
	t.rows++
	t.cells += len(row)
	for _, cell := range row {
		if err := t.addText(cell); err != nil {
			return err
		}
	}
	switch {
	case t.rows > maxRows:
		return tooLarge(maxRows, "rows")
	case len(row) > maxColumns:
		return tooLarge(maxColumns, "columns")
	case t.cells > maxCells:
		return tooLarge(maxCells, "cells")
	}
	return nil
}
