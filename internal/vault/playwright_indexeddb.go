package vault

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

type playwrightDatabase struct {
	Name    *string
	Version uint64
	Stores  []playwrightStore
}

type playwrightStore struct {
	playwrightKeyed
	AutoIncrement bool
	Indexes       []struct {
		playwrightKeyed
		Unique, MultiEntry bool
	}
	Records []struct{ Key, KeyEncoded, Value, ValueEncoded Value }
}

type playwrightKeyed struct {
	Name         string
	KeyPath      *string
	KeyPathArray []any
}

func (p playwrightKeyed) keyPath() any {
	if len(p.KeyPathArray) > 0 {
		return p.KeyPathArray
	} else if p.KeyPath != nil {
		return *p.KeyPath
	}
	return nil
}

func (p playwrightDatabase) database() (Database, error) {
	d := Database{p.Version, map[string]Store{}}
	if p.Name == nil || p.Version == 0 {
		return d, errors.New("it needs a name and a version")
	}
	for i, given := range p.Stores {
		store := Store{given.keyPath(), given.AutoIncrement, map[string]Index{}, Storage{}}
		for _, index := range given.Indexes {
			store.Indexes[index.Name] = Index{index.keyPath(), index.Unique, index.MultiEntry}
		}
		for j, record := range given.Records {
			value, err := fromPlaywright(record.Value, record.ValueEncoded)
			key := keyAt(value, store.KeyPath)
			if err == nil && store.KeyPath == nil {
				key, err = fromPlaywright(record.Key, record.KeyEncoded)
			}
			if key = asKey(key); err == nil && key == nil {
				err = errors.New("it has no valid key")
			}
			if err != nil {
				return d, fmt.Errorf("store %d, record %d: %w", i+1, j+1, err)
			}
			store.Records[string(key)] = value
		}
		d.Stores[given.Name] = store
	}
	return d, nil
}

// keyAt is what a value has at a key path, or nil.
func keyAt(v Value, keyPath any) Value {
	if paths, several := keyPath.([]any); several {
		var keys []Value
		for _, path := range paths {
			key := keyAt(v, path)
			if key == nil {
				return nil
			}
			keys = append(keys, key)
		}
		return typed("Array", keys...)
	}
	path, _ := keyPath.(string)
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		v = memberOf(v, name)
	}
	return v
}

// asKey spells a key as a page's script would, so that a later change finds its record. It is nil for what is no key.
func asKey(v Value) Value {
	parts := members(v)
	switch {
	case kindOf(v) == '"' || kindOf(v) == '0':
		canonical := jsontext.Value(bytes.Clone(v))
		if canonical.Canonicalize() != nil {
			return v // half a surrogate pair
		}
		return Value(canonical)
	case kindOf(v) != '[':
		return nil
	}
	switch textOf(parts[0].value) {
	case "Date", "Number", "ArrayBuffer":
		return v
	case "View":
		return parts[2].value
	case "Array":
		var keys []Value
		for _, part := range parts[1:] {
			key := asKey(part.value)
			if key == nil {
				return nil
			}
			keys = append(keys, key)
		}
		return typed("Array", keys...)
	}
	return nil
}

func typed(name string, parts ...Value) Value {
	v := Value(`["` + name + `"`)
	for _, part := range parts {
		v = append(append(v, ','), part...)
	}
	return append(v, ']')
}

var errUnknownValue = errors.New("it has a value that is not in a form which Playwright writes")

// converter turns one of Playwright's values into a [Value].
type converter struct {
	encoded bool  // otherwise it is plain JSON
	objects int   // so far. A Value refers to an earlier object by its place among them all.
	places  []int // of those that Playwright numbers: arrays, plain objects, maps and sets
	err     error
}

// fromPlaywright converts whichever of the two forms is given.
func fromPlaywright(plain, encoded Value) (Value, error) {
	c := converter{encoded: plain == nil}
	if c.encoded {
		plain = encoded
	}
	v := c.convert(plain, 0)
	if c.err != nil {
		return nil, c.err
	}
	return v, nil
}

func (c *converter) convert(v Value, depth int) Value {
	parts := members(v)
	switch kind := kindOf(v); {
	case depth > MaxValueDepth:
		c.err = fmt.Errorf("it is nested more than %d deep", MaxValueDepth)
		return nil
	case v == nil:
	case kind != '{' && kind != '[':
		return v
	case !c.encoded && kind == '[':
		return c.container("Array", parts, depth)
	case !c.encoded:
		return c.container("", parts, depth)
	case len(parts) == 0:
	case kind == '[':
		return c.tagged(textOf(parts[0].value), parts[1:], depth)
	default:
		return c.described(parts, depth)
	}
	c.err = errUnknownValue
	return nil
}

