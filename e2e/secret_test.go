package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// setSecret pipes a value in as a shell does, and returns what the command printed.
func setSecret(home *rig.Home, name, value string, flags ...string) string {
	home.T.Helper()
	cmd := home.Command(append([]string{"secret", "set", name}, flags...)...)
	cmd.Stdin = strings.NewReader(value + "\r\n")
	out, err := cmd.Output()
	testkit.Must(home.T, err)
	return string(out)
}

// noFileHas searches every file under some folders, the vault's own included, and returns their paths.
func noFileHas(t *testing.T, values []string, dirs ...string) (paths string) {
	t.Helper()
	for _, dir := range dirs {
		testkit.Must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() {
				var data []byte
				data, err = os.ReadFile(path)
				lacks(t, path, string(data), values...)
				paths += path + "\n"
			}
			if os.IsNotExist(err) {
				return nil // a running process has removed it
			}
			return err
		}))
	}
	return paths
}

func TestASecretIsFoundInNoOutputAndNoFile(t *testing.T) {
	t.Parallel()
	const secret = `Canary p@ss/"77"&é!`
	v := visitFrom(rig.NewHome(t, "DRAGON_HEAD_LOG=debug", "AUDIT_SCREENSHOTS=all"), `<meta charset=utf-8><form action=/transfer method=post>
		<input id=key name=note aria-label=Key><input name=amount type=hidden value=900><button>Go on</button></form><p id=echo></p>
		<script>key.oninput = () => {
			const text = key.value, bytes = new TextEncoder().encode(text), once = encodeURIComponent(text);
			document.title = text;
			history.replaceState(null, '', '?q=' + once);
			echo.textContent = ['Echo', text, text.toUpperCase(), JSON.stringify(text), once, encodeURIComponent(once), bytes.toBase64(), bytes.toHex(), 'end'].join(' ');
		}</script>`)
	printed := setSecret(v.Home, "Bank_Key", secret, "--origin", v.site.URL+"/login")
	v.Expect(v.OK(v.On("fill", "Key", "{{secret.bank_key}}")), "page", `Echo( "?\[SECRET_\d+\]"?){7} end`)
	v.Call("get_state", obj{})
	v.Call("extract", obj{"inline": obj{"selector": "body"}})
	v.Call("verify", obj{"target": obj{"name": "Key"}, "expected": obj{"value": "a guess"}})
	v.Call("session", obj{"op": "list"})
	id := v.Held(v.On("click", "Go on", nil))
	printed += v.Run("approvals", "show", id) + v.Run("approvals", "approve", id) + v.Run("secret", "list") + v.Run("secret", "list", "--json")
	v.OK(v.Ask().In("result"))
	if got := v.site.Bodies("POST /transfer"); len(got) != 1 || got[0] != "note="+url.QueryEscape(secret)+"&amount=900" {
		t.Errorf("the site got %q", got)
	}
	forms := []string{"anary", "ANARY", "p@ss", "p%40ss", base64.StdEncoding.EncodeToString([]byte(secret))[:12], hex.EncodeToString([]byte(secret))[:12]}
	log := v.logged()
	if !strings.Contains(log, `"secrets":["bank_key"]`) {
		t.Error("the log does not say which secret was typed")
	}
	noFileHas(t, forms, v.Tmp)
	testkit.Must(t, v.Session.Close())
	lacks(t, "an output", v.Transcript()+printed+log+v.Log(), forms...)
	if searched := noFileHas(t, forms, v.Dir); !strings.Contains(searched, "secret.bank_key.age") || !strings.Contains(searched, ".blk") {
		t.Errorf("the search covered only\n%s", searched)
	}
}

