package pack

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/internal/plugin/plugintest"
)

const (
	// fixture was written by the first release of the format. Never write it again.
	fixture = "testdata/v1.dhpack"
	about   = `{"format": 1, "name": "shop", "version": "1", "domains": ["Shop.Example"]}`
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAPackOfFormat1StillLoads(t *testing.T) {
	p, err := Open(fixture, plugintest.Trust)
	must(t, err)
	if p.Name != "shop" || p.Version != "1.0.0" || p.KeyID != "test" || !bytes.Contains(p.Rules, []byte("no-gift-cards")) ||
		len(p.Skills) != 1 || len(p.Extract) != 1 || len(p.Plugins) != 1 {
		t.Fatalf("got %+v", p.Index)
	}
	m, err := p.Plugins[0].Compile("")
	must(t, err)
	var answer struct{ Allow bool }
	if err := m.Hook(plugin.BeforeAct).Call("anything", &answer); err != nil || !answer.Allow {
		t.Errorf("its plugin gave %v, %v", answer, err)
	}
	for host, want := range map[string]bool{"shop.example": true, "a.b.shop.example": true, "myshop.example": false, "shop.example.test": false, "": false} {
		if p.Domains.Covers(host) != want {
			t.Errorf("Covers(%q) is not %v", host, want)
		}
	}
}

// No byte of the file can change what a pack holds.
func TestAnAlteredPackIsRefusedOrTheSame(t *testing.T) {
	original, err := Open(fixture, plugintest.Trust)
	must(t, err)
	content := func(p *Pack) string {
		return fmt.Sprint(p.Index, string(p.Rules), p.Skills, p.Extract, p.Plugins[0].Digest())
	}
	for i := range original.archive {
		altered := bytes.Clone(original.archive)
		altered[i] ^= 1
		if p, err := parse(altered, plugintest.Trust); err == nil && content(p) != content(original) {
			t.Fatalf("a change at byte %d was accepted", i)
		}
	}
	_, err = Open(fixture, nil)
	wantError(t, err, "plugin_trust_keys")
}

type entry struct {
	name, data string
	mode       fs.FileMode
	stated     uint64 // a false size
	unlisted   bool
	signedAs   string // other data, which the index describes
}

// forge signs whatever it is given with a trusted key, which Build would not.
func forge(t *testing.T, index Index, entries ...entry) []byte {
	index.Files = map[string]string{}
	for _, e := range entries {
		if !e.unlisted {
			index.Files[e.name] = digest([]byte(e.data + e.signedAs))
		}
	}
	text, _ := json.Marshal(index)
	signature, _ := json.Marshal(plugintest.Key.Sign(signedBytes(text)))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, e := range append(entries, entry{name: indexName, data: string(text)}, entry{name: signatureName, data: string(signature)}) {
		header, data := &zip.FileHeader{Name: e.name}, []byte(e.data)
		create := w.CreateHeader
		if header.SetMode(e.mode | 0o644); e.stated > 0 {
			var deflated bytes.Buffer
			z, _ := flate.NewWriter(&deflated, flate.BestSpeed)
			_, _ = z.Write(data)
			must(t, z.Close())
			data, create = deflated.Bytes(), w.CreateRaw
			header.Method, header.CompressedSize64, header.UncompressedSize64 = zip.Deflate, uint64(len(data)), e.stated
		}
		out, err := create(header)
		must(t, err)
		_, err = out.Write(data)
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

func TestBadEntriesAreRefusedEvenIfSigned(t *testing.T) {
	good := Index{Format: 1, Name: "shop", Version: "1", Domains: Domains{"shop.example"}}
	check := func(want string, index Index, entries ...entry) {
		t.Helper()
		_, err := parse(forge(t, index, entries...), plugintest.Trust)
		wantError(t, err, want)
	}
	_, err := parse(forge(t, good, entry{name: "rules.json", data: "[]"}), plugintest.Trust)
	must(t, err)
	for _, name := range []string{"../x", "../rules.json", "/rules.json", "/tmp/x.json", "skills/../../x.json", "./rules.json", `skills\..\x.json`, "C:/rules.json", "skills/a/b.json", "skills/", "Rules.json", "rules.json\x00", "rules.json\n", ""} {
		check("expected only rules.json", good, entry{name: name})
	}
	check("not a link", good, entry{name: "rules.json", data: "../x", mode: fs.ModeSymlink})
	check("twice", good, entry{name: "rules.json", data: "[]"}, entry{name: "rules.json", data: "[]"})
	check("twice", good, entry{name: indexName, data: about, unlisted: true})
	check("added after", good, entry{name: "rules.json", data: "[]", unlisted: true})
	check("has changed", good, entry{name: "rules.json", data: "[]", signedAs: " "})
	check("module, plugins/a.wasm, is missing", good, entry{name: "plugins/a.json"})
	check("manifest, plugins/a.json, is missing", good, entry{name: "plugins/a.wasm"})
	check("larger than", good, entry{name: "rules.json", data: strings.Repeat(" ", maxTextBytes+1)})
	check("larger than", good, entry{name: "rules.json", stated: 1 << 63})
	check("not a valid zip", good, entry{name: "rules.json", data: strings.Repeat(" ", 8<<20), stated: 2})
	var many, large []entry
	for i := range maxFiles {
		many = append(many, entry{name: fmt.Sprintf("skills/%d.json", i)})
	}
	for i := range 5 {
		large = append(large, entry{name: fmt.Sprintf("plugins/%d.wasm", i), stated: plugin.MaxModuleBytes})
	}
	check("at most 256 files", good, many...)
	check("unpacked", good, large...)
	for _, name := range []string{"../x", "/x", "a/b", ".", ""} {
		check("name: expected", Index{Format: 1, Name: name, Version: "1", Domains: good.Domains})
	}
	check("version: expected", Index{Format: 1, Name: "shop", Version: "1/../../x", Domains: good.Domains})
	check("domains: expected", Index{Format: 1, Name: "shop", Version: "1"})
	check("no scheme", Index{Format: 1, Name: "shop", Version: "1", Domains: Domains{"https://shop.example"}})
	check("newer Dragon Head", Index{Format: 2})
}

func source(t *testing.T, namesAndTexts ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(append([]string{indexName, about}, namesAndTexts...), 2) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, pair[0])), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o600))
	}
	return dir
}

