package mcpclient

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// entryDepth is the number of keys that lead to a server's entry.
const entryDepth = 2

type tomlFile struct{}

func (tomlFile) decode(text []byte) (document map[string]any, err error) {
	err = toml.Unmarshal(text, &document)
	if failed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := failed.Position()
		return nil, fmt.Errorf("not valid TOML at line %d, column %d", line, column)
	}
	return document, err
}

// tomlEdit looks for the place of one key: where it is, or else the deepest table that can take it.
type tomlEdit struct {
	text           []byte
	path           []string
	value, newline string

	depth  int
	edited []byte
}

func (tomlFile) set(text []byte, path []string, value, newline string) ([]byte, error) {
	e := &tomlEdit{text: text, path: path, value: value, newline: newline}
	var (
		parser unstable.Parser
		table  []string
	)
	for parser.Reset(text); parser.NextExpression(); {
		expr := parser.Expression()
		keys, end := keyOf(expr)
		if expr.Kind == unstable.KeyValue {
			e.visit(table, expr)
			end = endOf(expr)
		} else {
			table = keys
		}
		if len(table) >= entryDepth && e.canTake(table) {
			lineEnd := end + bytes.IndexByte(text[end:], '\n') + 1
			e.depth, e.edited = len(table), splice(text, lineEnd, lineEnd, e.pair(len(table))+newline)
		}
	}
	if e.edited != nil {
		return e.edited, parser.Error()
	}
	section := "[" + strings.Join(path[:entryDepth], ".") + "]" + newline + e.pair(entryDepth) + newline
	if len(text) > 0 {
		section = newline + section
	}
	return splice(text, len(text), len(text), section), parser.Error()
}

// visit looks at a key and its value, and into an inline table.
func (e *tomlEdit) visit(table []string, pair *unstable.Node) {
	keys, keyEnd := keyOf(pair)
	keys = slices.Concat(table, keys)
	switch {
	case slices.Equal(keys, e.path):
		e.depth, e.edited = len(keys), splice(e.text, keyEnd, endOf(pair), " = "+e.value)
	case pair.Value().Kind == unstable.InlineTable && e.canTake(keys):
		open := keyEnd + bytes.IndexByte(e.text[keyEnd:], '{') + 1
		e.depth, e.edited = len(keys), splice(e.text, open, open, " "+e.pair(len(keys))+" ")
		for members := pair.Value().Children(); members.Next(); {
			if member := members.Node(); e.depth == len(keys) {
				e.edited = splice(e.text, endOf(member), endOf(member), ", "+e.pair(len(keys)))
			}
			e.visit(keys, members.Node())
		}
	}
}

func (e *tomlEdit) canTake(table []string) bool {
	return len(table) >= e.depth && len(table) < len(e.path) && slices.Equal(table, e.path[:len(table)])
}

// pair is the key and its value, as written in the table at some depth. Our keys need no quotes.
func (e *tomlEdit) pair(depth int) string { return strings.Join(e.path[depth:], ".") + " = " + e.value }

func keyOf(expr *unstable.Node) (keys []string, end int) {
	for parts := expr.Key(); parts.Next(); {
		keys, end = append(keys, string(parts.Node().Data)), endOf(parts.Node())
	}
	return keys, end
}

func endOf(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }
