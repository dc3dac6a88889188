package traffic

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

// Downloads are the operator's settings for them.
type Downloads struct {
	MaxBytes int64
	// Unasked keeps them with no consent, and also those that a page starts by itself.
	Unasked bool
}

const startedByPage = "The page started it by itself. A person is asked only about one that you click or navigate to, unless the operator sets files.allow_downloads."

const (
	maxTransfers  = 8 // at once, held ones included
	maxOutcomes   = 50
	transferLimit = 2 * time.Minute
	// transferWait is how long an action waits for a download. A slower one is reported by a later call.
	transferWait = 10 * time.Second
)

// Downloaded is how a download ended.
type Downloaded struct {
	Name    string // as the site suggested it, masked
	Saved   artifact.Info
	Refusal string // why it was not saved, if it was not
}

// download takes a transfer that has begun. It must not block: the driver's lock is held.
func (m *Monitor) download(t *driver.Transfer) {
	m.deciding.Add(1)
	decided := sync.OnceFunc(m.decided)
	if !m.cfg.Tasks.Go(func() { m.receive(t, decided) }) {
		go t.Discard()
		decided()
	}
}

// receive has a file arrive in Chromium's spool, and then puts keeping it to the gate. So what is approved is the file itself.
func (m *Monitor) receive(t *driver.Transfer, decided func()) {
	defer decided()
	defer time.AfterFunc(transferWait, decided).Stop()
	began, name := time.Now(), view.Clip(m.tabs.Masker.Text(t.Name, ""), tabs.MaxFactText)
	transfers := m.transfers.Add(1)
	defer m.transfers.Add(-1)
	if m.cfg.Takeover.Active() { // a driver's download is not kept, and the agent is not told
		t.Discard()
		m.update(func() { m.news.discarded = true })
		return
	}
	var refusal string
	if transfers > maxTransfers {
		refusal = fmt.Sprintf("A session has at most %d downloads at once.", maxTransfers)
	} else if !m.cfg.Downloads.Unasked && !m.startedByAgent(t) {
		refusal = startedByPage
	}
	if refusal != "" {
		t.Discard()
		m.update(func() { m.downloaded(Downloaded{Name: name, Refusal: refusal}) })
		return
	}
	data, refusal := m.fetch(t, name)
	if m.cfg.Takeover.During(began, time.Now()) {
		return
	}
	effect := m.downloadEffect(t, name, len(data))
	effect.Request.Refused = refusal // policy records a block
	if !m.cfg.Downloads.Unasked {
		effect.Request.Consent = events.ConsentDownload
	}
	saved := artifact.Info{Name: name, Caller: m.cfg.Scope.Caller, Session: m.cfg.Scope.Session, Kind: artifact.Download, Site: site.OfHost(effect.Request.Host)}
	m.deciding.Add(1)
	decided()
	m.pass(outbound{effect: effect, send: func(gate.Permit) (err error) {
		saved, err = m.cfg.Artifacts.PutNumbered(m.life, saved, data)
		return err
	}}, func(err error, _ bool) {
		outcome := Downloaded{Name: name, Saved: saved}
		if err != nil {
			outcome.Refusal = err.Error()
		}
		m.downloaded(outcome)
	})
}

// startedByAgent reports whether a download follows a click or a key, or is itself what the agent has navigated to.
func (m *Monitor) startedByAgent(t *driver.Transfer) bool {
	var document string
	if t.Tab != nil {
		document = t.Tab.State().Document
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.causing()
	return a != nil && (a.gesture.Cause == events.CauseClick || a.trigger.Verb == "navigate" && a.page.Document == document)
}

// fetch returns a transfer's file, or why no rule may admit it. Nothing stays in the spool.
func (m *Monitor) fetch(t *driver.Transfer, name string) (data []byte, refusal string) {
	defer t.Discard()
	for _, spelling := range []string{t.Name, artifact.NameFor(name, 1)} {
		if kind := artifact.Runnable(spelling); kind != "" {
			return nil, "its extension is that of " + kind + ", which is never downloaded"
		}
	}
	ctx, cancel := context.WithTimeoutCause(m.life, transferLimit, fmt.Errorf("it took over %v", transferLimit))
	defer cancel()
	data, err := t.Wait(ctx)
	switch {
	case errors.Is(err, driver.ErrTooLarge):
		return nil, fmt.Sprintf("it is over the %d bytes that files.max_download_bytes allows", m.cfg.Downloads.MaxBytes)
	case err != nil:
		return nil, "the file did not arrive: " + err.Error()
	case m.tabs.Masker.Withholds(string(data)):
		return nil, "it holds a secret from the vault, or one that a person typed"
	}
	return data, ""
}

func (m *Monitor) downloadEffect(t *driver.Transfer, name string, size int) events.Effect {
	// A blob's URL names the origin that made it. A data: URL is the file itself, which the log must not hold.
	scheme, _, _ := strings.Cut(t.URL, ":")
	request := &events.Request{Method: "GET", URL: scheme + ":", Type: "download"}
	if u, err := egress.Canonical(strings.TrimPrefix(t.URL, "blob:")); err == nil {
		request.URL, request.Host, request.Port = view.Clip(m.tabs.Masker.URL(t.URL, ""), tabs.MaxFactText), u.Hostname(), portOf(u)
		request.Path = view.Clip(m.tabs.Masker.URL(u.EscapedPath(), ""), tabs.MaxFactText)
	}
	effect := events.Effect{
		Kinds: []events.EffectKind{events.EffectAction}, Verb: events.VerbDownload, Request: request,
		Value: &events.Value{Kind: "file", Length: size, Files: []string{name}},
	}
	if t.Tab != nil {
		effect.Page = m.tabs.PageFacts(t.Tab.Owner(), t.FrameID)
	}
	return effect
}

func (m *Monitor) downloaded(d Downloaded) {
	if len(m.downloads) < maxOutcomes {
		m.downloads = append(m.downloads, d)
	}
}

// TakeDownloads returns the downloads that have ended since the agent was last told.
func (m *Monitor) TakeDownloads() []Downloaded {
	m.mu.Lock()
	defer m.mu.Unlock()
	ended := m.downloads
	m.downloads = nil
	return ended
}

// TakeDownloadRefusal returns why the latest download was not saved, or "" if it was or may yet be. That download is then not reported again.
func (m *Monitor) TakeDownloadRefusal() (refusal string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last := len(m.downloads) - 1; last >= 0 && m.downloads[last].Refusal != "" && m.transfers.Load() <= 1 {
		refusal, m.downloads = m.downloads[last].Refusal, m.downloads[:last]
	}
	return refusal
}
