// Package extract is the rules of the extract tool, and the shape of what they find.
package extract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

// Limits on one rule.
const (
	maxFields = 100
	maxText   = 4096 // bytes of a selector or a name
)

// Rule says what to take from a page: one value, an item for each match (with Fields), or a table's rows.
type Rule struct {
	Selector  string  `json:"selector"`
	Attribute string  `json:"attribute,omitempty"` // "" is the text that a person sees
	Fields    []Field `json:"fields,omitempty"`
	Table     bool    `json:"table,omitempty"`
}

// Field is one member of an item.
type Field struct {
	Name      string `json:"name"`
	Selector  string `json:"selector,omitempty"` // "" is the item itself
	Attribute string `json:"attribute,omitempty"`
}

// Parse reads a rule. An error names the key and what was expected there.
func Parse(data []byte) (Rule, error) {
	members, err := object(data)
	if err != nil {
		return Rule{}, err
	}
	return parseRule(members, false)
}

func parseRule(members []member, nested bool) (Rule, error) {
	var r Rule
	for _, m := range members {
		var err error
		switch {
		case m.key == "selector":
			r.Selector, err = text(m.value)
		case m.key == "fields":
			r.Fields, err = parseFields(m.value)
		case nested:
			err = errors.New("unknown key; expected selector and fields")
		case m.key == "attribute" && string(m.value) == "null":
		case m.key == "attribute":
			r.Attribute, err = text(m.value)
		case (m.key == "table" || m.key == "items") && len(members) > 1:
			err = errors.New("expected no other key beside it")
		case m.key == "table":
			r.Table = true
			r.Selector, err = text(m.value)
		case m.key == "items":
			var inner []member
			if inner, err = object(m.value); err == nil {
				r, err = parseRule(inner, true)
			}
		default:
			err = errors.New("unknown key; expected selector, attribute, fields, items or table")
		}
		if err != nil {
			return r, fmt.Errorf("%.60q: %w", m.key, err)
		}
	}
	switch {
	case r.Selector == "":
		return r, errors.New(`"selector": missing; expected a CSS selector`)
	case nested && r.Fields == nil:
		return r, errors.New(`"fields": missing; expected an object of name to selector`)
	case r.Fields != nil && r.Attribute != "":
		return r, errors.New(`"attribute": expected either it or fields; a field reads an attribute as "@name"`)
	case r.Attribute == "text":
		r.Attribute = ""
	}
	return r, nil
}

func parseFields(data []byte) ([]Field, error) {
	members, err := object(data)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 || len(members) > maxFields {
		return nil, fmt.Errorf("expected 1 to %d fields", maxFields)
	}
	fields := make([]Field, len(members))
	for i, m := range members {
		source, err := text(m.value)
		if err != nil || source == "@" {
			return nil, fmt.Errorf(`%.60q: expected a CSS selector, "&" or "@" and an attribute's name`, m.key)
		}
		fields[i].Name = m.key
		if attribute, ok := strings.CutPrefix(source, "@"); ok {
			fields[i].Attribute = attribute
		} else if source != "&" {
			fields[i].Selector = source
		}
	}
	return fields, nil
}

func text(data []byte) (string, error) {
	var s string
	if err := json.Unmarshal(data, &s); err != nil || strings.TrimSpace(s) == "" || len(s) > maxText {
		return "", fmt.Errorf("expected a string of 1 to %d bytes", maxText)
	}
	return strings.TrimSpace(s), nil
}

type member struct {
	key   string
	value json.RawMessage
}

// maxMembers bounds the keys of any one object.
const maxMembers = 1000

// object returns the members of a JSON object in their order.
func object(data []byte) ([]member, error) {
	if err := textfile.UnmarshalJSON(data, new(json.RawMessage), textfile.Lenient); err != nil {
		return nil, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, errors.New("expected an object")
	}
	var members []member
	for dec.More() {
		var m member
		key, _ := dec.Token() // the syntax has been checked
		m.key, _ = key.(string)
		if err := dec.Decode(&m.value); err != nil {
			return nil, err
		}
		if len(members) == maxMembers || len(m.key) > maxText {
			return nil, fmt.Errorf("expected at most %d keys of up to %d bytes", maxMembers, maxText)
		}
		if slices.ContainsFunc(members, func(other member) bool { return other.key == m.key }) {
			return nil, fmt.Errorf("%.60q: given twice; expected each key once", m.key)
		}
		members = append(members, m)
	}
	return members, nil
}
