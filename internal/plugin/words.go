package plugin

import (
	"slices"
	"strings"
	"sync"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/termtext"
)

const (
	maxWordsBytes = 200
	maxScanned    = 4096 // characters
)

var finder = sync.OnceValue(func() *mask.Masker {
	m, _ := mask.New(nil) // only an operator's pattern can be wrong
	return m
})

// Words makes a plugin's text fit for the log: one short line with no personal data.
// It uses no placeholders, whose numbers belong to a session.
func Words(s string) string {
	s = termtext.Line(s, maxScanned)
	for _, span := range slices.Backward(finder().Spans(s)) {
		s = s[:span[0]] + "***" + s[span[1]:]
	}
	if len(s) > maxWordsBytes {
		return strings.ToValidUTF8(s[:maxWordsBytes], "") + " [truncated]"
	}
	return s
}
