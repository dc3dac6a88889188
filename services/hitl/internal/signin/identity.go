package signin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const maxSubject = 255 // ASCII characters, as OpenID Connect has it

// ASCII only: other letters can fold into a reviewer's address. With a colon it could pass for an alias.
var emailShape = regexp.MustCompile(`^[!-9;-?A-~]{1,64}@[A-Za-z0-9.-]{1,253}$`)

// identity is what a provider vouches for.
type identity struct {
	subject string
	email   string // verified and in lower case, or ""
	groups  []string
	overage bool // the provider left the groups out, since there are too many
}

// name is what the log calls the person.
func (i identity) name() string {
	if i.email != "" {
		return i.email
	}
	return events.SubjectPrefix + i.subject
}

func (i identity) aliases() []string {
	aliases := []string{events.SubjectPrefix + i.subject}
	for _, group := range i.groups {
		aliases = append(aliases, events.GroupPrefix+group)
	}
	return aliases
}

// readIdentity reads the ID token, and asks UserInfo for what is not there. With groupsClaim "" it reads no groups.
func readIdentity(ctx context.Context, from *oidc.Provider, id *oidc.IDToken, token *oauth2.Token, groupsClaim string) (identity, error) {
	if id.Subject == "" || len(id.Subject) > maxSubject || strings.ContainsFunc(id.Subject, func(r rune) bool { return r < ' ' || r > '~' }) {
		return identity{}, fmt.Errorf("the ID token's subject is not 1 to %d ASCII characters", maxSubject)
	}
	var own, info claimSet
	if err := id.Claims(&own); err != nil {
		return identity{}, err
	}
	who := identity{subject: id.Subject, overage: groupsClaim != "" && own.leavesOut(groupsClaim)}
	lacksEmail, lacksGroups := own.verification() == nil, groupsClaim != "" && own[groupsClaim] == nil && !who.overage
	if (lacksEmail || lacksGroups) && from.UserInfoEndpoint() != "" {
		answer, err := from.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err != nil {
			return identity{}, err
		}
		if answer.Subject != id.Subject {
			return identity{}, errors.New("UserInfo describes someone other than the ID token does")
		}
		if err := answer.Claims(&info); err != nil {
			return identity{}, err
		}
	}
	who.email = own.verifiedEmail()
	if lacksEmail {
		who.email = info.verifiedEmail()
	}
	if lacksGroups {
		who.groups = info.texts(groupsClaim)
	} else if groupsClaim != "" {
		who.groups = own.texts(groupsClaim)
	}
	return who, nil
}

// claimSet is the claims of an ID token or of UserInfo.
type claimSet map[string]any

// verification is the claim that says whether the email is verified, or nil.
// Entra has no email_verified. Its xms_edov says that the owner of the address's domain is verified.
func (c claimSet) verification() any {
	if c["email_verified"] != nil {
		return c["email_verified"]
	}
	return c["xms_edov"]
}

func (c claimSet) verifiedEmail() string {
	email, _ := c["email"].(string)
	if !isTrue(c.verification()) || !emailShape.MatchString(email) {
		return ""
	}
	return strings.ToLower(email)
}

// leavesOut reports whether a claim is replaced by a note that it is elsewhere, as Entra's groups are past 200.
// We never fetch it from there.
func (c claimSet) leavesOut(claim string) bool {
	elsewhere, _ := c["_claim_names"].(map[string]any)
	return c[claim] == nil && (elsewhere[claim] != nil || claim == "groups" && isTrue(c["hasgroups"]))
}

// texts reads a list of strings. Some providers write a list of one as a string.
func (c claimSet) texts(claim string) (texts []string) {
	list, isList := c[claim].([]any)
	if !isList {
		list = []any{c[claim]}
	}
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func isTrue(claim any) bool { return claim == true || claim == "true" || claim == "1" }
