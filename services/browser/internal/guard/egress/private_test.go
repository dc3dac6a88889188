package egress

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
)

func TestTheProxyStandsInOnlyForASiteWithAListedCertificate(t *testing.T) {
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	site.Config.ErrorLog = log.New(io.Discard, "", 0)
	site.StartTLS()
	defer site.Close()
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	other, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	testkit.Must(t, err)

	for _, c := range []struct {
		listed   []byte
		standsIn bool
		dials    int // for two connections
	}{{site.Certificate().Raw, true, 2}, {other, false, 3}} {
		file := filepath.Join(t.TempDir(), "listed.pem")
		testkit.Must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.listed}), 0o600))
		store, err := trust.New([]string{file})
		testkit.Must(t, err)
		guard, network := newGuard(t, Config{Trust: store}, site.Listener.Addr().String())
		network.rebind("example.com", publicIP)
		proxy, err := guard.Listen(Hooks{OnlyHTTPS: true})
		testkit.Must(t, err)
		client := &http.Client{Transport: &http.Transport{
			Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Addr()}), DisableKeepAlives: true,
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"http/1.1"}},
		}}
		for range 2 {
			sent := bytes.Repeat([]byte("0123456789"), 100_000)
			response, err := client.Post("https://example.com/", "text/plain", bytes.NewReader(sent))
			testkit.Must(t, err)
			got, err := io.ReadAll(response.Body)
			if err != nil || !bytes.Equal(got, sent) || response.TLS.PeerCertificates[0].Equal(site.Certificate()) == c.standsIn {
				t.Errorf("standing in %t: %d bytes from %v, %v", c.standsIn, len(got), response.TLS.PeerCertificates[0].DNSNames, err)
			}
			_ = response.Body.Close()
		}
		proxy.Close()
		if _, dialled := network.seen(); strings.Count(dialled, ":443") != c.dials {
			t.Errorf("standing in %t: it dialled %s", c.standsIn, dialled)
		}
	}
}
