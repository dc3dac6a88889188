package plugin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

// MaxModuleBytes is the size of the largest module of any ABI.
const MaxModuleBytes = 16 << 20

// Plugin is a valid manifest and its module, neither compiled nor run.
type Plugin struct {
	Manifest
	wasm []byte
}

// New checks a manifest and the size of its module. It checks no signature.
func New(manifest, wasm []byte) (*Plugin, error) {
	m, err := parseManifest(manifest)
	if err != nil {
		return nil, err
	}
	if limit := abis[m.ABI].moduleBytes; len(wasm) > limit {
		return nil, fmt.Errorf("the module is larger than the limit of %d bytes for ABI %d", limit, m.ABI)
	}
	return &Plugin{m, wasm}, nil
}

// Open reads a plugin's two files, and refuses them unless a trusted key has signed them.
func Open(manifestPath, wasmPath string, trust Trust) (*Plugin, error) {
	p, _, err := read(manifestPath, wasmPath)
	if err != nil {
		return nil, err
	}
	if err := trust.Verify(p.signedBytes(p.wasm), p.Signature); err != nil {
		return nil, fmt.Errorf("%s: %w", manifestPath, err)
	}
	return p, nil
}

// Sign returns the text of a manifest with a new signature in it.
func Sign(manifestPath, wasmPath string, key Key) ([]byte, error) {
	p, text, err := read(manifestPath, wasmPath)
	if err != nil {
		return nil, err
	}
	if _, err := confine(p.wasm); err != nil {
		return nil, fmt.Errorf("%s: %w", wasmPath, err)
	}
	var members map[string]json.RawMessage // so that keys which mean nothing to us are kept
	if err := json.Unmarshal(text, &members); err != nil {
		return nil, err
	}
	if members["signature"], err = json.Marshal(key.Sign(p.signedBytes(p.wasm))); err != nil {
		return nil, err
	}
	text, err = json.MarshalIndent(members, "", "  ")
	return append(text, '\n'), err
}

func read(manifestPath, wasmPath string) (p *Plugin, text []byte, err error) {
	if text, err = textfile.Read(manifestPath, maxManifestBytes); err != nil {
		return nil, nil, err
	}
	wasm, err := textfile.ReadBinary(wasmPath, MaxModuleBytes)
	if err != nil {
		return nil, nil, err
	}
	if p, err = New(text, wasm); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", manifestPath, err)
	}
	return p, text, nil
}

// Digest identifies the manifest and the module, whoever signed them.
func (p *Plugin) Digest() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(p.signedBytes(p.wasm)))
}
