package trust

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"time"
)

// newStandIn makes the certificate that the proxy shows Chromium in place of a site's own. Its key exists only in memory.
func newStandIn() (certificate tls.Certificate, pin string, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return certificate, "", fmt.Errorf("make the proxy's key: %w", err)
	}
	template := &x509.Certificate{DNSNames: []string{"proxy.invalid"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return certificate, "", fmt.Errorf("make the proxy's certificate: %w", err)
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return certificate, "", fmt.Errorf("encode the proxy's key: %w", err)
	}
	sum := sha256.Sum256(public)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, base64.StdEncoding.EncodeToString(sum[:]), nil
}

// Pin names the stand-in's key to Chromium, which then accepts that certificate whatever its name and dates.
func (s *Store) Pin() string { return s.pin }

// StandIn ends Chromium's TLS in place of a site that has been checked. protocol is the one that the site chose, or "".
func (s *Store) StandIn(page net.Conn, protocol string) *tls.Conn {
	config := &tls.Config{Certificates: []tls.Certificate{s.standIn}, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true}
	if protocol != "" {
		config.NextProtos = []string{protocol}
	}
	return tls.Server(page, config)
}
