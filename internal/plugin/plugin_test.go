package plugin_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/plugin"
	wasm "github.com/dragonhead/dragon-head/internal/plugin/plugintest"
)

var allow = wasm.Answer(`{"allow":true}`)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func hook(t testing.TB, code ...wasm.Code) *plugin.Hook {
	m, err := wasm.New(t, "p", plugin.BeforeAct, code...).Compile("")
	must(t, err)
	return m.Hook(plugin.BeforeAct)
}

// The signed text is spelled out, as 0.4 would write it, and signed without this package's help.
func TestASignatureOf04IsAccepted(t *testing.T) {
	module := wasm.Module(allow)
	signed := fmt.Sprintf(`{"plugin_id":"acme.guard","version":"1.0.0","entry_points":["connector","before_act"],"capabilities":[],"sbom":{"format":"spdx","components":[`+
		`{"name":"guard","version":"1.0.0","license":null},{"name":"<a&b>`+"\u2028é\x7f"+`\"\\\n\u001f","version":"2","license":"MIT"}]},"wasm_sha256":"%x"}`, sha256.Sum256(module))
	f := wasm.Write(t, wasm.Manifest("p", plugin.BeforeAct), module)
	must(t, os.WriteFile(f.Manifest, fmt.Appendf(nil, "\ufeff{\r\n"+`"homepage": "ignored", "version": "1.0.0", "plugin_id": "acme.guard", "entry_points": ["connector", "before_act"],
		"signature": {"key_id": "test", "signature_hex": %q}, "sbom": {"format": "spdx", "components": [{"name": "guard", "version": "1.0.0"},
		{"license": "MIT", "name": "\u003ca&b>\u2028\u00e9\u007f\"\\\u000a\u001F", "version": "2"}]}}`, wasm.Key.Sign([]byte(signed)).Hex), 0o600))
	p, err := plugin.Open(f.Manifest, f.Wasm, wasm.Trust)
	must(t, err)
	_, err = p.Compile("")
	must(t, err)
}

func TestOnlyWhatATrustedKeySignedIsOpened(t *testing.T) {
	const mismatch = "signature does not match"
	for _, c := range []struct{ old, new, want string }{
		{`"signature"`, `"note"`, "not signed"},
		{`"key_id": "test"`, `"key_id": "other"`, "plugin_trust_keys"},
		{`"signature_hex": "`, `"signature_hex": "zz`, mismatch},
		{`"plugin_id": "p"`, `"plugin_id": "q"`, mismatch},
		{`"plugin_id"`, `"abi": 2, "plugin_id"`, mismatch},
		{`"before_act"`, `"on_state"`, mismatch},
		{`"read_state"`, `"vault_access"`, mismatch},
		{`"guard"`, `"other"`, mismatch},
		{`"plugin_id"`, `"abi": 3, "plugin_id"`, "newer Dragon Head"},
		{`"plugin_id": "p"`, `"plugin_id": " "`, "plugin_id"},
		{`"plugin_id": "p"`, `"plugin_id": "\u001b[2J"`, "printable"},
		{`"plugin_id": "p"`, `"plugin_id": 1`, `"plugin_id": expected a string`},
		{`"plugin_id"`, `"version": "2", "plugin_id"`, "duplicate"},
		{`"before_act"`, `"connector"`, "never called"},
		{`"read_state"`, `"root"`, "capabilities"},
		{`"spdx"`, `""`, "sbom"},
		{`"guard"`, `""`, "components[0]"},
		{`{`, "{" + strings.Repeat(" ", 64<<10), "limit"},
	} {
		f := wasm.Write(t, wasm.Manifest("p", plugin.BeforeAct), wasm.Module(allow))
		text, err := os.ReadFile(f.Manifest)
		must(t, err)
		must(t, os.WriteFile(f.Manifest, bytes.Replace(text, []byte(c.old), []byte(c.new), 1), 0o600))
		_, err = plugin.Open(f.Manifest, f.Wasm, wasm.Trust)
		refused(t, err, c.want)
	}
	f := wasm.Write(t, wasm.Manifest("p", plugin.BeforeAct), wasm.Module(wasm.Trap))
	for want, module := range map[string][]byte{mismatch: wasm.Module(allow), "limit of 2097152": make([]byte, 2<<20+1)} {
		must(t, os.WriteFile(f.Wasm, module, 0o600))
		_, err := plugin.Open(f.Manifest, f.Wasm, wasm.Trust)
		refused(t, err, want)
	}
	_, err := plugin.New([]byte(strings.Replace(wasm.Manifest("p", plugin.OnState), `"read_state"`, "", 1)), nil)
	refused(t, err, "needs read_state")
}

