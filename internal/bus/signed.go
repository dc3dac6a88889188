package bus

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// Checkpoints, commands and heartbeats are not events, but can be forged the same way, so they are signed too.
const (
	signatureHeader = "Dh-Signature"
	timeHeader      = "Dh-Time"
)

func signedBytes(subject, at string, data []byte) []byte {
	return append([]byte("dragonhead.message.v1\n"+subject+"\n"+at+"\n"), data...)
}

// SigningKeys returns a role's public key, and its private key too if c has that role.
// Whatever is signed with it must start with a line that names its purpose.
func (c *Conn) SigningKeys(role Role) (ed25519.PublicKey, ed25519.PrivateKey) {
	if role != c.id.Role {
		return c.id.Keyring[role].Signing, nil
	}
	return c.id.Keyring[role].Signing, c.id.Signing
}

// SignMessage encodes v as JSON, in a message for subject that is signed by the role.
func (c *Conn) SignMessage(subject string, v any) (*nats.Msg, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	at := time.Now().UTC().Format(time.RFC3339Nano)
	signature := ed25519.Sign(c.id.Signing, signedBytes(subject, at, data))
	return &nats.Msg{Subject: subject, Data: data, Header: nats.Header{
		timeHeader: {at}, signatureHeader: {base64.RawURLEncoding.EncodeToString(signature)},
	}}, nil
}

// OpenMessage decodes a message that from must have signed for subject, and returns when it did.
func (c *Conn) OpenMessage(from Role, subject string, header nats.Header, data []byte, into any) (time.Time, error) {
	signature, err := base64.RawURLEncoding.DecodeString(header.Get(signatureHeader))
	at, timeErr := time.Parse(time.RFC3339Nano, header.Get(timeHeader))
	if err != nil || timeErr != nil || !c.id.Keyring[from].signed(at, func(key ed25519.PublicKey) bool {
		return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, signedBytes(subject, header.Get(timeHeader), data), signature)
	}) {
		return time.Time{}, fmt.Errorf("message on %s is not signed by %s", subject, from)
	}
	return at, json.Unmarshal(data, into)
}

// OpenRecent is OpenMessage for a message that is worthless when old.
func (c *Conn) OpenRecent(from Role, msg *nats.Msg, into any) error {
	at, err := c.OpenMessage(from, msg.Subject, msg.Header, msg.Data, into)
	if err == nil && time.Since(at).Abs() > CopyWindow {
		return fmt.Errorf("message on %s is a copy, or its sender's clock is over %v off", msg.Subject, CopyWindow)
	}
	return err
}
