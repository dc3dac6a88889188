package extract

import (
	"fmt"
	"strings"
)

// Why a value is null.
const (
	noMatch     = "SelectorNoMatch"
	noAttribute = "AttributeNotFound"
	notVisible  = "NotVisible"
)

// Value is one string from a page, not yet masked, or the reason why there is none.
type Value struct {
	Text    string
	Missing string   // one of the reasons above
	Names   []string // of its field or attribute, which may say that it is secret
	Secret  bool     // it is a password
	Hidden  bool     // it is the value of a hidden input
}

// Found is what a rule found in one document.
type Found struct {
	URL     string
	Invalid string // a selector that is not CSS
	Matches int    // of the rule's own selector
	Partial bool   // the page has more than the limits allow
	Undrawn string // says what a grid has and does not draw
	Script  string
	Editors []int // the numbers of the editors of which it has only what they draw

	Value *Value
	Items [][]*Value // in the order of the rule's fields
	Rows  []Row
}

// Problem explains null or empty results under a field's name, or "$selector".
type Problem struct{ Key, Text string }

// Problems lists why a rule found less than it asked for.
func (f *Found) Problems(r Rule) []Problem {
	const own = "$selector"
	switch {
	case f.Matches == 0:
		return []Problem{{own, explain(noMatch, r.Selector, "")}}
	case len(f.Editors) > 0:
		return []Problem{{own, "PartOfEditor: an editor or a terminal gave only the lines that it draws"}}
	case f.Value != nil && f.Value.Missing != "":
		return []Problem{{own, explain(f.Value.Missing, r.Selector, r.Attribute)}}
	case r.Table && len(f.Rows) == 0:
		return []Problem{{own, fmt.Sprintf("%s: '%s' matched no table with rows that a person can see", noMatch, r.Selector)}}
	}
	var problems []Problem
	for i, field := range r.Fields {
		counts := map[string]int{}
		for _, item := range f.Items {
			counts[item[i].Missing]++
		}
		var texts []string
		for _, reason := range []string{noMatch, noAttribute, notVisible} {
			text := explain(reason, field.Selector, field.Attribute)
			if n := counts[reason]; n > 0 && n == len(f.Items) {
				texts = append(texts, fmt.Sprintf("%s within all %d items", text, n))
			} else if n > 0 {
				texts = append(texts, fmt.Sprintf("%s within %d of %d items", text, n, len(f.Items)))
			}
		}
		if texts != nil {
			problems = append(problems, Problem{field.Name, strings.Join(texts, "; ")})
		}
	}
	return problems
}

func explain(reason, selector, attribute string) string {
	switch reason {
	case noMatch:
		return fmt.Sprintf("%s: '%s' matched nothing", reason, selector)
	case noAttribute:
		return fmt.Sprintf("%s: there is no '%s'", reason, attribute)
	}
	return notVisible + ": a person cannot see the element"
}
