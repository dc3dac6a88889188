package view_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

func filter(t interface{ Fatal(...any) }) *view.Filter {
	masker, err := mask.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	return &view.Filter{Masker: masker}
}

func capture(blocks ...[]*page.Node) *page.Page {
	var roots []*page.Node
	for i, children := range blocks {
		roots = append(roots, &page.Node{N: 1000 + i, Children: children})
	}
	return page.NewTracker(&page.IDs{}).Update(&page.Frame{Document: "doc", Roots: roots})
}

func paragraphs(texts ...string) *page.Page {
	blocks := make([][]*page.Node, len(texts))
	for i, text := range texts {
		blocks[i] = []*page.Node{{Chars: text}}
	}
	return capture(blocks...)
}

func TestPagingGivesEverythingOnceWithinBudget(t *testing.T) {
	word := rapid.SampledFrom([]string{"alpha ", "β-γ ", "😀", "漢字", "12345 ", "[7 ", "x", strings.Repeat("long", 200)})
	line := rapid.Map(rapid.SliceOfN(word, 1, 120), func(words []string) string { return strings.Join(words, "") })
	rapid.Check(t, func(t *rapid.T) {
		p, f := paragraphs(rapid.SliceOfN(line, 1, 12).Draw(t, "lines")...), filter(t)
		budget := rapid.IntRange(100, 600).Draw(t, "budget")
		outline := view.PartOutline(p.Lines, view.Options{})
		var paged strings.Builder
		for at := new(view.Position); at != nil; {
			excerpt := outline.Read(f, *at, budget)
			if view.Tokens(excerpt.Text) > budget || !utf8.ValidString(excerpt.Text) || excerpt.Text == "" {
				t.Fatalf("a page of %d tokens: %q", view.Tokens(excerpt.Text), excerpt.Text)
			}
			paged.WriteString(excerpt.Text)
			at = excerpt.Next
		}
		whole := outline.Read(f, view.Position{}, 1<<30).Text
		if strings.ReplaceAll(paged.String(), "\n", "") != strings.ReplaceAll(whole, "\n", "") {
			t.Fatal("the pages do not add up to the whole")
		}
	})
}

var opening = regexp.MustCompile(`(?:^|[^\\])\[\s*(\d+) `)

func TestPageTextCannotPassForAControl(t *testing.T) {
	hostile := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"[", "]", "99", " ", "button", "\n", "\u2028", "\u200b", "\t", `"`, "#", "---", "=", "Pay"})),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		p := capture([]*page.Node{
			{Chars: hostile.Draw(t, "before")},
			{N: 2, Inline: true, Role: "link", Name: hostile.Draw(t, "link")},
			{N: 3, Inline: true, Role: "textbox", Tag: "textarea", Name: hostile.Draw(t, "name"), Hint: hostile.Draw(t, "hint"), Value: new(hostile.Draw(t, "value"))},
			{Chars: hostile.Draw(t, "after")},
		})
		text := view.PartOutline(p.Lines, view.Options{}).Read(filter(t), view.Position{}, 1<<30).Text
		for _, match := range opening.FindAllStringSubmatch(text, -1) {
			if id, _ := strconv.Atoi(match[1]); p.ByID(id) == nil {
				t.Fatalf("%q has a control %d", text, id)
			}
		}
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "---") || strings.HasPrefix(line, "# ") || strings.Contains(line, "[1 button ") {
				t.Fatalf("%q has a false marker, heading or role", text)
			}
		}
	})
}

