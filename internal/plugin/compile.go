package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const maxMemoryPages = 1024 // 64 MiB

// Module is a compiled plugin. It lasts as long as the process.
type Module struct {
	*Plugin
	abi      abi
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
}

// Compile makes machine code of a plugin, and starts it once to see that it can.
// The code is kept in cacheDir for later processes, unless that is "".
func (p *Plugin) Compile(cacheDir string) (*Module, error) {
	m := &Module{Plugin: p, abi: abis[p.ABI]}
	if err := m.compile(context.Background(), cacheDir); err != nil {
		return nil, fmt.Errorf("plugin %s: %s", p.ID, Words(err.Error()))
	}
	return m, nil
}

func (m *Module) compile(ctx context.Context, cacheDir string) error {
	wasm, err := confine(m.wasm)
	if err != nil {
		return err
	}
	config := wazero.NewRuntimeConfig().WithCloseOnContextDone(true).WithMemoryLimitPages(maxMemoryPages)
	if cacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
		if err != nil {
			return fmt.Errorf("cannot keep its compiled code: %w; DRAGON_HEAD_HOME names another state directory", err)
		}
		config = config.WithCompilationCache(cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if m.abi.wasi {
		if _, err := wasi_snapshot_preview1.Instantiate(ctx, m.runtime); err != nil {
			return err
		}
	}
	if m.compiled, err = m.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), wasm); err != nil {
		return fmt.Errorf("the module does not compile: %w", err)
	}
	if err := m.checkInterface(); err != nil {
		return err
	}
	guest, err := m.start("")
	if err != nil {
		return err
	}
	return guest.Close(ctx)
}

func (m *Module) checkInterface() error {
	for _, f := range m.compiled.ImportedFunctions() {
		if from, name, _ := f.Import(); !m.abi.wasi || from != wasi_snapshot_preview1.ModuleName {
			return fmt.Errorf(`the module imports %.40s.%.40s; ABI 1 offers no imports, and "abi": 2 only WASI preview 1`, from, name)
		}
	}
	if m.compiled.ExportedMemories()["memory"] == nil {
		return errors.New("the module must export its memory as `memory`")
	}
	needed := map[string]string{allocator: m.abi.alloc}
	for _, entry := range m.EntryPoints {
		if entry != Connector {
			needed[entry] = m.abi.hook
		}
	}
	exported := m.compiled.ExportedFunctions()
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if f, want := exported[name], needed[name]; want != "" && (f == nil || typeOf(f) != want) {
			return fmt.Errorf("for ABI %d the module must export %s%s", m.ABI, name, want)
		}
	}
	return nil
}

func typeOf(f api.FunctionDefinition) string {
	return fmt.Sprintf("(%s) -> (%s)", typeNames(f.ParamTypes()), typeNames(f.ResultTypes()))
}

func typeNames(types []api.ValueType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = api.ValueTypeName(t)
	}
	return strings.Join(names, ", ")
}
