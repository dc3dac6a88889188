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

// readHello reads the start of a tunnel, and returns those bytes if they are a TLS hello that offers HTTP.
func readHello(conn net.Conn, from io.Reader) ([]byte, error) {
	var start bytes.Buffer
	offersHTTP := false
	_ = tls.Server(eavesdropper{conn, io.TeeReader(from, &start)}, &tls.Config{ // it always fails, and offersHTTP says how far it came
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			offersHTTP = slices.Contains(hello.SupportedProtos, "http/1.1") || slices.Contains(hello.SupportedProtos, "h2")
			return nil, errors.ErrUnsupported
		},
	}).Handshake()
	switch {
	case start.Len() == 0:
		return nil, io.EOF
	case !offersHTTP:
		return nil, errNotHTTPS
	}
	return start.Bytes(), nil
}

// eavesdropper is a connection that reads from elsewhere and never writes.
type eavesdropper struct {
	net.Conn
	from io.Reader
}

func (e eavesdropper) Read(b []byte) (int, error) { return e.from.Read(b) }

func (eavesdropper) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
