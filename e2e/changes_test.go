package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// changed waits until `audit changes` lists these, each as its outcome and who decided.
func changed(home *rig.Home, want ...string) (records []changes.Record) {
	home.T.Helper()
	var got []string
	defer func() {
		if !slices.Equal(got, want) {
			home.T.Logf("the changes are %q", got)
		}
	}()
	testkit.Eventually(home.T, fmt.Sprintf("the changes are %q", want), func() bool {
		records, got = nil, nil
		for line := range strings.Lines(home.Run("audit", "changes", "--json")) {
			var r changes.Record
			testkit.Must(home.T, json.Unmarshal([]byte(line), &r))
			records, got = append(records, r), append(got, fmt.Sprint(r.Outcome, " ", r.Status, " ", r.Decision, " ", r.Basis))
		}
		return slices.Equal(got, want)
	})
	return records
}

const transferPage = `<h1>Transfer</h1><form onsubmit="fetch('/pay', {method: 'POST', body: new URLSearchParams(new FormData(this))}); return false">
	<label>Payee <input name=payee></label><label>Amount <input name=amount></label><button>Send money</button></form>`

func (v browsing) transfer(payee, amount string) rig.Reply {
	v.T.Helper()
	return v.Act(obj{"steps": []obj{
		{"action": "fill", "target": obj{"name": "Payee"}, "value": payee}, {"action": "fill", "target": obj{"name": "Amount"}, "value": amount},
		{"action": "click", "target": obj{"name": "Send money"}},
	}})
}

func TestATeamSeesWhatChangedAndWhoAllowedIt(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Reviewers("finance").Policy(`[{"id":"pay","on":["request"],"path_prefix":"/pay","action":"require_human_approval","scope":{"type":"timeboxed","ms":600000}},
		{"id":"notes","on":["request"],"path_prefix":"/notes","action":"allow","skip_defaults":true},{"id":"never","on":["request"],"path_prefix":"/never","action":"block"}]`)
	team := home.UseTeam()
	person := team.Person("finance")
	button := func(name, path string) string {
		return `<button type=button onclick="fetch('` + path + `', {method: 'PUT', body: 'x=1'})">` + name + `</button>`
	}
	v := visitFrom(home, transferPage+button("Keep", "/notes/broken")+button("Lose", "/notes/lost")+button("Never", "/never"),
		rig.Routes{"/notes/broken": answerWith(500, ""), "/notes/lost": hangUp})

	first := v.Held(v.transfer("ann@example.com", "$300"))
	person.Click("#n-" + first)
	person.Type("=HYPERLINK(1)")
	person.Click("#yes-" + first)
	person.Sees("#a-"+first+" .result.good", "Sent, 200")
	v.OK(v.Ask().In("result"))
	v.OK(v.transfer("ann@example.com", "$299"))
	other := v.Held(v.transfer("bob@example.com", "$300"))
	person.Click("#no-" + other)
	person.Sees("#a-"+other+" .result.bad", "Not sent")
	v.Ask()
	v.Expect(v.On("click", "Send money", nil), "message", "already rejected")
	for _, name := range []string{"Keep", "Lose", "Never"} {
		v.On("click", name, nil)
	}
	v.arrived("POST /pay", 2)
	records := changed(home, "sent 200 approved person", "sent 200 approved grant", "not_sent 0 rejected person", "not_sent 0 rejected remembered",
		"sent 500 allowed rule", "unknown 0 allowed rule", "not_sent 0 blocked rule")
	if r := records[1]; r.Reviewer != "finance" || r.Approval != first || r.Amount.Value != "299" {
		t.Errorf("under the grant: %+v", r)
	}
	hasAll(t, v.Run("approvals", "show", first), "Outcome", "sent, 200 OK", "Repeat", "299")
	table := v.Run("audit", "changes", "--since", "1h", "--site", v.site.URL, "--until", "today")
	hasAll(t, table, "approved by finance", "allowed by rule notes", "500 Internal Server Error")
	if lines := strings.Count(table, "\n"); lines != len(records)+1 {
		t.Errorf("%d lines:\n%s", lines, table)
	}
	for _, filter := range []string{"--site=other.test", "--caller=nobody", "--until=yesterday"} {
		hasNone(t, v.Run("audit", "changes", filter), "finance")
	}

	person.Click(`nav a[href="/grants"]`)
	person.Sees("#g-"+first, "up to $300.00")
	person.Click("#g-" + first + " button")
	person.Until(`document.querySelector("#g-` + other + `") && !document.querySelector("#g-` + first + `")`)
	downloads := t.TempDir()
	rig.Call(person, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads})
	for _, size := range [][2]int64{{1280, 800}, {390, 844}} {
		person.Do(chromedp.EmulateViewport(size[0], size[1]))
		person.Click(`nav a[href="/history"]`)
		person.Sees(".records", "Revoked by finance", "under a grant", "$299.00", "rejected automatically")
		person.Until(`document.querySelectorAll(".records > li").length === 5 && document.documentElement.scrollWidth <= innerWidth`)
		person.Click(`nav a[href="/changes"]`)
		person.Sees("#summary", "2 sent, 1 refused by the site, 3 not sent, 1 unknown")
		person.Until(`document.documentElement.scrollWidth <= innerWidth`)
		person.Click("[name=site]")
		person.Type("other.test\r")
		person.Sees(".empty", "No agent changed anything")
	}
	person.Click(`nav a[href="/changes"]`)
	person.Click("#export")
	var exported []byte
	testkit.Eventually(t, "the export has been saved", func() bool {
		exported, _ = os.ReadFile(filepath.Join(downloads, "changes.csv")) // it is renamed to that when it is whole
		return len(exported) > 0
	})
	text := strings.TrimPrefix(string(exported), "\uFEFF")
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) != len(records)+1 || !slices.Contains(rows[1], "'=HYPERLINK(1)") || text != v.Run("audit", "changes", "--csv") {
		t.Errorf("the export: %v\n%s", err, text)
	}
	hasNone(t, text+table, "ann@example.com", "bob@example.com")
	storedNowhere(t, []string{home.Dir, filepath.Dir(team.Bus.KeysDir)}, `"outcome":"sent"`, "ann@example.com", "bob@example.com")
}

