//go:build apps

package apps

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "a folder in which to keep a picture of each console page")

const expenseForm = `<title>New expense</title><style>
	body { margin: 0; font: 26px sans-serif; background: #f4f1ea; color: #222 } header { padding: 22px 60px; background: #33415c; color: #fff }
	form { margin: 36px 60px; padding: 10px 40px 36px; background: #fff; border-radius: 12px } label { display: block; margin: 22px 0 }
	input { float: right; width: 65%; font: inherit } button { padding: 14px 30px; border: 0; border-radius: 8px; background: #33415c; color: #fff; font: inherit }
	</style><header>Expenses</header><form method=post action=/expenses><h1>New expense</h1>
	<label>Purpose <input name=purpose></label><label>Cost centre <input name=cost_centre></label>
	<input type=hidden name=amount value=900.00><p>Total: <b>$900.00</b></p><button>Submit expense</button></form>`

const noteForm = `<form method=post action=/notes><label>Note <input name=note></label><button>Save</button></form>`

var (
	startUp  = "retries = 3\n" + strings.Repeat("sync --quiet\n", 14) + "echo done"
	userForm = `<title>Edit user Kim Lee</title><form method=post action=/notes style="display: grid; gap: 16px; margin: 60px; font: 24px sans-serif"><h1>Edit user</h1>
	<input type=hidden name=id value=7><label>Name <input name=name value="Kim Lee"></label><label>Email <input name=email value=kim@example.com></label>
	<label><input type=checkbox name=admin> Administrator</label><label>Start-up script <textarea name=script>` + startUp + `</textarea></label><button>Save</button></form>`
)

func TestTheConsoleIsAccessibleOnDesktopAndPhone(t *testing.T) {
	t.Parallel()
	axe, err := os.ReadFile("../../tools/js/node_modules/axe-core/axe.min.js")
	testkit.Must(t, err)
	home := rig.NewHome(t).Reviewers("finance").Policy(`[{"id":"expenses","role":"button","text_regex":"submit","action":"require_human_approval",
		"reason":"Expenses over $500 need a person.","scope":{"type":"action_only"},
		"outcome_projector":{"amount_regex":"\\$(?P<amount>[0-9,.]+)","warn_if_amount_exceeds":500}},
		{"id":"notes","on":["request"],"when":"request.path == '/notes'","action":"require_human_approval","scope":{"type":"reviewer_chooses"}}]`)
	address, link := home.Console()
	person, agent := home.Person(link), home.Agent()
	check := func(name string) {
		for _, look := range []struct {
			name, scheme  string
			width, height int64
		}{{"phone", "light", 375, 740}, {"dark", "dark", 1280, 800}, {"desktop", "light", 1280, 720}} {
			person.Do(chromedp.EmulateViewport(look.width, look.height))
			rig.Call(person, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}})
			faults := rig.Get(person, chromedp.Evaluate[[]string](string(axe)+`;axe.run().then(({violations}) => [
				...violations.map((v) => v.id + ": " + v.nodes.map((n) => n.target)),
				...document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []])`, chromedp.EvalAwaitPromise))
			if len(faults) > 0 {
				t.Errorf("%s, %s: %q", name, look.name, faults)
			}
			if *screenshots != "" {
				testkit.Must(t, os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), rig.Get(person, chromedp.FullScreenshot(100)), 0o600))
			}
		}
	}

	agent.Open(rig.NewSite(t, rig.Routes{"/new": rig.HTML(expenseForm)}).URL + "/new")
	agent.OK(agent.On("fill", "Purpose", "Flights to the customer workshop"))
	agent.OK(agent.On("fill", "Cost centre", "Sales 4410"))
	id := agent.Held(agent.On("click", "Submit expense", nil))
	agent.Call("ask_human", obj{"reason": "The receipt in your inbox shows $900.00.", "wait_ms": 0})
	person.Sees(".says", "receipt")
	person.Until(`document.querySelector(".picture img").naturalWidth`)
	check("inbox")
	person.Click("#no-" + id)
	person.Sees(".outcome", "rejected")
	check("answered")
	agent.Open(rig.NewSite(t, rig.Routes{"/": rig.HTML(noteForm)}).URL)
	agent.OK(agent.On("fill", "Note", "Booked"))
	id = agent.Held(agent.On("click", "Save", nil))
	person.Click("#always-" + id)
	check("choices")
	person.Click("#yes-" + id)
	person.Sees("#a-"+id, "It covers")
	check("remembered")
	agent.Open(rig.NewSite(t, rig.Routes{"/": rig.HTML(userForm)}).URL)
	agent.OK(agent.On("fill", "Email", "kim.lee@example.org"))
	agent.OK(agent.On("check", "Administrator", nil))
	agent.OK(agent.On("fill", "Start-up script", strings.Replace(startUp, "retries = 3", "retries = 30", 1)+"\nrm -rf /srv/old"))
	id = agent.Held(agent.On("click", "Save", nil))
	person.Do(chromedp.Navigate(address + "/approvals/" + id))
	person.Sees(".changed", "kim.lee@example.org", "unchanged lines")
	check("changed")
	for _, page := range []string{"history", "changes", "changes?since=2020-01-01&site=nowhere.test", "grants", "nothing", "sessions"} {
		person.Do(chromedp.Navigate(address + "/" + page))
		check(strings.NewReplacer("?", "-", "&", "-").Replace(page))
	}
	person.Click("#list a")
	person.Click("#drive")
	person.Until(`document.querySelector("[data-driving]") && document.querySelector("#screen img").naturalWidth`)
	check("driving")
	person.Click(".bar button")
	person.Sees("h1", "Sign in")
	check("signin")
}
