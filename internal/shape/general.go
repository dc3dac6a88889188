package shape

import (
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	numbers = regexp.MustCompile(`[0-9]+`)
	// An id is a number, a UUID or other hexadecimal, or a long mix of letters and digits.
	hexadecimal = regexp.MustCompile(`^[0-9a-fA-F.-]*[0-9][0-9a-fA-F.-]*$`)
	mixed       = regexp.MustCompile(`^[\w-]*([0-9]+[A-Za-z_-]+[\w-]*){3}$`)
	// Not any ending: "user.delete" names a procedure, and "edit.php" a script.
	fileName = regexp.MustCompile(`(?i)\.(txt|md|rst|csv|tsv|pdf|docx?|xlsx?|pptx?|od[tsp]|png|jpe?g|gif|webp|svg|mp[34]|zip|gz|ipynb|py|go|rs|ya?ml|toml)$`)
)

// IsID reports whether a segment of a path names one record among many.
func IsID(segment string) bool {
	return hexadecimal.MatchString(segment) || mixed.MatchString(segment) || fileName.MatchString(segment) || events.AnyPlaceholder.MatchString(segment)
}

func generalPath(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if !strings.Contains(segment, "%") || IsID(segment) { // the digits of an escape are no number
			segments[i] = general(segment)
		}
	}
	return strings.Join(segments, "/")
}

// general puts * for an id, and for each number in other text.
func general(s string) string {
	if !strings.Contains(s, " ") && IsID(s) {
		return "*"
	}
	return numbers.ReplaceAllString(s, "*")
}

func generalName(name string) string {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		parts[i] = general(part)
	}
	return strings.Join(parts, ".")
}