func TestAClicksGrantCoversOnePayeeAndEndsWithItsURL(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(`[{"id":"pay","role":"button","text_regex":"send money","action":"require_human_approval","scope":{"type":"until_navigation"}}]`).Env("POLICY_DEFAULTS=changes"),
		`<p>Total: $300.00</p><button onclick="fetch('/pay', {method: 'POST', body: new URLSearchParams({amount: 300, who: window.who ?? 'ann'})})">Send money</button>
		<button onclick="window.who = 'bob'">Swap</button><button onclick="history.pushState(0, '', '/next')">Next</button>`)
	id := v.Held(v.On("click", "Send money", nil))
	v.Run("approvals", "approve", id)
	v.OK(v.Ask().In("result"))
	v.OK(v.Act(obj{"action": "click", "target": obj{"role": "button", "name": "Send money"}, "call_id": "again"}))
	v.Click("Swap") // nothing on the page shows it
	v.Held(v.Act(obj{"action": "click", "target": obj{"role": "button", "name": "Send money"}, "call_id": "swapped"}))
	v.arrived("POST /pay", 2)
	hasAll(t, v.Run("approvals", "grants"), id)
	v.Click("Next")
	testkit.Eventually(t, "the grant has ended", func() bool { return !strings.Contains(v.Run("approvals", "grants"), id) })
	changed(v.Home, "sent 200 approved person", "sent 200 approved grant", "done 0 approved grant", "not_sent 0 withdrawn nobody")
}

