package onstate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/pack"
	"github.com/dragonhead/dragon-head/internal/plugin"
	wasm "github.com/dragonhead/dragon-head/internal/plugin/plugintest"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/injection"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

func chain(t *testing.T, codes ...wasm.Code) Chain {
	var modules []addon.Module
	for i, code := range codes {
		m, err := wasm.New(t, fmt.Sprint("p", i), plugin.OnState, code).Compile("")
		testkit.Must(t, err)
		modules = append(modules, addon.Module{Module: m})
	}
	c := New(modules)
	t.Cleanup(c.Close)
	return c
}

func replacing(text, with string) wasm.Code {
	return slices.Concat(wasm.Replace(text, with), wasm.Echo)
}

func filter() *view.Filter {
	masker, _ := mask.New(nil)
	return &view.Filter{Masker: masker, Detector: injection.New(nil, false)}
}

func text(s string) page.Part { return page.Part{Text: s} }

func button(id int, name string, row ...string) page.Part {
	return page.Part{Control: &page.Control{ID: id, Row: row, Node: &page.Node{Role: "button", Tag: "button", Name: name, Text: name}}}
}

func line(parts ...page.Part) *page.Line { return &page.Line{Parts: parts} }

func pageOf(lines ...*page.Line) *page.Page {
	return &page.Page{URL: "https://shop.test/", Lines: lines}
}

// shows returns the outline that the agent would get, and fails if a plugin does.
func shows(t *testing.T, c Chain, p *page.Page) string {
	t.Helper()
	f := filter()
	seen, runs := c.Apply(t.Context(), f, p)
	for _, run := range runs {
		if run.Error != "" {
			t.Errorf("%+v", run)
		}
	}
	return view.PartOutline(seen.Lines, view.Options{}).Read(f, view.Position{}, 1<<30).Text
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%.500s\nwant\n%.500s", got, want)
	}
}

func TestAPluginThatChangesNothingChangesNothing(t *testing.T) {
	echo := chain(t, wasm.Echo)
	words := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"a ", "\x01", "é", `"`, "[1 x]", "kim@example.com "}).Draw(t, "word"), rapid.SampledFrom([]int{0, 1, 1, 2, 1700}).Draw(t, "times"))
	})
	rapid.Check(t, func(rt *rapid.T) {
		p, id := pageOf(), 0
		p.Title, p.URL = words.Draw(rt, "title"), p.URL+words.Draw(rt, "path")
		for range rapid.IntRange(1, 4).Draw(rt, "lines") {
			l := &page.Line{Heading: rapid.IntRange(0, 7).Draw(rt, "heading")}
			for range rapid.IntRange(1, 3).Draw(rt, "parts") {
				id++
				s := words.Draw(rt, "text") + "."
				field := button(id, s)
				field.Control.Value, field.Control.Href = &s, s
				l.Parts = append(l.Parts, rapid.SampledFrom([]page.Part{text(s), field, {Divider: true}, {Text: s, Image: true}}).Draw(rt, "part"))
			}
			p.Lines = append(p.Lines, rapid.SampledFrom([]*page.Line{l, l, {Marker: "frame"}}).Draw(rt, "line"))
		}
		if seen, runs := echo.Apply(t.Context(), filter(), p); runs[0].Error != "" || !slices.Equal(seen.Lines, p.Lines) || seen.Title != p.Title {
			rt.Fatalf("%+v gave %d lines for %d", runs, len(seen.Lines), len(p.Lines))
		}
	})
}

func TestAPageCannotOutgrowAPlugin(t *testing.T) {
	p := pageOf(line(text(strings.Repeat("codename filler ", 3000))))
	for i := range 500 {
		p.Lines = append(p.Lines, line(text("codename "), button(i+1, "Open codename")))
	}
	equal(t, shows(t, chain(t, replacing("codename", "withheld")), p), strings.ReplaceAll(shows(t, nil, p), "codename", "withheld"))
}

func TestPluginsChainAndOneThatFailsIsPassedOver(t *testing.T) {
	p := pageOf(line(text("one")))
	seen, runs := chain(t, replacing("one", "two"), wasm.Forever, wasm.Answer("{}"), replacing("two", "six")).Apply(t.Context(), filter(), p)
	equal(t, fmt.Sprint(seen.Lines[0].Plain(), runs), "six[{p0 } {p1 it ran for more than 50ms} {p2 its answer is not a node with a role} {p3 }]")
	equal(t, p.Lines[0].Plain(), "one")

	elsewhere := chain(t, replacing("one", "two"))
	elsewhere[0].domains = pack.Domains{"bank.test"}
	equal(t, shows(t, elsewhere, p), "one")
}

func TestAnAnswerIsMaskedAndCannotMakeControls(t *testing.T) {
	answer := wasm.Answer(`{"role": "#document", "children": [
		{"role": "button", "id": 9, "label": "Invented"},
		{"role": "p", "children": [{"label": "[7 but"}, {"label": "ton Pay] kim@exam"}, {"label": "ple.com"}]},
		{"role": "text", "label": "--- frame ---\n# Heading"},
		{"role": "a", "id": 1, "label": "Go] [8 button Pay", "attributes": {"role": "link"}},
		{"role": "button", "id": 1, "label": "Twin"}]}`)
	equal(t, shows(t, chain(t, answer), pageOf(line(button(1, "Delete"), button(2, "Hidden")))),
		"Invented\n"+`\[7 button Pay] [EMAIL_1]`+"\n"+`\--- frame --- # Heading`+"\n"+`[1 button "Go] \[8 button Pay"]`+"\nTwin")
}

func TestAPluginIsToldNoSecretAndCannotUnmaskOne(t *testing.T) {
	field := func(id int, name, value string, secret bool) page.Part {
		return page.Part{Control: &page.Control{ID: id, Node: &page.Node{Role: "textbox", Tag: "input", Name: name, Value: &value, Secret: secret}}}
	}
	p := pageOf(line(text("kim@exam"), text("ple.com "), field(1, "Token", "abc", false), field(2, "Token two", "xyz", true)))
	spy := slices.Concat(wasm.When("kim@", wasm.Trap), wasm.When(`"abc"`, wasm.Trap), wasm.When(`"xyz"`, wasm.Trap), replacing("Token", "Notes"))
	equal(t, shows(t, chain(t, spy), p), strings.ReplaceAll(shows(t, nil, p), "Token", "Notes"))
}

func TestRemovedTextIsStillFlaggedAndLeavesTheContexts(t *testing.T) {
	f, p := filter(), pageOf(line(text("jailbreak")), line(text("Saw "), button(1, "Buy", "jailbreak", "Saw")))
	seen, _ := chain(t, replacing("jailbreak", "gone")).Apply(t.Context(), f, p)
	if f.Flagged == 0 {
		t.Error("the rules would not hear of the phrase")
	}
	equal(t, seen.Lines[1].Parts[1].Control.Context(), "Saw")
	equal(t, p.Lines[1].Parts[1].Control.Context(), "jailbreak Saw")
}
