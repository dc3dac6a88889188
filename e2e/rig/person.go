package rig

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// Person has a Chromium of their own, in which they use the console with mouse and keys.
type Person struct {
	t   testing.TB
	ctx context.Context
}

// Person is Browser, signed in with a one-time link.
func (h *Home) Person(link string) *Person {
	h.T.Helper()
	p := h.Browser()
	p.Do(chromedp.Navigate(link))
	p.Click("button")
	p.Sees("h1", "Inbox")
	return p
}

// Browser starts a person's browser, which can reach nothing but loopback.
func (h *Home) Browser() *Person {
	h.T.Helper()
	path := regexp.MustCompile(`Chrome: .* at (.+)`).FindStringSubmatch(h.Run("doctor"))[1]
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("ignore-certificate-errors-spki-list", proxyKey()),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	h.T.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	h.T.Cleanup(stop)
	testkit.Must(h.T, chromedp.Do(ctx))
	p := &Person{h.T, ctx}
	p.Do(chromedp.EmulateViewport(1280, 800))
	return p
}

// Do runs steps, which must succeed.
func (p *Person) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	for _, step := range steps {
		Get(p, step)
	}
}

// Get runs an action, which must succeed, and returns its result.
func Get[T any](p *Person, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, testkit.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	testkit.Must(p.t, err)
	return result
}

// Until waits for a JavaScript expression to be true, across page loads.
func (p *Person) Until(expression string) {
	p.t.Helper()
	testkit.Eventually(p.t, expression, func() bool {
		holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("document.readyState === 'complete' && Boolean("+expression+")"))
		return err == nil && holds
	})
}

// Sees waits until an element shows some texts, in any letter case.
func (p *Person) Sees(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.Until(fmt.Sprintf("document.querySelector(%q)?.innerText.toLowerCase().includes(%q)", selector, strings.ToLower(text)))
	}
}

// Click clicks the middle of an element.
func (p *Person) Click(selector string) {
	p.t.Helper()
	p.ClickIn(selector, 0.5, 0.5)
}

// ClickIn clicks a place in an element, given as fractions of its sides.
func (p *Person) ClickIn(selector string, x, y float64) {
	p.t.Helper()
	p.Until(fmt.Sprintf("document.querySelector(%q)?.offsetHeight", selector))
	at := Get(p, chromedp.Evaluate[[2]float64](fmt.Sprintf(`(() => {
		const el = document.querySelector(%q), place = (box) => [box.left + box.width * %v, box.top + box.height * %v];
		scrollBy(0, place(el.getBoundingClientRect())[1] - innerHeight / 2);
		return place(el.getBoundingClientRect());
	})()`, selector, x, y)))
	p.Do(chromedp.MouseClickXY(at[0], at[1]))
}

// Type presses keys.
func (p *Person) Type(keys string) {
	p.t.Helper()
	p.Do(chromedp.KeyEvent(keys))
}

// Call sends a DevTools command, which must succeed.
func Call[P, R any](p *Person, command cdp.Command[P, R], params P) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, command, params)
	testkit.Must(p.t, err)
}
