package bridge

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
)

// route serves a path below the capability.
func (b *Bridge) route(ctx context.Context, w http.ResponseWriter, r *http.Request, path string) error {
	var id string
	if parts := strings.Split(path, "/"); len(parts) == 3 && parts[2] != "" {
		path, id = parts[0]+"/"+parts[1]+"/", parts[2]
	}
	method := http.MethodGet
	var answer func() (any, error) // nil for a WebSocket
	switch {
	case path == "" || path == "json/version":
		answer = func() (any, error) { return b.version(ctx) }
	case path == "json" || path == "json/list":
		answer = func() (any, error) { return b.list(ctx) }
	case path == "json/new":
		method, answer = http.MethodPut, func() (any, error) { return b.open(ctx, r.URL.RawQuery) }
	case id != "" && (path == "json/activate/" || path == "json/close/"):
		command := map[string]string{"json/activate/": "Target.activateTarget", "json/close/": "Target.closeTarget"}[path]
		answer = func() (any, error) { return struct{}{}, noTarget(b.mux.Call(ctx, command, targetID{id}, nil)) }
	case path == browserPath, id != "" && path == pagePath:
	default:
		return errNotFound
	}
	if r.Method != method {
		w.Header().Set("Allow", method)
		return &failure{http.StatusMethodNotAllowed, "method_not_allowed", "This route takes only " + method + "."}
	}
	if answer == nil {
		return b.upgrade(ctx, w, r, id)
	}
	if !b.pending.TryAcquire(1) {
		return errTooManyRequests
	}
	defer b.pending.Release(1)
	value, err := answer()
	if err == nil {
		respond(w, http.StatusOK, value)
	}
	return err
}

const (
	browserPath = "devtools/browser"
	pagePath    = "devtools/page/"
)

func (b *Bridge) socketURL(path string) string {
	return "ws" + strings.TrimPrefix(b.URL(), "http") + "/" + path
}

func (b *Bridge) version(ctx context.Context) (any, error) {
	var v struct{ Product, ProtocolVersion, UserAgent, JSVersion string }
	err := b.mux.Call(ctx, "Browser.getVersion", nil, &v)
	return map[string]string{
		"Browser": v.Product, "Protocol-Version": v.ProtocolVersion, "User-Agent": v.UserAgent, "V8-Version": v.JSVersion,
		"webSocketDebuggerUrl": b.socketURL(browserPath),
	}, err
}

type targetID struct {
	ID string `json:"targetId"`
}

type targetInfo struct{ TargetID, Type, Title, URL string }

func (b *Bridge) describe(t targetInfo) map[string]string {
	socket := b.socketURL(pagePath + url.PathEscape(t.TargetID))
	return map[string]string{
		"id": t.TargetID, "type": t.Type, "title": t.Title, "url": t.URL, "description": "", "webSocketDebuggerUrl": socket,
		// The frontend built into the debugger's own browser: Chromium's default is a hosted one, whose server would be sent the capability.
		"devtoolsFrontendUrl": frontendOrigin + "/bundled/inspector.html?" + strings.Replace(socket, "://", "=", 1),
	}
}

func (b *Bridge) list(ctx context.Context) (any, error) {
	var found struct{ TargetInfos []targetInfo }
	err := b.mux.Call(ctx, "Target.getTargets", nil, &found)
	list := []map[string]string{}
	for _, t := range found.TargetInfos {
		list = append(list, b.describe(t))
	}
	return list, err
}

func (b *Bridge) open(ctx context.Context, query string) (any, error) {
	address, err := url.PathUnescape(query)
	if err != nil {
		return nil, errEscapes
	}
	var created targetID
	if err := b.mux.Call(ctx, "Target.createTarget", map[string]string{"url": cmp.Or(address, "about:blank")}, &created); err != nil {
		return nil, rejected(err, http.StatusBadRequest, "Chromium does not take that URL.")
	}
	var found struct{ TargetInfo targetInfo }
	err = b.mux.Call(ctx, "Target.getTargetInfo", created, &found)
	return b.describe(found.TargetInfo), noTarget(err)
}
