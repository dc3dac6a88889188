package document

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
)

// Limits on the XML in a workbook.
const (
	maxUnpackedBytes = 100_000_000
	maxTokenBytes    = 1 << 20 // one tag, or the text between two
	maxStyles        = 100_000
)

var errDamagedWorkbook = unreadable("the workbook is damaged; download it again")

// workbook is an .xlsx file. It is read as a stream of tags, so memory follows the cells that have values, and not the places that they claim.
type workbook struct {
	files    map[string]*zip.File // by name in lower case
	unpacked uint64
	tally    tally

	from1904   bool
	strings    []string
	formats    []numberFormat // by a cell's style
	uncomputed int            // formulas with no saved result
}

func readWorkbook(ctx context.Context, data []byte) (*Document, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, errDamagedWorkbook
	}
	w := &workbook{files: map[string]*zip.File{}}
	for _, f := range archive.File {
		w.files[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	if w.files["xl/workbook.xml"] == nil {
		return nil, errOtherKind
	}
	d := &Document{Format: Workbook}
	var sheets []string // their ids
	err = w.scan(ctx, "xl/workbook.xml", func(t tag) error {
		switch t.opens {
		case "workbookPr":
			w.from1904 = w.from1904 || t.get("date1904") == "1" || t.get("date1904") == "true"
		case "sheet":
			sheets = append(sheets, t.get("id"))
			d.Parts = append(d.Parts, Part{Name: t.get("name"), Hidden: cmp.Or(t.get("state"), "visible") != "visible"})
		}
		return within(len(sheets), maxParts, "sheets")
	})
	if err != nil {
		return nil, err
	}
	files, err := w.readRelated(ctx)
	if err != nil {
		return nil, err
	}
	for i, id := range sheets {
		p, err := w.readSheet(ctx, files[id])
		if err != nil {
			return nil, err
		}
		p.Name, p.Hidden = d.Parts[i].Name, d.Parts[i].Hidden
		d.Parts[i] = p
	}
	if w.uncomputed > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("The file has no result for %d of its formulas, which are shown as written.", w.uncomputed))
	}
	return d, nil
}

func within(count, limit int, unit string) error {
	if count > limit {
		return tooLarge(limit, unit)
	}
	return nil
}

// readRelated reads the strings and styles that all sheets share, and returns the names of the workbook's files by id.
func (w *workbook) readRelated(ctx context.Context) (files map[string]string, err error) {
	files = map[string]string{}
	var shared, styles string
	err = w.scan(ctx, "xl/_rels/workbook.xml.rels", func(t tag) error {
		if t.opens != "Relationship" {
			return nil
		}
		name, absolute := strings.CutPrefix(t.get("Target"), "/")
		if !absolute {
			name = path.Join("xl", name)
		}
		files[t.get("Id")] = name
		switch path.Base(t.get("Type")) {
		case "sharedStrings":
			shared = name
		case "styles":
			styles = name
		}
		return nil
	})
	if err == nil && w.files[strings.ToLower(shared)] != nil {
		var text richText
		err = w.scan(ctx, shared, func(t tag) error {
			text.add(t)
			if t.closes == "si" {
				w.strings = append(w.strings, text.take())
			}
			return within(len(w.strings), maxCells, "cells")
		})
	}
	if err == nil && w.files[strings.ToLower(styles)] != nil {
		err = w.readStyles(ctx, styles)
	}
	return files, err
}

func (w *workbook) readStyles(ctx context.Context, name string) error {
	custom, ofCells := map[string]numberFormat{}, false
	return w.scan(ctx, name, func(t tag) error {
		switch id := t.get("numFmtId"); {
		case t.opens == "cellXfs" || t.closes == "cellXfs":
			ofCells = t.opens != ""
		case t.opens == "numFmt":
			custom[id] = parseFormat(t.get("formatCode"))
		case t.opens == "xf" && ofCells:
			format, ok := custom[id]
			if !ok {
				format = builtInFormat(id)
			}
			w.formats = append(w.formats, format)
		}
		return within(len(w.formats)+len(custom), maxStyles, "styles")
	})
}

// cell is one cell as it is stored.
type cell struct {
	column, style        int
	kind, value, formula string
	hasFormula           bool
}