func TestModulesThatBreakTheABIDoNotLoad(t *testing.T) {
	good := wasm.Module(allow)
	const afterTypes = 8 + 10
	imports := slices.Insert(slices.Clone(good), afterTypes, wasm.Section(2, []byte("\x16wasi_snapshot_preview1\x08fd_write\x00\x00"))...)
	endlessStart := slices.Concat(good[:8], wasm.Section(1, good[11:afterTypes], []byte{0x60, 0, 0}), wasm.Section(3, []byte{0}, []byte{1}), wasm.Section(5, []byte{0, 1}),
		wasm.Section(7, []byte("\x06memory\x02\x00"), []byte("\x0abefore_act\x00\x00")), []byte{8, 1, 1},
		wasm.Section(10, []byte{2, 0, 0x0b}, slices.Concat([]byte{7, 0}, wasm.Forever, []byte{0x0b})))
	for _, c := range []struct {
		module    []byte
		abi, want string
	}{
		{[]byte("(module)"), "1", "not a whole"},
		{good[:len(good)-1], "1", "not a whole"},
		{slices.Concat(good[:8], []byte{1, 5, 0xff, 0xff, 0xff, 0xff, 0x0f}), "1", "not a whole"},
		{slices.Concat(good[:8], wasm.Section(4, []byte{0x70, 0, 0xff, 0xff, 0xff, 0x3f})), "1", "entries"},
		{slices.Concat(good[:8], wasm.Section(10, []byte{8, 1, 0xff, 0xff, 0xff, 0xff, 0x0f, 0x7f, 0x0b})), "1", "locals"},
		{wasm.Module(wasm.Const(1)), "1", "does not compile"},
		{wasm.WithMemory(1025, allow), "1", "over limit"},
		{imports, "1", "imports wasi_snapshot_preview1.fd_write"},
		{bytes.Replace(imports, []byte("wasi_"), []byte("host_"), 1), "2", "imports host_"},
		{bytes.Replace(good, []byte("memory"), []byte("memorx"), 1), "1", "`memory`"},
		{bytes.Replace(good, []byte("before"), []byte("behind"), 1), "1", "export before_act(i32, i32, i32, i32)"},
		{good, "2", "export alloc(i32) -> (i32)"},
		{endlessStart, "1", "did not start: it ran for more than"},
	} {
		p, err := plugin.New([]byte(strings.Replace(wasm.Manifest("p", plugin.BeforeAct), "{", `{"abi": `+c.abi+",", 1)), c.module)
		must(t, err)
		_, err = p.Compile("")
		refused(t, err, c.want)
	}
}

