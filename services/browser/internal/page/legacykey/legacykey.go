// Package legacykey derives Dragon Head 0.4's stable keys, which stored skills
// and scripts still use to name elements. It does no I/O.
package legacykey

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// length is how many hex digits of a key count.
const length = 16

// Tree is the elements of a main document that 0.4 kept, in document order.
type Tree struct {
	Width, Height float64 // of the viewport
	Nodes         []Node
	// Mask, if set, hides what 0.4 left in a label and we mask. A key made from a guess at it then finds nothing.
	Mask func(string) string `json:"-"`
}

// Node is one element.
type Node struct {
	Tag        string
	Depth      int               // 0 for the root element
	Label      []string          // the attribute that labels it, or else its own text nodes
	Attributes map[string]string // those that can declare its position
}

var wellFormed = regexp.MustCompile(`^[0-9a-f]{16}$`)

// Possible reports whether some element could have the key.
func Possible(key string) bool { return wellFormed.MatchString(key) }

// Find returns the index of the node that has a key, and of all the nodes that
// only their order tells apart from it, itself included. If none has it, twins is nil.
func (t Tree) Find(key string) (index int, twins []int) {
	var (
		lower  = cases.Lower(language.Und)
		path   = []byte("root/#document")
		ends   = []int{len(path)} // of the path at each depth
		groups = map[string][]int{}
		found  string
	)
	for i, n := range t.Nodes {
		if n.Depth < 0 || n.Depth >= len(ends) {
			break
		}
		path, ends = path[:ends[n.Depth]], ends[:n.Depth+1]
		text := label(n.Label)
		if t.Mask != nil {
			text = t.Mask(text)
		}
		identity := n.Tag + "|" + lower.String(text) + "|" + string(path)
		base := digest(identity + "|" + t.quadrant(n, identity))
		groups[base] = append(groups[base], i)
		if nth(base, len(groups[base]))[:length] == key {
			index, found = i, base
		}
		path = append(append(path, '/'), n.Tag...)
		ends = append(ends, len(path))
	}
	return index, groups[found]
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

func nth(base string, n int) string {
	if n == 1 {
		return base
	}
	return digest(base + "_" + strconv.Itoa(n))
}

// masks are 0.4's rules for personal data, in its order. Its labels were taken after them.
var masks = []struct {
	shape *regexp.Regexp
	with  string
}{
	{regexp.MustCompile(`\b\d(?:[ -]?\d){12,18}\b`), "****-****-****-XXXX"},
	{regexp.MustCompile(`[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}`), "***"},
	{regexp.MustCompile(`\b\d{3}-\d{2}-\d{4}\b`), "[SSN]"},
	{regexp.MustCompile(`(?:\+1[ .-]?)?(?:\([2-9]\d{2}\)[ .-]?|\b[2-9]\d{2}[ .-])\d{3}[ .-]\d{4}\b`), "[PHONE]"},
}

func label(texts []string) string {
	var kept []string
	for _, text := range texts {
		if strings.ContainsAny(text, "@0123456789") {
			for _, m := range masks {
				text = m.shape.ReplaceAllLiteralString(text, m.with)
			}
		}
		text = strings.TrimSpace(text)
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, " ")
}