func TestGrantsAndHistoryAreTrueWhileNoServerRuns(t *testing.T) {
	t.Parallel()
	const page = `<form method=post action=/notes><label>Note <input name=note></label><button>Save</button></form>
		<form method=post action=/titles><label>Title <input name=title></label><button>Rename</button></form>`
	v := visitFrom(rig.NewHome(t).Reviewers("finance"), page)
	save := func(field, button string) rig.Reply {
		v.Open(v.site.URL)
		v.OK(v.On("fill", field, "hello"))
		return v.On("click", button, nil)
	}
	always := v.Held(save("Note", "Save"))
	v.Run("approvals", "approve", always, "--for", "always")
	v.Ask()
	v.OK(save("Note", "Save"))
	no := v.Held(save("Title", "Rename"))
	v.Run("approvals", "reject", no)
	v.Ask()
	testkit.Must(t, v.Session.Close())

	hasAll(t, v.Run("approvals", "grants"), always, no)
	address, _ := v.Console()
	finance := rig.SignIn(t, address, "finance")
	hasAll(t, finance.Await("/grants", no), always)
	finance.Post("/grants/" + no)
	v.Run("approvals", "revoke", always)
	finance.Await("/grants", "None stands")
	hasAll(t, finance.Await("/history", "The grant no longer holds"), "The rejection no longer holds", "under a grant")

	v.Agent = v.Home.Agent()
	v.Held(save("Title", "Rename"))
	hasAll(t, v.Run("audit", "tail", "--type", "grant"), "finance revoked the answer to "+no)
}

func TestTheReportTellsWhoDidWhatInOrder(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("finance"), `<form method=post action=/notes><button style="position:fixed;inset:0;width:100%">Save</button><input type=hidden name=n value=1></form>`)
	note := strings.Repeat("A long reason. ", 40) + "The end."
	id := v.Held(v.On("click", "Save", nil))
	v.Call("ask_human", obj{"reason": "please", "wait_ms": 0})
	v.Run("approvals", "approve", id, "--note", note)
	v.OK(v.Ask().In("result"))
	v.Open(v.site.URL)
	session := v.Call("session", obj{"op": "list"}).List("sessions")[0]["session"].(string)
	_, link := v.Console()
	person := v.Person(link)
	person.Click(`nav a[href="/sessions"]`)
	person.Click("#list a")
	person.Click("#drive")
	person.Until(`document.querySelector("[data-driving]") && document.querySelector("#screen img").naturalWidth`)
	person.Click("#screen img")
	records := changed(v.Home, "sent 200 approved person", "sent 200 approved driver")
	driver := records[1].Driver

	page := readFile(t, filepath.Join(v.Dir, strings.TrimSpace(v.Run("audit", "report", session))))
	top, timeline, _ := strings.Cut(page, "<h2>Timeline</h2>")
	hasAll(t, top, "2 sent", "approved by "+driver+" as the driver", "<b>"+driver+"</b> took over", note)
	hasAll(t, timeline, note, "done by "+driver, driver+" drives")
	var order []string
	for _, row := range regexp.MustCompile(`id="e(\d+)"`).FindAllStringSubmatch(timeline, -1) {
		order = append(order, fmt.Sprintf("%9s", row[1]))
	}
	if len(order) < 10 || !slices.IsSorted(order) {
		t.Errorf("the rows are %q", order)
	}
}

func TestAnApprovedWriteWithNoAnswerIsUnknown(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Policy(holdRule(`{"type":"action_only"}`, ""))
	_, link := home.Console()
	person := home.Person(link)
	v := visitFrom(home, `<p>Total: $900</p><button onclick="fetch('/slow', {method: 'POST', body: 'x=1'})">Confirm expense</button>`,
		rig.Routes{"/slow": rig.Gated(nil, rig.HTML(""))})
	id := v.Held(v.On("click", "Confirm expense", nil))
	person.Click("#yes-" + id)
	person.Sees("#a-"+id+" .result.unsure", "Unknown", "has not answered yet")
	testkit.Must(t, v.Session.Close())
	changed(home, "unknown 0 approved person")
	hasAll(t, home.Run("approvals", "show", id), "Outcome      unknown")
	person.Click(`nav a[href="/history"]`)
	person.Sees(".records .result.unsure", "before the site answered")
}
