// Package plugin verifies and runs signed WebAssembly modules. It moves bytes
// in and out of a hook, within limits; what they mean is up to the service.
// docs/plugins.md is the reference.
package plugin

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

// The entry points.
const (
	BeforeAct = "before_act"
	OnState   = "on_state"
	Connector = "connector" // valid in a manifest, and never called
)

const (
	maxManifestBytes = 64 << 10
	maxNameBytes     = 200
)

var capabilities = []string{"read_state", "network_out", "vault_access"}

// Manifest describes a module. Without ABI it is Dragon Head 0.4's, whose unknown keys are ignored.
type Manifest struct {
	ID           string     `json:"plugin_id"`
	Version      string     `json:"version"`
	ABI          int        `json:"abi"`
	EntryPoints  []string   `json:"entry_points"`
	Capabilities []string   `json:"capabilities"`
	Signature    *Signature `json:"signature"`
	SBOM         SBOM       `json:"sbom"`
}

// SBOM lists what a module was built from. It is signed, so the order of its members must never change.
type SBOM struct {
	Format     string `json:"format"`
	Components []struct {
		Name    string  `json:"name"`
		Version string  `json:"version"`
		License *string `json:"license"`
	} `json:"components"`
}

// Has reports whether the manifest names an entry point.
func (m *Manifest) Has(entry string) bool { return slices.Contains(m.EntryPoints, entry) }

func parseManifest(text []byte) (Manifest, error) {
	m := Manifest{ABI: 1}
	if len(text) > maxManifestBytes {
		return m, fmt.Errorf("the manifest is larger than the limit of %d bytes", maxManifestBytes)
	}
	if err := textfile.UnmarshalJSON(text, &m, textfile.IgnoreUnknown); err != nil {
		return m, err
	}
	return m, m.check()
}

func (m *Manifest) check() error {
	blank := func(s string) bool { return strings.TrimSpace(s) == "" }
	name := func(s string) bool {
		return !blank(s) && len(s) <= maxNameBytes && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
	}
	among := func(list, known []string) bool {
		return !slices.ContainsFunc(list, func(s string) bool { return !slices.Contains(known, s) })
	}
	switch _, knownABI := abis[m.ABI]; {
	case !name(m.ID) || !name(m.Version):
		return fmt.Errorf("plugin_id and version: expected 1 to %d bytes of printable text in each", maxNameBytes)
	case !knownABI:
		return errors.New("abi: expected 1 or 2; a later one needs a newer Dragon Head")
	case !among(m.EntryPoints, []string{BeforeAct, OnState, Connector}) || !m.Has(BeforeAct) && !m.Has(OnState):
		return errors.New("entry_points: expected before_act, on_state or both; a connector is never called")
	case !among(m.Capabilities, capabilities):
		return fmt.Errorf("capabilities: expected any of %s", strings.Join(capabilities, ", "))
	case m.Has(OnState) && !slices.Contains(m.Capabilities, "read_state"):
		return errors.New("capabilities: on_state needs read_state")
	case blank(m.SBOM.Format) || len(m.SBOM.Components) == 0:
		return errors.New("sbom: expected a format and at least one component")
	}
	for i, c := range m.SBOM.Components {
		if blank(c.Name) || blank(c.Version) {
			return fmt.Errorf("sbom.components[%d]: expected a name and a version", i)
		}
	}
	return nil
}

// signedBytes is what a signature covers. Unlike encoding/json, this encoder escapes only the characters that 0.4's does.
func (m *Manifest) signedBytes(wasm []byte) []byte {
	signed := struct {
		ID           string   `json:"plugin_id"`
		Version      string   `json:"version"`
		EntryPoints  []string `json:"entry_points"`
		Capabilities []string `json:"capabilities"`
		SBOM         SBOM     `json:"sbom"`
		Digest       string   `json:"wasm_sha256"`
		ABI          int      `json:"abi,omitzero"`
	}{m.ID, m.Version, m.EntryPoints, m.Capabilities, m.SBOM, fmt.Sprintf("%x", sha256.Sum256(wasm)), m.ABI}
	if m.ABI == 1 {
		signed.ABI = 0 // 0.4 has no such key
	}
	text, _ := json.Marshal(signed) // only invalid UTF-8 could fail, and parseManifest refuses it
	return text
}
