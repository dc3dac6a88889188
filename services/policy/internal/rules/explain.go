package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/classify"
	"github.com/dragonhead/dragon-head/services/policy/internal/condition"
)

// ExplainClass gives a write's class, signs and shape, a line each.
func ExplainClass(e events.Effect) (lines []string) {
	if write := classify.Of(e); write.Class != "" {
		lines = append(lines, "class: "+string(write.Class))
		for _, sign := range write.Signs {
			lines = append(lines, fmt.Sprintf("sign %s: %s", sign.Name, sign.Text))
		}
		lines = append(lines, "shape: "+shape.Of(e).String())
	}
	return lines
}

// Explain tells, a line each, what every rule up to the deciding one made of an effect.
func (s *Set) Explain(e events.Effect) (lines []string) {
	s.decide(e, func(a aspect, r *rule, verdict string, facts *condition.Facts) {
		if !r.judges(a.kind) && slices.Contains(s.defaults, r) {
			return
		}
		if verdict == whenIsFalse || r.when != nil && strings.HasPrefix(verdict, "matches") {
			var values []string
			for _, name := range r.when.Uses() {
				if name != "request.fields" {
					value, _ := facts.ResolveName(name)
					values = append(values, fmt.Sprintf("%s = %.80q", name, fmt.Sprint(value)))
				}
			}
			verdict += " (" + strings.Join(values, ", ") + ")"
		}
		lines = append(lines, fmt.Sprintf("as %s at %s: rule %q: %s", a.kind, a.host, r.id, verdict))
	})
	return lines
}

// Warnings names the rules that can never match, each with its position.
func (s *Set) Warnings() []string {
	var warnings []string
	for i, r := range s.rules {
		if why := r.neverMatches(s.rules[:i]); why != "" {
			warnings = append(warnings, fmt.Sprintf("%s: rule %q can never match: %s", r.position, r.id, why))
		}
	}
	return warnings
}

var allKinds = []events.EffectKind{events.EffectAction, events.EffectNavigation, events.EffectRequest, events.EffectConnection}

func (r *rule) neverMatches(earlier []*rule) string {
	for key, source := range map[string]string{"text_regex": r.textSource, "context_regex": r.contextSource} {
		if needsCapital(source) {
			return key + " needs a capital letter, and text is searched in lower case; start it with (?i)"
		}
	}
	if slices.Equal(r.on, []events.EffectKind{events.EffectConnection}) && (r.pathPrefix != "" || r.needsTarget()) {
		return "a connection has no path and no target"
	}
	if r.when != nil && !slices.ContainsFunc(r.when.Uses(), func(name string) bool { return !strings.HasPrefix(name, "request.") }) {
		switch holds, _ := r.when.Holds(condition.NewFacts(events.Effect{})); {
		case holds:
		case len(r.when.Uses()) == 0:
			return "its condition is always false"
		case slices.Equal(r.on, []events.EffectKind{events.EffectAction}):
			return `its condition is about a request, and an action has none; put "request" in on`
		}
	}
	for _, other := range earlier {
		if other.covers(r) {
			return fmt.Sprintf("rule %q comes first and matches all that it does", other.id)
		}
	}
	return ""
}

// capitalWord matches an alternative that is plain text with a capital letter in it.
var capitalWord = regexp.MustCompile(`^(\\[bs][+*]?|[\pL\pN ^$])*\p{Lu}(\\[bs][+*]?|[\pL\pN ^$])*$`)

func needsCapital(source string) bool {
	return source != "" && !slices.ContainsFunc(strings.Split(source, "|"), func(option string) bool { return !capitalWord.MatchString(option) })
}

// covers reports whether r decides every effect that later matches.
func (r *rule) covers(later *rule) bool {
	same := func(mine, theirs string) bool { return mine == "" || mine == theirs }
	if later.action == events.Mock && later.judgesReads() && !r.judgesReads() {
		return false
	}
	// An allow does not go by ARIA roles and names, so a stricter rule after it may still.
	if r.shadow || r.action == events.Allow && later.action != events.Allow && r.needsTarget() {
		return false
	}
	return !slices.ContainsFunc(allKinds, func(kind events.EffectKind) bool { return later.judges(kind) && !r.judges(kind) }) &&
		(r.domain == "" || later.domain != "" && matchesDomain(r.domain, later.domain)) &&
		(r.pathPrefix == "" || later.pathPrefix != "" && matchesPath(r.pathPrefix, later.pathPrefix)) &&
		same(r.role, later.role) && same(r.textSource, later.textSource) && same(r.contextSource, later.contextSource) && same(r.whenSource, later.whenSource)
}
