package read

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/document"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// fileCursor starts the cursors that continue a file.
const fileCursor = "f"

// maxAbove bounds, in bytes, each row that is shown above a header.
const maxAbove = 2000

// file is an artifact that is being read in pages. Its text is masked whole, and its rows as they are given out.
type file struct {
	*document.Document
	name, site string
	flagged    int // by the filter, in its text
}

// extractFile is extract for an artifact, or for a cursor into one.
func (v Viewer) extractFile(args toolspec.ExtractArgs, budget int) (result.Object, error) {
	if args.RuleName != "" || args.Inline != nil {
		return nil, result.Invalid("A rule reads the page, not an artifact. Give only artifact.")
	}
	if args.Cursor == "" {
		f, err := v.openFile(strings.TrimPrefix(args.Artifact, artifact.Scheme))
		if err != nil {
			return nil, err
		}
		return v.filePage(f, 0, view.Position{}, budget), nil
	}
	var (
		serial, part int
		at           view.Position
	)
	_, err := fmt.Sscanf(args.Cursor, fileCursor+"%d.%d.%d.%d", &serial, &part, &at.Index, &at.Offset)
	f := v.tools.files.get(serial)
	if err != nil || f == nil || !f.has(part, at.Index) || at.Offset < 0 || args.Artifact != "" && strings.TrimPrefix(args.Artifact, artifact.Scheme) != f.name {
		return nil, result.Fail("stale_cursor", "That cursor is not from this file, or not from one of the last %d that were cut. Extract the artifact again without it.", keptListings)
	}
	return v.filePage(f, part, at, budget), nil
}

func (f *file) isTable() bool { return f.Format == document.CSV || f.Format == document.Workbook }

// length is a part's rows of data, or its bytes.
func (f *file) length(part int) int {
	p := f.Parts[part]
	return len(p.Rows) - p.Body + len(p.Text)
}

func (f *file) has(part, at int) bool {
	return part >= 0 && part < len(f.Parts) && at >= 0 && (at == 0 || at < f.length(part) && (f.isTable() || utf8.RuneStart(f.Parts[part].Text[at])))
}

func (v Viewer) openFile(name string) (*file, error) {
	info, data, err := v.tools.cfg.Artifacts.Get(v.call.Context(), v.call.Scope().Caller, name)
	if errors.Is(err, artifact.ErrNotFound) || errors.Is(err, artifact.ErrName) {
		return nil, result.Fail("unknown_artifact", "You have no artifact of that name. inspect with what artifacts lists yours, and a download becomes one.")
	} else if err != nil {
		return nil, result.Fail("unreadable_file", "The file was not read: %v.", err)
	}
	d, err := v.tools.cfg.Documents.Read(v.call.Context(), name, data)
	if refusal, ok := errors.AsType[*document.Error](err); ok {
		return nil, result.Fail(refusal.Code, "The file was not read: %s.", refusal.Reason)
	} else if err != nil {
		return nil, err
	}
	// A file of unknown origin is a site of its own, so that its values belong nowhere else.
	f := &file{Document: d, name: name, site: cmp.Or(info.Site, artifact.Scheme+name)}
	if f.isTable() {
		for _, p := range f.Parts {
			v.maskAcrossCells(f, p)
		}
		return f, nil
	}
	pieces := make([]mask.Piece, len(f.Parts))
	for i, p := range f.Parts {
		pieces[i] = mask.Piece{Text: p.Text, Gap: mask.BoxGap}
	}
	v.call.Masker.Tokens(pieces, f.site)
	filter := view.Filter{Masker: v.call.Masker, Detector: v.call.Filter.Detector, Site: f.site}
	for i, text := range v.maskSplit(pieces, f.site) {
		f.Parts[i].Text = filter.Text(text)
	}
	f.flagged = filter.Flagged
	return f, nil
}

// maskSplit returns the pieces' texts, with the values masked that lie in several lines or pieces.
func (v Viewer) maskSplit(pieces []mask.Piece, site string) []string {
	masked := mask.Replace(pieces, v.call.Masker.Split(pieces, site), func(c mask.Cut) string { return c.Placeholder })
	texts := make([]string, len(pieces))
	for i, p := range pieces {
		texts[i] = cmp.Or(masked[i], p.Text)
	}
	return texts
}

// maskAcrossCells masks the values that no one cell holds whole.
func (v Viewer) maskAcrossCells(f *file, p document.Part) {
	const rowsAtOnce = 500
	var headings []string
	if p.Header >= 0 {
		headings = p.Rows[p.Header]
	}
	for rows := range slices.Chunk(p.Rows, rowsAtOnce) {
		var pieces []mask.Piece
		for _, row := range rows {
			v.maskAcrossSeparators(row, f.Separator)
			for i, cell := range row {
				piece := mask.Piece{Text: cell, Gap: mask.BoxGap}
				if i == 0 && len(row) > 1 {
					piece.Gap = mask.TableGap
				}
				if i < len(headings) {
					piece.Label = headings[i]
				}
				pieces = append(pieces, piece)
			}
		}
		texts := v.maskSplit(pieces, f.site)
		for _, row := range rows {
			texts = texts[copy(row, texts):]
		}
	}
}

// maskAcrossSeparators masks the cells into which a CSV file's separator has cut a secret of the vault.
func (v Viewer) maskAcrossSeparators(row []string, separator string) {
	line := strings.Join(row, separator)
	if separator == "" || !v.call.Masker.Withholds(line) {
		return
	}
	spans, start := v.call.Masker.Spans(line), 0
	for i, cell := range row {
		end := start + len(cell)
		if slices.ContainsFunc(spans, func(s [2]int) bool { return s[0] < end && s[1] > start && (s[0] < start || s[1] > end) }) {
			row[i] = events.SecretPlaceholder
		}
		start = end + len(separator)
	}
}

