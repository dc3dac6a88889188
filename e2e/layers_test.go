package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestADialogWithNoRoleComesFirst(t *testing.T) {
	const (
		start = `<style>.veil{position:fixed;inset:0;background:#0008} .box{position:fixed;left:35%;top:30%;width:30%;height:40%;background:#fff}</style>
			<h1>Files</h1><button onclick="layer.hidden = false">Remove</button><div id=layer hidden>`
		box = `<div class=box><p>Sure?</p><button onclick="layer.hidden = true">Remove</button></div>`
	)
	eachPage(t, map[string]string{
		"inside": start + `<div class=veil>` + box + `</div>`, "beside": start + `<div class=veil></div>` + box, "bare": start + box,
		"drawer": start + `<div class=veil></div>` + strings.Replace(box, "class=box", `class=box style="left:70%;top:0;height:100%"`, 1),
	}, func(_ *testing.T, v browsing) {
		v.Expect(v.Click("Remove"), "changes", `^\+ --- modal dialog ---\n\+ Sure\?\n.*Remove\]\n\+ --- behind the dialog ---$`)
		v.Expect(v.Click("Remove"), "changes", `^- --- modal dialog`)
	})
}

func TestAFixedShellOrBarIsNoDialog(t *testing.T) {
	v := visit(t, `<div style="position:fixed;inset:0;background:#0001"></div><div style="position:fixed;inset:0;background:#fff"><h1>Mail</h1><button>Compose</button></div>
		<div style="position:fixed;bottom:0;left:30%;width:40%">Cookies <button>Fine</button></div>`)
	lacks(t, "the outline", v.opened.Text, "dialog")
}

func TestInertControlsAreDisabled(t *testing.T) {
	v := visit(t, `<div id=form inert><input aria-label=Note></div><span inert><button>Save</button></span><button onclick="window.form.inert = false">Unlock</button>`)
	v.Expect(v.opened, "page", `textbox Note \(disabled\)\]\n\[\d+ button Save \(disabled\)\] ?\[\d+ button Unlock\]`)
	v.Fails(v.Act(obj{"action": "click", "target": obj{"name": "Save"}}), "disabled", "Save")
	v.Expect(v.Click("Unlock"), "changes", `^~ \[\d+ textbox Note\]$`)
}

func TestAFieldIsFoundByTheTextOfItsRow(t *testing.T) {
	v := visit(t, `<table><tr><th>Host name:<td><input id=a><td>Port<td><input id=b placeholder=80><tr><td>Backup host name<td><input id=c><tr><td><input type=checkbox id=d><td>Verbose</table>
		<button onclick="this.after([a.value, b.value, c.value, d.checked])">Show</button>`)
	v.OK(v.On("fill", "Host name", "one"))
	v.On("fill", "Port", "two")
	v.On("fill", "Backup", "three")
	v.On("check", "Verbose", nil)
	v.Expect(v.Click("Show"), "changes", "one,two,three,true")
}

