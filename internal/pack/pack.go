// Package pack reads and writes packs: one signed ZIP file of rules, skills,
// extraction rules and plugins for a site. A pack is only ever read into
// memory, so no name in it becomes a path. docs/packs.md is the reference.
package pack

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

const (
	format = 1

	indexName     = "pack.json"
	signatureName = "pack.sig"

	maxPackBytes     = 32 << 20
	maxUnpackedBytes = 64 << 20
	maxTextBytes     = 1 << 20
	maxFiles         = 256
	maxDomains       = 64
)

var (
	validName    = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	validVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]{0,63}$`)
	validDomain  = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	validFile    = regexp.MustCompile(`^(rules\.json|(skills|extract|plugins)/[a-z0-9][a-z0-9_-]{0,63}\.json|plugins/[a-z0-9][a-z0-9_-]{0,63}\.wasm)$`)
)

// Index is pack.json: what the author says of the pack, and the digest of each file.
type Index struct {
	Format      int               `json:"format"`
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	Description string            `json:"description,omitempty"`
	Domains     Domains           `json:"domains"`
	Files       map[string]string `json:"files,omitempty"` // name to hex SHA-256
}

// Domains is a list of hosts, each of which may start with "*.".
type Domains []string

// Covers reports whether a host, in normal form, is in the list.
func (d Domains) Covers(host string) bool {
	return slices.ContainsFunc(d, func(domain string) bool {
		suffix, wild := strings.CutPrefix(domain, "*")
		return host == domain || wild && strings.HasSuffix(host, suffix)
	})
}

// Pack is a pack whose signature and digests hold. The services check what its rules mean.
type Pack struct {
	Index
	KeyID  string
	Digest string // of the index, and so of everything

	Rules   []byte // nil if it has none
	Skills  []File
	Extract []File
	Plugins []*plugin.Plugin

	archive []byte
}

// File is one text of a pack.
type File struct {
	Name string // such as skills/reorder.json
	Text []byte
}

func parseIndex(text []byte) (Index, error) {
	var version struct {
		Format int `json:"format"`
	}
	if textfile.UnmarshalJSON(text, &version, textfile.IgnoreUnknown) == nil && version.Format != format {
		return Index{}, fmt.Errorf(`expected "format": %d; a later one needs a newer Dragon Head`, format)
	}
	var x Index
	if err := textfile.UnmarshalJSON(text, &x); err != nil {
		return x, err
	}
	return x, x.check()
}

func (x *Index) check() error {
	switch {
	case !validName.MatchString(x.Name):
		return errors.New("name: expected up to 64 of a-z, 0-9, - and _, starting with a letter or digit")
	case !validVersion.MatchString(x.Version):
		return errors.New("version: expected one such as 1.0.0")
	case len(x.Domains) == 0 || len(x.Domains) > maxDomains:
		return fmt.Errorf("domains: expected 1 to %d hosts", maxDomains)
	}
	for i, domain := range x.Domains {
		x.Domains[i] = strings.ToLower(strings.TrimSpace(domain))
		if addr, err := netip.ParseAddr(x.Domains[i]); err == nil && addr.Zone() == "" {
			x.Domains[i] = addr.String()
		} else if !validDomain.MatchString(x.Domains[i]) {
			return fmt.Errorf("domains: %.80q: expected a host in ASCII, such as example.com or *.example.com, with no scheme, port or path", domain)
		}
	}
	return nil
}

// signedBytes differs from the first byte on from what a plugin's signature covers, so one cannot pass for the other.
func signedBytes(index []byte) []byte { return append([]byte("dragon-head pack\n"), index...) }

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// sizeLimit is how large a file of a pack may be. It fails for a name that has no place in one.
func sizeLimit(name string) (int64, error) {
	switch {
	case name != indexName && name != signatureName && !validFile.MatchString(name):
		return 0, fmt.Errorf("%.100q: expected only rules.json, skills/NAME.json, extract/NAME.json, plugins/NAME.json and plugins/NAME.wasm, with NAME in a-z, 0-9, - and _", name)
	case path.Ext(name) == ".wasm":
		return plugin.MaxModuleBytes, nil
	}
	return maxTextBytes, nil
}

// add puts a file where the services look for it.
func (p *Pack) add(name string, files map[string][]byte) error {
	if stem, isModule := strings.CutSuffix(name, ".wasm"); isModule {
		if _, ok := files[stem+".json"]; !ok {
			return fmt.Errorf("its manifest, %s.json, is missing", stem)
		}
		return nil
	}
	text, err := textfile.Decode(bytes.NewReader(files[name]), maxTextBytes)
	if err != nil {
		return err
	}
	switch path.Dir(name) {
	case "skills":
		p.Skills = append(p.Skills, File{name, text})
	case "extract":
		p.Extract = append(p.Extract, File{name, text})
	case "plugins":
		module := strings.TrimSuffix(name, ".json") + ".wasm"
		wasm, ok := files[module]
		if !ok {
			return fmt.Errorf("its module, %s, is missing", module)
		}
		added, err := plugin.New(text, wasm) // the pack's signature stands for the plugin's
		if err != nil {
			return err
		}
		p.Plugins = append(p.Plugins, added)
	default:
		p.Rules = append([]byte{}, text...) // an empty file is a mistake, not the lack of rules
	}
	return nil
}
