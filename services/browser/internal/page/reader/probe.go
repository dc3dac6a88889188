package reader

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/domdebugger"
	"github.com/chromedp/cdproto/runtime"
	"golang.org/x/sync/errgroup"
)

// maxAdoptions bounds the closed shadow roots and click listeners of one document that are looked into.
const maxAdoptions = 20_000

// frameworkListeners is how many listeners mark the root at which a framework listens for everything.
const frameworkListeners = 60

var pointerEvents = []string{"click", "mousedown", "pointerdown", "dblclick", "contextmenu"}

// probe asks the debugger for what no script can see: closed shadow roots and
// click listeners. It reports whether the next read will show more for it.
func (d *document) probe(ctx context.Context, roots, listeners bool) (bool, error) {
	var found [2][]int64
	group, groupCtx := errgroup.WithContext(ctx)
	if roots {
		group.Go(func() (err error) { found[0], err = d.closedRoots(groupCtx); return err })
	}
	if listeners {
		group.Go(func() (err error) { found[1], err = d.clickListeners(groupCtx); return err })
	}
	if err := group.Wait(); err != nil {
		return false, err
	}
	var more atomic.Bool
	group, groupCtx = errgroup.WithContext(ctx)
	group.SetLimit(64)
	for _, node := range append(found[0], found[1]...) {
		if adopted := d.replica.adopted; !adopted[node] && len(adopted) < maxAdoptions {
			adopted[node] = true
			group.Go(func() error {
				changes, err := d.adopt(groupCtx, node)
				more.CompareAndSwap(false, changes)
				return err
			})
		}
	}
	err := group.Wait()
	if err != nil {
		clear(d.replica.adopted)
	}
	return more.Load(), err
}

func (d *document) closedRoots(ctx context.Context) ([]int64, error) {
	params := d.invoke("hosts")
	params.SerializationOptions = &runtime.SerializationOptions{
		Serialization: "deep", MaxDepth: new(int64(1)), AdditionalParameters: []byte(`{"maxNodeDepth":0,"includeShadowTree":"all"}`),
	}
	var answer struct {
		Result struct {
			ObjectID runtime.RemoteObjectID `json:"objectId"`
			Deep     struct {
				Hosts []struct {
					Node struct {
						ShadowRoot struct {
							Node struct {
								ID int64 `json:"backendNodeId"`
							} `json:"value"`
						} `json:"shadowRoot"`
					} `json:"value"`
				} `json:"value"`
			} `json:"deepSerializedValue"`
		} `json:"result"`
	}
	if err := d.send(ctx, runtime.CallFunctionOn.Method, params, &answer); err != nil {
		return nil, err
	}
	d.release(answer.Result.ObjectID)
	var roots []int64
	for _, host := range answer.Result.Deep.Hosts {
		if id := host.Node.ShadowRoot.Node.ID; id != 0 {
			roots = append(roots, id)
		}
	}
	return roots, nil
}

func (d *document) clickListeners(ctx context.Context) (nodes []int64, err error) {
	var answer struct {
		Listeners []struct {
			Type string `json:"type"`
			Node int64  `json:"backendNodeId"`
		} `json:"listeners"`
	}
	// The handle must be the page's own world's: asked from an isolated one, Chromium 156 crashes some loads later.
	if d.replica.pageDocument == "" {
		document, err := d.describe(ctx, "document")
		if err != nil {
			return nil, err
		}
		d.replica.pageDocument, err = d.resolve(ctx, document.ID, pageWorld)
		if d.replica.pageDocument == "" {
			return nil, err
		}
	}
	params := domdebugger.GetEventListenersParams{ObjectID: d.replica.pageDocument, Depth: new(int64(-1)), Pierce: new(true)}
	err = d.send(ctx, domdebugger.GetEventListeners.Method, params, &answer)
	counts := map[int64]int{}
	for _, l := range answer.Listeners {
		counts[l.Node]++
	}
	for _, l := range answer.Listeners {
		if slices.Contains(pointerEvents, l.Type) && counts[l.Node] < frameworkListeners {
			nodes = append(nodes, l.Node)
		}
	}
	return nodes, err
}

// pageWorld stands for the world of the page's own scripts.
const pageWorld = 0

// resolve returns a handle on a node in a world, or "" if it has gone or is another frame's.
func (d *document) resolve(ctx context.Context, node int64, world runtime.ExecutionContextID) (runtime.RemoteObjectID, error) {
	resolved := dom.ResolveNodeResult{Object: &runtime.RemoteObject{}}
	err := d.send(ctx, dom.ResolveNode.Method, dom.ResolveNodeParams{BackendNodeID: cdp.BackendNodeID(node), ExecutionContextID: world}, &resolved)
	if _, refused := errors.AsType[*cdproto.Error](err); refused {
		return "", nil
	}
	return resolved.Object.ObjectID, err
}

// adopt hands a node to the script.
func (d *document) adopt(ctx context.Context, node int64) (changes bool, err error) {
	object, err := d.resolve(ctx, node, d.world)
	if object == "" {
		return false, err
	}
	defer d.release(object)
	var answer runtime.CallFunctionOnResult
	err = d.send(ctx, runtime.CallFunctionOn.Method, d.invoke("adopt", object), &answer)
	return isTrue(answer.Result), err
}

// description is what the debugger knows of a node.
type description struct {
	ID      int64  `json:"backendNodeId"`
	FrameID string `json:"frameId"` // of the frame that it holds, if any
}

// describe describes the node that an api method returns.
func (d *document) describe(ctx context.Context, method string, args ...any) (description, error) {
	value, err := d.callMethod(ctx, method, args...)
	if err != nil {
		return description{}, err
	}
	defer d.release(value.ObjectID)
	var described struct {
		Node description `json:"node"`
	}
	err = d.send(ctx, dom.DescribeNode.Method, dom.DescribeNodeParams{ObjectID: value.ObjectID}, &described)
	return described.Node, err
}
