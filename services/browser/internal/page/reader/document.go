package reader

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// Why an element can no longer be used.
var (
	ErrReplaced = errors.New("the document has been replaced")
	ErrGone     = errors.New("the element has left the page")
)

//go:embed js/*.js
var scripts embed.FS

// hotGlobals are those that a read uses for every element. Finding one on the window each time costs a fifth of the read.
const hotGlobals = "document, getComputedStyle, Number, Math, Set, parseFloat, undefined, Element, Text, ShadowRoot, SVGElement, SVGTSpanElement, " +
	"HTMLElement, HTMLAnchorElement, HTMLButtonElement, HTMLDetailsElement, HTMLIFrameElement, HTMLInputElement, HTMLLabelElement, " +
	"HTMLSelectElement, HTMLSlotElement, HTMLTextAreaElement"

const (
	worldName = "dragon-head"
	// starter names the function that starts the script. It is a symbol, since an element's id would pass for a global.
	starter = "globalThis[Symbol.for('start')]"
)

// Preload is for a tab to run in each new document. It only defines the script, which then need not be sent and compiled for each.
func Preload() driver.Preload { return driver.Preload{World: worldName, Source: script()} }

// script defines the starter as the files of js/ in one scope. That returns the api object of api.js.
var script = sync.OnceValue(func() string {
	var b strings.Builder
	b.WriteString(starter + " = () => {'use strict';\nconst {" + hotGlobals + "} = globalThis;\n")
	names, _ := fs.Glob(scripts, "js/*.js") // the pattern is valid
	for _, name := range names {
		source, _ := scripts.ReadFile(name) // embedded
		b.Write(source)
	}
	b.WriteString("return api;};")
	return b.String()
})

// document is our script, running in an isolated world of one load of one frame.
type document struct {
	reader  *Reader
	tab     *driver.Tab
	frame   driver.Frame
	token   string // page.Frame.Document
	world   runtime.ExecutionContextID
	api     runtime.RemoteObjectID
	parent  *document
	ownerN  int // the frame's element in parent
	replica replica
	aimed   atomic.Pointer[aimed]
	clicked atomic.Pointer[uint64] // the tab's activity before a click, until the next command

	concealing concealing
}

// replica is the host's copy of a document's tree. Only reads use it, and they take turns.
type replica struct {
	epoch   int
	nodes   map[int]*page.Node
	frames  map[int]string // the frame id of each frame element
	adopted map[int64]bool // backend ids of the shadow roots and listeners that the script has been given
	last    *page.Frame
	slow    bool

	pageDocument runtime.RemoteObjectID
}

func openDocument(ctx context.Context, tab *driver.Tab, frame driver.Frame, token string) (*document, error) {
	d := &document{tab: tab, frame: frame, token: token, replica: replica{nodes: map[int]*page.Node{}, frames: map[int]string{}, adopted: map[int64]bool{}}}
	var world cdppage.CreateIsolatedWorldResult
	err := d.send(ctx, cdppage.CreateIsolatedWorld.Method, cdppage.CreateIsolatedWorldParams{FrameID: cdp.FrameID(frame.ID), WorldName: worldName}, &world)
	if err != nil {
		return nil, err
	}
	var value runtime.EvaluateResult
	start := func(after string) error {
		return d.send(ctx, runtime.Evaluate.Method, runtime.EvaluateParams{Expression: after + starter + "?.()", ContextID: world.ExecutionContextID}, &value)
	}
	if err = start(""); err == nil && value.Result.ObjectID == "" { // a frame in another process has no preload
		err = start(script())
	}
	if err != nil {
		return nil, err
	}
	if !d.current() {
		return nil, ErrReplaced
	}
	d.world, d.api = world.ExecutionContextID, value.Result.ObjectID
	return d, thrown(value.ExceptionDetails)
}

// current reports whether the frame still shows this document.
func (d *document) current() bool {
	now, ok := d.tab.Frame(d.frame.ID)
	return ok && now.Document == d.frame.Document && now.Session == d.frame.Session
}

// thrown is the error for what the script threw, if anything.
func thrown(details *runtime.ExceptionDetails) error {
	if details == nil {
		return nil
	}
	description := details.Text
	if details.Exception != nil {
		description = details.Exception.Description
	}
	if strings.HasPrefix(description, "Error: dragonhead:gone") {
		return ErrGone
	}
	first, _, _ := strings.Cut(description, "\n")
	return fmt.Errorf("the page reader failed: %s", first)
}

// send runs a command in the frame's session, for as long as the tab can answer.
func (d *document) send(ctx context.Context, method string, params, result any) error {
	d.clicked.Store(nil)
	err := d.tab.Run(ctx, func(ctx context.Context) error { return d.frame.Session.Call(ctx, method, params, result) })
	protocol, refused := errors.AsType[*cdproto.Error](err)
	if errors.Is(err, devtools.ErrDetached) || refused && (!d.current() || meansDocumentGone(protocol.Message)) {
		return ErrReplaced
	}
	return err
}

// meansDocumentGone recognises the ways in which Chromium says that a document has gone, which share one error code with all else.
func meansDocumentGone(message string) bool {
	for _, part := range []string{"find context", "find object", "context was destroyed", "navigated or closed", "No frame", "Promise was collected"} {
		if strings.Contains(message, part) {
			return true
		}
	}
	return false
}

// invoke describes a call of a method of the api object. Arguments travel as data.
func (d *document) invoke(method string, args ...any) runtime.CallFunctionOnParams {
	params := runtime.CallFunctionOnParams{FunctionDeclaration: "function(...a){return this." + method + "(...a)}", ObjectID: d.api, AwaitPromise: new(true)}
	for _, arg := range args {
		if object, ok := arg.(runtime.RemoteObjectID); ok {
			params.Arguments = append(params.Arguments, &runtime.CallArgument{ObjectID: object})
			continue
		}
		value, _ := json.Marshal(arg) // numbers, strings and files
		params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: value})
	}
	return params
}

// call runs one of the script's calls and decodes its JSON into result, which may be nil.
func (d *document) call(ctx context.Context, result any, name string, args ...any) error {
	if err := d.conceal(ctx); err != nil {
		return err
	}
	return d.run(ctx, result, name, args...)
}

func (d *document) run(ctx context.Context, result any, name string, args ...any) error {
	encoded, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		return err
	}
	value, err := d.callMethod(ctx, "call", name, string(encoded))
	if err != nil || result == nil {
		return err
	}
	text, err := jsontext.AppendUnquote(nil, value.Value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, result)
}

// callMethod calls a method of the api object. What it throws is the error.
func (d *document) callMethod(ctx context.Context, method string, args ...any) (*runtime.RemoteObject, error) {
	var answer runtime.CallFunctionOnResult
	if err := d.send(ctx, runtime.CallFunctionOn.Method, d.invoke(method, args...), &answer); err != nil {
		return nil, err
	}
	return answer.Result, thrown(answer.ExceptionDetails)
}

func isTrue(value *runtime.RemoteObject) bool { return value != nil && string(value.Value) == "true" }

func (d *document) release(object runtime.RemoteObjectID) {
	devtools.Send(d.frame.Session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: object})
}
