package shape

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	wordBreak = regexp.MustCompile(`(\p{Ll})(\p{Lu})|[^\pL\pN\pM]+`)
	// Programs name their fields in English, whatever language their pages are in.
	actionName = regexp.MustCompile(`^((bulk|batch|form|sub|ajax|rpc|http) ?)?(action|act|op|operation|method|cmd|command|do|intent|task|verb|func|function|route|rest route|mode)\d?$|^operation name$|^graphql (operation|name|field)$|^(\d+ )?method$|(^| )(msg|message) type$`)
	// These tell one operation from another without being its name.
	settingName = regexp.MustCompile(`(^| )(type|kind|status|state|roles?|admin|superuser|permissions?|visibility|private|public|enabled|disabled|active|draft)$`)
	statement   = regexp.MustCompile(`(?is)^(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*(select\s|show\s|explain\s|describe\s|with\s.*\sas\s*\(|insert\s+(?:\w+\s+){0,2}into\s|replace\s+into\s|merge\s+into\s|update\s+\S+\s+set\s|delete\s+from\s|truncate\s+\S|(?:drop|alter|create)\s+(?:\w+\s+){0,2}(?:table|database|schema|index|view|user|role|function|trigger)\b|(?:grant|revoke)\s.+\s(?:to|from)\s)`)
)

// maxOperation is the length of the longest value that can name an operation.
const maxOperation = 100

// Words splits a name or a path into lower-case words, at punctuation and camel case.
func Words(s string) string {
	return strings.ToLower(strings.TrimSpace(wordBreak.ReplaceAllString(s, "$1 $2")))
}

// IsAction reports whether a field says what its request does, as "action", "_method" and a GraphQL operation do.
func IsAction(f events.Field) bool {
	return len(f.Name) < 30 && len(f.Value) <= maxOperation && !f.Entered && actionName.MatchString(Words(f.Name))
}

// Statement is the keyword, in lower case, of the SQL statement that a value starts with, or "".
func Statement(value string) string {
	m := statement.FindStringSubmatch(value)
	if m == nil {
		return ""
	}
	return strings.ToLower(strings.Fields(m[1])[0])
}

func operation(fields []events.Field) []string {
	var values []string
	for _, f := range fields {
		value := Statement(f.Value)
		switch {
		case IsAction(f):
			value = generalPath(f.Value)
		case len(f.Value) <= maxOperation && !f.Entered && strings.Count(f.Name, ".") <= 1 && settingName.MatchString(Words(f.Name)):
			value = cmp.Or(f.Digest, f.Value)
		}
		if value != "" {
			values = append(values, generalName(f.Name)+"="+value)
		}
	}
	return set(values)
}
