package egress

import (
	"fmt"
	"net/netip"
)

// The values of [Refusal.Code].
const (
	CodeInvalidURL       = "invalid_url"
	CodeScheme           = "scheme"
	CodeCredentials      = "credentials"
	CodePrivateAddress   = "private_address"
	CodeOriginNotAllowed = "origin_not_allowed"
	CodeOriginBlocked    = "origin_blocked"
	CodeOwnPort          = "own_port"
	CodeUnresolved       = "unresolved"
	CodeDenied           = "denied" // by [Hooks.Admit]
)

// A Refusal says why a destination may not be contacted. It never repeats a
// URL's credentials, path or query.
type Refusal struct {
	// Code is one of the Code constants.
	Code string
	// Reason is a whole message that names the cause and the next step.
	Reason string
	// Openable is set if a person may open the destination, to the private addresses that it has.
	Openable []netip.Addr
}

func (r *Refusal) Error() string { return r.Reason }

func refuse(code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}
