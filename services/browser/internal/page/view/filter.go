// Package view renders pages for the agent: as an outline, as the changes
// between two captures, or as JSON, within a budget of tokens. All page text
// passes a Filter on its way in. It does no I/O.
package view

import (
	"github.com/dragonhead/dragon-head/internal/mask"
	sites "github.com/dragonhead/dragon-head/internal/site"
)

// InjectionFlag is the security flag for text that looks like instructions to an agent.
const InjectionFlag = "possible_prompt_injection"

// Detector finds prompt injection.
type Detector interface {
	// Find reports whether text holds a suspect phrase.
	Find(text string) bool
	// Redact returns text that Find accepted as the agent may see it.
	Redact(text string) string
}

// Filter prepares the page text of one result, and remembers whether any was suspect.
type Filter struct {
	Masker   *mask.Masker
	Detector Detector // nil turns detection off
	Site     string   // where the text is from, unless its line says otherwise
	Flagged  int      // how many texts were suspect
}

// Text filters any text.
func (f *Filter) Text(s string) string { return f.Masker.Text(f.screen(s), f.Site) }

// Aside filters text that may be from any site, such as a message. It records no site for the values that it masks.
func (f *Filter) Aside(s string) string { return f.Masker.Text(f.screen(s), "") }

// URL filters a URL.
func (f *Filter) URL(s string) string { return f.Masker.URL(f.screen(s), "") }

// Field filters a value whose name may say that it is secret.
func (f *Filter) Field(name, value string) string {
	return f.Masker.Field(name, f.screen(value), f.Site)
}

func (f *Filter) screen(s string) string {
	if f.Detector == nil || !f.Detector.Find(s) {
		return s
	}
	f.Flagged++
	return f.Detector.Redact(s)
}

// at filters text from another origin until the returned function is called.
func (f *Filter) at(origin string) (restore func()) {
	site := f.Site
	if origin != "" {
		f.Site = sites.Of(origin)
	}
	return func() { f.Site = site }
}
