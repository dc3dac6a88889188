package rules

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/condition"
	"github.com/dragonhead/dragon-head/services/policy/internal/pattern"
)

const (
	maxRules      = 10_000
	maxRegexBytes = 16 << 10
	maxApprovers  = 100
	maxProblems   = 50
	maxDuration   = 365 * 24 * time.Hour
	defaultExpiry = 15 * time.Minute
)

// Keys lists the keys of a rule.
var Keys = []string{
	"id", "action", "on", "when", "domain", "path_prefix", "role", "text_regex", "context_regex",
	"scope", "outcome_projector", "reason", "mode", "expires_ms", "approvers", "quorum", "skip_defaults", "response",
}

// Parse reads a rule file's text. An error has a line for each rule with a
// mistake: "name:line: rule: key: what was expected".
func Parse(name string, text []byte) (*Set, error) {
	line, counted := 1, 0
	at := func(offset int) string { // offsets come in order
		offset = min(max(offset, counted), len(text))
		line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
		return fmt.Sprintf("%s:%d", name, line)
	}
	var doc any
	if err := textfile.UnmarshalJSON(text, &doc, lenient); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var items []node
	if json.Unmarshal(text, &items, lenient) != nil || items == nil || len(items) > maxRules {
		return nil, fmt.Errorf("%s: expected a JSON array of at most %d rules: [{\"id\": ...}, ...]", at(0), maxRules)
	}
	// Logged decisions name their rules by this digest, so its form must never change.
	canonical, err := json.Marshal(doc, json.Deterministic(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}

	set := &Set{digest: fmt.Sprintf("sha256:%x", sha256.Sum256(canonical))}
	ids := map[string]bool{}
	var problems []error
	for i, item := range items {
		var p problem
		r := parseRule(item, ids, &p)
		r.position = at(item.offset)
		if p.message != "" && len(problems) < maxProblems {
			where := "rule " + strconv.Itoa(i+1)
			if r.id != "" {
				where = "rule " + strconv.Quote(r.id)
			}
			if p.key != "" {
				where += ": " + strings.Trim(strconv.Quote(p.key), `"`)
			}
			problems = append(problems, fmt.Errorf("%s: %s: %s", at(p.offset), where, p.message))
		}
		ids[r.id] = true
		set.rules, set.mocks = append(set.rules, r), set.mocks || r.action == events.Mock
	}
	if problems != nil {
		return nil, errors.Join(problems...)
	}
	return set, nil
}

func parseRule(n node, ids map[string]bool, p *problem) *rule {
	o := newObject(n, "", p, Keys...)
	r := &rule{id: o.text("id")}
	if r.id == "" || ids[r.id] {
		o.fail("id", "expected a name that no other rule has")
	}
	r.action = events.Action(o.oneOf("action", string(events.Allow), string(events.Block), string(events.RequireApproval), string(events.Mock)))
	r.reason = o.text("reason")
	r.domain = parseDomain(o)
	r.pathPrefix = o.text("path_prefix")
	if r.pathPrefix != "" && (r.pathPrefix[0] != '/' || strings.ContainsFunc(r.pathPrefix, func(c rune) bool { return c <= ' ' || c > '~' || c == '?' || c == '#' })) {
		o.fail("path_prefix", "expected a percent-encoded path that starts with / and has no query, such as /checkout")
	}
	r.role = strings.ToLower(o.text("role"))
	r.text = parseRegex(o, "text_regex")
	r.context = parseRegex(o, "context_regex")
	if o.has("outcome_projector") {
		r.projector = parseProjector(o.object("outcome_projector", "amount_regex", "warn_if_amount_exceeds", "block_if_amount_exceeds"))
	}
	r.textSource, r.contextSource = o.text("text_regex"), o.text("context_regex")
	r.shadow = o.has("mode") && o.oneOf("mode", "enforce", "shadow") == "shadow"
	if o.decode("skip_defaults", &r.skipDefaults, "true or false") && r.skipDefaults && r.action != events.Allow {
		o.fail("skip_defaults", "expected only with allow; a block or a hold is final anyway")
	}
	r.terms = parseTerms(o, r)
	parseReviewers(o, r)
	for _, key := range []string{"expires_ms", "approvers", "quorum"} {
		if o.has(key) && r.action != events.RequireApproval && r.projector == nil {
			o.fail(key, "expected only with require_human_approval or outcome_projector")
		}
	}
	parseCondition(o, r)
	parseMock(o, r)
	return r
}

func parseCondition(o object, r *rule) {
	const kinds = "a list of action, navigation, request or connection"
	if o.decode("on", &r.on, kinds) && (len(r.on) == 0 || slices.ContainsFunc(r.on, func(k events.EffectKind) bool { return !slices.Contains(allKinds, k) })) {
		o.fail("on", "expected %s", kinds)
	}
	r.whenSource = o.text("when")
	if r.whenSource == "" {
		return
	}
	if r.on == nil {
		o.fail("when", `expected only with on, such as "on": ["request"]`)
	}
	if strings.Contains(r.whenSource, "\b") {
		o.fail("when", `expected \\b for a word boundary: in JSON a single \b is a backspace`)
	}
	var err error
	if r.when, err = condition.Compile(r.whenSource); err != nil {
		o.fail("when", "expected a CEL condition: %v", err)
	}
}

func parseReviewers(o object, r *rule) {
	const names = "a list of up to 100 different names"
	t := &r.terms
	if o.decode("approvers", &t.Approvers, names) {
		distinct := slices.Compact(slices.Sorted(slices.Values(t.Approvers)))
		if len(distinct) == 0 || len(distinct) < len(t.Approvers) || len(distinct) > maxApprovers ||
			slices.ContainsFunc(distinct, func(name string) bool { return name == "" || name != strings.TrimSpace(name) }) {
			o.fail("approvers", "expected %s", names)
		}
	}
	most := maxApprovers
	if t.Counted() {
		most = len(t.Approvers)
	}
	if o.decode("quorum", &t.Quorum, "a whole number") && (t.Quorum < 1 || t.Quorum > most) {
		o.fail("quorum", "expected a number from 1 to %d", most)
	}
}

// hostProfile maps a name as a browser does, which allows underscores.
var hostProfile = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// parseDomain refuses what no host could equal, such as a URL: the rule would never match.
func parseDomain(o object) string {
	domain := o.text("domain")
	if domain == "" {
		return ""
	}
	if addr, err := netip.ParseAddr(site.NormalHost(domain)); err == nil {
		return addr.String()
	}
	name, wild := strings.CutPrefix(domain, "*.")
	name, err := hostProfile.ToASCII(strings.TrimRight(name, "."))
	if err != nil || name == "" || name[0] == '.' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		o.fail("domain", "expected a host such as example.com or *.example.com, with no scheme, port or path")
	}
	if wild {
		return "*." + name
	}
	return name
}

