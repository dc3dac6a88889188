// Package post sends HTTP POST requests to the receivers that the operator has configured.
package post

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	timeout       = 15 * time.Second
	maxAnswer     = 1 << 20
	maxRetryAfter = time.Hour
)

// StatusError is an answer that is not 2xx.
type StatusError struct {
	Code       int
	RetryAfter time.Duration
}

func (e *StatusError) Error() string { return fmt.Sprintf("the answer had status %d", e.Code) }

// HasStatus reports whether err is an answer with a status code.
func HasStatus(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

// A redirect would drop the body, or hand a token to another host.
var client = &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Send posts JSON, unless header names another type, and returns the body of a 2xx answer. An error
// repeats nothing of the URL but its host, and nothing of the answer, since either may hold a secret.
func Send(ctx context.Context, address string, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	maps.Copy(request.Header, header)
	response, err := client.Do(request)
	if err != nil {
		return nil, WithoutURL(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status says whether it was taken
	if response.StatusCode/100 != 2 {
		return nil, &StatusError{response.StatusCode, retryAfter(response.Header.Get("Retry-After"), time.Now())}
	}
	return answer, nil
}

// WithoutURL says why a request failed, and repeats nothing of its URL but the host.
func WithoutURL(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate
	}
	if os.IsTimeout(err) {
		return fmt.Errorf("no answer came within %v", timeout)
	}
	return errors.New("no valid HTTP answer came")
}

// retryAfter reads seconds or a date. Anything else is 0.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(min(at.Sub(now), maxRetryAfter), 0)
	}
	return 0
}
