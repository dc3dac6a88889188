package trust

import (
	"crypto/x509"
	"errors"
	"strings"
)

// What can be wrong with a certificate, each with the next step.
const (
	untrusted = "is not from a trusted authority. If the site is a private one, the operator can add its authority's certificate, or its own, to navigation.trusted_certificates. Trying again will not help"
	outOfDate = "has expired or is not valid yet, or its authority's has. The site's owner must renew it, unless this machine's clock is wrong. Trying again will not help"
	otherName = "is for another name. Use a host name that it lists, or have the site's owner add this one as a subject alternative name"
)

// RefusalStart begins the text of each Refusal, which has its own next step.
const RefusalStart = "the certificate of "

// Refusal is why a site's certificate is not accepted.
type Refusal struct{ host, problem string }

func (r *Refusal) Error() string { return RefusalStart + r.host + " " + r.problem }

func explain(err error, host string) error {
	if err == nil {
		return nil
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return &Refusal{host, outOfDate}
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return &Refusal{host, otherName}
	}
	return &Refusal{host, untrusted}
}

// FromChromium explains a load's error, such as net::ERR_CERT_DATE_INVALID. It returns nil for one that is not about a certificate.
func FromChromium(code, host string) *Refusal {
	switch problem, ok := strings.CutPrefix(code, "net::ERR_CERT"); {
	case !ok:
		return nil
	case problem == "_AUTHORITY_INVALID":
		return &Refusal{host, untrusted}
	case problem == "_DATE_INVALID":
		return &Refusal{host, outOfDate}
	case problem == "_COMMON_NAME_INVALID":
		return &Refusal{host, otherName}
	}
	return &Refusal{host, "is refused as " + code + ". The site's owner must replace it. Trying again will not help"}
}