func TestASecretIsTypedOnlyInAFrameOfItsOrigin(t *testing.T) {
	t.Parallel()
	field := func(name string) string {
		return fmt.Sprintf(`<input id=f aria-label=%s oninput="fetch('/typed/%[1]s', {method: 'POST', mode: 'no-cors', body: this.value})">`, name)
	}
	own := rig.NewSite(t, rig.Routes{"/own": rig.HTML(field("Own") + "<input aria-label=Short maxlength=9>"), "/boxed": rig.HTML(field("Boxed")), "/host": rig.HTML(field("Host"))})
	home := rig.NewHome(t, noDefaults)
	setSecret(home, "KEY", "canary-for-one-origin", "--origin", own.CrossSiteURL())
	setSecret(home, "THEIRS", "canary-of-another-caller", "--origin", own.CrossSiteURL(), "--caller", "billing-agent")
	// The page around the frames takes the focus back whenever it loses it.
	v := visitFrom(home, fmt.Sprintf(`%s<iframe src=%s/own></iframe><iframe sandbox=allow-scripts src=%[2]s/boxed></iframe><iframe src=%s/host></iframe>
		<iframe id=port></iframe><script>port.src = '//localhost:' + location.port + '/port'</script>
		<button onclick="f.focus(); onblur = () => f.focus(); setInterval(() => f.focus())">Grab</button>`, field("Top"), own.CrossSiteURL(), own.URL),
		rig.Routes{"/port": rig.HTML(field("Port"))})
	v.OK(v.Act(obj{"action": "wait", "target": obj{"name": "Own"}}))
	v.OK(v.Act(obj{"action": "wait", "target": obj{"name": "Port"}}))
	v.Fails(v.On("fill", "Port", "{{secret.KEY}}"), "wrong_origin", "frame is "+v.site.CrossSiteURL())
	for _, name := range []string{"Top", "Boxed", "Host"} {
		v.OK(v.Act(obj{"action": "wait", "target": obj{"name": name}}))
		v.Fails(v.On("fill", name, "{{secret.KEY}}"), "wrong_origin", "only for "+own.CrossSiteURL())
	}
	v.Fails(v.On("fill", "Own", "{{secret.THEIRS}}"), "secret_unavailable", `You have: KEY\.`)
	v.Fails(v.On("fill", "Own", "{{secret.NONE}}"), "secret_unavailable", `You have: KEY\.`)
	v.Fails(v.On("fill", "Own", "{{secret.KEY}"), "invalid_arguments", "secret.NAME")
	v.Fails(v.On("select", "Own", "{{secret.KEY}}"), "invalid_arguments", "only into a field")

	v.Expect(v.On("fill", "Own", "{{secret.KEY}}"), "changes", `=\[SECRET_1\]`)
	v.Fails(v.On("press", "Own", "Backspace"), "not_editable", "holds a secret")
	v.Fails(v.On("drag", "Own", "#f"), "not_editable", "holds a secret")
	v.Expect(v.On("type", "Own", "!"), "changes", `=\[SECRET_2\]`)
	v.Fails(v.On("fill", "Short", "{{secret.KEY}}"), "invalid_value", "too short")
	v.Fails(v.On("fill", "Top", "[SECRET_1]"), "invalid_arguments", "from the vault")
	v.Fails(v.On("fill", "Top", "[SECRET_2]"), "invalid_arguments", "from the vault")
	v.Click("Grab")
	v.OK(v.On("fill", "Own", "id:{{ secret.KEY }}"))
	testkit.Eventually(t, "its own frame has it", func() bool { return slices.Contains(own.Bodies("POST /typed/Own"), "id:canary-for-one-origin") })
	if n := v.site.Hits("POST /typed/Top") + v.site.Hits("POST /typed/Port") + own.Hits("POST /typed/Boxed") + own.Hits("POST /typed/Host"); n > 0 {
		t.Errorf("other frames were typed into %d times", n)
	}

	// A session that has typed nothing does not see it either.
	echo := rig.NewSite(t, rig.Routes{"/": rig.HTML("<p>Yours is canary-for-one-origin</p>" + field("Note"))})
	other := v.OK(v.Call("session", obj{"op": "open"})).Str("session")
	v.Expect(v.Call("navigate", obj{"url": echo.URL, "session": other}), "page", `Yours is \[SECRET_1\]`)
	v.Fails(v.Act(obj{"action": "fill", "target": obj{"name": "Note"}, "value": "[SECRET_1]", "session": other}), "invalid_arguments", "from the vault")
	lacks(t, "an output", v.Transcript()+v.logged(), "canary")
}

func TestASecretPassesTheGateAndACodeIsThatOfTheMomentOfApproval(t *testing.T) {
	t.Parallel()
	const seed = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
	v := visitFrom(rig.NewHome(t).Policy(`[{"id": "codes", "on": ["action"], "when": "value.kind == 'secret' && target.name == 'Code'",
		"action": "require_human_approval", "scope": {"type": "action_only"}}]`),
		`<form action=/verify method=post><input name=code type=number aria-label=Code><input name=d maxlength=1 aria-label=First>`+
			strings.Repeat(`<input name=d maxlength=1>`, 5)+`<button>Next</button></form><script>oninput = e => e.target.name == 'd' && e.target.nextSibling.focus()</script>`)
	setSecret(v.Home, "BOXES", "jbsw y3dp ehpk 3pxp jbsw y3dp ehpk 3pxp", "--totp", "--origin", v.site.URL)
	setSecret(v.Home, "CODE", "otpauth://totp/Shop:kim?period=1&digits=8&secret="+seed, "--origin", v.site.URL)
	began := time.Now()
	v.OK(v.On("fill", "First", "{{secret.BOXES}}"))
	id := v.Held(v.On("type", "Code", "{{secret.CODE}}"))
	held := time.Now().Unix()
	testkit.Eventually(t, "the code has changed", func() bool { return time.Now().Unix() > held })
	approved := time.Now()
	if shown := v.Run("approvals", "show", id); !strings.Contains(shown, "CODE") {
		t.Errorf("the reviewer is not told which secret:\n%s", shown)
	}
	v.Run("approvals", "approve", id)
	v.OK(v.Ask().In("result"))
	v.Click("Next")
	v.arrived("POST /verify", 1)
	form, err := url.ParseQuery(v.site.Bodies("POST /verify")[0])
	testkit.Must(t, err)
	wasCurrent := func(code string, since time.Time, opts totp.ValidateOpts) {
		for at := since.Unix(); at <= time.Now().Unix(); at++ {
			if valid, _ := totp.ValidateCustom(code, seed, time.Unix(at, 0), opts); valid {
				return
			}
		}
		t.Errorf("%q was not the current code", code)
	}
	wasCurrent(strings.Join(form["d"], ""), began, totp.ValidateOpts{Period: 30, Digits: 6})
	wasCurrent(form.Get("code"), approved, totp.ValidateOpts{Period: 1, Digits: 8})
	lacks(t, "an output", v.Transcript()+v.logged(), seed, form.Get("code"))

	v.Open(v.site.URL)
	id = v.Held(v.On("fill", "Code", "{{secret.CODE}}"))
	v.Run("secret", "remove", "code")
	v.Run("approvals", "approve", id)
	v.Expect(v.Ask().In("result"), "code", "secret_unavailable")
}
