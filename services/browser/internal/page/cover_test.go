package page_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// BenchmarkCover sets covering beside the rest of a capture, on 3,000 rows of 80 bytes.
func BenchmarkCover(b *testing.B) {
	count := 0
	element := func(n page.Node, children ...*page.Node) *page.Node {
		count++
		n.N, n.Children = count, children
		n.Measure()
		return &n
	}
	cell := func(text string) *page.Node { return element(page.Node{Kind: "cell"}, &page.Node{Chars: text}) }
	var rows []*page.Node
	for i := range 3000 {
		link := element(page.Node{Role: "link", Name: fmt.Sprint("Item ", i), Text: fmt.Sprint("Item ", i)})
		rows = append(rows, element(page.Node{Kind: "row"}, link, cell("Some ordinary words that describe the item in question"), cell(fmt.Sprint(1000+i)), cell("$12.50")))
	}
	changed := func() *page.Frame {
		return &page.Frame{Document: "doc", Roots: slices.Concat([]*page.Node{cell(fmt.Sprint(count))}, rows)}
	}
	masker, err := mask.New(nil)
	if err != nil {
		b.Fatal(err)
	}
	masker.Secret("correct horse", "")
	coverer, tracker := page.NewCoverer(masker), page.NewTracker(&page.IDs{})
	for name, step := range map[string]func(){
		"new page":     func() { page.NewCoverer(masker).Apply(changed()) },
		"small change": func() { coverer.Apply(changed()) },
		"the rest":     func() { tracker.Update(changed()) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