func TestNamesHaveGeneratedTextAndNoDoubles(t *testing.T) {
	v := visit(t, `<style>[data-text]::before{content:attr(data-text);display:block;height:0;visibility:hidden} .new::before{content:"New "} .pdf::after{content:" (" attr(data-kind) ")"}
		.star::before{content:"★" / "Starred"} .mute::before{content:"icon" / ""} @media screen{.step::before{counter-set:step 3;content:counter(step) ". "}}</style>
		<a href=/1><span data-text=Code>Code</span></a> <a href=/2><img alt=Home width=9 height=9>Home</a> <button><b>Go</b><b aria-hidden=true>Go</b></button> <button><b>Bora</b> <b>Bora</b></button>
		<a href=/3 class=new>issue</a> <a href=/4 class=pdf data-kind=PDF>Terms</a> <a href=/5 class=star>mail</a> <button class=mute>Quiet</button> <a href=/6 class=step>Pay</a>
		<button>One <i style=visibility:hidden>no <b style=visibility:visible>two</b></i></button>`)
	var got []string
	for _, e := range v.Elements(obj{}) {
		got = append(got, fmt.Sprint(e["name"]))
	}
	if want := []string{"Code", "Home", "Go", "Bora Bora", "New issue", "Terms (PDF)", "Starred mail", "Quiet", "3. Pay", "One two"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	lacks(t, "the outline", v.opened.Text, "GoGo")
}

func TestNamesFollowCounters(t *testing.T) {
	v := visit(t, `<style>ol{counter-reset:n} li{counter-increment:n} li>a::before{content:counters(n, ".") ") "}
		p{counter-reset:k 6} p>*::before{counter-increment:k 2;content:counter(k, decimal-leading-zero) " "} .roman::before{content:counter(k, upper-roman) " "}</style>
		<ol><li id=first><a href=/1>Cart</a><ol><li><a href=/2>Items</a><li hidden>Gifts<li><a href=/3>Codes</a></ol><li><a href=/4>Address</a></ol>
		<p><button onclick="first.hidden = true">Skip</button> <label></label> <label><input type=checkbox>Wrap</label> <a href=/5 class=roman>Notes</a>`)
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, e := range v.Elements(obj{}) {
			got = append(got, fmt.Sprint(e["name"]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
	expect("1) Cart", "1.1) Items", "1.2) Codes", "2) Address", "08 Skip", "12 Wrap", "Notes")
	v.Click("Skip")
	expect("1) Address", "08 Skip", "12 Wrap", "Notes")
}

func TestASubmitThatTheBrowserRefusesFails(t *testing.T) {
	v := visit(t, `<form action=/found><input name=q aria-label=Query required><input type=password aria-label=Word minlength=12><button>Find</button>
		<button type=button onclick="form.checkValidity()">Check</button><button type=button onclick="form.requestSubmit()">By script</button></form>
		<form action=/found><input required hidden><button>Other</button></form>`)
	click := func(name string) rig.Reply { return v.Act(obj{"action": "click", "target": obj{"name": name}}) }
	v.Click("Check")
	v.Fails(click("Find"), "invalid_form", `textbox Query.*Please fill`)
	v.Fails(click("By script"), "invalid_form", `textbox Query`)
	v.Fails(v.Act(obj{"action": "press", "target": obj{"name": "Query"}, "value": "Enter"}), "invalid_form", `textbox Query`)
	v.Fails(click("Other"), "invalid_form", `does not show`)
	v.On("fill", "Query", "tea")
	v.On("fill", "Word", "marzipan")
	v.Fails(click("Find"), "invalid_form", `password Word.*: Its value is too short\.`)
	v.arrived("GET /found", 0)
	v.On("fill", "Word", "marzipan and more")
	v.Act(obj{"action": "click", "target": obj{"name": "Check"}})
	lacks(t, "the result", click("Find").Text, "invalid_form")
}

func TestAToastBetweenTwoCallsLeavesATrace(t *testing.T) {
	start := make(chan struct{})
	v := visit(t, `<button onclick="toast('Draft kept')">Keep</button><script>
		const toast = html => new Promise(gone => {
			const box = document.body.appendChild(Object.assign(document.createElement('div'), {innerHTML: html, style: 'position:fixed;bottom:0'}));
			setTimeout(() => { box.remove(); gone(); fetch('/gone') }, 1500);
		});
		new EventSource('/start').addEventListener('error', e => { e.target.close(); toast('Could not mail kim@example.com <i hidden>unseen</i><p>4111</p><p>1111</p><p>1111</p><p>1111</p>') })
		</script>`, rig.Routes{"/start": rig.Gated(start, rig.HTML(""))})
	close(start)
	testkit.Eventually(t, "the toast has gone", func() bool { return v.site.Hits("GET /gone") == 1 })
	got := v.Click("Keep")
	hasAll(t, got.Text, "the page briefly showed: Could not mail [EMAIL_1] [", "+ Draft kept")
	lacks(t, "the trace", got.Text, "unseen", "1111")
	testkit.Eventually(t, "the second has gone", func() bool { return v.site.Hits("GET /gone") == 2 })
	lacks(t, "a later result", outline(v).Text, "briefly")
}
