package shape

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Route is where a write goes: its method, its origin and its path without ids.
func (s Shape) Route() string { return s.Method + " " + s.Origin + s.Path }

// RealPath stands for a request's path, and is the same in every session however the path is masked.
func RealPath(r *events.Request) string { return cmp.Or(r.PathDigest, r.Path) }

// IsSecret reports whether a field holds a secret, such as a form's token. Its real value cannot be compared.
func IsSecret(f events.Field) bool { return f.Digest == "" && strings.Contains(f.Value, "[SECRET") }

// Values digests the names and real values of fields, apart from secrets. Placeholders are numbered in each session, so their text is not used.
func Values(fields []events.Field) string {
	var parts []string
	for _, f := range fields {
		if !IsSecret(f) {
			parts = append(parts, f.Name, realValue(f))
		}
	}
	return digest(parts)
}

func realValue(f events.Field) string {
	if f.Digest != "" {
		return "digest " + f.Digest
	}
	return "text " + f.Value
}

// Carries reports whether a script's request has each filled field of a form.
// A script may nest a field, rename it or reformat its value, so either the name or the value must be there.
func Carries(sent, form []events.Field) bool {
	return !slices.ContainsFunc(form, func(shown events.Field) bool {
		if strings.TrimSpace(shown.Value) == "" || IsSecret(shown) {
			return false
		}
		return !slices.ContainsFunc(sent, func(f events.Field) bool {
			return realValue(f) == realValue(shown) || strings.HasSuffix(" "+Words(f.Name), " "+Words(shown.Name))
		})
	})
}
