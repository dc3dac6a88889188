package video

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/chromedp/cdproto/runtime"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

//go:embed js/encoder.js
var script string

// nowhere is a name that never resolves.
const nowhere = "video.invalid"

// encoder is Chromium's own VP8 encoder, in a browser context that has no way out and shows no site.
type encoder struct {
	context *driver.Context
	tab     *driver.Tab
}

// frame is one encoded picture.
type frame struct {
	Data []byte        `json:"data"`
	Key  bool          `json:"key"`
	at   time.Duration // in the video
}

func newEncoder(ctx context.Context, browser *driver.Browser) (*encoder, error) {
	c, err := browser.NewContext(ctx, driver.Proxies{Pages: nowhere + ":1", WebSockets: nowhere + ":1"}, config.Region{}, driver.Hooks{
		Paused: func(r *driver.Request) { _ = r.Answer(ctx, http.StatusOK, "text/html", "") }, // the navigation hears of any failure
		Loaded: func(int, string, string) {}, Strayed: func(*driver.Request) {}, Changed: &wake.Signal{},
	})
	if err != nil {
		return nil, err
	}
	e := &encoder{c, c.Current()}
	// Only a secure page has an encoder.
	if err = e.tab.Navigate("https://"+nowhere+"/").Wait(ctx, nil); err == nil {
		err = e.evaluate(ctx, fmt.Sprintf("%s;globalThis.encode = newEncoder(%d, %d); null", script, width, height), nil)
	}
	if err != nil {
		c.Close(ctx)
		return nil, err
	}
	return e, nil
}

func (e *encoder) encode(ctx context.Context, png []byte, at time.Duration, key bool) (f frame, err error) {
	f.at = at
	err = e.evaluate(ctx, fmt.Sprintf("encode(%q, %d, %t)", base64.StdEncoding.EncodeToString(png), at.Milliseconds(), key), &f)
	return f, err
}

func (e *encoder) evaluate(ctx context.Context, expression string, into *frame) error {
	var reply runtime.EvaluateResult
	err := e.tab.Session().Call(ctx, runtime.Evaluate.Method, map[string]any{"expression": expression, "awaitPromise": true, "returnByValue": true}, &reply)
	switch {
	case err != nil:
		return err
	case reply.ExceptionDetails != nil:
		return fmt.Errorf("the browser's video encoder failed: %s", cmp.Or(reply.ExceptionDetails.Exception, &runtime.RemoteObject{}).Description)
	case into == nil:
		return nil
	}
	return json.Unmarshal(reply.Result.Value, into)
}
