package signin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// maxAliases keeps a sign-in's cookie within the 4,096 bytes that browsers store. It counts bytes of JSON.
	maxAliases = 2048

	overageAdvice = "The provider left the account's groups out, since there are too many. " +
		"Ask your administrator to have it send only the groups that are assigned to this application."
)

// parseReviewers checks the entries of console.oidc_reviewers, and puts addresses in lower case.
func parseReviewers(entries []string) (parsed []string, err error) {
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		_, alias, _ := strings.Cut(entry, ":")
		switch {
		case events.IsAlias(entry) && alias != "" && alias == strings.TrimSpace(alias) && !strings.Contains(alias, "*"):
			parsed = append(parsed, entry)
		case emailShape.MatchString(entry) && !strings.Contains(strings.TrimPrefix(entry, "*@"), "*"):
			parsed = append(parsed, strings.ToLower(entry))
		default:
			return nil, fmt.Errorf("console.oidc_reviewers: item %d: expected an email address, *@domain, group:NAME or subject:ID", i+1)
		}
	}
	return parsed, nil
}

// admits reports whether a person may review. Their name is a well-formed, lower-case email, or their account's alias.
func (p *provider) admits(name string, aliases []string) bool {
	_, domain, _ := strings.Cut(name, "@")
	return events.Lists(p.Reviewers, name, aliases...) || !events.IsAlias(name) && slices.Contains(p.Reviewers, "*@"+domain)
}

// listed drops the groups that console.oidc_reviewers does not name. All of a person's would not fit in a cookie.
func (p *provider) listed(aliases []string) []string {
	kept := slices.DeleteFunc(slices.Clone(aliases), func(alias string) bool { return events.IsGroup(alias) && !slices.Contains(p.Reviewers, alias) })
	slices.Sort(kept)
	return slices.Compact(kept)
}

// refusal tells a person why they may not review, or is "" if they may.
func (p *provider) refusal(who identity, aliases []string) string {
	encoded, _ := plainjson.Marshal(aliases) // only strings
	switch {
	case len(encoded) > maxAliases:
		return fmt.Sprintf("Your groups in console.oidc_reviewers have names of over %d bytes together. Ask for fewer to be listed.", maxAliases)
	case p.admits(who.name(), aliases):
		return ""
	case who.overage:
		return overageAdvice + " Or ask for " + who.name() + " to be added to console.oidc_reviewers."
	}
	problem := who.email + " is not a reviewer. Ask to be added to console.oidc_reviewers."
	if who.email == "" {
		problem = "The provider gave no verified email address for your account. Ask for " + who.name() + ", or one of your groups, to be added to console.oidc_reviewers."
	}
	if p.GroupsClaim != "" && len(who.groups) == 0 {
		problem += " The provider named no groups in the claim " + p.GroupsClaim + "."
	}
	return problem
}
