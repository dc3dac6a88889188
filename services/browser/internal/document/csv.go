package document

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"
)

// separators are in the order in which they win a tie. A comma is the likeliest to be part of a value.
const separators = "\t;|,"

func (d *Document) readCSV(ctx context.Context, text string) error {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	separator, text := declaredSeparator(text)
	if separator == 0 {
		separator = guessSeparator(text)
	}
	t, misquoted := table{tally: &tally{}}, 0
	for cells, wellQuoted := range records(text, separator) {
		if err := errors.Join(ctx.Err(), t.add(cells)); err != nil {
			return err
		}
		if !wellQuoted {
			misquoted++
		}
	}
	if misquoted > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("A quotation mark does not end its cell in %d of its lines, which were split at every separator.", misquoted))
	}
	d.Format, d.Separator, d.Parts = CSV, string(separator), []Part{t.part()}
	return nil
}

// declaredSeparator takes off a first line such as "sep=;", which Excel understands.
func declaredSeparator(text string) (separator rune, rest string) {
	line, rest, _ := strings.Cut(text, "\n")
	declared, ok := strings.CutPrefix(strings.ToLower(strings.Trim(line, "\"\r")), "sep=")
	separator, size := utf8.DecodeRuneInString(declared)
	if !ok || strings.Trim(declared[size:], " \t"+string(separator)) != "" || strings.ContainsRune("\"\r\uFFFD", separator) {
		return 0, text
	}
	return separator, rest
}

// guessSeparator picks the one that splits the most of the first rows, and into the same number of cells.
func guessSeparator(text string) rune {
	const sampleBytes = 256 << 10
	best, bestScore := ',', 0
	for _, separator := range separators {
		widths, split, unsplit, usual := map[int]int{}, 0, 0, 0
		for cells, wellQuoted := range records(text[:min(len(text), sampleBytes)], separator) {
			if len(cells) > 1 && wellQuoted {
				widths[len(cells)]++
				split, usual = split+1, max(usual, widths[len(cells)])
			} else if split > 0 && len(cells) > 0 { // before that, it may be a title
				unsplit++
			}
			if split+unsplit == sampleRows {
				break
			}
		}
		score := split + usual - unsplit
		if split > unsplit && score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

// records yields each record, and nil for an empty line. A quotation mark that is not closed where its cell ends
// would swallow the lines after it, so its line is split plainly, and yielded with false.
func records(text string, separator rune) iter.Seq2[[]string, bool] {
	read := func(text string, bareQuotes bool) (cells []string, rest string, err error) {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = separator, bareQuotes, separator != '\t' && separator != ' '
		cells, err = r.Read()
		return cells, text[r.InputOffset():], err
	}
	return func(yield func([]string, bool) bool) {
		for text != "" {
			line, rest, _ := strings.Cut(text, "\n")
			var (
				cells []string
				err   error
			)
			if strings.Contains(line, `"`) {
				quoted, after, quoteErr := read(text, false)
				if errors.Is(quoteErr, csv.ErrBareQuote) { // as in 5" nail
					quoted, after, quoteErr = read(text, true)
				}
				err = quoteErr
				if err == nil {
					cells, rest = quoted, after
				}
			}
			if cells == nil && strings.TrimSpace(line) != "" {
				cells = strings.Split(line, string(separator))
			}
			if !yield(cells, err == nil) {
				return
			}
			text = rest
		}
	}
}
