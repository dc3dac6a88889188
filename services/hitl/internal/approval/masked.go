package approval

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Logs and checkpoints from before fields had digests know a rejected request only by its masked text.

func hasRealValues(e events.Effect) bool {
	if q := e.Request; q != nil && q.Cause == "" && q.PathDigest == "" && !slices.ContainsFunc(q.Fields, func(f events.Field) bool { return f.Digest != "" }) {
		return false
	}
	return !slices.ContainsFunc(plain.Fields(e), func(f events.Field) bool {
		return f.Digest == "" && !shape.IsSecret(f) && events.AnyPlaceholder.MatchString(f.Value)
	})
}

// maskedDigests is digests for such a rejection, and must not change. It takes the rejection's rule, since the default rules have other names now.
func maskedDigests(rule string, r events.ApprovalRequested) (same, alike string) {
	e := r.Effect
	kind, values := []string{rule, plain.Host(e)}, []string{e.Verb, amountKey(r.Amount)}
	if q := e.Request; q != nil {
		kind = append(kind, q.Method, q.Path)
		if t := e.Trigger; t != nil && t.Target != nil {
			values = append(values, t.Target.Key)
		}
	} else if t := e.Target; t != nil {
		kind, values = append(kind, cmp.Or(t.Key, t.Name)), append(values, site.WithoutFragment(e.Page.URL))
	}
	for _, f := range plain.Fields(e) {
		if !strings.Contains(f.Value, "[SECRET") {
			values = append(values, f.Name, f.Value)
		}
	}
	return digest(slices.Concat(kind, values)), digest(kind)
}