func parseRegex(o object, key string) *pattern.Pattern {
	expr := o.text(key)
	if expr == "" {
		return nil
	}
	if len(expr) > maxRegexBytes {
		o.fail(key, "expected a regular expression of at most %d bytes", maxRegexBytes)
		return nil
	}
	// JSON reads "\b" as a backspace, and the rule would never match.
	if strings.Contains(expr, "\b") {
		o.fail(key, `expected \\b for a word boundary: in JSON a single \b is a backspace`)
	}
	p, err := pattern.Compile(norm.NFC.String(expr))
	if err != nil {
		o.fail(key, "expected a regular expression: %v", err)
	}
	return p
}

func parseProjector(o object) *projector {
	p := &projector{amount: parseRegex(o, "amount_regex"), warn: math.Inf(1), block: math.Inf(1)}
	warns := o.decode("warn_if_amount_exceeds", &p.warn, "a number")
	o.decode("block_if_amount_exceeds", &p.block, "a number")
	if p.amount == nil && p.hasThreshold() || p.amount != nil && !p.amount.HasGroup(amountGroup) {
		o.fail("amount_regex", "expected a regular expression with a group (?P<amount>...)")
	}
	if warns && p.block < p.warn {
		o.fail("block_if_amount_exceeds", "expected at least warn_if_amount_exceeds")
	}
	return p
}

func parseTerms(o object, r *rule) events.ApprovalTerms {
	terms := events.ApprovalTerms{Scope: events.ActionOnly, ExpiresMS: defaultExpiry.Milliseconds()}
	switch holds := r.action == events.RequireApproval; {
	case holds && !o.has("scope"):
		o.fail("scope", `expected a scope such as {"type": "action_only"} with require_human_approval`)
	case !holds && o.has("scope"):
		o.fail("scope", "expected only with require_human_approval")
	case holds:
		scope := o.object("scope", "type", "ms")
		terms.Scope = events.ApprovalScope(scope.oneOf("type", string(events.ActionOnly), string(events.UntilNavigation), string(events.Timeboxed), string(events.ReviewerChooses)))
		if terms.Scope == events.Timeboxed {
			terms.ScopeMS = parseMilliseconds(scope, "ms")
		} else if scope.has("ms") {
			scope.fail("ms", "expected only with timeboxed")
		}
	}
	if o.has("expires_ms") {
		terms.ExpiresMS = parseMilliseconds(o, "expires_ms")
	}
	return terms
}

func parseMilliseconds(o object, key string) (ms int64) {
	expected := fmt.Sprintf("a whole number of milliseconds from 1 to %d", maxDuration.Milliseconds())
	if !o.decode(key, &ms, expected) || ms < 1 || ms > maxDuration.Milliseconds() {
		o.fail(key, "expected %s", expected)
	}
	return ms
}
