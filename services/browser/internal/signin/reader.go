// Package signin takes logins from a browser that a person operates: a window that it opens, or their own Chrome.
// No agent has a part in it, so nothing here passes the gate.
package signin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/sitedata"
)

// readLimit bounds the reading of one origin.
const readLimit = 30 * time.Second

// Login is what was taken from a browser.
type Login struct {
	vault.State          // of two cookies with one name and place, the later counts
	Notes       []string // on what was left out
}

// reader is a hidden tab of our own. Each of its requests is answered with an empty page, so nothing is sent and no site's script runs.
type reader struct {
	root, session devtools.Session
	id            target.ID
}

// answerPaused must get each event of a connection that has a reader. No other tab's requests are paused.
func answerPaused(e devtools.Event) {
	if e.Method == "Fetch.requestPaused" {
		sitedata.AnswerBlank(e.Session, devtools.Params[struct{ RequestID fetch.RequestID }](e).RequestID)
	}
}

func openReader(ctx context.Context, conn *devtools.Conn) (*reader, error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	r := &reader{root: conn.Session("")}
	created, err := devtools.Call(ctx, r.root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", Hidden: new(true), Background: new(true)})
	if err != nil {
		return nil, fmt.Errorf("the browser did not open a hidden tab: %w", err)
	}
	r.id = created.TargetID
	r.session, err = attach(ctx, conn, r.id)
	if err == nil {
		err = errors.Join(
			r.session.Call(ctx, "Network.enable", nil, nil),
			r.session.Call(ctx, "Network.setBypassServiceWorker", map[string]bool{"bypass": true}, nil),
			r.session.Call(ctx, "Fetch.enable", nil, nil),
		)
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("the browser did not let its hidden tab be set up: %w", err)
	}
	return r, nil
}

func attach(ctx context.Context, conn *devtools.Conn, id target.ID) (devtools.Session, error) {
	attached, err := devtools.Call(ctx, conn.Session(""), target.AttachToTarget, target.AttachToTargetParams{TargetID: id, Flatten: new(true)})
	return conn.Session(attached.SessionID), err
}

func (r *reader) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = devtools.Call(ctx, r.root, target.CloseTarget, target.CloseTargetParams{TargetID: r.id}) // it also ends with the connection
}

// stored is one origin's storage.
type stored struct {
	local     vault.Storage
	indexedDB sitedata.IndexedDB
}

// read returns an origin's storage. What it cannot read stays as in the last reading.
func (r *reader) read(ctx context.Context, origin string, last stored) (stored, error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	document, err := sitedata.Load(ctx, r.session, string(r.id), origin)
	now := last
	if err == nil {
		now.local, err = document.LocalStorage(ctx, nil)
	}
	if err != nil {
		return last, fmt.Errorf("the storage of %s could not be read: %w", origin, err)
	}
	if now.indexedDB, err = document.IndexedDB(ctx, last.indexedDB); err != nil {
		return now, fmt.Errorf("the IndexedDB of %s could not be read: %w", origin, err)
	}
	return now, nil
}

func (l *Login) add(origin string, s stored) {
	if l.Storage == nil {
		l.Storage, l.IndexedDB = map[string]vault.Storage{}, map[string]vault.Databases{}
	}
	if len(s.local) > 0 {
		l.Storage[origin] = s.local
	}
	if len(s.indexedDB.Databases) > 0 {
		l.IndexedDB[origin] = s.indexedDB.Databases
	}
	l.Notes = append(l.Notes, s.indexedDB.Notes...)
}
