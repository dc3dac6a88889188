package pattern

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"
)

// Go's \b knows only ASCII, and there is no look-around to rebuild it with.
// So each character c of the text is put in a frame, "k c end k", where k is an
// ASCII character of the same sort as c: a letter, a newline or a space. The
// expression is rewritten to consume whole frames, and between two frames the
// ASCII \b then gives the Unicode answer. The end mark keeps matches aligned.
const (
	frameEnd  = unicode.MaxRune
	frameSize = 4
)

var wordCharacter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[" + classes['w'] + "]") })

func frame(text string) string {
	var out strings.Builder
	sorts := map[rune]byte{'\n': '\n'}
	for _, r := range text {
		if r == frameEnd {
			r = unicode.ReplacementChar
		}
		k, ok := sorts[r]
		if !ok {
			k = ' '
			if wordCharacter().MatchString(string(r)) {
				k = 'w'
			}
			sorts[r] = k
		}
		out.WriteByte(k)
		out.WriteRune(r)
		out.WriteRune(frameEnd)
		out.WriteByte(k)
	}
	return out.String()
}

func unframe(framed string) string {
	var out strings.Builder
	for i, r := range []rune(framed) {
		if i%frameSize == 1 {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func compileFramed(expr string) (*regexp.Regexp, error) {
	re, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return regexp.Compile(consumeFrames(re).String())
}

func consumeFrames(re *syntax.Regexp) *syntax.Regexp {
	framed := func(c *syntax.Regexp) *syntax.Regexp {
		k := &syntax.Regexp{Op: syntax.OpAnyChar}
		end := &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune{frameEnd}}
		return &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{k, c, end, k}}
	}
	switch re.Op {
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return framed(re)
	case syntax.OpLiteral:
		all := &syntax.Regexp{Op: syntax.OpConcat}
		for _, r := range re.Rune {
			all.Sub = append(all.Sub, framed(&syntax.Regexp{Op: syntax.OpLiteral, Flags: re.Flags, Rune: []rune{r}}))
		}
		return all
	default:
		for i, sub := range re.Sub {
			re.Sub[i] = consumeFrames(sub)
		}
		return re
	}
}
