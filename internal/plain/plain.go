// Package plain puts what is being approved into words, the same on every channel.
// Each result is one line with no control character. It is not escaped for any markup.
package plain

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Limits in characters.
const (
	maxQuoted = 500
	maxName   = 80
	maxURL    = 16_000 // longer than servers take, since two addresses may differ only at their ends
)

// Action says what an effect would do, such as: click button "Pay".
func Action(e events.Effect) string {
	switch {
	case e.Is(events.EffectWidening):
		return termtext.Line("widen its limits to "+limits.Describe(e.Session.Limits), maxURL)
	case e.Verb == events.VerbDownload && e.Request != nil && e.Value != nil:
		return "download " + Quoted(strings.Join(e.Value.Files, ", ")) + " from " + termtext.Line(e.Request.URL, maxURL)
	case e.Request != nil && e.Request.URL == "":
		return "connect to " + termtext.Line(net.JoinHostPort(e.Request.Host, strconv.Itoa(e.Request.Port)), maxURL)
	case e.Request != nil:
		return termtext.Line(e.Request.Method+" "+e.Request.URL, maxURL)
	case e.Target != nil && e.Target.Tag == events.TagPageTool:
		return "call the page's tool " + Quoted(e.Target.Name)
	case e.Target != nil:
		return strings.TrimSpace(e.Verb + " " + termtext.Line(cmp.Or(e.Target.Role, e.Target.Tag), maxName) + " " + Quoted(e.Target.Name))
	}
	return e.Verb
}

// Trigger says after which action the page sent a request.
func Trigger(t *events.Trigger) string {
	text := Action(events.Effect{Verb: strings.TrimSpace(t.Verb + " " + termtext.Line(t.Key, maxName)), Target: t.Target})
	if t.Opener != "" {
		text += ", brought up by " + Quoted(t.Opener)
	}
	return text
}

// Signs says what was seen in a write, or "" if nothing was.
func Signs(signs []events.Sign) string {
	var texts []string
	for _, sign := range signs {
		text := cmp.Or(sign.Text, strings.ReplaceAll(string(sign.Name), "_", " "))
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return termtext.Line(strings.Join(texts, "; "), maxFact)
}

// Leaving says which values go where, such as: [CARD_1] from shop.example to other.example.
func Leaving(all []events.Leaving) string {
	var texts []string
	for _, l := range all {
		texts = append(texts, fmt.Sprintf("%s from %s to %s", l.Value, cmp.Or(strings.Join(l.From, " and "), "this session"), l.To))
	}
	return termtext.Line(strings.Join(texts, ", "), maxQuoted)
}

// Fields are the values that an effect would send: those of its request, or else of its target's form.
func Fields(e events.Effect) []events.Field {
	switch {
	case e.Request != nil:
		return e.Request.Fields
	case e.Target != nil && e.Target.Form != nil:
		return e.Target.Form.Fields
	}
	return nil
}

// Host is where an effect lands: the host that a request goes to, or else that of the frame acted in.
func Host(e events.Effect) string {
	if e.Request != nil {
		return termtext.Line(e.Request.Host, maxURL)
	}
	return HostOf(cmp.Or(e.Page.FrameURL, e.Page.URL))
}

// HostOf is a URL's host name, or "" if it has none.
func HostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return termtext.Line(u.Hostname(), maxURL)
}

// Needs says who must approve, or "" if any one reviewer will do.
func Needs(terms *events.ApprovalTerms) string {
	if !terms.Restricted() {
		return ""
	}
	return termtext.Line(fmt.Sprintf("%d of: %s", max(terms.Quorum, 1), cmp.Or(strings.Join(terms.Approvers, ", "), "any reviewers")), maxQuoted)
}

// Quoted marks where text from a page or an agent starts and ends.
func Quoted(s string) string {
	if s == "" {
		return ""
	}
	return `"` + strings.ReplaceAll(termtext.Line(s, maxQuoted), `"`, "'") + `"`
}

// exact is Quoted for a value of one line, which keeps all its characters.
func exact(s string) string {
	if s == "" {
		return ""
	}
	return `"` + strings.ReplaceAll(termtext.Exact(s), `"`, `\"`) + `"`
}
