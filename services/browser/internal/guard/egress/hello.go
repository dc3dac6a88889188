package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
)

var errNotHTTPS = refuse(CodeScheme, "the page tried to open a connection that is not HTTPS, such as WebRTC's, and what it sent there could not be judged")

// readHello reads the start of a tunnel, and returns those bytes. It is an error unless they are a TLS hello that offers HTTP among its protocols.
func readHello(conn net.Conn, from io.Reader) (_ []byte, protocols []string, _ error) {
	var start bytes.Buffer
	_ = tls.Server(eavesdropper{conn, io.TeeReader(from, &start)}, &tls.Config{ // it always fails, and protocols says how far it came
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			protocols = hello.SupportedProtos
			return nil, errors.ErrUnsupported
		},
	}).Handshake()
	switch {
	case start.Len() == 0:
		return nil, nil, io.EOF
	case !slices.Contains(protocols, "http/1.1") && !slices.Contains(protocols, "h2"):
		return start.Bytes(), nil, errNotHTTPS
	}
	return start.Bytes(), protocols, nil
}

// eavesdropper is a connection that reads from elsewhere and never writes.
type eavesdropper struct {
	net.Conn
	from io.Reader
}

func (e eavesdropper) Read(b []byte) (int, error) { return e.from.Read(b) }

func (eavesdropper) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
