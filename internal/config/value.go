package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A value is one setting as the file or the environment gave it. Its methods
// convert it or say what was expected, without repeating it: it may be secret.
type value struct {
	raw     any
	fromEnv bool
	dir     string              // what relative paths are taken from; "" leaves them alone
	unknown func(suffix string) // reports an unknown key below this one
}

// A nestedError is about a key below the setting's own, such as "[0].wasm".
type nestedError struct {
	suffix string
	error
}

func within(suffix string, err error) error {
	if inner, ok := errors.AsType[nestedError](err); ok {
		return nestedError{suffix + inner.suffix, inner.error}
	}
	return nestedError{suffix, err}
}

// into makes a setting's set function from its field and the method of value that reads it.
func into[T any](dst *T, read func(value, *T) error) func(value) error {
	return func(v value) error { return read(v, dst) }
}

func (v value) text(dst *string) error {
	s, ok := v.raw.(string)
	if !ok {
		return errors.New("expected a string in quotes")
	}
	*dst = strings.TrimSpace(s)
	return nil
}

// proxy never repeats the value, which may hold a password.
func (v value) proxy(dst **url.URL) error {
	var text string
	if err := v.text(&text); err != nil {
		return err
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" {
		return errors.New("expected http://[user:password@]host[:port]")
	}
	*dst = u
	return nil
}

// webhook never repeats the value, which may hold a token.
func (v value) webhook(dst *string) error {
	if err := v.text(dst); err != nil {
		return err
	}
	if u, err := url.Parse(*dst); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("expected an http or https URL")
	}
	return nil
}

func (v value) path(dst *string) error {
	if err := v.text(dst); err != nil {
		return err
	}
	*dst = v.resolve(*dst)
	return nil
}

func (v value) resolve(path string) string {
	if path == "" || v.dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.dir, path)
}

func (v value) boolean(dst *bool) error {
	if v.fromEnv {
		if v.raw != "true" && v.raw != "false" {
			return errors.New("expected true or false")
		}
		v.raw = v.raw == "true"
	}
	b, ok := v.raw.(bool)
	if !ok {
		return errors.New("expected true or false, without quotes")
	}
	*dst = b
	return nil
}

func (v value) integer(dst *int64) error {
	n, ok := v.raw.(int64)
	if s, isText := v.raw.(string); isText && v.fromEnv {
		var err error
		n, err = strconv.ParseInt(strings.TrimSpace(s), 10, 64)
		ok = err == nil
	}
	if !ok || n < 0 {
		return errors.New("expected a whole number, 0 or more")
	}
	*dst = n
	return nil
}

func between[N int | int64](dst *N, least, most int64) func(value) error {
	return func(v value) error {
		var n int64
		if v.integer(&n) != nil || n < least || n > most {
			return fmt.Errorf("expected a whole number from %d to %d", least, most)
		}
		*dst = N(n)
		return nil
	}
}

func oneOf[T ~string](dst *T, choices ...T) func(value) error {
	return func(v value) error {
		s, _ := v.raw.(string)
		*dst = T(strings.ToLower(strings.TrimSpace(s)))
		if !slices.Contains(choices, *dst) {
			return fmt.Errorf("expected one of %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
		}
		return nil
	}
}

// list returns the trimmed, non-empty items of an array, or of a variable
// that separates them with commas.
func (v value) list() ([]string, error) {
	errList := errors.New(`expected an array of strings, such as ["a", "b"]`)
	items, ok := v.raw.([]any)
	if s, isText := v.raw.(string); isText && v.fromEnv {
		for item := range strings.SplitSeq(s, ",") {
			items = append(items, item)
		}
	} else if !ok {
		return nil, errList
	}
	var list []string
	for _, item := range items {
		s, ok := item.(string)
		if !ok {
			return nil, errList
		}
		s = strings.TrimSpace(s)
		if s != "" {
			list = append(list, s)
		}
	}
	return list, nil
}

// jsonList is list for a variable that holds a JSON array.
func (v value) jsonList() ([]string, error) {
	if s, isText := v.raw.(string); isText && v.fromEnv {
		var items []any
		if json.Unmarshal([]byte(s), &items) != nil {
			return nil, errors.New(`expected a JSON array of strings, such as ["a", "b"]`)
		}
		v.raw = items
	}
	return v.list()
}

func (v value) paths(dst *[]string) error {
	list, err := v.list()
	for i := range list {
		list[i] = v.resolve(list[i])
	}
	*dst = list
	return err
}

func (v value) origins(dst *[]string) error {
	list, err := v.list()
	// A variable built from unset ones, such as "$A,$B", must not lift the file's limits.
	if v.fromEnv && len(list) == 0 {
		return errors.New("expected at least one origin")
	}
	for i := range list {
		list[i] = strings.TrimSuffix(strings.ToLower(list[i]), "/")
		if !isOrigin(list[i]) {
			return fmt.Errorf("item %d: expected an origin, such as https://example.com, localhost:3000 or *.example.com, with no path", i+1)
		}
	}
	*dst = list
	return err
}

func isOrigin(s string) bool {
	scheme, host, ok := strings.Cut(s, "://")
	if !ok {
		scheme, host = "https", s
	}
	host = strings.TrimPrefix(host, "*.")
	u, err := url.Parse("//" + host)
	return err == nil && (scheme == "http" || scheme == "https") && u.Host == host &&
		u.Hostname() != "" && !strings.ContainsAny(host, "*,;") && (u.Port() == "" || isPort(u.Port()))
}

// An entry is one table of an array of tables. It keeps the first error.
type entry struct {
	parent value
	unread map[string]any
	err    error
}

func (v value) entries(read func(*entry)) error {
	errTables := errors.New("expected tables, each headed by the name in double brackets")
	items, ok := v.raw.([]any)
	if !ok {
		return errTables
	}
	for i, item := range items {
		table, ok := item.(map[string]any)
		if !ok {
			return errTables
		}
		e := entry{parent: v, unread: table}
		read(&e)
		index := fmt.Sprintf("[%d]", i)
		if e.err != nil {
			return within(index, e.err)
		}
		for _, key := range slices.Sorted(maps.Keys(e.unread)) {
			v.unknown(index + "." + key)
		}
	}
	return nil
}

func (e *entry) required(key string, set func(value) error) {
	if _, ok := e.unread[key]; !ok && e.err == nil {
		e.err = fmt.Errorf("expected the key %s", key)
	}
	e.optional(key, set)
}

func (e *entry) optional(key string, set func(value) error) {
	raw, ok := e.unread[key]
	if !ok || e.err != nil {
		return
	}
	delete(e.unread, key)
	if err := set(value{raw: raw, dir: e.parent.dir}); err != nil {
		e.err = within("."+key, err)
	}
}
