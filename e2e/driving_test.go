package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// cells lays a page out as six columns of eight rows, so that a test knows where to press. say tells the site something.
const cells = `<!doctype html><meta charset=utf-8><style>body{margin:0} form{display:grid;grid:repeat(8,12.5vh)/repeat(6,minmax(0,1fr))} form>*{box-sizing:border-box;width:100%;height:100%;border:1px solid}</style>
	<script>const say = (text) => fetch('/said', {method: 'POST', body: text});
	const litter = () => { for (let i = 0; i < 100; i++) new ArrayBuffer(3e7); say('garbage collected') };
	addEventListener('change', ({target: t}) => t.type != 'file' && say(t.name + '=' + (t.multiple ? [...t.selectedOptions].map((o) => o.value) : t.value)))</script>`

// drivenPage has its pickers in the first row, and under them a button that no test means to press.
const drivenPage = cells + `<form method=post action=/submitted>
	<select name=card aria-label=Card><option>Visa<optgroup label=Company><option>Amex<option disabled>Expired</optgroup><option hidden>Unlisted<option value=second>Amex</select>
	<input name=day type=date value=2031-03-10 min=2031-03-05><input name=month type=month value=2031-03><input name=time type=time><input name=colour type=color>
	<iframe src="FRAME"></iframe>
	<button type=button style="grid-area:2/1/4/7" onpointerdown="say('pressed beneath')">Pay now</button>
	<input name=city list=cities><datalist id=cities><option>Lisbon<option>Ljubljana<option>Oslo</datalist>
	<select name=extras multiple><option selected>Map<option>Seat<option>Wifi</select>
	<button type=button onclick="week.showPicker()">Week</button><input id=week name=week type=week value=2031-W11>
	<input name=when type=datetime-local value=2031-03-10T09:30><i></i>
	<input name=line oninput="say('line:' + value)"><textarea name=lines oninput="say('lines:' + value)"></textarea><input name=password type=password oninput="say('password:' + value)">
	<button type=button onclick="say('prompt:' + prompt('Name?', 'Untitled'))">Ask</button>
	<button type=button oncontextmenu="say('right click'); return false" onclick="say('click' + (event.shiftKey ? ' with Shift' : ''))">Menu</button><button>Submit</button>
	<input type=file multiple onchange="fetch('/files', {method: 'POST', body: [...files].reduce((all, f) => (all.append('f', f), all), new FormData())})">
	<button type=button onclick="const f = document.createElement('input'); f.type = 'file'; f.onchange = async () => say('file:' + await f.files[0].text()); f.click(); setTimeout(litter, 200)">Attach</button>
	<a href=/slow>Slow</a><a href=/broken>Broken</a><a href=/in/>Sign in</a><button type=button onclick="fetch('/pay', {method: 'POST'})">Pay</button>
	<i></i><button type=button>Erase</button></form>`

const drivenFrame = cells + `<select name=framed style="width:100vw;height:100vh"><option>One<option>Two</select>`

const drivenRules = `[{"id":"pay","on":["request"],"path_prefix":"/pay","approvers":["finance"],"action":"require_human_approval","scope":{"type":"action_only"}},
	{"id":"never","role":"button","text_regex":"erase","action":"block"}]`

// seat is a person at a session's page of the console.
type seat struct {
	rig.Hands
	v browsing
}

// cell is a place of the console's viewport that shows a cell of the page. across is a fraction of the cell's width.
func (s seat) cell(row, column int, across float64) [2]float64 {
	s.AwaitUncovered()
	return s.Place(`document.querySelector("#screen img")`, (float64(column-1)+across)/6, (float64(row)-0.5)/8)
}

func (s seat) press(row, column int) { s.PressAt(s.cell(row, column, 0.3), 1) }

// openPicker presses a field's icon, or with a finger anywhere on it.
func (s seat) openPicker(row, column int) {
	if s.Touch {
		s.press(row, column)
	} else {
		s.PressAt(s.cell(row, column, 0.94), 1)
	}
}

func (s seat) said(text string) {
	s.v.T.Helper()
	said(s.v.T, s.v.site, text)
}

func said(t testing.TB, site *rig.Site, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the page has said %q", site.Bodies("POST /said"))
		}
	}()
	testkit.Eventually(t, "the page says "+text, func() bool { return slices.Contains(site.Bodies("POST /said"), text) })
}

// write has the keyboard in a field of the page while it calls keys. On a phone they go through the box under the picture.
func (s seat) write(row, column int, keys func()) {
	s.press(row, column)
	if s.Touch {
		s.Press("#typing")
		defer s.Press("#keys button")
	}
	keys()
}

func (s seat) setValue(value string) {
	s.Until(fmt.Sprintf(`document.querySelector("#picker[open] input").value = %q`, value))
	s.Choose("Set")
}

func TestAPersonDrivesThroughATeamsConsole(t *testing.T) {
	t.Parallel()
	for name, touch := range map[string]bool{"desktop": false, "phone": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := rig.NewHome(t).Reviewers("support", "finance").Policy(drivenRules)
			team, login, release := home.UseTeam(), &guarded{}, make(chan struct{})
			frame := rig.NewSite(t, rig.Routes{"/": rig.HTML(drivenFrame)})
			v := visitFrom(home, strings.Replace(drivenPage, "FRAME", frame.CrossSiteURL(), 1), rig.Routes{
				"/slow":   rig.Gated(release, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Sorry", http.StatusInternalServerError) }),
				"/broken": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
				"/in/":    login.serve,
			})
			s, finance := seat{team.Person("support").At(touch), v}, rig.SignIn(t, team.URL, "finance")
			path := regexp.MustCompile(`/sessions/[\w-]+`).FindString(finance.Await("/sessions", v.site.URL))

			s.takeOverWithADoubleClick()
			s.pick(frame)
			s.enterText(team)
			s.answerThePage()
			s.upload()
			s.load(release)
			s.meetRules(finance)
			s.signIn()
			if touch {
				s.Press("#fit")
				s.Until(`document.querySelector("#screen img").naturalWidth < 390`)
			}
			v.arrived("POST /submitted", 0)
			if slices.Contains(v.site.Bodies("POST /said"), "pressed beneath") {
				t.Error("the button under the pickers was pressed")
			}
			if n := strings.Count(fmt.Sprint(v.site.Bodies("POST /said")), "city="); n != 1 {
				t.Errorf("a suggestion has caused %d change events", n)
			}
			if strings.Contains(v.Run("audit", "export"), "takeover.ended") {
				t.Error("the takeover has ended by itself")
			}

			finance.Post(path, "order", "hand-back", "note", "Wrong account")
			answer := v.Call("ask_human", obj{"reason": "Help", "takeover": true, "wait_ms": 40000})
			v.Expect(v.Expect(v.Expect(answer, "takeover", "^interrupted$"), "status", "^rejected$"), "note", "Wrong account")
			s.Sees("#notice", "Your takeover has ended")
			s.Until(`document.querySelector("#screen img").naturalWidth == 1280`)
			s.stop(finance, path)
			entered := []string{"上海", "Müller", "first line", "tangerine", "passport-scan", "a private letter", "2031-04-17", "Ljubljana", "Quarterly", loginPassword}
			lacks(t, "a result, stderr or the log", v.Transcript()+v.Log()+v.Run("audit", "export"), entered...)
			storedNowhere(t, []string{v.Dir, v.Tmp, filepath.Dir(team.Bus.KeysDir)}, "Not this shop", entered...)
		})
	}
}

func (s seat) takeOverWithADoubleClick() {
	s.v.Call("ask_human", obj{"reason": strings.Repeat("Please choose the company's card. ", 8), "takeover": true, "wait_ms": 0})
	s.Press(".card .button")
	at := s.Place(`document.querySelector("#drive")`, 0.5, 0.5)
	s.PressAt(at, 1)
	s.Sees("#control", "You are driving")
	s.PressAt(at, 2)
	s.PressAt(at, 1)
	s.AwaitUncovered()
	s.Until(`(({top, left, bottom, right, width}) => scrollY == 0 && top > 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth && width > 0.7 * innerWidth)(
		document.querySelector("#screen img").getBoundingClientRect()) && document.documentElement.scrollWidth <= innerWidth`)
}

