package rules

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/condition"
)

// An aspect is an effect seen as one kind, in one place.
type aspect struct {
	kind       events.EffectKind
	host, path string
	target     *target // of an action, or of the action that caused some traffic
}

// A target holds an element's facts, trimmed, in lower case and with accents composed.
type target struct {
	tag, role, name, text, context string
}

// aspectsOf lists the ways in which an effect is judged. A GET that may change something is also a request.
// With mocks, any other is also a fetch.
func aspectsOf(e events.Effect, class events.Class, mocks bool) ([]aspect, error) {
	if len(e.Kinds) == 0 {
		return nil, errors.New("the effect has no kind")
	}
	kinds := e.Kinds
	if !e.Is(events.EffectRequest) && (class == events.Change || class == events.Grave) {
		kinds = append(slices.Clip(kinds), events.EffectRequest)
	}
	if slices.Contains(kinds, events.EffectRequest) || !mocks {
		kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind events.EffectKind) bool { return kind == events.EffectFetch })
	} else if e.Is(events.EffectNavigation) {
		kinds = append(slices.Clip(kinds), events.EffectFetch)
	}
	var aspects []aspect
	for _, kind := range kinds {
		switch kind {
		case events.EffectAction:
			t := targetOf(e.Target)
			host, path := site.Split(e.Page.URL)
			aspects = append(aspects, aspect{kind, host, path, t})
			// A frame such as about:srcdoc has no place but its page's.
			host, path = site.Split(e.Page.FrameURL)
			if host != "" {
				aspects = append(aspects, aspect{kind, host, path, t})
			}
		case events.EffectNavigation, events.EffectRequest, events.EffectFetch, events.EffectConnection:
			if e.Request == nil || e.Request.Host == "" {
				return nil, errors.New("the effect has no destination")
			}
			a := aspect{kind: kind, host: site.NormalHost(e.Request.Host)}
			if kind != events.EffectConnection {
				a.path, a.target = "/"+strings.TrimPrefix(e.Request.Path, "/"), targetOf(condition.Target(e))
			}
			aspects = append(aspects, a)
		default:
			return nil, errors.New("the effect is of an unknown kind")
		}
	}
	return aspects, nil
}

func targetOf(t *events.Target) *target {
	if t == nil {
		return nil
	}
	caser := cases.Lower(language.Und) // full case mapping, as in Rust
	lower := func(s string) string { return norm.NFC.String(caser.String(strings.TrimSpace(s))) }
	return &target{lower(t.Tag), lower(t.Role), lower(t.Name), lower(t.Text), lower(cmp.Or(t.Context, t.Nearby))}
}

func (r *rule) needsTarget() bool { return r.role != "" || r.text != nil || r.context != nil }

// judges reports whether the rule applies to effects of a kind.
func (r *rule) judges(kind events.EffectKind) bool {
	switch {
	case kind == events.EffectFetch:
		return r.judgesReads()
	case r.on != nil:
		return slices.Contains(r.on, kind)
	case r.action == events.Mock:
		return kind == events.EffectRequest
	case kind == events.EffectAction:
		return true
	case kind == events.EffectNavigation:
		return !r.needsTarget()
	case kind == events.EffectRequest && r.skipDefaults:
		return true // or it would skip nothing that asks
	}
	return !r.needsTarget() && r.action == events.Block && r.domain != "" && r.pathPrefix == ""
}

func (r *rule) matchesPlace(a aspect) bool {
	// Masking can hide part of a path, and must not hide it from a rule that would stop the effect.
	known, _, masked := strings.Cut(a.path, "[SECRET_")
	return matchesDomain(r.domain, a.host) && (matchesPath(r.pathPrefix, a.path) || masked && r.action != events.Allow && strings.HasPrefix(r.pathPrefix, known))
}

func matchesDomain(domain, host string) bool {
	if suffix, wild := strings.CutPrefix(domain, "*"); wild {
		return strings.HasSuffix(host, suffix)
	}
	return domain == "" || domain == host
}

func matchesPath(prefix, path string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return prefix == "" || ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(prefix, "/"))
}

// A fit says how a rule's conditions on the target were met.
type fit int

const (
	noMatch fit = iota
	byARIA      // only with the help of the ARIA role or the accessible name
	byTag       // by the tag and the text, or there are no such conditions
)

func (r *rule) matchTarget(t *target) fit {
	if t == nil {
		if !r.needsTarget() {
			return byTag
		}
		return noMatch
	}
	result := byTag
	if r.role != "" && r.role != t.tag {
		if r.role != t.role {
			return noMatch
		}
		result = byARIA
	}
	if r.text != nil && !r.text.Match(t.text) {
		if t.name == "" || t.name == t.text || !r.text.Match(t.name) {
			return noMatch
		}
		result = byARIA
	}
	if r.context != nil && !r.context.Match(t.context) {
		return noMatch
	}
	return result
}
