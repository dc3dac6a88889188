package slack

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	idPattern       = `[A-Za-z0-9]{1,40}`
	usernamePattern = `[\pL\pN._-]+` // a count here would cost every process megabytes at its start
	maxUsername     = 80
)

var (
	userID   = regexp.MustCompile(`^` + idPattern + `$`)
	username = regexp.MustCompile(`^` + usernamePattern + `$`)
	unlisted = regexp.MustCompile(`^slack:(` + idPattern + `)(?: \((` + usernamePattern + `)\))?$`)
)

// reviewer is a Slack user's name in the log. Only the id is identity, since people choose their own usernames.
func reviewer(listed map[string]string, id, claimed string) (name string, isListed bool) {
	if name, ok := listed[strings.ToUpper(id)]; ok {
		return name, true
	}
	name = "slack:" + id
	for _, taken := range listed {
		if strings.EqualFold(taken, claimed) {
			return name, false
		}
	}
	if utf8.RuneCountInString(claimed) <= maxUsername && username.MatchString(claimed) {
		name += " (" + claimed + ")"
	}
	return name, false
}

// shown is what to call a reviewer, and their Slack id if that is all that is known of them.
func shown(reviewer string) (name, id string) {
	m := unlisted.FindStringSubmatch(reviewer)
	switch {
	case m == nil:
		return reviewer, ""
	case m[2] == "":
		return m[1], m[1]
	}
	return m[2], m[1]
}
