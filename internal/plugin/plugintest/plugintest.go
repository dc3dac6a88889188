// Package plugintest assembles small WebAssembly modules, and signs them, for tests.
package plugintest

import (
	"crypto/ed25519"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/plugin"
)

// Key signs the plugins and packs of tests. Its seed is all zeros.
var Key = plugin.Key{ID: "test", Private: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}

// Trust holds Key.
var Trust = plugin.Trust{Key.ID: Key.Public()}

// TrustTOML is Trust in a config file.
var TrustTOML = fmt.Sprintf("[[plugin_trust_keys]]\nid = %q\npublic_key_hex = \"%x\"\n", Key.ID, Key.Public())

// Code is a run of instructions. Locals 0 to 3 are the arguments of a hook of ABI 1, and local 4 is free.
type Code = []byte

// Instructions with no operands, or always the same ones.
var (
	Trap    = Code{0x00}
	Forever = Code{0x03, 0x40, 0x0c, 0x00, 0x0b}
	// Echo answers with the input.
	Echo = slices.Concat(get(2), get(0), get(1), memoryCopy, get(3), get(1), store)
	// Hog takes memory until it is refused, and then traps, as an allocator would.
	Hog = untilRefused(slices.Concat(Const(64), Code{0x40, 0x00}))
	// HogTable is Hog for the table.
	HogTable = untilRefused(slices.Concat(Code{0xd0, 0x70}, Const(1<<30), Code{0xfc, 0x0f, 0x00}))
	// Recurse calls itself twice at each of 64 levels: it has no loop, and neither ends nor overflows the stack.
	Recurse = If(slices.Concat(get(0), Const(64), Code{0x49}), slices.Repeat(slices.Concat(get(0), Const(1), add, get(1), get(2), get(3), Code{0x10, 0x00}), 2))
	// Overflow calls itself without end.
	Overflow = slices.Concat(get(0), get(1), get(2), get(3), Code{0x10, 0x00})

	add        = Code{0x6a}
	store      = Code{0x36, 0x00, 0x00}
	memoryCopy = Code{0xfc, 0x0a, 0x00, 0x00}
)

func get(local byte) Code { return Code{0x20, local} }

func untilRefused(grow Code) Code {
	return slices.Concat(Code{0x03, 0x40}, grow, Const(-1), Code{0x47, 0x0d, 0x00, 0x0b}, Trap)
}

// Const pushes a number.
func Const(n int32) Code {
	code := Code{0x41}
	for ; n < -64 || n > 63; n >>= 7 {
		code = append(code, byte(n)|0x80)
	}
	return append(code, byte(n)&0x7f)
}

// If runs some code and returns, if a condition holds.
func If(condition, then Code) Code {
	return slices.Concat(condition, Code{0x04, 0x40}, then, Code{0x0f, 0x0b})
}

// Length sets the length of the answer.
func Length(n int32) Code { return slices.Concat(get(3), Const(n), store) }

func write(address Code, text string) (code Code) {
	for i, c := range []byte(text) {
		code = slices.Concat(code, address, Const(int32(c)), binary.AppendUvarint(Code{0x3a, 0x00}, uint64(i)))
	}
	return code
}

// Answer answers with a text.
func Answer(text string) Code { return append(write(get(2), text), Length(int32(len(text)))...) }

// atEach runs some code wherever the input has a text, with that offset in local 4.
func atEach(text string, then Code) Code {
	found := Const(1)
	for i, c := range []byte(text) {
		found = slices.Concat(found, get(4), binary.AppendUvarint(Code{0x2d, 0x00}, uint64(i)), Const(int32(c)), Code{0x46, 0x71})
	}
	return slices.Concat(Const(0), Code{0x21, 4, 0x03, 0x40}, found, Code{0x04, 0x40}, then, Code{0x0b},
		get(4), Const(1), add, Code{0x22, 4}, Const(int32(len(text))), add, get(1), Code{0x4d, 0x0d, 0x00, 0x0b})
}

// When runs some code and returns, if the input has a text.
func When(text string, then Code) Code { return atEach(text, append(slices.Clone(then), 0x0f)) }

// Replace overwrites each occurrence of a text in the input with another, which is no longer and is padded with spaces.
func Replace(text, with string) Code {
	return atEach(text, write(get(4), with+strings.Repeat(" ", len(text)-len(with))))
}

// Counted pushes how many times it has run in this instance.
func Counted() Code {
	load := slices.Concat(Const(40_000), Code{0x28, 0x00, 0x00})
	return slices.Concat(Const(40_000), load, Const(1), add, store, load)
}

// Section is one section of a module, which holds a list.
func Section(id byte, items ...[]byte) []byte {
	return append([]byte{id}, sized(slices.Concat(binary.AppendUvarint(nil, uint64(len(items))), slices.Concat(items...)))...)
}

func sized(b []byte) []byte { return append(binary.AppendUvarint(nil, uint64(len(b))), b...) }

// Module is a module of ABI 1 that runs the same code for both hooks.
func Module(code ...Code) []byte { return WithMemory(1, code...) }

// WithMemory is Module with a number of pages to start with.
func WithMemory(pages uint64, code ...Code) []byte {
	export := func(name string, kind byte) []byte { return append(sized([]byte(name)), kind, 0) }
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		Section(1, []byte{0x60, 4, 0x7f, 0x7f, 0x7f, 0x7f, 0}),
		Section(3, []byte{0}),
		Section(4, []byte{0x70, 0, 0}),
		Section(5, binary.AppendUvarint([]byte{0}, pages)),
		Section(7, export("memory", 2), export(plugin.BeforeAct, 0), export(plugin.OnState, 0)),
		Section(10, sized(slices.Concat([]byte{1, 1, 0x7f}, slices.Concat(code...), []byte{0x0b}))))
}

// Manifest is an unsigned manifest of ABI 1.
func Manifest(id, entry string) string {
	return fmt.Sprintf(`{"plugin_id": %q, "version": "1.0.0", "entry_points": [%q], "capabilities": ["read_state"],
		"sbom": {"format": "spdx", "components": [{"name": "guard", "version": "1.0.0"}]}}`, id, entry)
}

// Files are the paths of a plugin.
type Files struct{ Manifest, Wasm string }

// TOML is the plugin's entry in a config file.
func (f Files) TOML() string {
	return fmt.Sprintf("[[plugins]]\nmanifest = %q\nwasm = %q\n", f.Manifest, f.Wasm)
}

// Write saves a plugin, signed with Key.
func Write(t testing.TB, manifest string, wasm []byte) Files {
	t.Helper()
	dir := t.TempDir()
	f := Files{filepath.Join(dir, "plugin.json"), filepath.Join(dir, "plugin.wasm")}
	save := func(path string, data []byte, err error) {
		if err == nil {
			err = os.WriteFile(path, data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	save(f.Wasm, wasm, nil)
	save(f.Manifest, []byte(manifest), nil)
	signed, err := plugin.Sign(f.Manifest, f.Wasm, Key)
	save(f.Manifest, signed, err)
	return f
}

// New returns a plugin of ABI 1.
func New(t testing.TB, id, entry string, code ...Code) *plugin.Plugin {
	t.Helper()
	p, err := plugin.New([]byte(Manifest(id, entry)), Module(code...))
	if err != nil {
		t.Fatal(err)
	}
	return p
}
