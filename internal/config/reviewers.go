package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const maxNames = 1000

// Access says who may deal with each caller's sessions, by the caller's name.
type Access map[string]People

// People is one caller's lists of reviewers' names. A nil list limits nothing, and an empty one admits nobody.
type People struct {
	Reviewers []string // see its sessions and requests, and answer them
	Drivers   []string // those of the reviewers who may also take a session over
}

// MayReview reports whether a reviewer may see a caller's sessions and requests, and answer them.
func (a Access) MayReview(caller, reviewer string, aliases ...string) bool {
	return admits(a[caller].Reviewers, reviewer, aliases...)
}

// MayDrive reports whether a reviewer may take a caller's sessions over.
func (a Access) MayDrive(caller, reviewer string, aliases ...string) bool {
	return a.MayReview(caller, reviewer, aliases...) && admits(a[caller].Drivers, reviewer, aliases...)
}

// CheckReviewer is MayReview, with words for whoever is refused.
func (a Access) CheckReviewer(caller, reviewer string, aliases ...string) error {
	if !a.MayReview(caller, reviewer, aliases...) {
		return fmt.Errorf("%q is not one of this caller's reviewers; the operator lists them in callers.NAME.reviewers", reviewer)
	}
	return nil
}

// CheckDriver is MayDrive, with words for whoever is refused.
func (a Access) CheckDriver(caller, reviewer string, aliases ...string) error {
	if a.MayReview(caller, reviewer, aliases...) && !a.MayDrive(caller, reviewer, aliases...) {
		return fmt.Errorf("%q may not take this caller's sessions over; the operator lists who may in callers.NAME.drivers", reviewer)
	}
	return a.CheckReviewer(caller, reviewer, aliases...)
}

func admits(names []string, reviewer string, aliases ...string) bool {
	if names == nil || events.Lists(names, reviewer, aliases...) {
		return true
	}
	// An account's subject may look like an address, which nobody has verified.
	_, domain, isEmail := strings.Cut(reviewer, "@")
	return isEmail && !events.IsAlias(reviewer) && slices.ContainsFunc(names, func(name string) bool {
		return strings.ToLower(name) == reviewer || strings.ToLower(name) == "*@"+domain
	})
}

// CheckGroups refuses a group that is not among those that the console reads at sign-in, since it would admit nobody.
func (a Access) CheckGroups(known []string) error {
	for _, caller := range slices.Sorted(maps.Keys(a)) {
		for _, entry := range slices.Concat(a[caller].Reviewers, a[caller].Drivers) {
			if events.IsGroup(entry) && !slices.Contains(known, entry) {
				return fmt.Errorf("callers.%s names %q; add that to console.oidc_reviewers too", caller, entry)
			}
		}
	}
	return nil
}

// names reads a list of reviewers. It is never nil.
func (v value) names(dst *[]string) error {
	list, err := v.list()
	if *dst = append([]string{}, list...); len(list) > maxNames {
		return fmt.Errorf("expected at most %d names", maxNames)
	}
	if slices.ContainsFunc(list, func(name string) bool { return strings.Contains(strings.TrimPrefix(name, "*@"), "*") }) {
		return errors.New("expected reviewers' names, *@domain, group:NAME or subject:ID; leave the key out to admit every reviewer")
	}
	return err
}

// check refuses a driver who could not even see the session. Who is behind an alias is known only at sign-in.
func (p People) check() error {
	if slices.ContainsFunc(p.Reviewers, events.IsAlias) {
		return nil
	}
	for _, driver := range p.Drivers {
		if !events.IsAlias(driver) && !admits(p.Reviewers, driver) && !admits(p.Reviewers, strings.ToLower(driver)) {
			return errors.New("expected only names that are also in this caller's reviewers")
		}
	}
	return nil
}
