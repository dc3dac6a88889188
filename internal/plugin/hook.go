package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/dragonhead/dragon-head/internal/plainjson"
)

// startLimit bounds a module's start function and its _initialize.
const startLimit = 2 * time.Second

// Hook is one entry point with an instance of its own. Calls take turns.
type Hook struct {
	*Module
	entry string

	mu    sync.Mutex
	guest *instance // nil before the first call and after a fault
}

type instance struct {
	api.Module
	hook, alloc api.Function
}

// Hook returns a new hook for one of the manifest's entry points.
func (m *Module) Hook(entry string) *Hook { return &Hook{Module: m, entry: entry} }

// start makes an instance. wazero's defaults give WASI no files, sockets,
// arguments or environment, discard its output, and fake its clocks and random bytes.
func (m *Module) start(entry string) (*instance, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	if m.abi.wasi {
		config = config.WithStartFunctions("_initialize")
	}
	guest, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
	if err == nil && guest.IsClosed() {
		err = errors.New("it exited")
	}
	if err != nil {
		return nil, fmt.Errorf("the module did not start: %w", fault(ctx, err, startLimit))
	}
	return &instance{guest, guest.ExportedFunction(entry), guest.ExportedFunction(allocator)}, nil
}

// Call gives the hook a value as JSON, and decodes its answer into another.
// After a fault, the next call gets a fresh instance.
func (h *Hook) Call(input, answer any) error {
	text, err := plainjson.Marshal(input)
	if err != nil {
		return err
	}
	if len(text) > h.abi.messageBytes {
		return fmt.Errorf("the input is over its limit of %d bytes", h.abi.messageBytes)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guest == nil {
		if h.guest, err = h.start(h.entry); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), h.abi.callLimit)
	defer cancel()
	if text, err = h.abi.exchange(ctx, h.guest, text); err != nil {
		err = fault(ctx, err, h.abi.callLimit)
	} else if !utf8.Valid(text) || json.Unmarshal(text, answer) != nil {
		err = errors.New("its answer is not the JSON that the hook must give")
	}
	if err != nil || ctx.Err() != nil { // the deadline closes an instance even if it has just answered
		h.drop()
	}
	return err
}

// Close frees the hook's instance.
func (h *Hook) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drop()
}

func (h *Hook) drop() {
	if h.guest != nil {
		_ = h.guest.Close(context.Background()) // it has nothing open that could fail to close
		h.guest = nil
	}
}

// fault says why a guest stopped, without its stack trace.
func fault(ctx context.Context, err error, limit time.Duration) error {
	if ctx.Err() != nil {
		return fmt.Errorf("it ran for more than %v", limit)
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(first)
}