func (s seat) pick(frame *rig.Site) {
	s.press(1, 1)
	s.Until(rig.Button("Expired") + ".disabled && !" + rig.Button("Unlisted"))
	at := s.Place(`document.querySelector("#picker .options > :last-child")`, 0.5, 0.5)
	s.PressAt(at, 1)
	s.PressAt(at, 2)
	s.said("card=second")

	s.openPicker(1, 2)
	s.Until(rig.Button("4") + ".disabled")
	s.Choose("›")
	s.Choose("17")
	s.said("day=2031-04-17")
	s.openPicker(1, 3)
	s.Choose("Nov")
	s.said("month=2031-11")
	s.openPicker(1, 4)
	s.setValue("14:45")
	s.said("time=14:45")
	s.press(1, 5)
	s.setValue("#12ab34")
	s.said("colour=#12ab34")
	s.press(1, 6)
	s.Choose("Two")
	said(s.v.T, frame, "framed=Two")

	s.write(4, 1, func() { s.Type("lj") })
	s.Until(rig.Button("Ljubljana") + " && !" + rig.Button("Oslo"))
	s.Choose("Ljubljana")
	s.said("city=Ljubljana")
	if s.Touch {
		s.press(4, 2)
		s.Choose("Wifi")
		s.Choose("Done")
	} else {
		s.AwaitUncovered()
		s.Mouse(s.Place(`document.querySelector("#screen img")`, 1.3/6, 3.42/8), input.DispatchMouseEventParams{Button: "left", ClickCount: 1, Modifiers: 2})
	}
	s.said("extras=Map,Wifi")
	s.press(4, 3) // a script opens the picker of another field
	s.Choose("19")
	s.said("week=2031-W12")
	s.openPicker(4, 5)
	s.Choose("21")
	s.Choose("Set")
	s.said("when=2031-03-21T09:30")

	s.press(1, 1)
	s.Press("#picker-close")
}

func (s seat) enterText(team *rig.Team) {
	s.write(5, 1, func() {
		s.Compose("上海", "s", "sh", "shang", "shanghai")
		s.Type(" Jos")
		s.Compose("é", "´")
		s.Type(" M")
		s.Compose("ü", "¨")
		s.Type("llerx\b")
	})
	s.said("line:上海 José Müller")
	s.write(5, 1, func() { s.Paste(", a\r\nb\r\n") })
	testkit.Eventually(s.v.T, "a field of one line takes two", func() bool {
		return slices.ContainsFunc(s.v.site.Bodies("POST /said"), func(text string) bool { return strings.Contains(text, ", a b") })
	})
	s.write(5, 2, func() { s.Paste("first line\r\n\r\nsecond\rthird") })
	s.said("lines:first line\n\nsecond\nthird")

	s.press(5, 3)
	s.Until(`document.querySelector("#typing").type == "password"`)
	team.Down.Store(true)
	s.Type("abc")
	s.Sees("#lost:not([hidden])", "3 keys")
	s.Sees("#blank", "connection is lost")
	team.Down.Store(false)
	s.Until(`!document.querySelector("#blank").textContent && document.querySelector("#offline").hidden`)
	s.write(5, 3, func() { s.Type("tangerine") })
	s.said("password:tangerine")
	s.Sees("#lost:not([hidden])", "3 keys")
	s.Press("#lost-seen")
}

func (s seat) answerThePage() {
	for _, answer := range []struct{ keys, want string }{{"", "Untitled"}, {"\b", ""}, {"Quarterly", "Quarterly"}} {
		s.press(5, 4)
		s.Until(`document.activeElement.id == "reply" && document.activeElement.value == "Untitled"`)
		s.Type(answer.keys)
		s.Press("#accept")
		s.said("prompt:" + answer.want)
	}
	s.RightClick(s.cell(5, 5, 0.5))
	s.said("right click")
	if slices.Contains(s.v.site.Bodies("POST /said"), "click") {
		s.v.T.Error("the right click was also a click")
	}
}

func (s seat) upload() {
	var scan strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&scan, "%s", sha256.Sum256(fmt.Append(nil, i)))
	}
	device := rig.NewHome(s.v.T) // only for its folder
	letter, large := device.Write("letter.txt", "a private letter"), device.Write("large", "")
	testkit.Must(s.v.T, os.Truncate(large, 25<<20+1))
	s.press(6, 1)
	s.Sees("#chooser:not([hidden])", "25 MiB")
	s.ChooseFiles("#browse", "#files", large)
	s.Sees("#notice", "Nothing was uploaded", "25 MiB")
	s.ChooseFiles("#browse", "#files", device.Write("passport-scan.bin", scan.String()), letter)
	testkit.Eventually(s.v.T, "the files arrive", func() bool { return s.v.site.Hits("POST /files") == 1 })
	for _, want := range []string{`filename="passport-scan.bin"`, "\r\n\r\n" + scan.String() + "\r\n--", "text/plain\r\n\r\na private letter\r\n--"} {
		if !strings.Contains(s.v.site.Bodies("POST /files")[0], want) {
			s.v.T.Errorf("the upload lacks %.40q", want)
		}
	}
	s.press(6, 2)
	s.Sees("#chooser:not([hidden])", "Choose a file")
	s.ChooseFiles("#browse", "#files", letter)
	s.said("file:a private letter")
}

func (s seat) load(release chan struct{}) {
	back := func() {
		s.Press("[data-kind=back]")
		s.Until(fmt.Sprintf(`document.querySelector("#address").title == %q && !document.querySelector("#loading").textContent && !document.querySelector("#blank").textContent && !document.querySelector("#status").textContent`, s.v.site.URL+"/"))
	}
	s.press(6, 3)
	s.Sees("#loading", "Loading")
	s.press(2, 1)
	s.Sees("#notice", "still loading")
	close(release)
	s.Sees("#status", "HTTP status 500")
	back()
	s.press(6, 4)
	s.Sees("#blank", "did not load")
	back()
}

func (s seat) meetRules(finance *rig.Reviewer) {
	s.press(7, 2)
	s.Until(`document.querySelector("#notice").textContent == 'Blocked by rule "never".'`)
	s.press(6, 6)
	s.Sees("#waits", "Waits for a reviewer", "/pay")
	id := strings.TrimPrefix(rig.Get(s.Person, chromedp.Evaluate[string](`document.querySelector("#waits a").hash`)), "#a-")
	s.Sees("#list #a-"+id, "/pay")
	finance.Await("/approvals/"+id, "yes-"+id)
	testkit.Eventually(s.v.T, "the approved request arrives", func() bool {
		finance.Post("/approvals/"+id, "answer", "approve") // a replica may not have read of it yet
		return s.v.site.Hits("POST /pay") == 1
	})
	s.Until(`!document.querySelector("#waits a")`)
}

func (s seat) signIn() {
	s.press(6, 5)
	s.Sees("#question", "Sign in to "+s.v.site.URL)
	s.Press("#user")
	s.Type("kim\t" + loginPassword + "\r")
	testkit.Eventually(s.v.T, "the login arrives", func() bool { return s.v.site.Hits("GET /in/") == 3 })
	s.Until(`document.querySelector("#dialog").hidden && !document.querySelector("#status").textContent`)
}

func (s seat) stop(finance *rig.Reviewer, path string) {
	s.Press("#stop")
	s.Sees(":popover-open", "cannot be undone")
	s.Press(".confirm [type=button]")
	s.v.Expect(s.v.Read(obj{}), "page", "Welcome")
	s.Until(`!document.querySelector(":popover-open")`)
	s.Press("#stop")
	s.Press(".confirm textarea")
	s.Type("Not this shop")
	s.Press(".confirm [value=stop]")
	s.Sees("#control", "Stopped by support", "Not this shop")
	finance.Await("/sessions", "No session is running")
	for range 2 { // once at each replica
		if status, body := finance.Post(path, "order", "stop"); status != http.StatusOK || !strings.Contains(body, "Not this shop") {
			s.v.T.Errorf("a second stop gives %d:\n%s", status, body)
		}
	}
	s.v.Expect(s.v.Read(obj{}), "message", "A person stopped this session.*Their note: Not this shop")
}

func TestAClickNeverPassesThroughAPopup(t *testing.T) {
	t.Parallel()
	frame := rig.NewSite(t, rig.Routes{"/": rig.HTML(drivenFrame)})
	v := visitFrom(rig.NewHome(t).Reviewers("support", "finance").Policy(`[{"id":"no-card","on":["action"],"when":"verb == 'select'","action":"block"}]`),
		strings.Replace(drivenPage, "FRAME", frame.CrossSiteURL(), 1))
	address, _ := v.Console()
	support := takeOver(v, t, address, "support")
	at := func(row, column int, across float64) obj {
		return obj{"kind": "click", "points": []obj{{"x": (float64(column-1) + across) / 6, "y": (float64(row) - 0.5) / 8}}}
	}
	// The second click is sent before any picture could show the popup.
	for column := 1; column <= 6; column++ {
		support.give(at(1, column, 0.94), at(2, column, 0.5))
	}
	support.give(at(4, 3, 0.5), at(2, 4, 0.5), at(5, 5, 0.5))
	said(t, v.site, "click")
	if got := v.site.Bodies("POST /said"); len(got) != 1 {
		t.Errorf("the page has said %q", got)
	}

	support.give(at(1, 1, 0.5))
	id := regexp.MustCompile(`"picker":{"id":"([^"]+)"`).FindStringSubmatch(support.Await(support.path+"/screen", `"picker"`))[1]
	hasAll(t, support.give(obj{"kind": "pick", "id": id, "options": []obj{{"index": 1, "label": "Amex"}}}), "no-card")
	support.give(obj{"kind": "close"}, at(1, 2, 0.94))
	hasAll(t, support.give(obj{"kind": "pick", "id": id, "text": "2031-03-11"}), "Nothing was chosen")
	id = regexp.MustCompile(`"picker":{"id":"([^"]+)"`).FindStringSubmatch(support.Await(support.path+"/screen", `"picker"`))[1]
	hasAll(t, support.give(obj{"kind": "pick", "id": id, "text": "2031-03-01"}), "does not offer")

	// Files come only from the driver, whole, and for a page that asks.
	part := func(who *rig.Reviewer, index int) string {
		_, body := who.Send(http.MethodPost, fmt.Sprintf("%s/files?upload=u&part=%d", support.path, index), "application/octet-stream", "abc")
		return body
	}
	upload := func(size int) string {
		return support.give(obj{"kind": "upload", "id": "u", "files": []obj{{"name": "a.txt", "size": size}}})
	}
	hasAll(t, part(rig.SignIn(t, address, "finance"), 0), "not driving")
	hasAll(t, part(support.Reviewer, 400), "25 MiB")
	hasAll(t, part(support.Reviewer, 0)+upload(4), "did not arrive whole")
	hasAll(t, part(support.Reviewer, 0)+upload(3), "no longer asks")
	part(support.Reviewer, 0)

	// A repeated order is no fault, and one from a page that is out of date ends nothing.
	if status, _ := support.Post(support.path, "order", "drive"); status != http.StatusOK {
		t.Errorf("a second Take over gives %d", status)
	}
	_, body := support.Post(support.path, "order", "hand-back", "seen", "0.false")
	hasAll(t, body, "nothing was done")
	support.Post(support.path, "order", "hand-back")
	v.awaitHandBack()
	support = takeOver(v, t, address, "support")
	support.give(at(6, 1, 0.3))
	support.Await(support.path+"/screen", `"chooser"`)
	hasAll(t, upload(3), "did not arrive whole")
	v.arrived("POST /files", 0)

	// Nothing in the page refers to this input while the driver looks for a file.
	support.give(at(6, 2, 0.5))
	said(t, v.site, "garbage collected")
	part(support.Reviewer, 0)
	upload(3)
	said(t, v.site, "file:abc")
}
