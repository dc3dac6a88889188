package result

import (
	"fmt"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Failure is any end of a call but ok, in the agent's terms.
type Failure struct {
	Status  events.Status
	Code    string // with StatusFailed
	Message string // the cause and the next step
	Details Object
	// Incidental says that what was refused is telemetry, which no action is for.
	Incidental bool
}

// Fail makes a failure with the status "failed".
func Fail(code, format string, args ...any) *Failure {
	return &Failure{Status: events.StatusFailed, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message.
func (f *Failure) Error() string { return f.Message }

// With returns f with a detail added.
func (f *Failure) With(key string, value any) *Failure {
	g := *f
	g.Details = f.Details.With(key, value)
	return &g
}

// After returns f with its message led by what did happen.
func (f *Failure) After(happened string) *Failure {
	g := *f
	g.Message = happened + " " + f.Message
	return &g
}

// Object is the failure as a result.
func (f *Failure) Object() Object {
	o := New(f.Status)
	if f.Code != "" {
		o = o.With("code", Clean{f.Code})
	}
	return o.With("message", f.Message).Join(f.Details)
}

// Invalid is the failure of a call whose arguments cannot be used.
func Invalid(format string, args ...any) *Failure { return Fail("invalid_arguments", format, args...) }
