package vault

import (
	"bytes"
	"encoding/json"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is a key or a value of IndexedDB, as JSON. Strings, finite numbers, booleans, null and plain objects stand
// for themselves. Anything else is a list that starts with its type, such as ["Date", 0] or ["Array", 1, 2].
// The script that reads them from a page, values.js, lists the types.
type Value = json.RawMessage

// member is one of an object's, with its name as JSON, or an item of a list, which has none.
type member struct{ name, value Value }

// members takes valid JSON apart. It keeps the order, and the spelling of strings.
func members(v Value) (all []member) {
	dec := jsontext.NewDecoder(bytes.NewReader(v), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	next := func() Value {
		value, _ := dec.ReadValue() // after the last there is none
		return bytes.Clone(value)
	}
	if start, _ := dec.ReadToken(); start.Kind() != '{' && start.Kind() != '[' {
		return nil
	}
	for {
		var m member
		if kindOf(v) == '{' {
			m.name = next()
		}
		if m.value = next(); m.value == nil {
			return all
		}
		all = append(all, m)
	}
}

func kindOf(v Value) jsontext.Kind { return jsontext.Value(v).Kind() }

// textOf is the text of a string, and "" for anything else.
func textOf(v Value) (text string) {
	_ = json.Unmarshal(v, &text)
	return text
}

// memberOf is an object's member, or nil.
func memberOf(v Value, name string) Value {
	for _, m := range members(v) {
		if m.name != nil && textOf(m.name) == name {
			return m.value
		}
	}
	return nil
}

// Texts gives each string in the databases, with the name that it is stored under: its member's or its key in a
// Map, or else its record's key and its store's name. A member named "value" has the name of what holds it.
func (d Databases) Texts() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for _, database := range d {
			for name, store := range database.Stores {
				for key, value := range store.Records {
					if !eachText(name, value, yield) || !eachText(key, value, yield) {
						return
					}
				}
			}
		}
	}
}

func eachText(name string, v Value, yield func(name, text string) bool) bool {
	if kindOf(v) == '"' {
		return yield(name, textOf(v))
	}
	all := members(v)
	for i, m := range all {
		own := textOf(m.name)
		if m.name == nil && i == 0 {
			continue // the type
		} else if m.name == nil && i%2 == 0 && textOf(all[0].value) == "Map" {
			own = textOf(all[i-1].value)
		}
		if own == "" || own == "value" {
			own = name
		}
		if !eachText(own, m.value, yield) {
			return false
		}
	}
	return true
}
