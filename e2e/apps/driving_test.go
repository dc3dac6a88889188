//go:build apps

package apps

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// checkout has one control in each eighth of the viewport's height, from the second on.
const checkout = `<!doctype html><meta name=viewport content="width=device-width"><title>Checkout</title><style>body { margin: 0; font: 20px sans-serif; background: #f4f1ea }
	body > * { display: flex; box-sizing: border-box; align-items: center; gap: 1em; height: 12.5vh; padding: 0 10vw } header { background: #33415c; color: #fff }
	label > *, button { box-sizing: border-box; width: 50vw; margin-left: auto; padding: 12px; font: inherit }</style><header>Checkout</header>
	<label>Card <select><option>Visa ending 4242<optgroup label="Company cards"><option>Amex ending 1005<option disabled>Mastercard (expired)</optgroup></select></label>
	<label>Delivery <input type=date value=2031-03-10 min=2031-03-05></label>
	<label>City <input list=cities></label><datalist id=cities style=display:none><option>Lisbon<option>Ljubljana</datalist>
	<label>Order form <input type=file></label>
	<div><button onclick="prompt('Name this order', 'Order 1')">Name it</button></div>
	<div><button onclick="fetch('/pay', {method: 'POST', body: new URLSearchParams({amount: 120})})">Pay now</button></div>
	<div><button onclick="location = '/terms'">Terms</button></div>`

func TestDrivingIsAccessibleOnDesktopAndPhone(t *testing.T) {
	t.Parallel()
	axe, err := os.ReadFile("../../tools/js/node_modules/axe-core/axe.min.js")
	testkit.Must(t, err)
	for device, touch := range map[string]bool{"desktop": false, "phone": true} {
		t.Run(device, func(t *testing.T) {
			home := rig.NewHome(t).Reviewers("support").
				Policy(`[{"id":"pay","on":["request"],"path_prefix":"/pay","approvers":["finance"],"action":"require_human_approval","scope":{"type":"action_only"}}]`)
			person, agent := home.UseTeam().Person("support").At(touch), home.Agent()
			check := func(name string) {
				for _, scheme := range []string{"dark", "light"} {
					rig.Call(person.Person, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
					faults := rig.Get(person.Person, chromedp.Evaluate[[]string](string(axe)+`;axe.run().then(({violations}) => [
						...violations.map((v) => v.id + ": " + v.nodes.map((n) => n.target)),
						...document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []])`, chromedp.EvalAwaitPromise))
					if len(faults) > 0 {
						t.Errorf("%s, %s: %q", name, scheme, faults)
					}
				}
				if *screenshots != "" {
					testkit.Must(t, os.WriteFile(filepath.Join(*screenshots, "driving-"+name+"-"+device+".png"), rig.Get(person.Person, chromedp.CaptureScreenshot()), 0o600))
				}
			}
			press := func(row, across float64) {
				person.AwaitUncovered()
				person.PressAt(person.Place(`document.querySelector("#screen img")`, across, (row-0.5)/8), 1)
			}

			agent.Open(rig.NewSite(t, rig.Routes{"/": rig.HTML(checkout), "/terms": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}).URL)
			agent.Call("ask_human", obj{"reason": "Please choose the card and attach the signed order form.", "takeover": true, "wait_ms": 0})
			person.Press(".card .button")
			person.AwaitUncovered()
			check("asked")
			person.Press("#drive")
			person.Sees("#control", "You are driving")
			person.AwaitUncovered()
			check("page")
			if touch {
				person.Press("#fit")
				person.Until(`document.querySelector("#screen img").naturalWidth < 390`)
				check("fitted")
				person.Press("#fit")
				person.Until(`document.querySelector("#screen img").naturalWidth == 1280`)
			}
			for _, step := range []struct {
				name         string
				row, across  float64
				shows, close string
			}{
				{"list", 2, 0.6, "#picker[open] .options", "#picker-close"},
				{"calendar", 3, 0.88, "#picker[open] .cells", "#picker-close"},
				{"suggestions", 4, 0.6, "#picker[open] .options", "#picker-close"},
				{"file", 5, 0.6, "#chooser:not([hidden])", "#no-files"},
				{"prompt", 6, 0.6, "#dialog:not([hidden])", "#refuse"},
				{"waiting", 7, 0.6, "#waits a", ""},
				{"failed", 8, 0.6, "#blank:not(:empty)", ""},
			} {
				press(step.row, step.across)
				person.Until(`document.querySelector("` + step.shows + `")`)
				check(step.name)
				if step.close != "" {
					person.Press(step.close)
					person.Until(`!document.querySelector("` + step.shows + `")`)
				}
			}
			person.Press("#stop")
			person.Press(".confirm textarea")
			person.Type("The shop is down")
			check("stop")
			person.Press(".confirm [value=stop]")
			person.Sees("#control", "Stopped by")
			check("stopped")
		})
	}
}
