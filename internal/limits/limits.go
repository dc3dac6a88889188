// Package limits reads, narrows and describes what a session may do: its mode and its sites.
package limits

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Narrow returns the limits that admit only what both a and b admit.
func Narrow(a, b events.Limits) events.Limits {
	var both events.Limits
	if a.Mode == events.ModeRead || b.Mode == events.ModeRead {
		both.Mode = events.ModeRead
	}
	if a.Sites == nil {
		a, b = b, a
	}
	both.Sites = slices.DeleteFunc(slices.Clone(a.Sites), func(origin string) bool { return !Admits(b, origin) })
	return both
}

// Admits reports whether an origin is one of l's sites.
func Admits(l events.Limits, origin string) bool {
	return l.Sites == nil || slices.Contains(l.Sites, origin)
}

// Any reports whether l limits anything.
func Any(l events.Limits) bool { return l.Mode == events.ModeRead || l.Sites != nil }

// Within reports whether outer admits all that l admits.
func Within(l, outer events.Limits) bool { return Beyond(l, outer) == "" }

// Beyond says what l admits and outer does not, or "" if there is nothing.
func Beyond(l, outer events.Limits) string {
	var more []string
	if l.Mode != events.ModeRead && outer.Mode == events.ModeRead {
		more = append(more, "writing")
	}
	added := slices.DeleteFunc(slices.Clone(l.Sites), func(origin string) bool { return Admits(outer, origin) })
	if len(added) > 0 || l.Sites == nil && outer.Sites != nil {
		more = append(more, DescribeSites(added))
	}
	return strings.Join(more, " and ")
}

// Under returns the limits of a session that was asked for under a ceiling. What was left out is the ceiling's.
func Under(asked, ceiling events.Limits) (events.Limits, error) {
	granted, wanted := Narrow(asked, ceiling), asked
	if asked.Mode == "" {
		wanted.Mode = ceiling.Mode
	}
	if asked.Sites == nil {
		wanted.Sites = ceiling.Sites
	}
	if more := Beyond(wanted, ceiling); more != "" {
		return granted, fmt.Errorf("the operator's ceiling is %s, which does not allow %s", Describe(ceiling), more)
	}
	if granted.Sites != nil && len(granted.Sites) == 0 {
		return granted, errors.New("the caller's ceiling and the connection's have no site in common")
	}
	return granted, nil
}

// RaiseCeiling says who can raise a ceiling, and how.
const RaiseCeiling = "Only the operator can raise that, with callers.NAME.mode and callers.NAME.sites or the flags --read-only and --site of `dragon-head mcp`."

// Shown is limits as a result gives them: with the mode spelt out, unless they limit nothing.
func Shown(l events.Limits) events.Limits {
	if Any(l) && l.Mode == "" {
		l.Mode = events.ModeWrite
	}
	return l
}

// Describe puts limits into words, such as "read-only on https://example.com".
func Describe(l events.Limits) string {
	if l.Mode == events.ModeRead {
		return "read-only on " + DescribeSites(l.Sites)
	}
	return "read and write on " + DescribeSites(l.Sites)
}

// DescribeSites names some sites. Their number comes first, since a channel may cut the list short.
func DescribeSites(sites []string) string {
	switch {
	case sites == nil:
		return "any site"
	case len(sites) == 0:
		return "no site"
	case len(sites) == 1:
		return sites[0]
	}
	return fmt.Sprintf("%d sites (%s)", len(sites), strings.Join(sites, ", "))
}

// Exceeded narrows those of some limits that l is not within. It limits nothing if l is within them all.
func Exceeded(l events.Limits, others []events.Limits) (narrowest events.Limits) {
	for _, other := range others {
		if !Within(l, other) {
			narrowest = Narrow(narrowest, other)
		}
	}
	return narrowest
}
