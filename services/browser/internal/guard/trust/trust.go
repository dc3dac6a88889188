// Package trust checks sites' certificates against the operator's own, and says why one is refused.
//
// Chromium can be told to accept a key, but then checks neither names nor dates nor signatures. So it is told only of
// the proxy's key. The proxy checks the site itself, and then stands in for it.
package trust

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

const maxFileBytes = 1 << 20

// ErrNotListed means that none of the operator's certificates vouches for a site's.
var ErrNotListed = errors.New("the certificate is not one of the operator's")

// Store is the operator's certificates, and the proxy's own. It is safe for concurrent use.
type Store struct {
	listed  *x509.CertPool // nil for none
	standIn tls.Certificate
	pin     string
}

// New reads PEM files of authorities and of single servers.
func New(files []string) (s *Store, err error) {
	s = &Store{}
	for _, file := range files {
		if err := s.add(file); err != nil {
			return nil, fmt.Errorf("navigation.trusted_certificates: %w", err)
		}
	}
	s.standIn, s.pin, err = newStandIn()
	return s, err
}

func (s *Store) add(file string) error {
	const wanted = "expected certificates in PEM, each after a line -----BEGIN CERTIFICATE-----; `openssl x509 -inform der -in FILE` converts a binary one"
	data, err := textfile.ReadBinary(file, maxFileBytes)
	if err != nil {
		return err
	}
	if s.listed == nil {
		s.listed = x509.NewCertPool()
	}
	text, _ := textfile.DecodeAny(data)
	count := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" { // a server's file may also hold its key
			continue
		}
		count++
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return fmt.Errorf("%s: certificate %d: %w", file, count, err)
		}
		s.listed.AddCert(certificate)
	}
	if count == 0 || count != strings.Count(text, "-BEGIN CERTIFICATE-") {
		return fmt.Errorf("%s: %s", file, wanted)
	}
	return nil
}

// Any reports whether the operator has listed a certificate.
func (s *Store) Any() bool { return s != nil && s.listed != nil }

// Secure speaks TLS to a site whose certificate is valid by the operator's, or else by the system's authorities.
func (s *Store) Secure(ctx context.Context, site net.Conn, host string, protocols []string) (*tls.Conn, error) {
	return handshake(ctx, site, host, protocols, func(chain []*x509.Certificate) error {
		err := s.checkListed(chain, host)
		if errors.Is(err, ErrNotListed) {
			err = explain(verify(chain, nil, host, time.Now()), host)
		}
		return err
	})
}

// SecureListed is Secure without the system's authorities. It gives ErrNotListed for a certificate that is Chromium's to judge.
func (s *Store) SecureListed(ctx context.Context, site net.Conn, host string, protocols []string) (*tls.Conn, error) {
	return handshake(ctx, site, host, protocols, func(chain []*x509.Certificate) error { return s.checkListed(chain, host) })
}

func handshake(ctx context.Context, site net.Conn, host string, protocols []string, check func([]*x509.Certificate) error) (*tls.Conn, error) {
	conn := tls.Client(site, &tls.Config{
		ServerName: host, NextProtos: protocols,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does it, with two sets of authorities
		VerifyConnection:   func(state tls.ConnectionState) error { return check(state.PeerCertificates) },
	})
	return conn, conn.HandshakeContext(ctx)
}

func (s *Store) checkListed(chain []*x509.Certificate, host string) error {
	if !s.Any() {
		return ErrNotListed
	}
	err := verify(chain, s.listed, host, time.Now())
	// Dates and names are checked before signatures, so those errors do not say whose the certificate is.
	validAt := func(t time.Time) bool { return verify(chain, s.listed, "", t) == nil }
	if err != nil && !slices.ContainsFunc([]time.Time{time.Now(), chain[0].NotBefore, chain[0].NotAfter}, validAt) {
		return ErrNotListed
	}
	return explain(err, host)
}

// verify checks a chain against some roots, or with nil against the system's.
func verify(chain []*x509.Certificate, roots *x509.CertPool, host string, at time.Time) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), DNSName: host, CurrentTime: at}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}
