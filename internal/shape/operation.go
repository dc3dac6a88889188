package shape

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	// Programs name their fields in English, whatever language their pages are in.
	actionName = regexp.MustCompile(`^((bulk|batch|form|sub|ajax|rpc|http) ?)?(action|act|op|operation|method|cmd|command|do|intent|task|verb|fn|func|function|procedure|handler|route|rest route|mode)\d?$|^operation name$|^method call method name$|^graphql (operation|name|field)$|^(params |header |(\w+ )*\d+ )?(method|action)$|(^| )(msg|message) type$`)
	// These tell one operation from another without being its name.
	settingName = regexp.MustCompile(`(^| )(type|kind|status|state|roles?|admin|superuser|permissions?|visibility|private|public|enabled|disabled|active|draft)$`)
	idName      = regexp.MustCompile(`(^| )(id|pk|key|uuid|slug|path)$`)
	listingName = regexp.MustCompile(`(^| )(page|paged|offset|cursor|start|limit|skip|after|before|sort|order|orderby|dir|direction|filters?|search|q|term|keywords?)( |$)`)
	heartbeat   = regexp.MustCompile(`(?i)^\W*(ping|pong|heart.?beat|keep.?alive|ka|hb)\W*$`)
	// Not every token guards against forgery: some page through a list, or sign in.
	tokenName = regexp.MustCompile(`(?i)csrf|xsrf|nonce|sesskey|sectok|forgery|(^_|authenticity.?|verification.?|form.?|edit.?|login.?|security.?|request.?|link.?)token$`)
)

const (
	// maxOperation is the length of the longest value that can name an operation.
	maxOperation = 100
	// maxHeartbeatFields allows for a heartbeat's type, topic, counter and time.
	maxHeartbeatFields = 8
)

// HeaderAction is the field for a header that names a request's operation.
const HeaderAction = "header.action"

// Words splits a name or a path into lower-case words, at punctuation and camel case.
func Words(s string) string {
	var words strings.Builder
	words.Grow(len(s))
	apart, afterLower := false, false
	for _, r := range s {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) {
			apart = true
			continue
		}
		if words.Len() > 0 && (apart || afterLower && unicode.IsUpper(r)) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(r))
		apart, afterLower = false, unicode.IsLower(r)
	}
	return words.String()
}

// IsAction reports whether a field says what its request does, as "action", "_method" and a GraphQL operation do.
func IsAction(f events.Field) bool {
	return len(f.Name) < 40 && len(f.Value) <= maxOperation && (!f.Entered || !strings.Contains(f.Value, " ")) && actionName.MatchString(Words(f.Name))
}

// IsListing reports whether a field picks a part of a list: a page, an order or a filter.
func IsListing(name string) bool { return listingName.MatchString(Words(name)) }

// IsToken reports whether a field's name is that of an anti-forgery token.
func IsToken(name string) bool { return tokenName.MatchString(name) }

// IsHeartbeat reports whether a request is a WebSocket message that only keeps its connection open:
// one that says so, or a digit or an empty object that no input caused.
func IsHeartbeat(r *events.Request) bool {
	if r.Method != events.MethodMessage || r.Unread != "" || len(r.Fields) > maxHeartbeatFields {
		return false
	}
	named, bare := false, r.Routine || r.Cause == events.CauseTimer || r.Cause == events.CauseLoad
	for _, f := range r.Fields {
		if f.Entered {
			return false
		}
		named = named || (IsAction(f) || len(r.Fields) == 1) && heartbeat.MatchString(f.Value)
		bare = bare && len(r.Fields) == 1 && len(f.Value) <= 1 && strings.Trim(f.Value, "0123456789\n") == ""
	}
	return named && len(Calls(r.Fields)) == 1 || bare
}

func operation(fields []events.Field) []string {
	var values []string
	for _, f := range fields {
		value := StatementOf(f)
		switch {
		case f.Name == HeaderAction: // often a hash, which is no id here
			value = cmp.Or(f.Digest, f.Value)
		case IsAction(f):
			value = generalPath(f.Value)
		case len(f.Value) <= maxOperation && !f.Entered && strings.Count(f.Name, ".") <= 1 && settingName.MatchString(Words(f.Name)):
			value = cmp.Or(f.Digest, f.Value)
		}
		if value != "" {
			values = append(values, generalName(f.Name)+"="+value)
		}
	}
	return set(values)
}
