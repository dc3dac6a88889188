package view

import (
	"github.com/dragonhead/dragon-head/internal/mask"
	sites "github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/injection"
)

// InjectionFlag is the security flag for text that looks like instructions to an agent.
const InjectionFlag = "possible_prompt_injection"

// Filter prepares the page text of one result, and remembers whether any was suspect.
type Filter struct {
	Masker   *mask.Masker
	Detector *injection.Detector // nil turns detection off
	Site     string              // where the text is from, unless its line says otherwise
	Flagged  int                 // how many texts were suspect
}

// Text filters any text.
func (f *Filter) Text(s string) string { return f.Masker.Text(f.Screened(s), f.Site) }

// Aside filters text that may be from any site, such as a message. It records no site for the values that it masks.
func (f *Filter) Aside(s string) string { return f.Masker.Text(f.Screened(s), "") }

// URL filters a URL.
func (f *Filter) URL(s string) string { return f.Masker.URL(f.Screened(s), "") }

// Field filters a value whose name may say that it is secret.
func (f *Filter) Field(name, value string) string {
	return f.Masker.Field(name, f.Screened(value), f.Site)
}

// Screened checks text for planted instructions, and masks nothing. On its own it is for what the operator lets the agent read unmasked.
func (f *Filter) Screened(s string) string {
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
