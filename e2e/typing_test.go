package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// boxes is a row of inputs whose joined value shows after it.
func boxes(name string, count int, attributes string) string {
	return fmt.Sprintf(`<div oninput="this.lastChild.textContent = '%s is <' + [...this.querySelectorAll('input')].map(b => b.value) + '>'"><input aria-label=%[1]s %s>%s<p></p></div>`,
		name, attributes, strings.Repeat("<input "+attributes+">", count-1))
}

func TestARowOfBoxesIsFilledBoxByBox(t *testing.T) {
	v := visit(t, `<style>input { width: 30px }</style>`+boxes("Still", 4, "maxlength=1")+
		boxes("Keyed", 4, `maxlength=1 onkeyup="this.value && this.nextSibling.focus()"`)+
		boxes("Scripted", 4, `oninput="this.value = this.value.slice(0, 1); this.nextSibling.focus()"`)+
		boxes("Digits", 4, `maxlength=1 oninput="this.value = this.value.replace(/\D/, '')"`)+boxes("Sizes", 2, ""))
	for _, name := range []string{"Still", "Keyed", "Scripted"} {
		v.Expect(v.OK(v.On("fill", name, "abcd")), "changes", name+" is <a,b,c,d>")
		v.Expect(v.OK(v.On("fill", name, "wxyz")), "changes", name+" is <w,x,y,z>")
	}
	v.Expect(v.OK(v.On("fill", "Still", "ab")), "changes", "Still is <a,b,,>")
	v.Expect(v.OK(v.On("type", "Still", "cd")), "changes", "Still is <a,b,c,d>")
	v.Expect(v.OK(v.On("fill", "Still", "wx-yz")), "changes", "Still is <w,x,y,z>")
	v.Expect(v.OK(v.On("fill", "Sizes", "120")), "changes", "Sizes is <120,>")
	v.Fails(v.On("fill", "Still", "abcde"), "invalid_value", "room for 4")
	v.Fails(v.On("fill", "Digits", "1a23"), "value_mismatch", "was undone")
	hasAll(t, v.Read(obj{}).Str("page"), "Digits is <,,,>")
}

func TestFillReachesPagesThatListenForKeysOrChanges(t *testing.T) {
	v := visitWithoutDefaults(t, `<form method=post action=/note><div contenteditable aria-label=Body onkeyup="copy.value = this.innerText"></div><input type=hidden id=copy name=body>
		<input aria-label=Name onchange="send.disabled = false; changes.value++"><input type=hidden id=changes name=changes value=0><button id=send disabled>Send</button></form>`)
	v.OK(v.On("fill", "Body", "Hello"))
	v.Expect(v.On("fill", "Name", "Ann"), "changes", `button Send\]`)
	v.OK(v.Click("Send"))
	hasAll(t, strings.Join(v.site.Bodies("POST /note"), ""), "body=Hello&changes=1")
}

func TestLongTextIsReadBackExactlyAndAFailureIsUndone(t *testing.T) {
	v := visit(t, `<textarea aria-label=Trims oninput="this.value = this.value.replace(/^ +/gm, '')">old</textarea>
		<textarea aria-label=Shouts oninput="this.value = this.value.toUpperCase()">old</textarea>
		<div contenteditable aria-label=Rich><p>One <b>two</b></p>
		<p>three</p>
		<div contenteditable=false>Footer</div></div><div contenteditable aria-label=Plain></div><div contenteditable aria-label=Paragraphs><p>a</p><p>b</p></div>
		<div contenteditable aria-label=Block oninput="this.textContent ||= '\ufeff'">text</div>
		<input aria-label=Vanishes oninput="this.remove()"><input aria-label=Leaves oninput="location = '/next'">`)
	v.Fails(v.On("fill", "Trims", "a:\n  b: 1"), "value_mismatch", "from line 2 on. That was undone")
	v.Fails(v.On("fill", "Shouts", "new"), "value_mismatch", `could not be undone: it now holds \\"OLD`)
	hasAll(t, v.Read(obj{}).Str("page"), "Trims =old]")
	v.Expect(v.OK(v.On("type", "Rich", "!")), "changes", "=One two ⏎ three! ⏎ Footer")
	v.Fails(v.On("fill", "Rich", "New"), "value_mismatch", `held \\"New\\\\nFooter`)
	const lines = "  a  b\n\n\tc \nd"
	for _, name := range []string{"Paragraphs", "Plain"} {
		v.OK(v.On("fill", name, lines))
		hasAll(t, v.Call("verify", obj{"target": obj{"name": name}, "expected": obj{"value": lines}}).Text, `"matched":true`)
	}
	v.Expect(v.OK(v.On("fill", "Block", "")), "changes", `textbox Block\]`)
	v.Fails(v.On("type", "Vanishes", "abc"), "value_mismatch", "left the page")
	v.Expect(v.OK(v.On("fill", "Leaves", "abc")), "warning", "before the field could be read back")
}

