package shape

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxCompared is how many bytes of a value are compared with a form's. The log cuts both short, at different lengths.
const maxCompared = 150

var (
	punctuation = regexp.MustCompile(`[^\pL\pN]+`)
	fraction    = regexp.MustCompile(`^\d+\.\d+$`)
	confirmName = regexp.MustCompile(`(^| )(confirm\w*|sure|really)( |$)|^(yes|ok|post|submit|commit)$`)
	returnName  = regexp.MustCompile(`^(next|back|return|redirect|referr?er)( (to|url|uri))?$`)
)

// Submits reports whether a request has a form's method, origin and path.
func Submits(r *events.Request, form *events.Form) bool {
	_, shown := site.Split(form.Action)
	_, sent := site.Split(r.URL)
	return r.Method == form.Method && site.Origin(r.URL) == site.Origin(form.Action) && sent == shown
}

// AddsNothing reports whether a request was read whole, and fills no field that a form did not, in itself or in its destination's query.
func AddsNothing(r *events.Request, form *events.Form) bool {
	shown := map[string]bool{}
	for _, f := range form.Fields {
		shown[f.Name] = shown[f.Name] || f.Value != "" && f.Value != "0"
	}
	action, _, _ := strings.Cut(form.Action, "#")
	_, query, _ := strings.Cut(action, "?")
	inQuery, _ := url.ParseQuery(query) // what cannot be parsed was not shown
	return r.Unread == "" && !slices.ContainsFunc(r.Fields, func(f events.Field) bool {
		return f.Value != "" && f.Value != "0" && !IsToken(f.Name) && !shown[f.Name] && !slices.Contains(inQuery[f.Name], f.Value)
	})
}

// Carries reports whether a script's request has each filled field of a form.
// A script may nest a field, rename it or reformat its value, so either the name or the value must be there.
func Carries(sent, form []events.Field) bool {
	return !slices.ContainsFunc(filled(form), func(shown events.Field) bool {
		return !slices.ContainsFunc(sent, func(f events.Field) bool { return spelling(f) == spelling(shown) || isNamed(f, shown) })
	})
}

// Contradicts reports whether a request gives a filled field of a form a value that the form did not have. Both are from one session.
func Contradicts(sent, form []events.Field) bool {
	shown, anywhere := map[string][]string{}, map[string]bool{}
	for _, f := range filled(form) {
		shown[f.Name] = append(shown[f.Name], spelling(f))
	}
	for _, f := range sent {
		anywhere[spelling(f)] = true
	}
	return slices.ContainsFunc(filled(sent), func(f events.Field) bool {
		if f.Name == "" || strings.HasPrefix(f.Value, events.FilePrefix) {
			return false
		}
		if values, known := shown[f.Name]; known {
			return !slices.Contains(values, spelling(f))
		}
		// A script may have nested the field, or this may be another of the same name, such as a product's beside a person's.
		leaf := strings.TrimRight(f.Name[strings.LastIndexAny(f.Name, ".[")+1:], "]")
		return slices.ContainsFunc(shown[leaf], func(value string) bool { return !anywhere[value] })
	})
}

// Confirms reports whether a later write repeats the first, with the same real values, and adds nothing but a yes.
func Confirms(first, later *events.Request) bool {
	if first.Method != later.Method || site.Origin(first.URL) != site.Origin(later.URL) || RealPath(first) != RealPath(later) {
		return false
	}
	confirms := func(f events.Field) bool { return confirmName.MatchString(Words(f.Name)) }
	adds := slices.ContainsFunc(later.Fields, func(f events.Field) bool {
		return confirms(f) && !slices.ContainsFunc(first.Fields, func(had events.Field) bool { return had.Name == f.Name && had.Value == f.Value })
	})
	rest := func(r *events.Request) (values []string) {
		for _, f := range filled(r.Fields) {
			if !returnName.MatchString(Words(f.Name)) && (!confirms(f) || slices.ContainsFunc(filled(first.Fields), func(had events.Field) bool { return had.Name == f.Name })) {
				values = append(values, f.Name+"="+realValue(f))
			}
		}
		return set(values)
	}
	return adds && slices.Equal(rest(first), rest(later))
}

// filled leaves out the fields that say nothing: those that are empty or 0, and secrets.
func filled(fields []events.Field) []events.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f events.Field) bool {
		value := strings.TrimSpace(f.Value)
		return value == "" || value == "0" || IsSecret(f)
	})
}

func isNamed(sent, shown events.Field) bool {
	return strings.HasSuffix(" "+Words(sent.Name), " "+Words(shown.Name))
}

// spelling is a masked value without what a script changes as it sends it: case, spaces, punctuation and the word for a ticked box.
func spelling(f events.Field) string {
	if fraction.MatchString(f.Value) {
		return strings.TrimSuffix(strings.TrimRight(f.Value, "0"), ".") // 2.50 is 2.5, and not 25
	}
	text := strings.ToLower(punctuation.ReplaceAllString(f.Value, ""))
	if text == "on" || text == "true" || text == "yes" {
		return "1"
	}
	return text[:min(len(text), maxCompared)]
}

// ConfirmsLink reports whether a post goes to the very address of a link, and names no record that the link did not.
func ConfirmsLink(link, post *events.Request) bool {
	address := func(r *events.Request) string {
		u, _, _ := strings.Cut(r.URL, "#")
		return u + RealPath(r)
	}
	return address(link) == address(post) && !slices.ContainsFunc(post.Fields, func(f events.Field) bool {
		known := slices.ContainsFunc(link.Fields, func(own events.Field) bool { return realValue(own) == realValue(f) })
		again := slices.ContainsFunc(link.Fields, func(own events.Field) bool { return strings.HasPrefix(f.Name, own.Name) })
		return !known && !IsSecret(f) && !IsAction(f) && (again || IsID(f.Value) && f.Value != "0")
	})
}
