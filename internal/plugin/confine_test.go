package plugin

import "testing"

func FuzzConfine(f *testing.F) {
	f.Add([]byte("\x04\x04\x01\x70\x00\x01\x0a\x06\x01\x04\x01\x01\x7f\x0b\x00\x02\x01a"))
	f.Add([]byte("\x0a\x05\xff\xff\xff\xff\x0f"))
	f.Fuzz(func(t *testing.T, sections []byte) {
		once, err := confine(append(header[:len(header):len(header)], sections...))
		if err != nil {
			return
		}
		if _, err := confine(once); err != nil {
			t.Errorf("its own output is refused: %v", err)
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"plugin_id":"a","version":"1","entry_points":["before_act"],"sbom":{"format":"x","components":[{"name":"\n\"\u0001","version":"1","license":"\\"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseManifest([]byte(text))
		if err != nil {
			return
		}
		signed := m.signedBytes(nil)
		if again, err := parseManifest(signed); len(signed) <= maxManifestBytes && (err != nil || string(again.signedBytes(nil)) != string(signed)) {
			t.Errorf("%s does not describe the manifest: %v", signed, err)
		}
	})
}
