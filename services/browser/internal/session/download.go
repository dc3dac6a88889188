package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// DownloadsOff is why a download is denied by default.
const DownloadsOff = "downloads are denied unless the operator sets [files] allow_downloads"

const (
	maxTransfers  = 8 // at once, held ones included
	maxOutcomes   = 50
	transferLimit = 2 * time.Minute
	// transferPatience is how long an action waits for a download. A slower one is reported by a later call.
	transferPatience = 10 * time.Second
	// downloadWordLimit is how long Chromium has to announce the download that a navigation became.
	downloadWordLimit = 2 * time.Second
)

// Downloaded is how a download ended.
type Downloaded struct {
	Name    string // as the site suggested it, masked
	Saved   artifact.Info
	Refusal string // why it was not saved, if it was not
}

// download takes a transfer that has begun. The driver's lock is held here, and spawn takes ours.
func (s *Session) download(t *driver.Transfer) {
	s.deciding.Add(1)
	decided := sync.OnceFunc(s.decided)
	go func() {
		if !s.spawn(func() { s.receive(t, decided) }) {
			t.Discard()
			decided()
		}
	}()
}

// receive has a file arrive in Chromium's spool, and then puts keeping it to the gate. So what is approved is the file itself.
func (s *Session) receive(t *driver.Transfer, decided func()) {
	defer decided()
	defer time.AfterFunc(transferPatience, decided).Stop()
	began, name := time.Now(), view.Clip(s.masker.Text(t.Name, ""), maxFactText)
	refuse := func(why string) {
		s.adjust(func(traffic *traffic) { traffic.downloaded(Downloaded{Name: name, Refusal: why}) })
	}
	transfers := s.transfers.Add(1)
	defer s.transfers.Add(-1)
	if s.Driven() || transfers > maxTransfers {
		if t.Discard(); !s.Driven() { // a person's download is none of the agent's business
			refuse(fmt.Sprintf("A session has at most %d downloads at once.", maxTransfers))
		}
		return
	}
	data, refusal := s.fetch(t, name)
	if s.DrivenDuring(began, time.Now()) {
		return
	}
	effect := s.downloadEffect(t, name, len(data))
	effect.Request.Refused = refusal // policy records a block
	saved := artifact.Info{Name: name, Caller: s.scope.Caller, Session: s.scope.Session, Kind: artifact.Download}
	s.deciding.Add(1)
	decided()
	s.pass(outbound{effect: effect, send: func(gate.Permit) (err error) {
		saved, err = s.cfg.Artifacts.PutNumbered(s.life, saved, data)
		return err
	}}, func(traffic *traffic, err error, _ bool) {
		outcome := Downloaded{Name: name, Saved: saved}
		if err != nil {
			outcome.Refusal = err.Error()
		}
		traffic.downloaded(outcome)
	})
}

// fetch returns a transfer's file, or why no rule may admit it. Nothing stays in the spool.
func (s *Session) fetch(t *driver.Transfer, name string) (data []byte, refusal string) {
	defer t.Discard()
	for _, spelling := range []string{t.Name, artifact.NameFor(name, 1)} {
		if kind := artifact.Runnable(spelling); kind != "" {
			return nil, "its extension is that of " + kind + ", which is never downloaded"
		}
	}
	ctx, cancel := context.WithTimeoutCause(s.life, transferLimit, fmt.Errorf("it took over %v", transferLimit))
	defer cancel()
	data, err := t.Wait(ctx)
	switch {
	case errors.Is(err, driver.ErrTooLarge):
		return nil, fmt.Sprintf("it is over the %d bytes that files.max_download_bytes allows", s.cfg.MaxDownload)
	case err != nil:
		return nil, "the file did not arrive: " + err.Error()
	case s.masker.Withholds(string(data)):
		return nil, "it holds a secret from the vault, or one that a person typed"
	}
	return data, ""
}

func (s *Session) downloadEffect(t *driver.Transfer, name string, size int) events.Effect {
	// A blob's URL names the origin that made it. A data: URL is the file itself, which the log must not hold.
	scheme, _, _ := strings.Cut(t.URL, ":")
	request := &events.Request{Method: "GET", URL: scheme + ":", Type: "download"}
	if u, err := egress.Canonical(strings.TrimPrefix(t.URL, "blob:")); err == nil {
		request.URL, request.Host, request.Port = view.Clip(s.masker.URL(t.URL, ""), maxFactText), u.Hostname(), portOf(u)
		request.Path = view.Clip(s.masker.URL(u.EscapedPath(), ""), maxFactText)
	}
	effect := events.Effect{
		Kinds: []events.EffectKind{events.EffectAction}, Verb: events.VerbDownload, Request: request,
		Value: &events.Value{Kind: "file", Length: size, Files: []string{name}},
	}
	if t.Tab != nil {
		effect.Page = s.PageFacts(t.Tab.Owner(), t.FrameID)
	}
	return effect
}

func (t *traffic) downloaded(d Downloaded) {
	if len(t.downloads) < maxOutcomes {
		t.downloads = append(t.downloads, d)
	}
}

// TakeDownloads returns the downloads that have ended since the agent was last told.
func (s *Session) TakeDownloads() []Downloaded {
	s.mu.Lock()
	defer s.mu.Unlock()
	ended := s.traffic.downloads
	s.traffic.downloads = nil
	return ended
}

// AwaitDownload is Settle for a navigation that became a download, when earlier ones had begun before it.
// The error is the download's refusal, if it has had one.
func (c *Call) AwaitDownload(tab *driver.Tab, earlier int, since time.Time) error {
	if c.cfg.MaxDownload == 0 {
		return result.Fail("download_denied", "That URL is a download, not a page, and %s.", DownloadsOff)
	}
	for giveUp := time.Now().Add(downloadWordLimit); c.ctx.Err() == nil && time.Now().Before(giveUp); {
		changed := c.changed.Next()
		if c.tabs.Downloads() > earlier {
			break
		}
		waitFor(c.ctx, changed, time.Until(giveUp))
	}
	if err := c.Settle(tab, "", since); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ended := c.traffic.downloads; len(ended) > 0 && ended[len(ended)-1].Refusal != "" && c.transfers.Load() <= 1 {
		c.traffic.downloads = ended[:len(ended)-1]
		return result.Fail("download_denied", "That URL is a download, and it was not saved. %s", ended[len(ended)-1].Refusal)
	}
	return nil
}

// SaveArtifact keeps a file that the call has made.
func (c *Call) SaveArtifact(name, kind string, data []byte) (artifact.Info, error) {
	// A takeover ends the call's context, and what it has seen since must not be kept.
	if c.ctx.Err() != nil {
		return artifact.Info{}, gate.Cancelled(c.ctx)
	}
	return c.cfg.Artifacts.Put(c.ctx, artifact.Info{Name: name, Caller: c.scope.Caller, Session: c.scope.Session, Kind: kind}, data)
}

// Artifacts is the store, with every caller's.
func (s *Session) Artifacts() artifact.Store { return s.cfg.Artifacts }
