// Package words holds word lists, which are data in three files.
//
// The classifier has two. In pages.json are the words that people read on buttons and in dialogs, by language. In code.json are those that
// programmers use in paths and the names of fields, which stay English in a translated application.
// In answers.json are the words in which a page answers a form, by language.
// A list is terms with commas between them. A term is whole words, unless a * lets its first or last word go on.
// One in a script that does not set words apart, or that joins particles to them, is found anywhere.
package words

import (
	"crypto/sha256"
	_ "embed" // for the lists
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/dragonhead/dragon-head/internal/shape"
)

var (
	//go:embed pages.json
	pagesFile []byte
	//go:embed code.json
	codeFile []byte
	//go:embed answers.json
	answersFile []byte

	answers = decode[map[string]string](answersFile)
	pages   = decode[map[string]string](pagesFile)
	code    = decode[string](codeFile)
)

func decode[T any](file []byte) (lists map[string]T) {
	if err := json.Unmarshal(file, &lists); err != nil {
		panic(err)
	}
	return lists
}

// Digest identifies the classifier's lists.
func Digest() string { return fmt.Sprintf("%x", sha256.Sum256(slices.Concat(pagesFile, codeFile))) }

// Text is lower-case words with a space before and after each.
type Text string

// Fold prepares a label, a path or a name for searching.
func Fold(s string) Text { return Text(" " + shape.Words(norm.NFKC.String(s)) + " ") }

// Words lists the text's words.
func (t Text) Words() []string { return strings.Fields(string(t)) }

// Empty reports whether the text has no word.
func (t Text) Empty() bool { return strings.TrimSpace(string(t)) == "" }

// List is some terms, each with a space on the sides where a word must end.
type List []string

// Page returns a list of pages.json, in all its languages.
func Page(name string) List { return inAllLanguages(name, pages[name]) }

// Answer returns a list of answers.json, in all its languages.
func Answer(name string) List { return inAllLanguages(name, answers[name]) }

func inAllLanguages(name string, terms map[string]string) List {
	var all []string
	for _, language := range slices.Sorted(maps.Keys(terms)) {
		all = append(all, terms[language])
	}
	return parse(name, strings.Join(all, ","))
}

// Code returns a list of code.json.
func Code(name string) List { return parse(name, code[name]) }

func parse(name, terms string) (list List) {
	if terms == "" {
		panic("there is no word list " + name)
	}
	for term := range strings.SplitSeq(terms, ",") {
		term = strings.TrimSpace(term)
		first, _ := utf8.DecodeRuneInString(strings.TrimPrefix(term, "*"))
		spaced := unicode.In(first, unicode.Latin, unicode.Cyrillic, unicode.Greek, unicode.Digit)
		folded := strings.Trim(term, "*")
		if spaced && !strings.HasPrefix(term, "*") {
			folded = " " + folded
		}
		if spaced && !strings.HasSuffix(term, "*") {
			folded += " "
		}
		list = append(list, folded)
	}
	return list
}

// In reports whether any of some texts has a term.
func (l List) In(texts ...Text) bool {
	for _, text := range texts {
		if len(text) > len("  ") && slices.ContainsFunc(l, func(term string) bool { return strings.Contains(string(text), term) }) {
			return true
		}
	}
	return false
}

// Find returns the first term that a text has, or "".
func (l List) Find(text Text) string {
	if i := slices.IndexFunc(l, func(term string) bool { return strings.Contains(string(text), term) }); i >= 0 {
		return strings.TrimSpace(l[i])
	}
	return ""
}

// Starts reports whether a text starts with a term.
func (l List) Starts(text Text) bool {
	return slices.ContainsFunc(l, func(term string) bool { return strings.HasPrefix(string(text), " "+strings.TrimLeft(term, " ")) })
}

// Is reports whether a text is a term and nothing more.
func (l List) Is(text Text) bool {
	whole := strings.TrimSpace(string(text))
	return slices.ContainsFunc(l, func(term string) bool { return strings.TrimSpace(term) == whole })
}

// Ends reports whether a text starts or ends with a term, which is where a name has its verb.
func (l List) Ends(text Text) bool {
	return l.Starts(text) || slices.ContainsFunc(l, func(term string) bool {
		return strings.HasSuffix(string(text), strings.TrimRight(term, " ")+" ") && strings.Contains(string(text), term)
	})
}
