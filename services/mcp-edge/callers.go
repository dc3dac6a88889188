package edge

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/usage"
)

const (
	maxCallers = 10_000
	// forgetAfter is how long a silent caller is kept in memory. All that matters of it is in the log.
	forgetAfter = 10 * time.Minute
	// codeRateLimited is in JSON-RPC's range for a server's own errors.
	codeRateLimited = -32029
)

// callers gives each caller of an HTTP edge an MCP server that knows only what is that caller's.
type callers struct {
	cfg       Config
	life      context.Context
	head      uint64 // of the log, when the edge started
	perMinute int
	shared    *relay.Shared

	mu     sync.Mutex
	byName map[string]*caller
}

type caller struct {
	server *mcp.Server
	leave  context.CancelFunc
	seen   time.Time
}

func (cs *callers) server(name string) (*mcp.Server, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.byName[name]
	if c == nil {
		maps.DeleteFunc(cs.byName, func(_ string, other *caller) bool {
			silent := time.Since(other.seen) > forgetAfter
			if silent {
				other.leave()
			}
			return silent
		})
		if len(cs.byName) >= maxCallers {
			return nil, fmt.Errorf("at capacity: this replica has had %d callers in the last %v", maxCallers, forgetAfter)
		}
		var err error
		if c, err = cs.admit(name); err != nil {
			return nil, err
		}
		cs.byName[name] = c
	}
	c.seen = time.Now()
	return c.server, nil
}

func (cs *callers) admit(name string) (*caller, error) {
	client, err := cs.cfg.newClient(name, cs.shared)
	if err != nil {
		return nil, err
	}
	life, leave := context.WithCancel(cs.life)
	context.AfterFunc(life, client.Close)
	s := &callerServer{Config: cs.cfg, serving: life, client: client, meter: usage.NewMeter(cs.cfg.Bus, name, cs.head)}
	s.Caller = name
	server := s.server(toolspec.StatelessTools())
	server.AddReceivingMiddleware(throttle(cs.perMinute))
	return &caller{server: server, leave: leave}, nil
}

// throttle limits the requests that reach the log. A minute's worth may come at once.
func throttle(perMinute int) mcp.Middleware {
	bucket := rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
	message := fmt.Sprintf("Nothing was done: a caller may make %d calls a minute. Try again in %d s.", perMinute, (60+perMinute-1)/perMinute)
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			_, isCall := req.(*mcp.CallToolRequest)
			switch {
			case !isCall && !strings.HasPrefix(method, "resources/"), bucket.Allow():
				return next(ctx, method, req)
			case isCall:
				return result(relay.Refusal("rate_limited", message)), nil
			}
			return nil, &jsonrpc.Error{Code: codeRateLimited, Message: message}
		}
	}
}