// container converts a list of a type, or with no type a plain object.
func (c *converter) container(typeName string, parts []member, depth int) Value {
	c.places = append(c.places, c.objects)
	c.objects++
	var items []Value
	var named [][]byte
	for _, part := range parts {
		item := c.convert(part.value, depth+1)
		items, named = append(items, item), append(named, slices.Concat(part.name, []byte(":"), item))
		if typeName == "" && kindOf(part.name) != '"' {
			c.err = errUnknownValue
		}
	}
	if typeName != "" {
		return typed(typeName, items...)
	}
	return slices.Concat([]byte("{"), bytes.Join(named, []byte(",")), []byte("}"))
}

// tagged converts a list such as ["o", name, value].
func (c *converter) tagged(tag string, parts []member, depth int) Value {
	switch paired := len(parts)%2 == 0; {
	case tag == "a":
		return c.container("Array", parts, depth)
	case tag == "s":
		return c.container("Set", parts, depth)
	case tag == "m" && paired:
		return c.container("Map", parts, depth)
	case tag == "o" && paired:
		var named []member
		for pair := range slices.Chunk(parts, 2) {
			named = append(named, member{pair[0].value, pair[1].value})
		}
		return c.container("", named, depth)
	}
	c.err = errUnknownValue
	return nil
}

// playwrightViews gives the type of each typed array, and the bytes in one of its elements.
var playwrightViews = map[string]struct {
	name  string
	bytes int
}{
	"i8": {"Int8Array", 1}, "ui8": {"Uint8Array", 1}, "ui8c": {"Uint8ClampedArray", 1}, "i16": {"Int16Array", 2}, "ui16": {"Uint16Array", 2},
	"i32": {"Int32Array", 4}, "ui32": {"Uint32Array", 4}, "f32": {"Float32Array", 4}, "f64": {"Float64Array", 8},
	"bi64": {"BigInt64Array", 8}, "bui64": {"BigUint64Array", 8},
}

// described converts an object such as {"d": "2030-01-01T00:00:00Z"}. Earlier releases write arrays and objects so too, with an id.
func (c *converter) described(parts []member, depth int) Value {
	first := slices.IndexFunc(parts, func(m member) bool { return textOf(m.name) != "id" })
	tag, content := textOf(parts[max(first, 0)].name), parts[max(first, 0)].value
	text := func(name string) Value { return quoted(textOf(memberOf(content, name))) }
	switch tag {
	case "a":
		return c.container("Array", members(content), depth)
	case "o":
		var named []member
		for _, pair := range members(content) {
			named = append(named, member{memberOf(pair.value, "k"), memberOf(pair.value, "v")})
		}
		return c.container("", named, depth)
	case "ref":
		id, err := strconv.Atoi(string(content))
		if err == nil && id >= 1 && id <= len(c.places) {
			return typed("Ref", number(c.places[id-1]))
		}
	case "v":
		switch textOf(content) {
		case "null":
			return Value("null")
		case "undefined":
			return typed("undefined")
		case "NaN", "Infinity", "-Infinity", "-0":
			return typed("Number", content)
		}
	case "bi":
		if _, ok := new(big.Int).SetString(textOf(content), 10); ok {
			return typed("BigInt", content)
		}
	case "d":
		c.objects++
		if at, err := time.Parse(time.RFC3339, textOf(content)); err == nil {
			return typed("Date", number(at.UnixMilli()))
		} else if kindOf(content) == 'n' {
			return typed("Date", content)
		}
	case "r":
		c.objects++
		return typed("RegExp", text("p"), text("f"))
	case "e":
		c.objects++
		return typed("Error", text("n"), text("m"), text("s"))
	case "ab", "ta":
		data, err := base64.StdEncoding.DecodeString(textOf(text("b")))
		buffer, view := typed("ArrayBuffer", quoted(base64.StdEncoding.EncodeToString(data))), playwrightViews[textOf(text("k"))]
		if err == nil && tag == "ab" {
			c.objects++
			return buffer
		} else if err == nil && view.bytes > 0 {
			c.objects += 2
			return typed("View", quoted(view.name), buffer, number(0), number(len(data)/view.bytes))
		}
	}
	c.err = errUnknownValue
	return nil
}

func quoted(text string) Value {
	v, _ := json.Marshal(text) // any string can be
	return v
}

func number[N int | int64](n N) Value { return strconv.AppendInt(nil, int64(n), 10) }
