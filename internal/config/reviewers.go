package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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
func (a Access) MayReview(caller, reviewer string) bool { return admits(a[caller].Reviewers, reviewer) }

// MayDrive reports whether a reviewer may take a caller's sessions over.
func (a Access) MayDrive(caller, reviewer string) bool {
	return a.MayReview(caller, reviewer) && admits(a[caller].Drivers, reviewer)
}

// CheckReviewer is MayReview, with words for whoever is refused.
func (a Access) CheckReviewer(caller, reviewer string) error {
	if !a.MayReview(caller, reviewer) {
		return fmt.Errorf("%q is not one of this caller's reviewers; the operator lists them in callers.NAME.reviewers", reviewer)
	}
	return nil
}

// CheckDriver is MayDrive, with words for whoever is refused.
func (a Access) CheckDriver(caller, reviewer string) error {
	if a.MayReview(caller, reviewer) && !a.MayDrive(caller, reviewer) {
		return fmt.Errorf("%q may not take this caller's sessions over; the operator lists who may in callers.NAME.drivers", reviewer)
	}
	return a.CheckReviewer(caller, reviewer)
}

func admits(names []string, reviewer string) bool {
	_, domain, isEmail := strings.Cut(reviewer, "@")
	return names == nil || slices.ContainsFunc(names, func(name string) bool {
		return name == reviewer || isEmail && (strings.ToLower(name) == reviewer || strings.ToLower(name) == "*@"+domain)
	})
}

// names reads a list of reviewers. It is never nil.
func (v value) names(dst *[]string) error {
	list, err := v.list()
	if *dst = append([]string{}, list...); len(list) > maxNames {
		return fmt.Errorf("expected at most %d names", maxNames)
	}
	if slices.ContainsFunc(list, func(name string) bool { return strings.Contains(strings.TrimPrefix(name, "*@"), "*") }) {
		return errors.New("expected reviewers' names, or *@domain; leave the key out to admit every reviewer")
	}
	return err
}

// check refuses a driver who could not even see the session.
func (p People) check() error {
	for _, driver := range p.Drivers {
		if !admits(p.Reviewers, driver) && !admits(p.Reviewers, strings.ToLower(driver)) {
			return errors.New("expected only names that are also in this caller's reviewers")
		}
	}
	return nil
}
