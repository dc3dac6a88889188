package oracle

import (
	"slices"
	"strings"
	"testing"
)

func TestMissingWords(t *testing.T) {
	for _, c := range []struct{ name, seen, outline, missing string }{
		{"text and names count", "Pay now or later", "# pay [1 button Now] or [2 later]", ""},
		{"each occurrence counts", "go go go", "go [1 go]", "go"},
		{"ids, roles and markers are not words", "7 button dialog image", "--- modal dialog ---\n[7 button OK] (image: cat)", "7 button dialog image"},
		{"escaped text is text", "7 button", `\[7 button OK]`, ""},
		{"a placeholder is not its value", "email 1 ann", "[EMAIL_1]", "email 1 ann"},
		{"each ideograph is a word", "新 闻 网", "[1 新闻]", "网"},
	} {
		got := Sight{Words: strings.Fields(c.seen)}.MissingWords(c.outline)
		if !slices.Equal(got, strings.Fields(c.missing)) {
			t.Errorf("%s: missing %q, want %q", c.name, got, c.missing)
		}
	}
}

func TestMissingControls(t *testing.T) {
	link := func(shown string, names ...string) Control { return Control{"link", shown, names} }
	for _, c := range []struct {
		name    string
		seen    []Control
		outline string
		missing int
	}{
		{"twins need one each", []Control{link("Edit"), link("Edit")}, "[1 Edit]", 1},
		{"plain text is no control", []Control{link("Edit")}, `Edit \[1 Edit]`, 1},
		{"a button is no link", []Control{link("Edit")}, "[1 button Edit]", 1},
		{"exact matches go first", []Control{link("Edit"), link("Edit all")}, "[1 Edit all] [2 Edit]", 0},
		{"brackets in quotes", []Control{link("a b")}, `[1 "a] b"]`, 0},
		{"an icon is known by a name", []Control{link("", "Home"), link("", "Cart")}, "[1 Home] [2 Help]", 1},
		{"a nameless control takes what is left", []Control{link(""), link("Help"), link("")}, "[1 Help] [2 link]", 1},
		{"a symbol is a name", []Control{link("", "¶"), link("", "×")}, "[1 ¶] [2 §]", 1},
		{"a masked label", []Control{link("ann example com")}, "[1 [EMAIL_1]]", 0},
	} {
		if got := (Sight{Controls: c.seen}).MissingControls(c.outline); len(got) != c.missing {
			t.Errorf("%s: missing %v, want %d", c.name, got, c.missing)
		}
	}
}
