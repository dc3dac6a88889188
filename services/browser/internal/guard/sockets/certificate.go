package sockets

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"time"
)

// Certificate is what the relay shows Chromium in place of a site's own. Its key exists only in memory.
type Certificate struct {
	config *tls.Config
	pin    string
}

// NewCertificate makes a certificate with a new key.
func NewCertificate() (*Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("make a key for WebSockets: %w", err)
	}
	template := &x509.Certificate{DNSNames: []string{"websocket.invalid"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("make a certificate for WebSockets: %w", err)
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, fmt.Errorf("encode the key for WebSockets: %w", err)
	}
	sum := sha256.Sum256(public)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true}
	return &Certificate{config, base64.StdEncoding.EncodeToString(sum[:])}, nil
}

// Pin names the key to Chromium, which then accepts the certificate whatever its name and dates.
func (c *Certificate) Pin() string { return c.pin }
