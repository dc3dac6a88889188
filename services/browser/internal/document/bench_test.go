package document

import (
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func BenchmarkRead(b *testing.B) {
	r := Reader{CacheDir: b.TempDir()}
	page := strings.Repeat("The quick brown fox jumps over the lazy dog, again and again and again.\n", 50)
	for _, file := range []struct{ name, data string }{
		{"100000-rows.csv", strings.Repeat("4711;Big saw;\"Köln; Nord\";12,50;2024-03-05\n", 100_000)},
		{"100000-rows.xlsx", book(b, strings.Repeat("<row>"+strings.Repeat(`<c s="1"><v>12.5</v></c>`, 5)+"</row>", 100_000))},
		{"1-page.pdf", testkit.PDF(page)},
		{"300-pages.pdf", testkit.PDF(slices.Repeat([]string{page}, 300)...)},
	} {
		b.Run(file.name, func(b *testing.B) {
			read := func() {
				_, err := r.Read(b.Context(), file.name, []byte(file.data))
				testkit.Must(b, err)
			}
			read() // fills the cache
			for b.Loop() {
				read()
			}
		})
	}
}
