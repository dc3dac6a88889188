package browser

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/capacity"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/supervisor"
	"github.com/dragonhead/dragon-head/services/browser/internal/document"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/injection"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// Worker is one replica of the service, with one Chromium.
type Worker struct {
	id       string
	sandbox  bool
	settings *config.Config
	log      *slog.Logger
	chromium *supervisor.Supervisor
	warming  sync.Mutex // held by Warm's launch
	template session.Config
	onState  []addon.Module

	capacity *capacity.Tracker
	running  sync.WaitGroup
}

// New checks the settings and returns a worker that has started nothing. No page may reach the listeners, nor NATS.
func New(cfg *config.Config, log *slog.Logger, listeners ...string) (*Worker, error) {
	guard, err := newGuard(cfg, listeners)
	if err != nil {
		return nil, err
	}
	added, err := addon.Load(cfg)
	if err != nil {
		return nil, err
	}
	for _, warning := range added.Warnings() {
		log.Warn(warning)
	}
	library, err := loadLibrary(cfg, added)
	if err != nil {
		return nil, err
	}
	onState, err := added.Compile(plugin.OnState)
	if err != nil {
		return nil, err
	}
	key, err := curve.NewKey()
	if err != nil {
		return nil, err
	}
	log = log.With("service", string(events.Browser))
	id := events.NewID()
	return &Worker{
		id: id, sandbox: !cfg.Browser.NoSandbox, settings: cfg, log: log, capacity: capacity.New(id, cfg.Browser.MaxSessions), onState: onState,
		chromium: supervisor.New(launch.Options{Path: cfg.ChromePath, ShowWindow: cfg.Browser.ShowWindow, NoSandbox: cfg.Browser.NoSandbox, PageTools: cfg.Browser.PageTools, TrustedKey: guard.Trust().Pin(), Region: cfg.Browser.Region, Log: log}),
		template: session.Config{
			Guard: guard, Region: cfg.Browser.Region, Key: key, Patterns: cfg.Privacy.Patterns, PlainView: cfg.Privacy.AgentView == config.ViewPlain,
			PictureAll: cfg.Audit.Screenshots == config.ScreenshotsAll, PictureHeld: cfg.Audit.Screenshots != config.ScreenshotsOff,
			Detector: detector(cfg.PromptInjection), UploadDirs: cfg.Files.UploadDirs, Log: log,
			Read: read.Config{Rules: library.Rules, Skills: library, Documents: document.Reader{CacheDir: cfg.WasmCacheDir}, SensitiveDiagnostics: cfg.Privacy.SensitiveDiagnostics},
		},
	}, nil
}

func detector(cfg config.PromptInjection) *injection.Detector {
	if cfg.Mode == config.InjectionOff {
		return nil
	}
	return injection.New(cfg.AdditionalPhrases, cfg.Mode == config.InjectionRedact)
}

// Warm launches Chromium in the background, so that the first session need not wait for all of it.
func (w *Worker) Warm() {
	if w.chromium.OnDemand() || !w.warming.TryLock() {
		return
	}
	go func() {
		defer w.warming.Unlock()
		if _, err := w.chromium.Get(); err != nil && !errors.Is(err, context.Canceled) {
			w.log.Warn("Chromium did not start", "error", err)
		}
	}()
}

// Ready fails until Chromium has started. It then tries again, since a worker that is not ready may be sent no session that would.
func (w *Worker) Ready() error {
	if w.chromium.Launches() || w.chromium.OnDemand() {
		return nil
	}
	w.Warm()
	return errors.New("the browser's Chromium has not started; if that lasts, its log says why")
}

// Close ends Chromium. It may be called more than once.
func (w *Worker) Close() { w.chromium.Close() }