// filePage is one budget of a file, from a place in one of its parts. What a client must not lose comes before the result.
func (v Viewer) filePage(f *file, part int, at view.Position, budget int) result.Object {
	v.call.Filter.Site = f.site
	v.call.Filter.Flagged += f.flagged
	o := result.Object{}.With("format", result.Clean{Value: f.Format}).With("security_flags", []string{})
	if part == 0 && at == (view.Position{}) {
		o = o.Join(f.summary())
	}
	sections := []result.Object{}
	for left := budget; part < len(f.Parts); part, at = part+1, (view.Position{}) {
		flagged := v.call.Filter.Flagged
		section, next := v.fileSection(f, part, at, left)
		cost, marks := v.cost(section), partMarks(at, next)
		if len(sections) > 0 && (marks != nil || cost > left || !f.isTable() && next.Index < f.length(part)) {
			v.call.Filter.Flagged = flagged
			break
		}
		o, sections, left, at = o.Join(marks), append(sections, section), left-cost, next
		if at.Index < f.length(part) {
			break
		}
	}
	if part < len(f.Parts) {
		o = o.With("next_cursor", result.Clean{Value: fmt.Sprintf("%s%d.%d.%d.%d", fileCursor, v.tools.files.serial(f), part, at.Index, at.Offset)}).
			With("left", result.Clean{Value: f.left(part, at.Index)})
	}
	var value any = sections
	switch f.Format {
	case document.Text:
		value = sections[0].Get("text")
	case document.CSV:
		value = sections[0].Get("rows")
		if above := sections[0].Get("above"); above != nil {
			o = o.With("above", result.Clean{Value: above})
		}
	}
	return o.With("result", result.Clean{Value: value}).Untrusted()
}

// summary is what only the first result of a file says.
func (f *file) summary() (o result.Object) {
	switch f.Format {
	case document.CSV:
		o = o.With("separator", f.Separator).With("rows", f.length(0))
	case document.Workbook:
		o = o.With("sheets", len(f.Parts))
	case document.PDF:
		o = o.With("pages", len(f.Parts))
	}
	return o.WithText("note", strings.Join(f.Notes, " "))
}

func (f *file) left(part, at int) string {
	amount := -at
	for i := part; i < len(f.Parts); i++ {
		amount += f.length(i)
	}
	switch f.Format {
	case document.PDF:
		return fmt.Sprintf("%d more pages", len(f.Parts)-part)
	case document.Workbook:
		return fmt.Sprintf("%d more rows in %d sheets", amount, len(f.Parts)-part)
	case document.CSV:
		return fmt.Sprintf("%d more rows", amount)
	}
	return fmt.Sprintf("%d more bytes", amount)
}

// fileSection is as much of one part as fits a budget, filtered, and the row or byte at which to go on.
func (v Viewer) fileSection(f *file, part int, at view.Position, budget int) (o result.Object, next view.Position) {
	p := f.Parts[part]
	if !f.isTable() {
		text := v.head(p.Text[at.Index:], budget)
		next.Index = at.Index + len(text)
		return o.With("page", part+1).With("text", v.call.Masker.Text(text, f.site)), next // a secret may have been learnt since
	}
	o = o.With("sheet", view.Clip(v.call.Filter.Text(p.Name), maxHeading))
	if p.Hidden {
		o = o.With("hidden", true)
	}
	titles := p.Rows[:p.Body]
	if p.Header >= 0 && p.Body < len(p.Rows) { // a header with no rows under it would not show as their keys
		titles = p.Rows[:p.Header]
	}
	if at == (view.Position{}) && len(titles) > 0 {
		o = o.With("above", v.titleRows(titles))
	}
	rows, next := v.fileRows(p, at, max(budget-v.cost(o)-leastBudget, leastBudget))
	return o.With("rows", rows), next
}

// titleRows filters the rows above a table. In those, a cell is named by the one before it.
func (v Viewer) titleRows(rows [][]string) (lines []string) {
	for _, row := range rows {
		var cells []string
		name := ""
		for _, cell := range row {
			if cell != "" {
				cells, name = append(cells, v.call.Filter.Field(name, cell)), cell
			}
		}
		lines = append(lines, view.Clip(strings.Join(cells, " | "), maxAbove))
	}
	return lines
}

// fileRows gives rows as a page's table is given. A row that is longer than the header has further keys of its own.
func (v Viewer) fileRows(p document.Part, at view.Position, budget int) (rows []result.Object, next view.Position) {
	var headings []string
	if p.Header >= 0 {
		headings = p.Rows[p.Header]
	}
	body := p.Rows[p.Body+at.Index:]
	body = body[:min(len(body), budget/max(len(headings), 1)+1)] // each key costs a token
	e, width := &extraction{ragged: true}, len(headings)
	for _, row := range body {
		values := make([]*extract.Value, max(len(row), len(headings)))
		for i := range values {
			values[i] = &extract.Value{}
			if i < len(row) {
				values[i].Text = row[i]
			}
		}
		if len(row) == 2 && !strings.Contains(row[0], " ") { // a list of names and values
			values[1].Names = row[:1]
		}
		e.items, width = append(e.items, values), max(width, len(row))
	}
	names, shown := make([]string, width), make([]string, width)
	for i, heading := range headings {
		names[i], shown[i] = view.Clip(heading, maxHeading), view.Clip(strings.Join(strings.Fields(v.call.Filter.Text(heading)), " "), maxHeading)
	}
	for i, key := range extract.Keys(shown) {
		e.columns = append(e.columns, column{key: key, name: names[i]})
	}
	rows, next = v.extractItems(e, view.Position{Offset: at.Offset}, budget)
	next.Index += at.Index
	return rows, next
}
