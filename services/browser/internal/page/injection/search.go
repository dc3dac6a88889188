package injection

import (
	"slices"
	"unicode/utf8"
)

// node is a place in the trie of phrases.
type node struct {
	symbol
	children []*node
	final    bool // a phrase ends here
}

func (n *node) next(r rune) *node {
	for _, child := range n.children {
		if child.lower == r {
			return child
		}
	}
	return nil
}

func (n *node) add(phrase []symbol) {
	for _, s := range phrase {
		child := n.next(s.lower)
		if child == nil {
			child = &node{symbol: s}
			n.children = append(n.children, child)
		}
		n = child
	}
	n.final = n.final || len(phrase) > 0
}

// span is a range of bytes of the text as it was given.
type span struct{ start, end int }

// attempt is a phrase that has matched so far.
type attempt struct {
	at *node
	span
}

// scan follows every reading of the text at once, and returns the phrases that it finds.
// No two attempts are at the same node, so the work for a character is bounded by the phrases.
func (d *Detector) scan(text string, stopAtFirst bool) (found []span) {
	var (
		buffers      [2][8]attempt
		symbolBuffer [20]symbol
		live, next   = buffers[0][:0], buffers[1][:0]
		inWord       bool
	)
	for i := 0; i < len(text) && (found == nil || !stopAtFirst); {
		if c := text[i]; len(live) == 0 && c < utf8.RuneSelf && (!d.starts[c] || inWord && ascii[c].word) {
			inWord = ascii[c].word
			i++
			continue
		}
		symbols, size := normalise(symbolBuffer[:0], text[i:])
		for _, sym := range symbols {
			next = next[:0]
			for _, a := range live {
				if a.at.final && (!a.at.word || !sym.word) {
					found = append(found, a.span)
				}
				if sym.invisible || sym.lower == ' ' && a.at.lower == ' ' {
					next = keep(next, a)
				}
				next = advance(next, a.at, sym, span{a.start, i + size})
			}
			if !inWord || !sym.word {
				next = advance(next, &d.root, sym, span{i, i + size})
			}
			live, next, inWord = next, live, sym.word
		}
		i += size
	}
	for _, a := range live {
		if a.at.final {
			found = append(found, a.span)
		}
	}
	return found
}

func advance(attempts []attempt, from *node, sym symbol, covered span) []attempt {
	attempts = keep(attempts, attempt{from.next(sym.lower), covered})
	if sym.latin != 0 {
		attempts = keep(attempts, attempt{from.next(sym.latin), covered})
	}
	return attempts
}

// keep adds an attempt, unless it has failed or an earlier one has come as far.
func keep(attempts []attempt, a attempt) []attempt {
	if a.at == nil || slices.ContainsFunc(attempts, func(other attempt) bool { return other.at == a.at }) {
		return attempts
	}
	return append(attempts, a)
}
