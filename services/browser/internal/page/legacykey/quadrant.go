package legacykey

import (
	"cmp"
	"crypto/sha256"
	"regexp"
	"strconv"
	"strings"
)

var (
	quadrants     = [4]string{"top_left", "top_right", "bottom_left", "bottom_right"}
	abbreviations = [4]string{"tl", "tr", "bl", "br"}
	notSlug       = regexp.MustCompile(`[^a-z0-9]+`)
)

// quadrant is where the markup says that an element is, or else a hash of what it is. Layout plays no part.
func (t Tree) quadrant(n Node, identity string) string {
	if len(n.Attributes) > 0 {
		declared := strings.Trim(notSlug.ReplaceAllString(strings.ToLower(n.Attributes["data-quadrant"]), "_"), "_")
		for i, name := range quadrants {
			if declared == name || declared == abbreviations[i] {
				return name
			}
		}
		column, hasX := half(n.Attributes, "left", "right", "x", cmp.Or(t.Width, 800))
		row, hasY := half(n.Attributes, "top", "bottom", "y", cmp.Or(t.Height, 600))
		if hasX && hasY {
			return quadrants[2*row+column]
		}
	}
	return quadrants[sha256.Sum256([]byte(identity))[0]%4]
}

// half says in which half of an axis an element declares itself: 0 or 1.
func half(attributes map[string]string, near, far, axis string, size float64) (int, bool) {
	style := attributes["style"]
	for i, text := range []string{property(style, near), property(style, far), attributes["data-"+axis], attributes[axis]} {
		share, ok := fraction(text, size)
		if !ok {
			continue
		}
		if i == 1 {
			share = 1 - share
		}
		if share < 0.5 {
			return 0, true
		}
		return 1, true
	}
	return 0, false
}

func property(style, name string) string {
	for declaration := range strings.SplitSeq(style, ";") {
		if key, value, ok := strings.Cut(declaration, ":"); ok && strings.EqualFold(strings.TrimSpace(key), name) {
			return value
		}
	}
	return ""
}

func fraction(text string, size float64) (float64, bool) {
	text, percent := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), "%")
	if percent {
		size = 100
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "px")), 64)
	return n / size, err == nil
}
