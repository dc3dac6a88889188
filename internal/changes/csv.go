package changes

import (
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var columns = []string{
	"time", "caller", "site", "does", "changed", "amount", "currency", "amount_guessed", "outcome", "status", "reason",
	"decision", "basis", "reviewer", "rule", "approval", "note", "driver", "task", "class", "action", "page", "session",
}

// WriteCSV writes a header and one row for each record, with times in UTC.
func WriteCSV(w io.Writer, records []Record) error {
	out := csv.NewWriter(w)
	_ = out.Write(columns) // out.Error has any failure
	for _, r := range records {
		amount, status := cmp.Or(r.Amount, &events.Money{}), ""
		if r.Status != 0 {
			status = strconv.Itoa(r.Status)
		}
		guessed := ""
		if amount.Guessed {
			guessed = "yes"
		}
		row := []string{
			r.Time.UTC().Format(time.RFC3339), r.Caller, r.Site, r.Does, strings.Join(r.Fields, " | "), amount.Value, amount.Currency, guessed, string(r.Outcome), status, r.Reason,
			r.Decision, string(r.Basis), r.Reviewer, r.Rule, r.Approval, r.Note, r.Driver, r.Task, string(r.Class), r.Action, r.Page, r.Session,
		}
		for i, text := range row {
			row[i] = cell(text)
		}
		_ = out.Write(row)
	}
	out.Flush()
	return out.Error()
}

// formula finds where a spreadsheet could start one: at the start of a cell, or after a semicolon, at which it splits lines in many regions.
var formula = regexp.MustCompile(`(^|;)([ "]*[=+\-@＝＋－＠])`)

// cell is text on one line, with an apostrophe before whatever a spreadsheet would run.
func cell(text string) string {
	return formula.ReplaceAllString(termtext.Line(text, math.MaxInt), "$1'$2")
}
