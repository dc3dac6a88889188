package events

import (
	"slices"
	"strings"
)

// A reviewer whom an identity provider has signed in has aliases beside their name: one for their account there,
// and one for each of their groups. Any list of reviewers may hold an alias in place of a name.
const (
	SubjectPrefix = "subject:"
	GroupPrefix   = "group:"
)

// IsGroup reports whether an entry of a list of reviewers stands for a group.
func IsGroup(entry string) bool { return strings.HasPrefix(entry, GroupPrefix) }

// IsAlias reports whether an entry stands for a group or an account.
func IsAlias(entry string) bool { return IsGroup(entry) || strings.HasPrefix(entry, SubjectPrefix) }

// Account picks the alias of a reviewer's account, or "" if they have none.
func Account(aliases []string) string {
	for _, alias := range aliases {
		if strings.HasPrefix(alias, SubjectPrefix) {
			return alias
		}
	}
	return ""
}

// AdmittingGroup returns the group by which a reviewer may answer, or "". It is from the first of the lists that names one of their groups.
// If all the lists are empty, it is the first of their groups, all of which may sign in.
func AdmittingGroup(aliases []string, lists ...[]string) string {
	entries := slices.Concat(lists...)
	if len(entries) == 0 {
		entries = aliases
	}
	for _, entry := range entries {
		if IsGroup(entry) && slices.Contains(aliases, entry) {
			return entry
		}
	}
	return ""
}

// Lists reports whether a list holds a reviewer's name or one of their aliases.
func Lists(list []string, reviewer string, aliases ...string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == reviewer || slices.Contains(aliases, entry) })
}
