package document

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// numberFormat is as much of a cell's format as changes what its number means. Rounding, grouping and currency signs do not.
type numberFormat struct {
	date, clock, duration, percent bool
	digits                         string // such as 00000 or 000-00-0000, for a code that is stored as a number
}

// builtInFormat knows the formats that a file names by number alone (ECMA-376, part 1, 18.8.30).
func builtInFormat(id string) numberFormat {
	n, _ := strconv.Atoi(id) // 0 is the general format
	clock := n >= 18 && n <= 21 || n == 32 || n == 33 || n == 45 || n == 47
	return numberFormat{
		percent: n == 9 || n == 10, duration: n == 46, clock: clock || n == 22,
		date: !clock && (n >= 14 && n <= 22 || n >= 27 && n <= 36 || n >= 50 && n <= 58),
	}
}

func parseFormat(code string) (f numberFormat) {
	const maxCode = 255
	code = strings.ToLower(code[:min(len(code), maxCode)])
	plain := strings.NewReplacer(`\`, "", `"`, "").Replace(code)
	if strings.Count(plain, "0") > 1 && strings.Trim(plain, "0-() ") == "" {
		return numberFormat{digits: plain}
	}
	var symbols string // without literal text, colours and conditions
	for code = strings.ReplaceAll(code, "general", ""); code != "" && code[0] != ';'; {
		c, rest := code[0], code[1:]
		switch c {
		case '"':
			_, rest, _ = strings.Cut(rest, `"`)
		case '[':
			var inside string
			inside, rest, _ = strings.Cut(rest, "]")
			f.duration = f.duration || inside != "" && strings.Trim(inside, "hms") == ""
		case '\\', '_', '*':
			rest = rest[min(1, len(rest)):]
		default:
			symbols += string(c)
		}
		code = rest
	}
	f.percent = strings.Contains(symbols, "%")
	if !strings.Contains(symbols, "#") { // an amount may have a currency's letters beside it
		f.clock = strings.ContainsAny(symbols, "hs")
		f.date = strings.ContainsAny(symbols, "yd") || !f.clock && strings.Contains(symbols, "m")
	}
	return f
}

// show writes dates as ISO 8601 does, and numbers with a point and the 15 digits that a spreadsheet keeps.
func (f numberFormat) show(stored string, from1904 bool) string {
	const lastDay = 2958466 // the end of 9999
	n, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	switch {
	case err != nil:
		return stored
	case f.duration && n >= 0 && n < lastDay:
		seconds := int64(math.Round(n * 86400))
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	case (f.date || f.clock) && n >= 0 && n < lastDay:
		return f.showTime(n, from1904)
	case f.percent:
		return decimal(n*100) + "%"
	case f.digits != "" && n >= 0 && n == math.Trunc(n):
		digits := fmt.Sprintf("%0*.0f", strings.Count(f.digits, "0"), n)
		if len(digits) == strings.Count(f.digits, "0") {
			shown := []byte(f.digits)
			for i, c := range shown {
				if c == '0' {
					shown[i], digits = digits[0], digits[1:]
				}
			}
			return string(shown)
		}
	case strings.Trim(stored, "-0123456789") == "":
		return stored // a long id keeps every digit
	}
	return decimal(n)
}

func (f numberFormat) showTime(days float64, from1904 bool) string {
	start := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		start = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 60 { // spreadsheets count a 29 February 1900
		start = start.AddDate(0, 0, 1)
	}
	t := time.Unix(start.Unix()+int64(math.Round(days*86400)), 0).UTC()
	switch {
	case !f.date:
		return t.Format(time.TimeOnly)
	case !f.clock:
		return t.Format(time.DateOnly)
	}
	return t.Format(time.DateTime)
}

func decimal(n float64) string {
	short := strconv.FormatFloat(n, 'g', 15, 64)
	if math.Abs(n) >= 1e21 || math.Abs(n) < 1e-9 {
		return short
	}
	n, _ = strconv.ParseFloat(short, 64) // our own text
	return strconv.FormatFloat(n, 'f', -1, 64)
}