func TestAFaultIsAnErrorAndTheNextCallGetsAFreshInstance(t *testing.T) {
	for name, c := range map[string]struct {
		code wasm.Code
		want string
	}{
		"trap":        {wasm.Trap, "unreachable"},
		"loop":        {wasm.Forever, "ran for more than 50ms"},
		"recursion":   {wasm.Recurse, "ran for more than 50ms"},
		"stack":       {wasm.Overflow, ""}, // the stack's limit or the time's, whichever is first
		"memory":      {wasm.Hog, ""},
		"table":       {wasm.HogTable, "unreachable"},
		"silence":     {nil, "not the JSON"},
		"rubbish":     {wasm.Answer("yes"), "not the JSON"},
		"bad UTF-8":   {wasm.Answer("\"\xff\""), "not the JSON"},
		"long answer": {wasm.Length(16<<10 + 1), "over the limit"},
		"huge answer": {wasm.Length(-1), "over the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			second := slices.Concat(wasm.Counted(), wasm.Const(1), wasm.Code{0x6b})
			h := hook(t, wasm.When(`"bad"`, c.code), wasm.If(second, wasm.Answer(`"again"`)), wasm.Answer(`"first"`))
			for _, input := range []string{"first", "again", "bad", "first"} {
				var answer string
				if err := h.Call(input, &answer); input == "bad" {
					refused(t, err, c.want)
					runtime.GC() // would wait for ever for a guest that was still running
				} else if err != nil || answer != input {
					t.Errorf("got %q, %v, want %q", answer, err, input)
				}
			}
		})
	}
}

func TestTheLimitsOfABI1AreExact(t *testing.T) {
	h, longest := hook(t, wasm.Echo), strings.Repeat("&", 16<<10-2)
	var answer string
	if must(t, h.Call(longest, &answer)); answer != longest {
		t.Errorf("got %d bytes back", len(answer))
	}
	refused(t, h.Call(longest+"&", &answer), "input is over")

	granted := slices.Concat(wasm.Const(1), wasm.Code{0x40, 0x00}, wasm.Const(-1), wasm.Code{0x47})
	p, err := plugin.New([]byte(wasm.Manifest("p", plugin.BeforeAct)), wasm.WithMemory(1024, wasm.If(granted, wasm.Trap), wasm.Echo))
	must(t, err)
	m, err := p.Compile("")
	must(t, err)
	must(t, m.Hook(plugin.BeforeAct).Call("64 MiB and no more", &answer))
}

func TestCompiledCodeIsKeptAndUsedAgain(t *testing.T) {
	dir := t.TempDir()
	var kept []os.FileInfo
	for range 2 {
		m, err := wasm.New(t, "p", plugin.BeforeAct, wasm.Forever).Compile(dir)
		must(t, err)
		refused(t, m.Hook(plugin.BeforeAct).Call("", nil), "ran for more than")
		files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
		if len(files) != 1 {
			t.Fatalf("the cache holds %v", files)
		}
		info, err := os.Stat(files[0])
		must(t, err)
		kept = append(kept, info)
	}
	if !os.SameFile(kept[0], kept[1]) {
		t.Error("it was compiled twice")
	}
}

func TestKeyFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "k.pem")
	made, err := plugin.CreateKey(path, "k")
	must(t, err)
	_, err = plugin.CreateKey(path, "k")
	refused(t, err, "exists")
	read, err := plugin.ReadKey(path, "k")
	must(t, err)
	if info, _ := os.Stat(path); !read.Private.Equal(made.Private) || info.Mode().Perm() != 0o600 {
		t.Errorf("another key came back, or the mode is %v", info.Mode())
	}
	must(t, os.WriteFile(path, []byte("hello"), 0o600))
	_, err = plugin.ReadKey(path, "k")
	refused(t, err, "keygen")
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"ask kim@example.com\nor\x1b[2J [EMAIL_1]": `ask *** or\u001b[2J [EMAIL_1]`,
		"a" + strings.Repeat("é", 200):             "a" + strings.Repeat("é", 99) + " [truncated]",
	} {
		if got := plugin.Words(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// BenchmarkWarmHook is a guard that searches its input for a host. It includes the JSON both ways.
func BenchmarkWarmHook(b *testing.B) {
	h := hook(b, wasm.When("//blocked.example/", wasm.Answer(`{"allow":false}`)), allow)
	input := map[string]string{"action": "click", "url": "https://shop.example/checkout?step=2"}
	for b.Loop() {
		var answer struct{ Allow bool }
		if err := h.Call(input, &answer); err != nil || !answer.Allow {
			b.Fatal(answer, err)
		}
	}
}
