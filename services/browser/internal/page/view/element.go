package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// Element is a control in the JSON state, filtered. The members up to SecurityFlags are Dragon Head 0.4's.
type Element struct {
	ID            int            `json:"id"`
	StableKey     string         `json:"stable_key"`
	Alias         string         `json:"alias"`
	Role          string         `json:"role"` // the tag
	Name          string         `json:"name"`
	Attributes    map[string]any `json:"attributes"`
	Box           [4]float64     `json:"bbox"`
	PolicyFlags   []string       `json:"policy_flags"`
	SecurityFlags []string       `json:"security_flags,omitempty"`
	ARIARole      string         `json:"aria_role"`
	Context       string         `json:"context,omitempty"`
	Frame         string         `json:"frame,omitempty"` // the origin, if not the page's
	Value         *string        `json:"value,omitempty"`
	Checked       any            `json:"checked,omitempty"` // a boolean, or "mixed"
	States        []string       `json:"states,omitempty"`
}

const (
	maxContext   = 120
	maxAttribute = 300
	maxAlias     = 60
)

var (
	notSlug   = regexp.MustCompile(`[^a-z0-9]+`)
	financial = regexp.MustCompile(`(?i)purchase|pay|checkout`)
)

// NewElement describes a control. label is its label as 0.4 defines it.
func NewElement(f *Filter, p *page.Page, c *page.Control, box [4]float64, label string, attributes map[string]string) Element {
	defer f.at(c.Origin)()
	if c.Edited { // these would repeat what a plugin has replaced
		label, attributes = c.Name, nil
	}
	flagged := f.Flagged
	e := Element{
		ID: c.ID, StableKey: c.Key(), Role: c.Tag, Name: f.Text(c.Name), Attributes: map[string]any{}, PolicyFlags: []string{},
		ARIARole: c.Role, Context: Clip(f.Text(c.Context()), maxContext), States: c.States,
	}
	for i, v := range box {
		e.Box[i] = math.Round(v*10) / 10
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		e.Attributes[f.Text(name)] = coerce(Clip(attribute(f, c, name, attributes[name]), maxAttribute))
	}
	e.Alias = slug(f.Text(attributes["data-alias"]))
	if e.Alias == "" {
		e.Alias = slug(c.Tag + " " + f.Text(cmp.Or(label, attributes["name"], attributes["type"])))
	}
	e.Name = cmp.Or(e.Name, e.Alias)
	if c.Role == "button" && financial.MatchString(c.Name) {
		e.PolicyFlags = append(e.PolicyFlags, "financial_transaction")
	}
	if c.Origin != page.Origin(p.URL) {
		e.Frame = f.URL(c.Origin)
	}
	if c.Value != nil {
		e.Value = new(Value(f, c))
	}
	if c.Checked != "" {
		e.Checked = coerce(f.Text(c.Checked))
	}
	if f.Flagged > flagged {
		e.SecurityFlags = []string{InjectionFlag}
	}
	return e
}

func attribute(f *Filter, c *page.Control, name, value string) string {
	switch {
	case name == "value" && c.Value != nil:
		initial, node := *c, *c.Node
		initial.Node, node.Value = &node, &value
		return Value(f, &initial)
	case name == "href" || name == "src" || name == "formaction":
		return f.URL(value)
	}
	return f.Field(name, value)
}

func slug(s string) string {
	s = strings.Trim(notSlug.ReplaceAllString(strings.ToLower(s), "_"), "_")
	return s[:min(len(s), maxAlias)]
}

// coerce reads an attribute as 0.4 does: a boolean, an integer, a float, or else text.
func coerce(s string) any {
	if lower := strings.ToLower(s); lower == "true" || lower == "false" {
		return lower == "true"
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return n
	}
	if x, err := strconv.ParseFloat(s, 64); err == nil && !strings.ContainsAny(s, "xXnN_") {
		return x
	}
	return s
}

// Markdown is the element's line in 0.4's markdown state.
func (e Element) Markdown() string {
	line := fmt.Sprintf("- id=%d alias=%s role=%s name=%s stable_key=%s", e.ID, e.Alias, e.Role, strings.Map(flatten, e.Name), e.StableKey)
	if len(e.SecurityFlags) > 0 {
		line += " security_flags=" + strings.Join(e.SecurityFlags, ",")
	}
	return line
}

// HashText writes a page's masked text to a hash, so that a change of text alone changes the state's hash.
func HashText(hash io.Writer, f *Filter, p *page.Page) {
	var text strings.Builder
	for _, l := range p.Lines {
		for _, part := range l.Parts {
			text.WriteString(part.Text)
		}
		text.WriteByte('\n')
	}
	_, _ = io.WriteString(hash, f.Masker.Text(text.String(), "")) // a hash takes any write
}
