package console

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"sync"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/hitl/internal/answers"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

//go:embed assets
var assets embed.FS

// Console shows the logs that are attached to it, and the history of all.
type Console struct {
	logs    review.Logs // every log that there is, whether or not a server has it
	idle    review.Logs // those that no server has; nil if there can be none
	answers answers.Access
	access  config.Access
	log     *slog.Logger

	mu       sync.Mutex // also guards each feed
	feeds    []*feed
	advanced chan struct{} // closed and replaced at each change
	detached int           // how many feeds have ended

	resting resting
}

// New returns a console with nothing attached.
func New(logs, idle review.Logs, shared answers.Access, access config.Access, log *slog.Logger) *Console {
	return &Console{logs: logs, idle: idle, answers: shared, access: access, log: log, advanced: make(chan struct{})}
}

// shows reports whether the reviewer who has made a request may see what is a caller's.
func (c *Console) shows(ctx context.Context, caller string) bool {
	return c.access.MayReview(caller, signin.Reviewer(ctx), signin.Aliases(ctx)...)
}

// Handler serves the console to those whom auth lets in.
func (c *Console) Handler(auth *signin.Auth) http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                    c.inbox,
		"GET /updates":                c.updates,
		"GET /changes":                c.changes,
		"GET /changes.csv":            c.exportChanges,
		"GET /history":                c.history,
		"GET /approvals/{id}":         c.approval,
		"POST /approvals/{id}":        c.decide,
		"GET /approvals/{id}/picture": c.picture,
		"GET /grants":                 c.grants,
		"POST /grants/{id}":           c.revoke,
		"GET /sessions":               c.sessions,
		"GET /sessions/{id}":          c.session,
		"POST /sessions/{id}":         c.order,
		"GET /sessions/{id}/screen":   c.screen,
		"POST /sessions/{id}/files":   c.filePart,
		"POST /sessions/{id}/input":   c.input,
		"/":                           func(http.ResponseWriter, *http.Request) error { return notFound("There is no such page.") },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); err != nil {
				c.fail(w, r, err)
			}
		})
	}
	return auth.Guard(http.FileServerFS(assets), mux)
}
