package shape

import (
	"cmp"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Route is where a write goes: its method, its origin and its path without ids.
func (s Shape) Route() string { return s.Method + " " + s.Origin + s.Path }

// RealPath stands for a request's path, and is the same in every session however the path is masked.
func RealPath(r *events.Request) string { return cmp.Or(r.PathDigest, r.Path) }

// IsSecret reports whether a field holds a secret, whose real value cannot be compared, or a form's token, which changes by itself.
func IsSecret(f events.Field) bool {
	return f.Digest == "" && strings.Contains(f.Value, "[SECRET") || IsToken(f.Name)
}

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
