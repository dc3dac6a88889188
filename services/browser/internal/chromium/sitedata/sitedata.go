// Package sitedata reads and writes what a site has stored in a browser: cookies, local storage and IndexedDB.
package sitedata

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

var (
	//go:embed js/localstorage.js
	localStorageScript string
	//go:embed js/values.js
	valuesScript string
	//go:embed js/indexeddb.js
	indexedDBScript string
)

// Cookies runs a command that lists cookies. It leaves out those of a sandboxed page, which no later page could be sent.
func Cookies(ctx context.Context, session devtools.Session, method string, params any) ([]vault.Cookie, error) {
	var answer struct {
		Cookies []struct {
			vault.Cookie
			Opaque bool `json:"partitionKeyOpaque"`
		} `json:"cookies"`
	}
	if err := session.Call(ctx, method, params, &answer); err != nil {
		return nil, err
	}
	var cookies []vault.Cookie
	for _, cookie := range answer.Cookies {
		cookie.Expires = max(cookie.Expires, 0)
		if !cookie.Opaque {
			cookies = append(cookies, cookie.Cookie)
		}
	}
	return cookies, nil
}

// AnswerBlank answers a paused request with an empty page, which asks for nothing more, not even an icon.
func AnswerBlank(session devtools.Session, id fetch.RequestID) {
	devtools.Send(session, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID: id, ResponseCode: 200, Body: []byte(`<!doctype html><link rel="icon" href="data:,">`),
		ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}},
	})
}

// Document reaches an origin's storage through one of its documents, in a world that the page's script cannot see.
type Document struct {
	session devtools.Session
	world   runtime.ExecutionContextID
	origin  string
}

// Enter returns a frame's document. Its methods fail if it does not have the origin.
func Enter(ctx context.Context, session devtools.Session, frameID, origin string) (Document, error) {
	world, err := devtools.Call(ctx, session, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: cdp.FrameID(frameID), WorldName: "dragon-head-storage"})
	return Document{session, world.ExecutionContextID, origin}, err
}

// Load is Enter for a tab that answers each of its requests with [AnswerBlank]. It takes the tab to the origin.
func Load(ctx context.Context, session devtools.Session, tabID, origin string) (Document, error) {
	if err := devtools.Send(session, page.Navigate, page.NavigateParams{URL: origin + "/"}).Wait(ctx, nil); err != nil {
		return Document{}, err
	}
	return Enter(ctx, session, tabID, origin)
}

// LocalStorage adds some items, which may be none, and returns all that are then there.
func (d Document) LocalStorage(ctx context.Context, items vault.Storage) (stored vault.Storage, err error) {
	err = d.call(ctx, localStorageScript, "exchangeStorage", items, &stored)
	return stored, err
}

// call runs one of a script's functions. Its argument and result travel as JSON text, in which half a surrogate pair survives as an escape.
func (d Document) call(ctx context.Context, script, function string, argument, result any) error {
	given, err := json.Marshal(argument)
	if err != nil {
		return err
	}
	var answer struct {
		Result struct {
			Value string `json:"value"`
		} `json:"result"`
	}
	err = d.session.Call(ctx, runtime.CallFunctionOn.Method, map[string]any{
		"functionDeclaration": "async function(origin,given){" + script + "return JSON.stringify(await " + function + "(origin,JSON.parse(given)))}",
		"executionContextId":  d.world, "awaitPromise": true, "arguments": []map[string]string{{"value": d.origin}, {"value": string(given)}},
	}, &answer)
	if err == nil && json.Unmarshal([]byte(answer.Result.Value), result) != nil {
		return errors.New("the browser does not open that origin, or its storage is full")
	}
	return err
}
