package document

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// sketch writes a document on one line. In a table, ^ leads a row above it and # its header.
func sketch(d *Document) string {
	var parts []string
	for _, p := range d.Parts {
		var lines []string
		if p.Name != "" {
			lines = append(lines, fmt.Sprintf("%s hidden=%t", p.Name, p.Hidden))
		}
		for i, row := range p.Rows {
			mark := ""
			if i == p.Header {
				mark = "#"
			} else if i < p.Body {
				mark = "^"
			}
			lines = append(lines, mark+strings.Join(row, "¦"))
		}
		parts = append(parts, strings.Join(lines, " / ")+p.Text)
	}
	return strings.Join(parts, " // ")
}

func (r Reader) gives(t *testing.T, name, data, want, note string) {
	t.Helper()
	d, err := r.Read(t.Context(), name, []byte(data))
	if err != nil {
		t.Errorf("%s %.60q: %v", name, data, err)
	} else if notes := strings.Join(d.Notes, " "); sketch(d) != want || !strings.Contains(notes, note) || note == "" && notes != "" {
		t.Errorf("%s %.60q:\n got %q %q\nwant %q %q", name, data, sketch(d), notes, want, note)
	}
}

func (r Reader) refuses(t *testing.T, name, data, code, reason string) {
	t.Helper()
	_, err := r.Read(t.Context(), name, []byte(data))
	if e, ok := errors.AsType[*Error](err); !ok || e.Code != code || !strings.Contains(e.Reason, reason) {
		t.Errorf("%s: got %v, want %s with %q", name, err, code, reason)
	}
}

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	testkit.Must(t, err)
	return string(data)
}

func TestCSVAsUsersHaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Name\tCity\r\nZoë\tKöln\r\n")
	testkit.Must(t, err)
	for data, want := range map[string]string{
		"":                                       "",
		"a,b":                                    "#a¦b",
		"\uFEFFa,b\r\n1,2\r\n":                   "#a¦b / 1¦2",
		"a,b\r1,2\r":                             "#a¦b / 1¦2",
		utf16:                                    "#Name¦City / Zoë¦Köln",
		"Item;Net;Tax\nSaw;1,5;0,3\nAwl;2,5;0,5": "#Item¦Net¦Tax / Saw¦1,5¦0,3 / Awl¦2,5¦0,5",
		"Name, first;Sum\nDoe, J;1":              "#Name, first¦Sum / Doe, J¦1",
		"a,b\nx\x00,2":                           "#a¦b / x¦2",
		"a|b\nx, y|2":                            "#a¦b / x, y¦2",
		"id,tags\n1,a;b;c\n2,d;e;f":              "#id¦tags / 1¦a;b;c / 2¦d;e;f",
		"sep=:\r\na:b\r\n1,5:2":                  "#a¦b / 1,5¦2",
		"\"sep=;\"\na,b;c":                       "#a,b¦c",
		"a,b\n\"x\n\ny, \"\"z\"\"\",2\n3,4":      "#a¦b / x\n\ny, \"z\"¦2 / 3¦4",
		"a, b\n1, \"x, y\"":                      "#a¦b / 1¦x, y",
		"a,b\n5\" nail,\"x,y\"":                  "#a¦b / 5\" nail¦x,y",
		"a,b,c\n1\n1,2,3,4\n,,\n\n,2,,":          "#a¦b¦c / 1 / 1¦2¦3¦4 / ¦2",
		"name,city\nKim,Oslo,north\nLee,Rome":    "#name¦city / Kim¦Oslo¦north / Lee¦Rome",
		"Sales, March\n\nItem;Qty\nSaw;1":        "^Sales, March / #Item¦Qty / Saw¦1",
		"Report,,\nby Kim,,\n,,\na,b,c\n1,2,3":   "^Report / ^by Kim / #a¦b¦c / 1¦2¦3",
		"Account:,123\nFrom:,2024-01-01\n\nDay,Sum\nMon,1": "^Account:¦123 / ^From:¦2024-01-01 / #Day¦Sum / Mon¦1",
		"Exported,2024-01-01\na,b,c\n1,2,3":                "^Exported¦2024-01-01 / #a¦b¦c / 1¦2¦3",
		"Owner,Kim\n\na,b,c\nx,y,z":                        "^Owner¦Kim / #a¦b¦c / x¦y¦z",
		"a,b\nx,y\n\nz,w\nu,v":                             "#a¦b / x¦y / z¦w / u¦v",
		",x\n0,1\n1,2":                                     "#¦x / 0¦1 / 1¦2",
		",a,b\nx,y,z\nu,v,w":                               "#¦a¦b / x¦y¦z / u¦v¦w",
		"Region,2023,2024\nNorth,1,2":                      "#Region¦2023¦2024 / North¦1¦2",
		"Size,10,20\nSaw,1,2\n\nAwl,n/a,n/a\nAxe,1,2":      "#Size¦10¦20 / Saw¦1¦2 / Awl¦n/a¦n/a / Axe¦1¦2",
		"1,Saw\n2,Awl":                                     "1¦Saw / 2¦Awl",
		"Saw,12.50\nAwl,3":                                 "Saw¦12.50 / Awl¦3",
		"Notes\none; two\nthree\nfour":                     "#Notes / one; two / three / four",
		"Guests\n\nName\nKim":                              "^Guests / #Name / Kim",
		"<!DOCTYPE html><p>Sign in, please":                "<!DOCTYPE html><p>Sign in, please",
	} {
		Reader{}.gives(t, "x.CSV", data, want, "")
	}
	Reader{}.gives(t, "x.csv", "a;b\nZo\xeb;\x805", "#a¦b / Zoë¦€5", "Windows-1252")
	Reader{}.gives(t, "x.csv", "a,b\n\"Big\" box,1\n\"open,2\nlast,3", "#a¦b / \"Big\" box¦1 / \"open¦2 / last¦3", "2 of its lines")
	Reader{}.gives(t, "x.xls", "a\tb\n1\t2", "#a¦b / 1¦2", "")
	Reader{}.gives(t, "x.txt", "a,b\r\n  %PDF- é", "a,b\n  %PDF- é", "")
}

func TestWrittenCSVIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(2, 6).Draw(t, "width")
		cell := rapid.StringMatching(`[a-zé0-9]([a-z0-9,;|"\t\n ]{0,6}[a-z0-9])?`)
		rows := append([][]string{strings.Fields("a b c d e f")[:width]}, rapid.SliceOfN(rapid.SliceOfN(cell, width, width), 1, 20).Draw(t, "rows")...)
		var text bytes.Buffer
		text.WriteString(rapid.SampledFrom([]string{"", "Title\n", "Title\n\n"}).Draw(t, "title"))
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(separators)).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		d, err := Reader{}.Read(context.Background(), "x.csv", text.Bytes())
		if err != nil || d.Parts[0].Header < 0 || !reflect.DeepEqual(d.Parts[0].Rows[d.Parts[0].Header:], rows) {
			t.Fatalf("%q gives %+v, %v", &text, d, err)
		}
	})
}

// book returns a workbook whose one sheet has some XML. The string 0 has 30,000 bytes.
func book(t testing.TB, sheet string) string {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for name, content := range map[string]string{
		"xl/workbook.xml":            `<x:workbook><x:sheet name="S" r:id="a"/></x:workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationship Id="a" Target="/xl/s.xml"/><Relationship Type="x/sharedStrings" Target="t.xml"/>`,
		"xl/s.xml":                   sheet,
		"xl/t.xml":                   "<si><t>" + strings.Repeat("x", 30_000) + "</t></si>",
	} {
		f, err := w.Create(name)
		testkit.Must(t, err)
		_, err = io.WriteString(f, content)
		testkit.Must(t, err)
	}
	testkit.Must(t, w.Close())
	return data.String()
}

const inlineSheet = `<row><c t="inlineStr"><is><t>東京</t><rPh><t>とうきょう</t></rPh></is></c></row><row r="1048576"><c><v>4111111111111111</v></c><c r="XFD9" s="3"/></row>`

// orders.xlsx was written by XlsxWriter, and uncomputed.xlsx by openpyxl.
func TestWorkbooks(t *testing.T) {
	Reader{}.gives(t, "orders", sample(t, "orders.xlsx"), "Orders hidden=false / ^Orders of March / ^Account:¦4711 / #Item¦Ordered¦Price¦Tax¦Zip¦Paid¦Total / "+
		"Big saw¦2024-03-05¦1234.5¦7.5%¦00501¦TRUE¦2469 / Awl\nsmall¦2024-03-06 14:30:00¦0.3¦¦¦¦#DIV/0! // "+
		"Hours hidden=true / #¦Who¦From¦Worked / ¦kim@example.com¦09:00:00¦36:00:00 // Empty hidden=false", "")
	Reader{}.gives(t, "x.xlsx", sample(t, "uncomputed.xlsx"), "Sheet hidden=false / #Day¦Sum / 2024-03-05¦=SUM(1,2)", "no result for 1 of its formulas")
	Reader{}.gives(t, "x.xlsx", book(t, inlineSheet), "S hidden=false / #東京 / 4111111111111111", "")
}

