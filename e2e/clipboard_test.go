package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestASessionHasAClipboardOfItsOwn(t *testing.T) {
	v := visit(t, `<button onclick="navigator.clipboard.writeText('board-42').then(() => say('copied'))">Copy link</button>
		<button onclick="old.select(); say(document.execCommand('copy'))">Copy address</button><input id=old aria-label=Old value="ada@example.com">
		<button onclick="navigator.clipboard.readText().then(say, e => say(e.name))">Read</button><input aria-label=Message>`+withSay,
		rig.Routes{"/other": rig.HTML(`<input aria-label=Message>`)})
	v.Expect(v.On("paste", "Message", nil), "code", "^empty_clipboard$")
	v.Expect(v.Click("Copy link"), "changes", "<copied>")
	hasAll(t, v.Call("inspect", obj{"what": "clipboard"}).Text, `"text":"board-42"`)
	v.Expect(v.OK(v.On("paste", "Message", nil)), "changes", "Message =board-42")
	v.Expect(v.Click("Read"), "changes", "<board-42>")

	v.Expect(v.Click("Copy address"), "changes", "<true>")
	hasAll(t, v.Call("inspect", obj{"what": "clipboard"}).Text, `"text":"[EMAIL_1]"`)
	v.OK(v.Call("navigate", obj{"url": v.site.URL + "/?again"}))
	v.Expect(v.Click("Read"), "changes", "<NotAllowedError>")
	v.Expect(v.OK(v.On("press", "Message", "Control+v")), "changes", `Message =\[EMAIL_1\]`)
	v.OK(v.Call("navigate", obj{"url": v.site.CrossSiteURL() + "/other"}))
	v.Expect(v.On("paste", "Message", nil), "rule_id", "leaving")
	lacks(t, "the results and the log", v.Transcript()+v.Run("audit", "export"), "ada@example.com")

	other := v.OK(v.Call("session", obj{"op": "open"})).Str("session")
	v.OK(v.Call("navigate", obj{"url": v.site.URL, "session": other}))
	v.Expect(v.Act(obj{"action": "paste", "target": obj{"name": "Message"}, "session": other}), "code", "^empty_clipboard$")
}

func TestSelectedTextIsCopiedCutAndFormatted(t *testing.T) {
	v := visit(t, `<p>The quick <i>brown</i>
		fox, and the fox.</p><textarea aria-label=Notes>one two three</textarea><div contenteditable aria-label=Body>Some bold words</div><input aria-label=To>`+withSay+`
		<script>onmouseup = () => say(getSelection())</script>`)
	v.Expect(v.Act(obj{"action": "select_text", "value": "fox"}), "code", "^ambiguous_target$")
	v.Expect(v.Act(obj{"action": "select_text", "value": "quick brown fox"}), "changes", "<quick brown fox>")
	v.OK(v.Act(obj{"action": "press", "value": "Control+c"}))
	v.Expect(v.On("paste", "To", nil), "changes", "To =quick brown fox")

	v.OK(v.On("select_text", "Notes", "two"))
	v.Expect(v.Act(obj{"action": "press", "value": "Control+x"}), "changes", "Notes =one +three")
	hasAll(t, v.Call("inspect", obj{"what": "clipboard"}).Text, `"text":"two"`)

	v.OK(v.On("select_text", "Body", "bold"))
	v.OK(v.Act(obj{"action": "press", "value": "Control+b"}))
	hasAll(t, v.Call("extract", obj{"inline": obj{"selector": "[contenteditable] b"}}).Text, "bold")
}

func TestNoPartOfAMaskedValueReachesTheClipboard(t *testing.T) {
	v := visit(t, `<p id=card style="width:max-content">4111 1111 1111 1111</p><input type=password aria-label=Password value=tulip-gravel>
		<button onclick="navigator.clipboard.writeText('f3a9c1e07b5d4268a0c4e6f8b1d3957a2c4e6081')">Copy token</button>`)
	for _, guess := range []string{"4111", "4111 1111 1111 1111", "5555"} {
		v.Expect(v.Act(obj{"action": "select_text", "value": guess}), "code", "^not_found$")
	}
	v.OK(v.Act(obj{"action": "double_click", "target": obj{"css": "#card"}, "at": []int{8, 8}}))
	v.Expect(v.Act(obj{"action": "press", "value": "Control+c"}), "message", "part of a masked value")
	v.OK(v.On("press", "Password", "Tab"))
	v.Click("Copy token")
	hasAll(t, v.Call("inspect", obj{"what": "clipboard"}).Text, `"text":"[`)
	lacks(t, "the results", v.Transcript(), "4111", "f3a9c1e0", "tulip")
}

func TestUploadAnswersTheFileSystemPicker(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	file := home.Write("uploads/notes.txt", "Three lines")
	v := visitFrom(home.Config(fmt.Sprintf("[files]\nupload_dirs = [%q]\n", filepath.Dir(file))), `<button onclick="showOpenFilePicker().then(async ([h]) => say(h.name, await (await h.getFile()).text()))">Open</button>`+withSay)
	v.Expect(v.OK(v.On("upload", "Open", "notes.txt")), "changes", "<notes.txt Three lines>")
}
