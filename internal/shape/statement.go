package shape

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Reads is the keyword of any SQL that only reads.
const Reads = "select"

var (
	// Enough of each statement to tell it from a sentence that starts with the same word.
	opening = regexp.MustCompile(`(?is)^(?:\s|\(|--[^\n]*\n|/\*.*?\*/|(?:begin|start transaction|use \S+)\s*;)*(?:` +
		`select\s(?:.*\bfrom\s|\s*[\d@'*]|\s*\w+\()|show\s+\w+(?:\s+\w+)?\s*(?:;|$|\s(?:from|like)\s)|explain\s+(?:analyze|select|query)|describe\s+\S+\s*;?\s*$|with\s.*\sas\s*\(|` +
		`(?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s|update\s+\S+\s+set\s|delete\s+from\s|truncate\s+(?:table\s|\S+\s*;?\s*$)|(?:call|exec|execute)\s+[\w.]+\s*[(@;]|` +
		`(?:drop|alter|create|rename)\s+(?:\w+\s+){0,2}(?:table|database|schema|index|view|user|role|function|procedure|trigger)\s+(?:if\s|\S+\s*(?:[(;,]|$|\s(?:add|drop|rename|set|as|on|to|with|identified|cascade|alter|modify)\b))|` +
		`(?:grant|revoke)\s.+\son\s.+\s(?:to|from)\s)`)
	// These are looked for everywhere, quotes and comments included: dialects disagree on where those end.
	writing  = regexp.MustCompile(`(?i)\b(insert|update|delete|merge|truncate|drop|alter|create|rename|grant|revoke|call|exec|execute|into|set|copy|load|lock|kill|attach|pragma|vacuum|do)\b`)
	function = regexp.MustCompile(`([\w"` + "`" + `]+)\s*\(`)
	pure     = regexp.MustCompile(`(?i)^(select|from|join|on|in|as|and|or|not|where|exists|any|all|union|over|by|having|when|then|else|using|filter|values|distinct|` +
		`count|sum|avg|min|max|abs|round|floor|ceil|length|lower|upper|trim|substr|substring|concat|replace|coalesce|ifnull|nullif|if|cast|` +
		`date|datetime|time|year|month|day|now|extract|date_trunc|date_format|strftime|to_char|group_concat|string_agg|array_agg|row_number|rank|lag|lead|version)$`)
)

// Statement says what a text does if it is SQL: Reads, or the first keyword that may write, in lower case. Of any other text it gives "".
func Statement(text string) string {
	if !opening.MatchString(text) {
		return ""
	}
	if keyword := writing.FindString(text); keyword != "" {
		return strings.ToLower(keyword)
	}
	for _, call := range function.FindAllStringSubmatch(text, -1) {
		if !pure.MatchString(call[1]) {
			return "call"
		}
	}
	return Reads
}

// StatementOf is Statement for a field, whose value may have been cut short.
func StatementOf(f events.Field) string {
	if len(f.Value) < len("drop") || !strings.ContainsAny(f.Value, " \n\t") {
		return f.Statement
	}
	return cmp.Or(f.Statement, Statement(f.Value))
}
