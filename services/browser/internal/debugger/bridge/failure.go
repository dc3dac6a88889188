package bridge

import (
	"context"
	"errors"
	"net/http"

	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/pipemux"
)

// failure is an error response. Its message is always our own text, so its body is always short.
type failure struct {
	status        int
	code, message string
}

func (f *failure) Error() string { return f.message }

var (
	errMalformed       = &failure{http.StatusBadRequest, "bad_request", "This is not an HTTP/1.1 request for a path."}
	errHandshake       = &failure{http.StatusBadRequest, "bad_request", "This path takes only a WebSocket handshake, of version 13."}
	errEscapes         = &failure{http.StatusBadRequest, "bad_request", "The URL after the question mark is not validly percent-encoded."}
	errForbidden       = &failure{http.StatusForbidden, "forbidden", "Use the whole URL that dragon-head cdp printed, with its host unchanged, and not from a web page."}
	errNotFound        = &failure{http.StatusNotFound, "not_found", "There is no such route. Start at /json/version or /json/list below the discovery URL."}
	errBody            = &failure{http.StatusRequestEntityTooLarge, "payload_too_large", "No route takes a request body."}
	errInternal        = &failure{http.StatusInternalServerError, "internal_error", "The bridge failed. Please report this as a bug."}
	errTooManyRequests = &failure{http.StatusServiceUnavailable, "unavailable", "16 requests are pending already. Try again shortly."}
	errTooManySockets  = &failure{http.StatusServiceUnavailable, "unavailable", "8 WebSockets are open already. Close one first."}
)

// rejected turns Chromium's rejection of a parameter into the status that its own debugging port gives, without Chromium's message.
func rejected(err error, status int, message string) error {
	if r, ok := errors.AsType[*pipemux.Refusal](err); ok && r.Code == pipemux.CodeInvalidParams {
		return &failure{status, "upstream_error", message}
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
		return &failure{http.StatusServiceUnavailable, "unavailable", "The session is ending, and this URL with it. Run dragon-head cdp again."}
	case errors.Is(err, context.DeadlineExceeded):
		return &failure{http.StatusGatewayTimeout, "gateway_timeout", "Chromium did not answer in time."}
	case errors.Is(err, pipemux.ErrTooBig):
		return &failure{http.StatusBadGateway, "bad_gateway", "Chromium's answer is over 4 MiB. Ask over the WebSocket instead."}
	}
	return &failure{http.StatusBadGateway, "bad_gateway", "Chromium could not do it, or its answer could not be read."}
}
