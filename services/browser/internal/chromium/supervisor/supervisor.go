// Package supervisor keeps one Chromium running, within a limit on restarts.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
)

// Chromium is relaunched at most maxRestarts times in restartWindow.
const (
	maxRestarts   = 3
	restartWindow = time.Minute
	launchLimit   = 18 * time.Second
)

const crashMessage = "Chromium crashed (restart #%d). The session's pages, cookies and pending approvals are lost; the rules and the log are not. %s. Navigate again to go on in a new session."

// Instance is one run of Chromium.
type Instance struct {
	*driver.Browser
	Product string
	// Crash says what a crash cost and what happens next. It is set before Crashed is closed.
	Crash events.SessionClosed

	process *launch.Process
	crashed chan struct{}
	unused  chan struct{} // closed to end it
}

// Crashed is closed if Chromium exits before it is told to.
func (i *Instance) Crashed() <-chan struct{} { return i.crashed }

// Supervisor launches Chromium when it is first needed, and again after a crash.
type Supervisor struct {
	opts launch.Options
	life context.Context
	end  context.CancelFunc

	onDemand bool
	launches atomic.Bool // the latest launch worked
	users    atomic.Int64

	mu        sync.Mutex // held during a launch
	current   *Instance
	crashes   int
	restarts  []time.Time
	notBefore time.Time // of the next launch
	watching  sync.WaitGroup
}

// New returns a supervisor that has launched nothing. It needs opts.Log.
func New(opts launch.Options) *Supervisor {
	path, _ := launch.Find(opts.Path, opts.ShowWindow) // a launch reports any error
	s := &Supervisor{opts: opts, onDemand: launch.IsApp(path)}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// OnDemand reports whether Chromium should run only while it is in use, since it gets in its user's way.
func (s *Supervisor) OnDemand() bool { return s.onDemand }

// Use marks Chromium as in use until done is called. Call it before Get.
func (s *Supervisor) Use() (done func()) {
	s.users.Add(1)
	return func() {
		if s.users.Add(-1) > 0 || !s.onDemand {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.users.Load() == 0 && s.current != nil {
			close(s.current.unused)
			s.current = nil
		}
	}
}

// Get returns the running Chromium, and launches it if need be.
func (s *Supervisor) Get() (*Instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.life.Err() != nil:
		return nil, errors.New("the browser service is stopping")
	case s.current != nil:
		return s.current, nil
	case time.Now().Before(s.notBefore):
		return nil, fmt.Errorf("the browser has crashed more than %d times in a minute; try again in %v, and ask the operator whether the machine is short of memory",
			maxRestarts, time.Until(s.notBefore).Round(time.Second))
	}
	instance, err := s.launch()
	s.launches.Store(err == nil)
	if err != nil {
		return nil, err
	}
	s.current = instance
	s.watching.Go(func() { s.watch(instance) })
	return instance, nil
}

// Launches reports whether the latest launch worked. It does not wait for one.
func (s *Supervisor) Launches() bool { return s.launches.Load() }

func (s *Supervisor) launch() (*Instance, error) {
	ctx, cancel := context.WithTimeout(s.life, launchLimit)
	defer cancel()
	process, err := launch.Launch(ctx, s.opts)
	if err != nil {
		return nil, err
	}
	browser, err := driver.Attach(ctx, process.Transport(), process.Home())
	if err != nil {
		process.Close()
		return nil, err
	}
	return &Instance{Browser: browser, Product: process.Product(), process: process, crashed: make(chan struct{}), unused: make(chan struct{})}, nil
}

func (s *Supervisor) watch(instance *Instance) {
	select {
	case <-instance.Gone():
	case <-instance.process.Exited():
	case <-instance.unused:
		instance.process.Close()
		return
	case <-s.life.Done():
		instance.process.Close()
		return
	}
	s.mu.Lock()
	now := time.Now()
	s.crashes++
	s.restarts = slices.DeleteFunc(s.restarts, func(t time.Time) bool { return now.Sub(t) > restartWindow })
	relaunch, next := len(s.restarts) < maxRestarts, "It has been relaunched"
	if relaunch {
		s.restarts = append(s.restarts, now)
	} else {
		s.notBefore = s.restarts[0].Add(restartWindow)
		next = fmt.Sprintf("That is over %d restarts in a minute, so it stays down for up to a minute", maxRestarts)
	}
	instance.Crash = events.SessionClosed{Reason: events.CloseCrashed, Restarts: s.crashes, Message: fmt.Sprintf(crashMessage, s.crashes, next)}
	if s.current == instance {
		s.current = nil
	}
	s.mu.Unlock()
	s.opts.Log.Warn("Chromium crashed", "restart", instance.Crash.Restarts, "relaunching", relaunch)
	close(instance.crashed)
	instance.process.Close()
	if !s.onDemand {
		_, _ = s.Get() // ignore the error: the next session gets it too
	}
}

// Close ends Chromium, and returns when it and its profile are gone.
func (s *Supervisor) Close() {
	s.end()
	s.mu.Lock()
	s.current = nil // any launch has returned
	s.mu.Unlock()
	s.watching.Wait()
}