func TestWhatCannotBeReadIsRefusedWithItsCause(t *testing.T) {
	const ole = "\xd0\xcf\x11\xe0"
	for _, c := range []struct{ name, data, code, reason string }{
		{"rows.csv", strings.Repeat("a\n", maxRows+1), "too_large", "200000 rows"},
		{"wide.csv", strings.Repeat("a,", maxColumns+1), "too_large", "1000 columns"},
		{"cells.csv", strings.Repeat(strings.Repeat(",", 999)+"a\n", 2001), "too_large", "2000000 cells"},
		{"wide.xlsx", book(t, `<row><c r="XFDXFDXFDXFDXFDXFD1"><v>1</v></c></row>`), "too_large", "1000 columns"},
		{"packed.xlsx", book(t, strings.Repeat(" ", maxUnpackedBytes)), "too_large", "when unpacked"},
		{"cell.xlsx", book(t, "<v>"+strings.Repeat("1", 2*maxTokenBytes)), "too_large", "in one cell"},
		{"repeats.xlsx", book(t, strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 1000)), "too_large", "bytes of text"},
		{"string.xlsx", book(t, `<row><c t="s"><v>1</v></c></row>`), "unreadable_file", "damaged"},
		{"cut.xlsx", sample(t, "orders.xlsx")[:2000], "unreadable_file", "damaged"},
		{"old.xls", ole, "unreadable_file", ".xlsx or CSV"},
		{"locked.xlsx", ole + "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00", "encrypted_file", "password"},
		{"picture.csv", "\x89PNG\r\n\x1a\n\x00\x00", "unreadable_file", "not a CSV file"},
	} {
		Reader{}.refuses(t, c.name, c.data, c.code, c.reason)
	}
}

// The samples were written by ReportLab.
func TestPDFs(t *testing.T) {
	r := Reader{CacheDir: t.TempDir()}
	_, err := r.readPDF(t.Context(), []byte(testkit.PDF("x"))) // under the race detector, compiling takes longer than a file may
	testkit.Must(t, err)
	r.gives(t, "invoice", sample(t, "invoice.pdf"), "Invoice 17 for Müller\nSaw 12.50\nFilled in // ", "no text on 1 of its pages")
	r.gives(t, "x.pdf", sample(t, "no-copying.pdf"), "Statement", "")
	r.gives(t, "x.pdf", "\n"+testkit.PDF("a well-\nknown word", "two"), "a well-\nknown word // two", "")
	r.refuses(t, "locked.pdf", sample(t, "locked.pdf"), "encrypted_file", "password")
	r.refuses(t, "scan.pdf", testkit.PDF(""), "no_text", "scans")
	r.refuses(t, "cut.pdf", "%PDF-1.7\n", "unreadable_file", "damaged")
	r.refuses(t, "long.pdf", testkit.PDF(slices.Repeat([]string{"x"}, maxParts+1)...), "too_large", "1000 pages")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if d, err := r.readPDF(ctx, []byte(testkit.PDF(slices.Repeat([]string{"x"}, maxParts)...))); err == nil {
		t.Errorf("a cancelled read goes on, and gives %d pages", len(d.Parts))
	}
}

func checkParts(t *testing.T, d *Document) {
	for _, p := range d.Parts {
		if p.Body > len(p.Rows) || p.Rows != nil && p.Header >= p.Body || slices.ContainsFunc(p.Rows, func(row []string) bool { return row[len(row)-1] == "" }) {
			t.Errorf("the part is not well formed: %+v", p)
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("sep=;\nTitle\n\na;b\n\"x\n\";5\" y\n\"open")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := (Reader{}).Read(t.Context(), "x.csv", []byte(text)); err == nil {
			checkParts(t, d)
		}
	})
}

func FuzzWorkbook(f *testing.F) {
	f.Add(inlineSheet, `[$-409]d\/m "x" h:mm;@`, "45000.5")
	f.Add(`<row><c r="B2" t="b"><f>1</f></c></row>`, "000-00", "1e3")
	f.Fuzz(func(t *testing.T, sheet, format, number string) {
		if d, err := (Reader{}).Read(t.Context(), "x.xlsx", []byte(book(t, sheet))); err == nil {
			checkParts(t, d)
		}
		if number != "" && parseFormat(format).show(number, false) == "" {
			t.Errorf("%q hides %q", format, number)
		}
	})
}
