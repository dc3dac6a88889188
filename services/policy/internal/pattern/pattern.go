// Package pattern matches regular expressions as rule files write them: in
// the syntax of Rust's regex crate, where \s, \d, \w and \b know Unicode.
// It translates them for Go's engine, so matching stays linear in the text.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// classes holds what goes between the brackets for each escape.
var classes = map[byte]string{
	'd': `\p{Nd}`,
	's': `\t-\r\x{85}\p{Z}`,
	'w': `\p{L}\p{Nl}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}\x{24B6}-\x{24E9}\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}`,
}

var (
	codePoint  = regexp.MustCompile(`^\\(?:[uU]\{([[:xdigit:]]{1,8})\}|u([[:xdigit:]]{4})|U([[:xdigit:]]{8}))`)
	posixClass = regexp.MustCompile(`^\[:\^?[a-z]{1,8}:\]`)
)

// A Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	re     *regexp.Regexp
	framed *regexp.Regexp // for text beyond ASCII, if the expression has \b or \B
	word   string         // in lower case: ASCII text without it cannot match
}

// Compile refuses the few Rust constructs that Go would read as something else.
func Compile(expr string) (*Pattern, error) {
	translated, boundaries, err := translate(expr)
	if err != nil {
		return nil, err
	}
	p := &Pattern{word: requiredWord(translated)}
	if p.re, err = regexp.Compile(translated); err == nil && boundaries {
		p.framed, err = compileFramed(translated)
	}
	if syntaxErr, ok := errors.AsType[*syntax.Error](err); ok {
		// Quote the expression only where the user would recognise it.
		if strings.Contains(expr, syntaxErr.Expr) {
			return nil, fmt.Errorf("%s: %q", syntaxErr.Code, syntaxErr.Expr)
		}
		return nil, errors.New(syntaxErr.Code.String())
	}
	return p, err
}

// Match reports whether text contains a match.
func (p *Pattern) Match(text string) bool {
	if !strings.Contains(text, p.word) && isLowerASCII(text) {
		return false
	}
	if p.needsFrames(text) {
		return p.framed.MatchString(frame(text))
	}
	return p.re.MatchString(text)
}

func isLowerASCII(text string) bool {
	for i := range len(text) {
		if c := text[i]; c >= utf8.RuneSelf || c >= 'A' && c <= 'Z' {
			return false
		}
	}
	return true
}

// requiredWord is the longest literal that every match holds. Looking for it first spares most rules their search.
func requiredWord(expr string) (word string) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return ""
	}
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	for _, part := range parts {
		if literal := strings.ToLower(string(part.Rune)); part.Op == syntax.OpLiteral && len(literal) > len(word) && isLowerASCII(literal) {
			word = literal
		}
	}
	return word
}

// HasGroup reports whether the expression has a group of this name.
func (p *Pattern) HasGroup(name string) bool { return p.re.SubexpIndex(name) >= 0 }

// Captures returns what a named group holds in each match.
func (p *Pattern) Captures(text, group string) []string {
	re, framed := p.re, p.needsFrames(text)
	if framed {
		re, text = p.framed, frame(text)
	}
	index := re.SubexpIndex(group)
	if index < 0 {
		return nil
	}
	var captures []string
	for _, match := range re.FindAllStringSubmatch(text, -1) {
		if framed {
			match[index] = unframe(match[index])
		}
		captures = append(captures, match[index])
	}
	return captures
}

func (p *Pattern) needsFrames(text string) bool {
	return p.framed != nil && strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func translate(expr string) (translated string, boundaries bool, err error) {
	var out strings.Builder
	classStart := -1 // of the contents of the open bracket
	for i := 0; i < len(expr); {
		rest, inClass := expr[i:], classStart >= 0
		piece, length := rest[:1], 1
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			if piece, length, err = translateEscape(rest, inClass); err != nil {
				return "", false, err
			}
			boundaries = boundaries || piece == `\b` || piece == `\B`
		case !inClass && rest[0] == '[':
			if strings.HasPrefix(rest, "[^") {
				piece, length = "[^", 2
			}
			classStart = i + length
		case !inClass:
		case rest[0] == ']' && i > classStart:
			classStart = -1
		case posixClass.MatchString(rest):
			piece = posixClass.FindString(rest)
			length = len(piece)
		case rest[0] == '[' || len(rest) > 1 && rest[0] == rest[1] && strings.Contains("&~-", rest[:1]):
			return "", false, errors.New("nested classes and the class operators &&, -- and ~~ are not supported; escape the character or list the class in full")
		}
		out.WriteString(piece)
		i += length
	}
	return out.String(), boundaries, nil
}

func translateEscape(s string, inClass bool) (piece string, length int, err error) {
	switch c := s[1]; {
	case classes[c] != "" && inClass:
		return classes[c], 2, nil
	case classes[c] != "":
		return "[" + classes[c] + "]", 2, nil
	case c == 'D' || c == 'S' || c == 'W':
		negated := "[^" + classes[c|0x20] + "]"
		if inClass {
			return ranges(negated), 2, nil
		}
		return negated, 2, nil
	case c == '<' || c == '>' || strings.HasPrefix(s, `\b{`):
		return "", 0, errors.New(`\<, \> and \b{...} are not supported; use \b`)
	case c == 'Q' || c == 'C':
		return "", 0, fmt.Errorf("invalid escape sequence: %q", s[:2])
	}
	if m := codePoint.FindStringSubmatch(s); m != nil {
		return `\x{` + m[1] + m[2] + m[3] + `}`, len(m[0]), nil
	}
	return s[:2], 2, nil
}

// ranges spells out a class, for use inside another.
func ranges(class string) string {
	re, _ := syntax.Parse(class, syntax.Perl) // it is one of ours
	var out strings.Builder
	for i := 0; i < len(re.Rune); i += 2 {
		fmt.Fprintf(&out, `\x{%X}-\x{%X}`, re.Rune[i], re.Rune[i+1])
	}
	return out.String()
}