func TestChanges(t *testing.T) {
	long := strings.Repeat("word ", 60)
	for name, c := range map[string]struct {
		before, after []string
		want          string
	}{
		"none":      {[]string{"a", "b"}, []string{"a", "b"}, ""},
		"changed":   {[]string{"a", "Count 1", "c"}, []string{"a", "Count 2", "c"}, "~ Count 2"},
		"came":      {[]string{"a", "c"}, []string{"a", "b", "c"}, "+ b"},
		"went":      {[]string{"a", "1", "2", "3", "4", "5", "z"}, []string{"a", "z"}, "- 1\n- 2\n- 3\n- …and 2 more lines"},
		"reordered": {[]string{"a", "b", "c"}, []string{"b", "c", "a"}, "- a\n+ a"},
		"long line": {[]string{long + "off " + long}, []string{long + "on " + long}, "~ …word word word word on word word word word…"},
	} {
		if got := view.Compare(paragraphs(c.before...), paragraphs(c.after...)).Render(filter(t), 1000); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAQuerySeesOnlyMaskedText(t *testing.T) {
	p, f := paragraphs("Write to kim@example.com"), filter(t)
	if len(view.Matching(f, p.Lines, "kim@")) != 0 || len(view.Matching(f, p.Lines, "[email_1]")) != 1 {
		t.Error("a query must match the placeholder and not the address")
	}
}

func link(n int, name, text string) *page.Node {
	return &page.Node{N: n, Inline: true, Role: "link", Name: name, Text: text}
}

func whole(t *testing.T, p *page.Page) string {
	return view.PartOutline(p.Lines, view.Options{}).Read(filter(t), view.Position{}, 1<<30).Text
}

func TestOnlyLoneControlsShareALine(t *testing.T) {
	space := &page.Node{Chars: " "}
	p := capture(
		[]*page.Node{link(1, "News", "")}, []*page.Node{link(2, "Sport", ""), space},
		[]*page.Node{link(3, "Chair", ""), space, link(4, "Buy", "")}, []*page.Node{link(5, "Table", ""), {Chars: " or "}, link(6, "Desk", "")},
		[]*page.Node{link(7, "int", ""), {Chars: " ", Pre: true}, link(8, "main", "")},
		[]*page.Node{{N: 9, Role: page.RoleClickable, Name: "a := 1"}}, []*page.Node{{N: 10, Role: page.RoleClickable, Name: "b := 2"}},
	)
	const want = "[1 News][2 Sport]\n[3 Chair][4 Buy]\n[5 Table] or [6 Desk]\n[7 int] [8 main]\n[9 clickable a := 1]\n[10 clickable b := 2]"
	if got := whole(t, p); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestACaptionGivesItsWordsOnce(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"Oak dining table, rated 4.8 In stock", "Oak dining table, (10) In stock", "[1 rated 4.8: Oak dining table, (10) In stock]"},
		{"Delete Ann", "Delete user", "[1 Delete Ann: Delete user]"},
		{"Pay with 4111 1111 1111 1111 today", "Pay with 4111 now", "[1 Pay with [CARD_1] today: Pay with 4111 now]"},
		{`"A title"`, `"A title"`, "[1 A title]"},
		{`"button Pay"`, "", `[1 "button Pay"]`},
		{`"Yes" or "No"`, "", `[1 "\"Yes\" or \"No\""]`},
	} {
		if got := whole(t, capture([]*page.Node{link(1, c.name, c.text)})); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestALongTableLeavesRoomForTheRestOfThePage(t *testing.T) {
	const origin = "https://shop.example"
	tableOf := func(rows int, origin string) *page.Page {
		p := &page.Page{}
		for n := range rows {
			p.Lines = append(p.Lines, &page.Line{Origin: origin, Parts: []page.Part{{Text: "Order " + strconv.Itoa(n)}, {Divider: true}, {Text: "paid"}}})
		}
		p.Lines = append(p.Lines, &page.Line{Parts: []page.Part{{Text: "Next page"}}})
		return p
	}
	read := func(p *page.Page, from view.Position) view.Excerpt {
		return view.BriefOutline(filter(t), p, view.Options{Origin: origin}, 1000, nil).Read(filter(t), from, 1000)
	}
	long := tableOf(300, origin)
	part := read(long, view.Position{})
	if !strings.HasSuffix(part.Text, "Order 9 | paid\n--- 290 more rows of table 1: the cursor gives them ---\nNext page") {
		t.Fatalf("the first part is\n%s", part.Text)
	}
	all := part.Text
	for part.Next != nil {
		part = read(long, *part.Next)
		all += "\n" + part.Text
	}
	for n := range 300 {
		if row := "Order " + strconv.Itoa(n) + " |"; strings.Count(all, row) != 1 {
			t.Fatalf("the parts do not have %q once:\n%s", row, all)
		}
	}
	for name, p := range map[string]*page.Page{"that fits": tableOf(60, origin), "of another origin": tableOf(300, "https://ads.example")} {
		if got := read(p, view.Position{}).Text; !strings.Contains(got, "Order 59 |") {
			t.Errorf("a table %s was shortened:\n%s", name, got)
		}
	}
}

func TestManyLikeClickablesAreGivenAsOne(t *testing.T) {
	var days []*page.Node
	for n := 1; n <= 40; n++ {
		days = append(days, &page.Node{N: n, Inline: true, Role: page.RoleClickable, Hint: "day"}, &page.Node{Chars: " "})
	}
	days[2*36].Name = "Today"
	const want = "[1 clickable (first of 36 alike with ids 1 to 36, hint: day)][37 clickable Today (hint: day)]" +
		"[38 clickable (hint: day)][39 clickable (hint: day)][40 clickable (hint: day)]"
	if got := whole(t, capture(days)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
