package extract

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func load(t *testing.T, name, content string) (Library, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load([]string{path})
}

func TestAFileIsOneRuleOrSeveral(t *testing.T) {
	rows := Rule{Selector: "tr", Fields: []Field{{Name: "z", Selector: "td"}, {Name: "a"}, {Name: "id", Attribute: "id"}}}
	const body = `{"selector":"tr","fields":{"z":"td","a":"&","id":"@id"}}`
	for _, content := range []string{body, "\ufeff\r\n" + body, `{"items":` + body + `}`, `{"rows":` + body + `,"table":{"table":"#t"}}`} {
		if library, err := load(t, "rows.json", content); err != nil || !reflect.DeepEqual(library["rows"], rows) {
			t.Errorf("%s gave %+v, %v", content, library["rows"], err)
		}
	}
}

func TestAnErrorNamesTheFileTheKeyAndWhatWasExpected(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"selector\": \"a\",\n}":        "line 3: expected JSON",
		`[]`:                                "expected an object",
		`{}`:                                `"selector": missing`,
		`{"Selector":"a"}`:                  `"Selector": unknown key; expected selector`,
		`{"selector":"a","selector":"b"}`:   `"selector": given twice`,
		`{"selector":"a","fields":{}}`:      `"fields": expected 1 to 100`,
		`{"table":"t","attribute":"a"}`:     `"table": expected no other key`,
		`{"items":{"selector":"a"}}`:        `"items": "fields": missing`,
		`{"mine":{"selector":7}}`:           `rule "mine": "selector": expected a string`,
		`{"headings":{"selector":"h1"}}`:    `rule "headings": expected a name that no other rule has`,
		`{"selector":"a","fields":{"x":1}}`: `"fields": "x": expected a CSS selector`,
	} {
		if _, err := load(t, "bad.json", content); err == nil || !strings.Contains(err.Error(), "bad.json: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", content, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"items":{"selector":"tr","fields":{"a":"@id"}}}`)
	f.Add(`{"a":{"table":"t"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		library := Library{}
		if library.addFile("name", []byte(text)) != nil {
			return
		}
		for _, r := range library {
			if r.Selector == "" || r.Fields != nil && (r.Table || r.Attribute != "") {
				t.Fatalf("%s gave %+v", text, r)
			}
		}
	})
}

func TestKeysAreDistinctAndKeepEveryHeading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		headings := rapid.SliceOf(rapid.SampledFrom([]string{"", "A", "A_2", "column_1", "column_2", "B"})).Draw(t, "headings")
		keys := Keys(headings)
		for i, heading := range headings {
			first := heading != "" && slices.Index(headings, heading) == i
			if keys[i] == "" || slices.Index(keys, keys[i]) != i || first && keys[i] != heading {
				t.Fatalf("%q gave %q", headings, keys)
			}
		}
	})
}

// Any tiling of a grid by rectangles, written as rows of spanning cells, is laid out as that grid again.
func TestSpansAreLaidOutWhereTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 5
		var want [size][size]string
		rows := make([]Row, size)
		for y := range size {
			for x := range size {
				free := 0
				for x+free < size && want[y][x+free] == "" {
					free++
				}
				if free == 0 {
					continue
				}
				cell := Cell{Value: Value{Text: string(rune('a' + y*size + x))}, Cols: rapid.IntRange(1, free).Draw(t, "cols"), Rows: rapid.IntRange(1, size-y).Draw(t, "rows")}
				for i := range cell.Cols * cell.Rows {
					want[y+i/cell.Cols][x+i%cell.Cols] = cell.Text
				}
				rows[y].Cells = append(rows[y].Cells, cell)
			}
		}
		_, body, partial := Table(rows)
		for i := range size * size {
			if got := body[i/size][i%size].Text; got != want[i/size][i%size] || partial {
				t.Fatalf("place %d has %q in %q", i, got, want)
			}
		}
	})
}

func TestSpansAreBounded(t *testing.T) {
	rows := make([]Row, 50_000)
	rows[0].Cells = []Cell{{Cols: 1000}}
	if headings, body, partial := Table(rows); len(headings) != maxColumns || len(body)*maxColumns > maxSlots || !partial {
		t.Errorf("%d columns, %d rows, partial %t", len(headings), len(body), partial)
	}
}
