package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func asPEM(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// issue makes a certificate that lasts 30 days, until some days from now. With no host it is an authority's, and with no issuer it signs itself.
func issue(t *testing.T, issuer *tls.Certificate, host string, days int) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().AddDate(0, 0, days-30), NotAfter: time.Now().AddDate(0, 0, days),
		DNSNames: strings.Fields(host), IsCA: host == "", BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	testkit.Must(t, err)
	leaf, err := x509.ParseCertificate(der)
	testkit.Must(t, err)
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: leaf}
}

func siteWith(t *testing.T, certificate *tls.Certificate, http2 bool) *rig.Site {
	site := rig.UnstartedSite(t, rig.Routes{
		"/":       func(w http.ResponseWriter, r *http.Request) { rig.HTML("Over "+r.Proto)(w, r) },
		"/socket": func(w http.ResponseWriter, r *http.Request) { r.Header.Del("Origin"); new(socketServer).serve(w, r) },
	})
	site.TLS, site.EnableHTTP2, site.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{*certificate}}, http2, log.New(io.Discard, "", 0)
	site.StartTLS()
	return site
}

func TestOnlyTheOperatorsCertificatesAreTrustedAndOnlyForTheirNamesAndDates(t *testing.T) {
	t.Parallel()
	authority, stranger := issue(t, nil, "", 5), issue(t, nil, "", 5)
	alone, ofStranger, old := issue(t, nil, "localhost", 5), issue(t, stranger, "localhost", 5), issue(t, nil, "localhost", -1)
	appended := issue(t, nil, "localhost", 5)
	appended.Certificate = append(appended.Certificate, authority.Leaf.Raw)
	home := rig.NewHome(t, noDefaults)
	home.Config(fmt.Sprintf("navigation.trusted_certificates = [%q, %q]", home.Write("authority.pem", asPEM(authority.Leaf.Raw)),
		home.Write("servers.pem", "\uFEFF"+strings.ReplaceAll(asPEM(alone.Leaf.Raw)+"A note\n"+asPEM(ofStranger.Leaf.Raw)+asPEM(old.Leaf.Raw), "\n", "\r\n"))))
	v := visitFrom(home, "Start", rig.Routes{"/uses": rig.HTML(`<a id=a>Link</a><script>
		const other = location.hash.slice(1), say = text => document.body.append(text); a.href = other
		Object.assign(new WebSocket(other.replace('http', 'ws') + '/socket'), {onopen: () => say(' socket open'), onerror: () => say(' socket failed')})</script>`)})
	const untrusted = "not from a trusted authority.*navigation.trusted_certificates"
	for i, c := range []struct {
		certificate *tls.Certificate
		refusal     string
	}{
		{issue(t, authority, "localhost", 5), ""},
		{issue(t, issue(t, authority, "", 5), "localhost", 5), ""},
		{alone, ""},
		{ofStranger, ""},
		{issue(t, stranger, "localhost", 5), untrusted},
		{issue(t, alone, "localhost", 5), untrusted},
		{appended, untrusted},
		{issue(t, authority, "localhost", -1), "has expired"},
		{old, "has expired"},
		{issue(t, authority, "other.test", 5), "for another name"},
	} {
		site := siteWith(t, c.certificate, i == 0)
		opened := v.Call("navigate", obj{"url": site.CrossSiteURL()})
		v.Open(fmt.Sprintf("%s/uses?%d#%s", v.site.URL, i, site.CrossSiteURL()))
		if c.refusal == "" {
			v.Expect(opened, "page", map[bool]string{true: "Over HTTP/2", false: "Over HTTP/1.1"}[i == 0])
			v.OK(v.Act(obj{"action": "wait", "value": "socket open"}))
			continue
		}
		v.Fails(opened, "navigation_failed", "certificate of localhost .*"+c.refusal)
		lacks(t, "the advice", opened.Text, "try again later")
		v.OK(v.Act(obj{"action": "wait", "value": "socket failed"}))
		v.Expect(v.Click("Link"), "load_error", c.refusal)
		if site.Total() != 0 {
			t.Errorf("site %d has had a request", i)
		}
	}
}

func TestAnUntrustedPartOfAPageIsReported(t *testing.T) {
	other := siteWith(t, issue(t, nil, "localhost", 5), false)
	v := visit(t, `<script src="`+other.CrossSiteURL()+`/app.js"></script>Empty`)
	hasAll(t, v.opened.Text, "part of the page did not load: the certificate of localhost is not from a trusted authority")
}

func TestAFileWithNoCertificateStopsTheStart(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	der := issue(t, nil, "", 5).Leaf.Raw
	for file, want := range map[string]string{
		home.Write("binary.cer", string(der)): "in PEM", home.Write("cut.pem", asPEM(der)+asPEM(der)[:99]): "in PEM",
		home.Write("damaged.pem", asPEM(der[:99])): "certificate 1", "missing.pem": "no such file",
	} {
		before := len(home.Log())
		err := home.Env("NAVIGATION_TRUSTED_CERTIFICATES=" + file).Command("serve").Run()
		hasAll(t, home.Log()[before:], "navigation.trusted_certificates", file, want)
		if err == nil {
			t.Errorf("it starts with %s", file)
		}
	}
}