func (w *workbook) readSheet(ctx context.Context, name string) (Part, error) {
	var (
		sheet  = table{tally: &w.tally}
		row    []string
		number int // of the row
		c      cell
		inline richText
	)
	err := w.scan(ctx, name, func(t tag) error {
		inline.add(t)
		switch t.opens {
		case "row":
			previous := number
			number, _ = strconv.Atoi(t.get("r")) // it is optional
			row, c = row[:0], cell{column: -1}
			if number > previous+1 {
				return sheet.add(nil)
			}
		case "c":
			c = cell{column: columnOf(t.get("r"), c.column+1), kind: t.get("t")}
			c.style, _ = strconv.Atoi(t.get("s")) // likewise
		}
		switch t.closes {
		case "f":
			c.formula, c.hasFormula = t.text, true
		case "v":
			c.value = t.text
		case "is":
			c.value = inline.take()
		case "c":
			text, err := w.show(c)
			if err != nil || text == "" {
				return err
			}
			if c.column < 0 || c.column >= maxColumns {
				return tooLarge(maxColumns, "columns")
			}
			row = append(row, make([]string, max(0, c.column+1-len(row)))...)
			row[c.column] = text
		case "row":
			return sheet.add(row)
		}
		return nil
	})
	return sheet.part(), err
}

// columnOf returns 0 for a reference such as "A7", and next for none.
func columnOf(reference string, next int) int {
	column := 0
	for _, letter := range strings.ToUpper(reference) {
		if letter < 'A' || letter > 'Z' || column > maxColumns {
			break
		}
		column = column*26 + int(letter-'A') + 1
	}
	return cmp.Or(column, next+1) - 1
}

func (w *workbook) show(c cell) (string, error) {
	switch {
	case c.value == "" && c.hasFormula && c.kind != "str":
		w.uncomputed++
		return "=" + cmp.Or(c.formula, "(a copy of an earlier formula)"), nil
	case c.value == "":
		return "", nil
	case c.kind == "s":
		i, err := strconv.Atoi(strings.TrimSpace(c.value))
		if err != nil || i < 0 || i >= len(w.strings) {
			return "", errDamagedWorkbook
		}
		return w.strings[i], nil
	case c.kind == "b":
		return strings.ToUpper(strconv.FormatBool(c.value == "1" || c.value == "true")), nil
	case c.kind != "" && c.kind != "n":
		return c.value, nil
	}
	var format numberFormat
	if c.style >= 0 && c.style < len(w.formats) {
		format = w.formats[c.style]
	}
	return format.show(c.value, w.from1904), nil
}

// richText joins the runs of a string, without its guides to pronunciation.
type richText struct {
	text    strings.Builder
	inGuide bool
}

func (r *richText) add(t tag) {
	if t.opens == "rPh" || t.closes == "rPh" {
		r.inGuide = t.opens != ""
	} else if t.closes == "t" && !r.inGuide {
		r.text.WriteString(t.text)
	}
}

func (r *richText) take() string {
	defer r.text.Reset()
	return strings.ReplaceAll(r.text.String(), "_x000D_", "") // how a carriage return is stored
}

// tag is the start or the end of an element.
type tag struct {
	opens, closes string
	attributes    []xml.Attr
	text          string // since the tag before, at an end
}

func (t tag) get(name string) string {
	for _, a := range t.attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// scan visits the tags of one of the workbook's files.
func (w *workbook) scan(ctx context.Context, name string, visit func(tag) error) error {
	f := w.files[strings.ToLower(name)]
	if f == nil {
		return errDamagedWorkbook
	}
	// Package zip refuses a file that is longer than it declares.
	w.unpacked += min(f.UncompressedSize64, maxUnpackedBytes+1)
	if w.unpacked > maxUnpackedBytes {
		return tooLarge(maxUnpackedBytes, "bytes when unpacked")
	}
	file, err := f.Open()
	if err != nil {
		return errDamagedWorkbook
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file}
	decoder := xml.NewDecoder(limited)
	var text []byte
	for err == nil {
		limited.N = maxTokenBytes
		token, readErr := decoder.RawToken() // Token would remember every open element
		if limited.N == 0 {
			return tooLarge(maxTokenBytes, "bytes in one cell")
		} else if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return errDamagedWorkbook
		}
		switch token := token.(type) {
		case xml.StartElement:
			text, err = text[:0], cmp.Or(ctx.Err(), visit(tag{opens: token.Name.Local, attributes: token.Attr}))
		case xml.EndElement:
			text, err = text[:0], visit(tag{closes: token.Name.Local, text: string(text)})
		case xml.CharData:
			text = append(text, token...)
		}
	}
	return err
}
