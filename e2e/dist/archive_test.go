//go:build dist

package dist

import (
	"bytes"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAnArchiveWorksWhenUnpacked(t *testing.T) {
	u := newUser(t)
	u.expect(0, "", "tar", "-xzf", filepath.Join(release, archive))
	u.expect(0, "github.com/nats-io/nats-server/v2", "cat", "LICENSE", "THIRD-PARTY-NOTICES")
	u.expect(0, "#compdef dragon-head", "cat", "completions/_dragon-head")
	u.try(u.home)
}

func TestTheScriptInstallsOverHTTPSAndAgainFromAFolder(t *testing.T) {
	site := httptest.NewTLSServer(http.FileServer(http.Dir(release)))
	defer site.Close()
	u := newUser(t)
	authority := filepath.Join(u.home, "ca.pem")
	testkit.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600))
	u.env = append(u.env, "CURL_CA_BUNDLE="+authority)

	script, bin := filepath.Join(release, "install.sh"), filepath.Join(u.home, ".local", "bin")
	u.expect(1, "cannot get SHA256SUMS", "sh", script, "--from", site.URL+"/absent")
	u.expect(1, "not an https URL", "sh", script, "--from", "http://"+site.Listener.Addr().String())
	u.expect(2, "usage:", "sh", script, "--to")
	u.expect(0, "First add "+bin, "sh", script, "--from", site.URL)
	u.expect(0, "Installed dragon-head "+version, "sh", script, "--from", release)
	if entries, err := os.ReadDir(bin); len(entries) != 2 {
		t.Errorf("the folder holds %v (%v), not only the two programs", entries, err)
	}
	u.try(bin)
}

func TestTheScriptInstallsNothingWithoutTheRightSum(t *testing.T) {
	sums, err := os.ReadFile(filepath.Join(release, "SHA256SUMS"))
	testkit.Must(t, err)
	whole, err := os.ReadFile(filepath.Join(release, archive))
	testkit.Must(t, err)
	for want, files := range map[string]struct{ sums, archive []byte }{
		"does not match": {sums, append(whole, 0)}, // tar would still unpack it
		"has no line":    {bytes.ReplaceAll(sums, []byte(archive), []byte(archive+".old")), whole},
	} {
		u := newUser(t)
		testkit.Must(t, os.WriteFile(filepath.Join(u.home, "SHA256SUMS"), files.sums, 0o600))
		testkit.Must(t, os.WriteFile(filepath.Join(u.home, archive), files.archive, 0o600))
		u.expect(1, want, "sh", filepath.Join(release, "install.sh"), "--from", ".", "--to", "bin")
		if _, err := os.Stat(filepath.Join(u.home, "bin")); err == nil {
			t.Errorf("something was installed after %q", want)
		}
	}
}
