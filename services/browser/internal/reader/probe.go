package reader

import (
	"context"
	"errors"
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
	err = d.withObject(ctx, d.invoke("document"), func(document runtime.RemoteObjectID) error {
		params := domdebugger.GetEventListenersParams{ObjectID: document, Depth: new(int64(-1)), Pierce: new(true)}
		return d.send(ctx, domdebugger.GetEventListeners.Method, params, &answer)
	})
	for _, l := range answer.Listeners {
		if l.Type == "click" || l.Type == "mousedown" || l.Type == "pointerdown" || l.Type == "dblclick" {
			nodes = append(nodes, l.Node)
		}
	}
	return nodes, err
}

// resolve returns a handle on a node in the script's world, or "" if it has gone or is another frame's.
func (d *document) resolve(ctx context.Context, node int64) (runtime.RemoteObjectID, error) {
	var resolved struct {
		Object struct {
			ID runtime.RemoteObjectID `json:"objectId"`
		} `json:"object"`
	}
	err := d.send(ctx, dom.ResolveNode.Method, dom.ResolveNodeParams{BackendNodeID: cdp.BackendNodeID(node), ExecutionContextID: d.world}, &resolved)
	if _, refused := errors.AsType[*cdproto.Error](err); refused {
		return "", nil
	}
	return resolved.Object.ID, err
}

// adopt hands a node to the script.
func (d *document) adopt(ctx context.Context, node int64) (changes bool, err error) {
	object, err := d.resolve(ctx, node)
	if object == "" {
		return false, err
	}
	defer d.release(object)
	var value remoteValue
	err = d.send(ctx, runtime.CallFunctionOn.Method, d.invoke("adopt", object), &value)
	return value.Result.Value == true, err
}

// childFrameID returns the frame that an iframe element holds, or "".
func (d *document) childFrameID(ctx context.Context, n int) (string, error) {
	var described struct {
		Node struct {
			FrameID string `json:"frameId"`
		} `json:"node"`
	}
	err := d.withObject(ctx, d.invoke("element", n), func(element runtime.RemoteObjectID) error {
		return d.send(ctx, dom.DescribeNode.Method, dom.DescribeNodeParams{ObjectID: element}, &described)
	})
	return described.Node.FrameID, err
}
