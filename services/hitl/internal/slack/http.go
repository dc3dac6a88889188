package slack

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/httpserve"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/sockerr"
)

const (
	bindInterval = 500 * time.Millisecond
	replayWindow = 300 // seconds either way
)

// serve takes presses at the bridge's address. While another process has it, it waits for its turn.
func (b *Bridge) serve(ctx context.Context, take taker) error {
	listener, err := b.bind(ctx)
	if err != nil {
		return err
	}
	b.log.Info("taking answers", "address", listener.Addr())
	routes := http.NewServeMux()
	routes.HandleFunc("POST /slack/interactions", func(w http.ResponseWriter, r *http.Request) { b.interact(w, r, take) })
	server := &http.Server{
		Handler: routes, ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(b.log.Handler(), slog.LevelDebug),
	}
	if err := httpserve.Until(ctx, server, listener, stopTimeout); err != nil {
		return fmt.Errorf("take Slack's answers: %w", err)
	}
	return nil
}

// bind listens on the bridge's address, waiting for it while another process has it.
func (b *Bridge) bind(ctx context.Context) (listener net.Listener, err error) {
	warn := sync.OnceFunc(func() {
		b.log.Warn("hitl_bridge.bind_addr is in use; until it is free, Slack's buttons work only if a server with the same state directory or bus has it", "address", b.cfg.BindAddr)
	})
	err = retry.Every(bindInterval).Do(ctx, func() (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", b.cfg.BindAddr)
		if !errors.Is(err, sockerr.InUse) {
			return retry.Permanent(err)
		}
		warn()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("take Slack's answers: %w; change hitl_bridge.bind_addr", err)
	}
	return listener, nil
}

func (b *Bridge) interact(w http.ResponseWriter, r *http.Request, take taker) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, "expected a whole body of at most 1 MiB", http.StatusBadRequest)
		return
	}
	if err := verify(b.cfg.SlackSigningSecret, r.Header, body, time.Now()); err != nil {
		b.warnings.Do(func() { b.log.Warn("refusing callbacks", "reason", err) })
		http.Error(w, "the signature is wrong or stale", http.StatusUnauthorized)
		return
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		http.Error(w, "expected a form with the field payload", http.StatusBadRequest)
		return
	}
	c, err := parse([]byte(form.Get("payload")))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// Slack hangs up after three seconds, which must not leave a decision half recorded.
	if err := take(context.WithoutCancel(r.Context()), c); errors.Is(err, errLost) {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

func verify(secret string, header http.Header, body []byte, now time.Time) error {
	timestamp := header.Get("X-Slack-Request-Timestamp")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("v0:" + timestamp + ":"))
	mac.Write(body)
	if !hmac.Equal([]byte(header.Get("X-Slack-Signature")), []byte("v0="+hex.EncodeToString(mac.Sum(nil)))) {
		return errors.New("the signature is not made with SLACK_SIGNING_SECRET")
	}
	if at, err := strconv.ParseInt(timestamp, 10, 64); err != nil || at < now.Unix()-replayWindow || at > now.Unix()+replayWindow {
		return errors.New("the timestamp is over five minutes from this machine's clock")
	}
	return nil
}
