package view

import (
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Withheld stands for a credential in a diagnostic. It has no number, so it cannot be typed.
const Withheld = events.SecretPlaceholder

// maxDiagnostic is the longest text that is masked. It cannot be cut first, since part of a secret is not recognised.
const maxDiagnostic = 16 << 10

var (
	credentialName = regexp.MustCompile(`(?i)auth(?:[^o]|ori[sz]|$)|token|secret|cookie|key$|key[^a-z]|session|signature|credential|passw|bearer`)
	urlInText      = regexp.MustCompile(`[^\s"'<>()]*(?:://|\?[^\s"'<>=]+=)[^\s"'<>]*`)
	// What masking leaves of user:password@host, which it takes for an address.
	loginAsEmail = regexp.MustCompile(`://[^\s/?#]*\[EMAIL(?:_\d+)?\]`)
	// A name, its colon or equals sign, and the start of a value: JSON, a query, a header or a cookie, as scripts print them.
	namedValue = regexp.MustCompile(`([A-Za-z][\w.-]*)\\?["']?\s*[:=]\s*`)
	oneValue   = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\\".*?(?:\\"|$)|\[[^\]]*\]?[^\s,;&}]*|(?i:(?:bearer|basic|token) +)?[^\s,;&}]+)`)
	// The headers whose value, unless it is quoted, is a list that runs to the end of the line.
	listHeader = regexp.MustCompile(`(?i)(cookies?|authorization)$`)
	bearer     = regexp.MustCompile(`(?i)\b(bearer) +[\w.~+/=-]{8,}`)
)

// Credential reports whether the name of a header or a member says that its value is one.
func Credential(name string) bool { return credentialName.MatchString(name) || mask.SecretName(name) }

// Learn has a credential masked wherever it turns up later, if it looks like a generated token.
func (f *Filter) Learn(name, value string) {
	if Credential(name) && len(value) <= maxDiagnostic {
		for word := range strings.FieldsSeq(strings.Trim(value, `"`)) {
			f.Masker.Expect("token", word)
		}
	}
}

// Named filters a header or a member of an object.
func (f *Filter) Named(name, value string) string {
	if value != "" && Credential(name) {
		return Withheld
	}
	return f.Diagnostic(value)
}

// Diagnostic filters text that a program wrote, which may quote URLs, headers and JSON.
func (f *Filter) Diagnostic(s string) string {
	if len(s) > maxDiagnostic {
		return "(too long to show)"
	}
	// Known secrets go first, while they are whole.
	s = loginAsEmail.ReplaceAllString(f.Aside(s), "://"+Withheld)
	s = urlInText.ReplaceAllStringFunc(s, func(u string) string { return f.Masker.URL(u, "") })
	s = bearer.ReplaceAllString(s, "$1 "+Withheld)
	var out strings.Builder
	for {
		at := namedValue.FindStringSubmatchIndex(s)
		if at == nil {
			return out.String() + s
		}
		name := s[at[2]:at[3]]
		out.WriteString(s[:at[1]])
		s = s[at[1]:]
		if !Credential(name) {
			continue
		}
		value := oneValue.FindString(s)
		if listHeader.MatchString(name) && !strings.HasPrefix(value, Withheld) && strings.IndexAny(value, `"'\`) != 0 {
			value, _, _ = strings.Cut(s, "\n")
		}
		if value != "" {
			out.WriteString(Withheld)
			s = s[len(value):]
		}
	}
}