func TestBuild(t *testing.T) {
	plain, err := Build(source(t, "rules.json", "\ufeff[]"), plugintest.Key)
	must(t, err)
	cluttered, err := Build(source(t, "rules.json", "\ufeff[]", indexName, "\ufeff"+about+"\r\n", ".git/x", "", "README.md", "", "rules.cases.json", "", "old.dhpack", ""), plugintest.Key)
	must(t, err)
	if !bytes.Equal(plain.archive, cluttered.archive) || string(plain.Rules) != "[]" || !plain.Domains.Covers("shop.example") {
		t.Errorf("got %+v and %+v", plain.Index, cluttered.Index)
	}
	_, err = Build(source(t, "rule.json", "[]"), plugintest.Key)
	wantError(t, err, `"rule.json": expected only rules.json`)
	_, err = Build(t.TempDir(), plugintest.Key)
	wantError(t, err, "pack.json is missing")
	for _, c := range []struct{ old, new, want string }{
		{`1,`, `2, "new": true,`, "newer Dragon Head"},
		{`1,`, `"1",`, `line 1: "format": expected a whole number`},
		{`"domains"`, "\n\"domain\"", `line 2: "domain": unknown key`},
		{`]}`, "],\n}", "expected JSON"},
		{`"version"`, `"domains": [], "version"`, "duplicate"},
		{`"shop"`, `"../shop"`, "name: expected"},
		{`Shop.Example`, `https://shop.example`, "no scheme"},
	} {
		_, err = Build(source(t, indexName, strings.Replace(about, c.old, c.new, 1)), plugintest.Key)
		wantError(t, err, c.want)
	}

	outside := source(t, "a.json", "[]")
	for link, target := range map[string]string{"rules.json": filepath.Join(outside, "a.json"), "skills": outside} {
		dir := source(t)
		must(t, os.Symlink(target, filepath.Join(dir, link)))
		_, err = Build(dir, plugintest.Key)
		wantError(t, err, "not a link")
	}
}

func TestAFolderKeepsToItself(t *testing.T) {
	p, err := Open(fixture, plugintest.Trust)
	must(t, err)
	home := t.TempDir()
	folder, outside := Folder(filepath.Join(home, "packs")), filepath.Join(home, "x"+Extension)
	must(t, os.WriteFile(outside, []byte("mine"), 0o600))
	must(t, os.Mkdir(string(folder), 0o700))
	must(t, os.Symlink(outside, filepath.Join(string(folder), "shop"+Extension)))

	_, err = folder.Open("shop", plugintest.Trust)
	wantError(t, err, "not a link")
	for _, name := range []string{"../x", filepath.Join(home, "x")} {
		wantError(t, folder.Remove(name), "not the name of a pack")
	}
	must(t, folder.Install(p))
	_, err = folder.Open("shop", plugintest.Trust)
	must(t, err)
	if text, _ := os.ReadFile(outside); string(text) != "mine" {
		t.Errorf("the file outside now holds %.20q", text)
	}

	// A pack that is signed, but in another's place.
	must(t, p.Save(filepath.Join(string(folder), "bank"+Extension)))
	_, err = folder.Open("bank", plugintest.Trust)
	wantError(t, err, "holds the pack shop")
}

func FuzzParse(f *testing.F) {
	original, err := Open(fixture, plugintest.Trust)
	must(f, err)
	f.Add(original.archive)
	f.Fuzz(func(t *testing.T, archive []byte) {
		if p, err := parse(archive, plugintest.Trust); err == nil && p.Digest != original.Digest {
			t.Errorf("accepted %+v", p.Index)
		}
	})
}