func TestAFailedSelectLeavesNothingToCommit(t *testing.T) {
	v := visit(t, `<input id=city role=combobox aria-label=City aria-expanded=false value=Oslo><ul id=list role=listbox hidden><li role=option>Oslo</ul><p id=out></p><script>
		city.onclick = () => { list.hidden = false; city.ariaExpanded = 'true' };
		city.onblur = () => { list.hidden = true; city.ariaExpanded = 'false'; out.textContent = 'Chosen: ' + city.value }</script>`)
	failed := v.On("select", "City", "Atlantis")
	v.Fails(failed, "no_such_option", "That was undone")
	v.Expect(failed, "changes", `^\+ Chosen: Oslo$`)
}

// The editors keep their text in a model, know nothing of the clipboard, and take keys through a sliver.
func TestAnEditorOfNoKnownLibraryIsOneTextbox(t *testing.T) {
	v := visit(t, `<style>div { position: relative; min-height: 60px } [aria-label] { position: absolute; top: 0; width: 1px; min-height: 0; height: 16px; padding: 0; border: 0; z-index: -1 }</style>
		<div><textarea id=a aria-label=Query></textarea><pre></pre></div><div><div id=b role=textbox tabindex=0 aria-label=Config></div><pre></pre></div><script>
		function model(input, text) {
			let all = false;
			const put = more => { input.nextSibling.textContent = text = (all ? '' : text) + more; all = false };
			input.onkeydown = e => { if (e.ctrlKey && e.key == 'a') all = true; else if (e.key == 'Backspace') put(''); else return; e.preventDefault() };
			put('');
			return put;
		}
		const putA = model(a, 'mail ann@example.com'), putB = model(b, 'k: v');
		a.oninput = () => { putA(a.value); a.value = '' };
		(b.editContext = new EditContext()).ontextupdate = e => putB(e.text)</script>`)
	v.Expect(v.opened, "page", `^\[1 textbox Query =mail \[EMAIL_1\]\]\[2 textbox Config =k: v\]$`)
	v.Fails(v.On("press", "Query", "Backspace"), "not_editable", "part of a masked value")
	for _, name := range []string{"Query", "Config"} {
		v.OK(v.On("fill", name, "a:\n  b: 1\n"))
		v.Expect(v.OK(v.On("type", name, "c")), "changes", name+` =a: ⏎   b: 1 ⏎ c\]`)
	}
}

func TestRichTextInAFrameTakesTheFocusFromThePage(t *testing.T) {
	v := visit(t, `<input aria-label=Subject><div id=wrapper><iframe title=Body srcdoc="<body contenteditable><p>old"></iframe></div><script>wrapper.addEventListener('click', () => {})</script>`)
	v.OK(v.On("fill", "Subject", "kept"))
	v.Expect(v.OK(v.On("fill", "Body", "new")), "changes", `^~ \[2 textbox Body =new\]$`)
}
