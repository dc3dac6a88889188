package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/pipemux"
)

// failure is an error response. Its message is always our own text, so its body is always short.
type failure struct {
	status        int
	code, message string
	allow         string
}

func (f *failure) Error() string { return f.message }

func (f *failure) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{"error": map[string]string{"code": f.code, "message": f.message}})
}

func newFailure(status int, code, message string) *failure {
	return &failure{status: status, code: code, message: message}
}

var (
	errMalformed       = newFailure(http.StatusBadRequest, "bad_request", "This is not an HTTP/1.1 request for a path. The bridge itself speaks no TLS.")
	errHandshake       = newFailure(http.StatusBadRequest, "bad_request", "This path takes only a WebSocket handshake, of version 13.")
	errEscapes         = newFailure(http.StatusBadRequest, "bad_request", "The URL after the question mark is not validly percent-encoded.")
	errForbidden       = newFailure(http.StatusForbidden, "forbidden", "Use the whole URL that dragon-head cdp printed, with its host unchanged, and not from a web page.")
	errNotFound        = newFailure(http.StatusNotFound, "not_found", "There is no such route. Start at /json/version or /json/list below the discovery URL.")
	errSlow            = newFailure(http.StatusRequestTimeout, "request_timeout", "The request's headers did not arrive in time.")
	errBody            = newFailure(http.StatusRequestEntityTooLarge, "payload_too_large", "No route takes a request body.")
	errHeaders         = newFailure(http.StatusRequestHeaderFieldsTooLarge, "headers_too_large", "The request line and headers are over 16 KiB.")
	errInternal        = newFailure(http.StatusInternalServerError, "internal_error", "The bridge failed. Please report this as a bug.")
	errTooManyRequests = newFailure(http.StatusServiceUnavailable, "unavailable", "16 requests are pending already. Try again shortly.")
	errTooManySockets  = newFailure(http.StatusServiceUnavailable, "unavailable", "8 WebSockets are open already. Close one first.")
)

func wrongMethod(allow string) *failure {
	return &failure{status: http.StatusMethodNotAllowed, code: "method_not_allowed", message: "This route takes only " + allow + ".", allow: allow}
}

// rejected turns Chromium's rejection of a parameter into the status that its own debugging port gives, without Chromium's message.
func rejected(err error, status int, message string) error {
	if r, ok := errors.AsType[*pipemux.Refusal](err); ok && r.Code == pipemux.CodeInvalidParams {
		return newFailure(status, "upstream_error", message)
	}
	return err
}

func noTarget(err error) error {
	return rejected(err, http.StatusNotFound, "Chromium has no such target. See /json/list.")
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	switch {
	case errors.Is(err, errStopping), errors.Is(err, pipemux.ErrBrowserGone):
		return newFailure(http.StatusServiceUnavailable, "unavailable", "The session is ending, and this URL with it. Run dragon-head cdp again.")
	case errors.Is(err, context.DeadlineExceeded):
		return newFailure(http.StatusGatewayTimeout, "gateway_timeout", "Chromium did not answer in time.")
	case errors.Is(err, pipemux.ErrTooBig):
		return newFailure(http.StatusBadGateway, "bad_gateway", "Chromium's answer is over 4 MiB. Ask over the WebSocket instead.")
	}
	return newFailure(http.StatusBadGateway, "bad_gateway", "Chromium could not do it, or its answer could not be read.")
}
