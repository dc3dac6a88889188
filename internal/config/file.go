package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

const maxFileBytes = 1 << 20

// A file applies a TOML document to a Config.
type file struct {
	config   *Config
	settings []setting
	dir      string
	lines    map[string]int // the line of each key, such as "plugins[0].wasm"
}

func (c *Config) readFile(path string) error {
	text, err := textfile.Read(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	c.Path = path
	return c.parse(text)
}

func (c *Config) parse(text []byte) error {
	var doc map[string]any
	if err := toml.Unmarshal(text, &doc); err != nil {
		where := c.Path
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := decodeErr.Position()
			where = fmt.Sprintf("%s:%d:%d", c.Path, line, column)
		}
		return fmt.Errorf("%s: not valid TOML: %s", where, strings.TrimPrefix(err.Error(), "toml: "))
	}
	dir, err := filepath.Abs(filepath.Dir(c.Path))
	if err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	return file{config: c, settings: c.settings(), dir: dir, lines: keyLines(text)}.applyTable("", doc)
}

func (f file) applyTable(prefix string, table map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if err := f.apply(prefix+name, table[name]); err != nil {
			return err
		}
	}
	return nil
}

func (f file) apply(key string, raw any) error {
	for _, s := range f.settings {
		switch {
		case s.key == "":
		case s.key == key:
			err := s.set(value{raw: raw, dir: f.dir, unknown: func(suffix string) { f.unknown(key + suffix) }})
			if nested, ok := errors.AsType[nestedError](err); ok {
				key += nested.suffix
			}
			if err != nil {
				return fmt.Errorf("%s: %w", f.locate(key), err)
			}
			f.config.noteGiven(s, raw, false)
			return nil
		case strings.HasPrefix(s.key, key+"."):
			table, ok := raw.(map[string]any)
			if !ok {
				return fmt.Errorf("%s: expected a table, headed [%s]", f.locate(key), key)
			}
			return f.applyTable(key+".", table)
		case strings.HasPrefix(s.key+".", strings.ToLower(key)+"."): // ignoring it could leave a restriction off
			return fmt.Errorf("%s: expected lower case, as in %s", f.locate(key), strings.ToLower(key))
		}
	}
	f.unknown(key)
	return nil
}

// unknown warns about a key, and points to the real one if this looks like it
// with dashes or under the wrong heading.
func (f file) unknown(key string) {
	warning := f.locate(key) + ": unknown key, ignored"
	name := strings.ReplaceAll(strings.ToLower(key[strings.LastIndex(key, ".")+1:]), "-", "_")
	for _, s := range f.settings {
		if s.key != "" && strings.HasSuffix("."+s.key, "."+name) {
			warning += "; did you mean " + s.key + "?"
			break
		}
	}
	f.config.Warnings = append(f.config.Warnings, warning)
}

// locate returns "path:line: key". A key inside an inline table or array gets
// the line of its nearest parent.
func (f file) locate(key string) string {
	shown := strings.Trim(strconv.Quote(key), `"`)
	for k := key; k != ""; k = k[:max(0, strings.LastIndexAny(k, ".["))] {
		if line, ok := f.lines[k]; ok {
			return fmt.Sprintf("%s:%d: %s", f.config.Path, line, shown)
		}
	}
	return f.config.Path + ": " + shown
}

// keyLines finds the line on which each key of a valid document first appears.
func keyLines(text []byte) map[string]int {
	const maxDepth = 4 // no setting lies deeper
	var (
		parser       unstable.Parser
		table        []string
		line, offset = 1, 0
		lines        = map[string]int{}
		entries      = map[string]int{}
	)
	for parser.Reset(text); parser.NextExpression(); {
		expr := parser.Expression()
		var path []string
		if expr.Kind == unstable.KeyValue {
			path = slices.Clone(table)
		}
		for parts := expr.Key(); parts.Next() && len(path) < maxDepth; {
			next := max(offset, int(parts.Node().Raw.Offset))
			line += bytes.Count(text[offset:next], []byte("\n"))
			offset = next
			path = append(path, string(parts.Node().Data))
			if key := strings.Join(path, "."); lines[key] == 0 {
				lines[key] = line
			}
		}
		if key := strings.Join(path, "."); expr.Kind == unstable.ArrayTable {
			path[len(path)-1] += fmt.Sprintf("[%d]", entries[key])
			lines[strings.Join(path, ".")] = line
			entries[key]++
		}
		if expr.Kind != unstable.KeyValue {
			table = path
		}
	}
	return lines
}
