package events

import (
	"regexp"
	"strconv"
	"strings"
)

// A placeholder stands for a masked value, in the log and in what the agent reads. It is a kind in
// capitals and a number, such as [EMAIL_1]. One for a value that was not remembered has no number: [EMAIL].

// SecretPlaceholder stands for a secret that was not remembered.
const SecretPlaceholder = "[SECRET]"

// The shapes of a placeholder. Page text can have the same shape; only the session that masked it can tell.
var (
	AnyPlaceholder      = regexp.MustCompile(`\[[A-Z][A-Z0-9_]*\]`)
	NumberedPlaceholder = regexp.MustCompile(`\[[A-Z][A-Z0-9_]*_[0-9]+\]`)
)

// Placeholder spells the placeholder of a kind's nth value. For 0 it has no number.
func Placeholder(kind string, n int) string {
	if n == 0 {
		return "[" + kind + "]"
	}
	return "[" + kind + "_" + strconv.Itoa(n) + "]"
}

// CutPlaceholder returns the kind and the length of the placeholder that s starts with, or a length of 0.
// It takes any text in brackets that starts with a capital, so the caller must check the kind.
func CutPlaceholder(s string) (kind string, length int) {
	const (
		maxLength = 42 // brackets, a name and a number
		maxDigits = 6  // too few to hide a card or a phone number in
	)
	inner, _, closed := strings.Cut(s[:min(len(s), maxLength)], "]")
	inner, opened := strings.CutPrefix(inner, "[")
	if !opened || !closed || inner == "" || inner[0] < 'A' || inner[0] > 'Z' {
		return "", 0
	}
	stem := strings.TrimRight(inner, "0123456789")
	if digits := len(inner) - len(stem); digits > 0 && digits <= maxDigits && strings.HasSuffix(stem, "_") {
		return stem[:len(stem)-1], len(inner) + 2
	}
	return inner, len(inner) + 2
}
