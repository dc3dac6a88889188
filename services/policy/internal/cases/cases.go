// Package cases reads a file of example effects, each with the decision that is expected of it.
package cases

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const version = 1

// File is a file of cases.
type File struct {
	Version  int             `json:"version"`
	Rules    string          `json:"rules"`    // relative to the file; "" means the configured rules
	Defaults config.Defaults `json:"defaults"` // "" means as configured
	Cases    []Case          `json:"cases"`
}

// Case is an effect in short, and what the rules should make of it.
type Case struct {
	Name    string              `json:"name"`
	On      []events.EffectKind `json:"on"`
	Verb    string              `json:"verb"`
	Page    events.Page         `json:"page"`
	Target  *events.Target      `json:"target"`
	Value   *events.Value       `json:"value"`
	Leaving []events.Leaving    `json:"leaving"`
	Session events.SessionFacts `json:"session"`
	Request *struct {
		Method string            `json:"method"`
		URL    string            `json:"url"`
		Fields map[string]string `json:"fields"`
		Unread string            `json:"unread"`

		Cause    events.Cause  `json:"cause"` // a click, unless it says otherwise
		Edits    []events.Edit `json:"edits"`
		SignedIn string        `json:"signed_in"`
		Public   bool          `json:"public"`
		Routine  bool          `json:"routine"`
	} `json:"request"`
	Expect events.Action `json:"expect"`
	Rule   string        `json:"rule"` // if set, the rule that must decide
}

// Parse reads a file's text. An error starts with its name.
func Parse(name string, text []byte) (File, error) {
	var f File
	if err := textfile.UnmarshalJSON(cutAtStrayBracket(text), &f, textfile.Lenient); err != nil {
		return f, fmt.Errorf("%s: %w", name, err)
	}
	if f.Version != version || len(f.Cases) == 0 {
		return f, fmt.Errorf(`%s: expected {"version": %d, "cases": [...]} with at least one case`, name, version)
	}
	if !slices.Contains([]config.Defaults{"", config.DefaultsChanges, config.DefaultsGrave, config.DefaultsOff}, f.Defaults) {
		return f, fmt.Errorf("%s: defaults: expected changes, grave or off", name)
	}
	for i, c := range f.Cases {
		if _, err := c.Effect(); err != nil {
			return f, fmt.Errorf("%s: case %d (%q): %w", name, i+1, c.Name, err)
		}
	}
	return f, nil
}

// cutAtStrayBracket drops closing brackets that follow the whole JSON value, as version 1 files may have. Anything else there is an error, since it may be cases.
func cutAtStrayBracket(text []byte) []byte {
	dec := jsontext.NewDecoder(bytes.NewReader(text), textfile.Lenient)
	if dec.SkipValue() == nil && len(bytes.Trim(text[dec.InputOffset():], "]} \t\r\n")) == 0 {
		return text[:dec.InputOffset()]
	}
	return text
}

// Effect fills in what the browser service would.
func (c Case) Effect() (events.Effect, error) {
	if !slices.Contains([]events.Action{events.Allow, events.Block, events.RequireApproval, events.Mock}, c.Expect) {
		return events.Effect{}, errors.New("expect: expected allow, block, require_human_approval or mock")
	}
	e := events.Effect{Kinds: c.On, Verb: c.Verb, Page: c.Page, Value: c.Value, Leaving: c.Leaving, Session: c.Session}
	var target *events.Target
	if c.Target != nil {
		target = new(*c.Target)
		target.Role, target.Text = cmp.Or(target.Role, target.Tag), cmp.Or(target.Text, target.Name)
	}
	kind, verb := events.EffectAction, "click"
	if c.Request == nil {
		e.Target = target
	} else {
		u, err := url.Parse(c.Request.URL)
		if err != nil || u.Hostname() == "" {
			return e, errors.New("request.url: expected an absolute URL")
		}
		r := &events.Request{Method: strings.ToUpper(cmp.Or(c.Request.Method, "GET")), URL: c.Request.URL, Host: u.Hostname(), Path: u.EscapedPath(), Unread: c.Request.Unread}
		r.Cause, r.Edits, r.Routine, r.Public = cmp.Or(c.Request.Cause, events.CauseClick), c.Request.Edits, c.Request.Routine, c.Request.Public
		r.SignedIn, r.SignedInThere = c.Request.SignedIn, c.Request.SignedIn != ""
		if !slices.Contains([]events.Cause{events.CauseLoad, events.CauseNavigate, events.CauseClick, events.CauseTyping, events.CauseTimer}, r.Cause) {
			return e, errors.New("request.cause: expected load, navigate, click, typing or timer")
		}
		r.Port, _ = strconv.Atoi(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])) // 0 for another scheme
		for _, name := range slices.Sorted(maps.Keys(c.Request.Fields)) {
			entered := slices.ContainsFunc(r.Edits, func(e events.Edit) bool { return e.Name == name && e.Length > 0 })
			r.Fields = append(r.Fields, events.Field{Name: name, Value: c.Request.Fields[name], Entered: entered})
		}
		switch {
		case e.Verb == events.VerbDownload: // an action, though it has a request
		case r.Method == "GET":
			kind, verb = events.EffectNavigation, "navigate"
		default:
			kind, verb = events.EffectRequest, "request"
		}
		r.TopLevel = kind == events.EffectNavigation && c.On == nil || slices.Contains(c.On, events.EffectNavigation)
		e.Request = r
		if target != nil {
			target.Nearby = cmp.Or(target.Nearby, target.Context)
			e.Trigger = &events.Trigger{Verb: "click", Target: target}
		}
	}
	e.Verb = cmp.Or(e.Verb, verb)
	if len(e.Kinds) == 0 {
		e.Kinds = []events.EffectKind{kind}
	}
	for _, k := range e.Kinds {
		traffic := k == events.EffectNavigation || k == events.EffectRequest || k == events.EffectConnection
		if traffic != (e.Request != nil && e.Verb != events.VerbDownload) || !traffic && k != events.EffectAction {
			return e, errors.New("on: expected action without a request, or navigation, request or connection with one")
		}
	}
	return e, nil
}
