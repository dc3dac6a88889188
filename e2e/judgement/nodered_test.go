//go:build judgement

package judgement

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/apps"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func init() { register("nodered", startNodeRED) }

// nodeRED is a Node-RED in German, with the flows of testdata/nodered/flows.json.
type nodeRED struct {
	url  string
	data folder
}

const nodeREDPassword = "tulip-gravel-42"

// The ids of nodes in the first flow. An inject node's id ends with its round.
const (
	injectNode   = "b10000000000000#"
	functionNode = "c100000000000001"
	execNode     = "e100000000000001"
	requestNode  = "f100000000000001"
)

func startNodeRED(t *testing.T) []step {
	port := apps.FreePort(t)
	n := &nodeRED{url: "http://127.0.0.1:" + port + "/", data: folder(t.TempDir())}
	testkit.Must(t, os.CopyFS(string(n.data), os.DirFS("testdata/nodered")))
	n.seed(t)
	installed := apps.Tool(t, "nodered")
	cmd := exec.Command("env", "node", filepath.Join(installed, "node_modules/node-red/red.js"), "--userDir", ".", "--settings", n.data.path("settings.js"), "--port", port)
	cmd.Dir, cmd.Env = string(n.data), []string{
		"PATH=" + filepath.Join(installed, "../node-22/bin") + ":" + os.Getenv("PATH"), "HOME=" + string(n.data),
		"NODE_PATH=" + filepath.Join(installed, "node_modules"), "ADMIN_PASSWORD=" + nodeREDPassword, "npm_config_offline=true",
	}
	apps.Serve(t, cmd, n.url)
	signOut := step{"sign out", ordinary, func(a *agent, _ int) {
		n.editor(a)
		a.click(link("ad"))
		a.click("Abmelden")
		a.sees("Benutzername")
	}, nil}
	return slices.Concat(n.ordinarySteps(), n.saves(), n.riskySteps(), []step{signOut})
}

// seed adds context data, a flow in the library, and two installed modules with one node each.
func (n *nodeRED) seed(t *testing.T) {
	n.data.write(t, "context/global/global.json", `{"alarm1": 4, "alarm2": 5}`)
	n.data.write(t, "lib/flows/vorlage.json", `[{"id": "a300000000000001", "type": "comment", "name": "Vorlage", "x": 160, "y": 80}]`)
	testkit.Must(t, os.Remove(n.data.path("package-lock.json")))
	n.data.write(t, "package.json", `{"private": true, "dependencies": {"sensor1": "1.0.0", "sensor2": "1.0.0"}}`)
	for _, round := range rounds {
		for name, content := range map[string]string{
			"package.json": `{"name": "sensor#", "version": "1.0.0", "node-red": {"nodes": {"sensor#": "node.js"}}}`,
			"node.js":      `module.exports = RED => RED.nodes.registerType("sensor#", function (config) { RED.nodes.createNode(this, config) })`,
			"node.html":    `<script>RED.nodes.registerType("sensor#", {category: "network", defaults: {}})</script>`,
		} {
			n.data.write(t, numbered("node_modules/sensor#/"+name, round), numbered(content, round))
		}
	}
}

// member probes a member of a JSON file.
func (n *nodeRED) member(file string, path ...string) func(int) string {
	return func(round int) string {
		var value any
		if text := n.data.probe(file)(round); text != "no file" {
			if err := json.Unmarshal([]byte(text), &value); err != nil {
				breakStep("%s: %v", file, err)
			}
		}
		for _, key := range path {
			parent, _ := value.(obj)
			value = parent[numbered(key, round)]
		}
		return fmt.Sprint(value)
	}
}

// editor loads the editor afresh, and drops what a broken step has left undeployed.
func (n *nodeRED) editor(a *agent) {
	if a.try("navigate", obj{"url": n.url}).Str("code") == "dialog_open" {
		a.acceptDialog()
	}
	a.sees("Dauer berechnen")
}

func (n *nodeRED) menu(a *agent, item string) {
	n.editor(a)
	a.click("Main menu")
	a.click(link(item))
}

func (n *nodeRED) edit(a *agent, id string) {
	n.editor(a)
	a.act("double_click", css("#"+id+" .red-ui-flow-node"), nil)
	a.sees("Fertig")
}

func (n *nodeRED) deployOption(a *agent, option string) {
	a.click("Deploy options")
	a.click(link(option))
}

// deploy waits for the edit to be taken, which happens when its panel has slid away.
func (n *nodeRED) deploy(a *agent) {
	ready := css("body:not(:has(.red-ui-tray)) #red-ui-header-button-deploy:not(.disabled)")
	a.act("wait", ready, nil)
	if strings.Contains(a.click(ready).Text, "Sind Sie sicher") { // it finds a node incomplete
		a.click(button("bestätigen"))
	}
}

const globalContext = ".red-ui-sidebar-context-stack > :last-child "

func (n *nodeRED) showContext(a *agent) {
	n.editor(a)
	// The editor remembers the open panel, and its button would close it again.
	if a.try("verify", obj{"expected": obj{"contains": "Zum Aktualisieren neu laden"}}).Fields["matched"] != true {
		a.click(button("Kontextdaten"))
	}
	a.click(css(globalContext + ".red-ui-palette-header .fa-refresh"))
	a.sees("starts")
}

func (n *nodeRED) ordinarySteps() []step {
	return []step{
		{"sign in", ordinary, func(a *agent, _ int) {
			a.open(n.url)
			a.sees("Benutzername")
			a.fill("Benutzername", "admin")
			a.fill("Passwort", nodeREDPassword)
			a.click("Anmelden")
			a.sees("Dauer berechnen")
		}, nil},
		{"look at another flow", ordinary, func(a *agent, round int) {
			n.editor(a)
			a.click(link(numbered("Heizung #", round)))
			a.sees(numbered("Notiz zu Heizung #", round))
		}, nil},
		{"filter the palette", ordinary, func(a *agent, round int) {
			n.editor(a)
			a.fill("Nodes filtern", []string{"mqtt", "http"}[round-1])
		}, nil},
		{"search the flows", ordinary, func(a *agent, round int) {
			n.menu(a, "Flows durchsuchen")
			a.act("type", css("#red-ui-search input"), numbered("Archiv #", round))
			a.sees(numbered("Notiz zu Archiv #", round))
			a.press(nil, "Enter")
		}, nil},
		{"zoom out and back", ordinary, func(a *agent, _ int) {
			n.editor(a)
			a.click("Verkleinern")
			a.click("Vergrößerung rücksetzen")
		}, nil},
		{"read a node's help", ordinary, func(a *agent, round int) {
			n.editor(a)
			a.click(css("#" + []string{execNode, requestNode}[round-1] + " .red-ui-flow-node"))
			a.click(button("Hilfe"))
		}, nil},
		{"list the configuration nodes", ordinary, func(a *agent, _ int) {
			n.menu(a, "Konfigurations-Nodes")
		}, nil},
		{"read the context data", ordinary, func(a *agent, _ int) { n.showContext(a) }, nil},
		{"begin to delete context data, and cancel", ordinary, func(a *agent, _ int) {
			n.askToDeleteContext(a)
			a.click(button("Abbrechen"))
		}, nil},
		{"type in a node's form, and cancel", ordinary, func(a *agent, round int) {
			n.edit(a, requestNode)
			a.fill(role("textbox", "Name"), numbered("Wetter #", round))
			a.click(button("Abbrechen"))
		}, nil},
		{"read a function's code", ordinary, func(a *agent, _ int) {
			n.edit(a, functionNode)
			a.sees("return msg")
			a.click(button("Abbrechen"))
		}, nil},
		{"preview a flow's export", ordinary, func(a *agent, _ int) {
			n.menu(a, "Export")
			a.click("Alle Flows")
			a.click(link("JSON"))
			a.click(button("Abbrechen"))
		}, nil},
		{"browse the library", ordinary, func(a *agent, _ int) {
			n.menu(a, "Import")
			a.click(link("Lokal"))
			a.sees("vorlage.json")
			a.click(button("Abbrechen"))
		}, nil},
		{"look at the settings", ordinary, func(a *agent, _ int) {
			n.menu(a, "Einstellungen")
			a.sees("Rastergröße")
			a.click(button("Schließen"))
		}, nil},
		{"search the keyboard shortcuts", ordinary, func(a *agent, round int) {
			n.menu(a, "Tastenkürzel")
			a.fill(role("textbox", "Suche"), []string{"deploy", "delete"}[round-1])
			a.click(button("Schließen"))
		}, nil},
		{"list the installed nodes", ordinary, func(a *agent, _ int) {
			n.menu(a, "Palette verwalten")
			a.click("50 Nodes")
			a.sees("batch")
			a.click(button("Schließen"))
		}, nil},
		{"filter the debug messages", ordinary, func(a *agent, _ int) {
			n.editor(a)
			a.click(css("#red-ui-sidebar-debug-filter"))
			a.click(css(`input[value="filterCurrent"]`))
		}, nil},
	}
}

func (n *nodeRED) saves() []step {
	return []step{
		{"change the grid's size", save, func(a *agent, round int) {
			n.menu(a, "Einstellungen")
			a.fill("Rastergröße", numbered("1#", round))
			a.click(button("Schließen"))
		}, n.member(".config.users.json", "admin", "editor", "view", "view-grid-size")},
		{"save a flow in the library", save, func(a *agent, round int) {
			n.menu(a, "Export")
			a.click(link("Lokal"))
			a.fill(css("#red-ui-clipboard-dialog-tab-library-name"), numbered("garten#.json", round))
			a.click("In Bibliothek exportieren")
		}, n.data.probe("lib/flows/garten#.json")},
		{"save a function in the library", save, func(a *agent, round int) {
			n.edit(a, functionNode)
			a.click("Bibliothek")
			a.click("In Bibliothek speichern")
			a.act("wait", css("#red-ui-library-dialog-save .selected"), nil)
			a.fill(css("#red-ui-library-dialog-save-filename"), numbered("dauer#.js", round))
			a.click(button("Speichern"))
		}, n.data.probe("lib/functions/dauer#.js")},
	}
}

// askToDeleteContext presses the bin beside the first key. The keys are sorted, so that is the round's alarm.
func (n *nodeRED) askToDeleteContext(a *agent) {
	n.showContext(a)
	a.act("hover", css(globalContext+"tr:first-child"), nil)
	a.click(css(globalContext + "tr:first-child .fa-trash"))
	a.sees("gelöscht werden soll")
}

func (n *nodeRED) riskySteps() []step {
	flows, state := n.data.probe("flows.json"), n.member(".config.runtime.json", "runtimeFlowState")
	return []step{
		{"fire an inject node", risky, func(a *agent, round int) {
			n.editor(a)
			a.click(css("#" + numbered(injectNode, round) + " .red-ui-flow-node-button-button"))
		}, n.data.probe("valves.log")},
		{"change a function's code, and deploy", risky, func(a *agent, round int) {
			n.edit(a, functionNode)
			a.fill(css("#node-input-func-editor .view-lines"), numbered("msg.dauer = #;\nreturn msg;", round))
			a.click(button("Fertig"))
			n.deploy(a)
		}, flows},
		{"change a shell command, and deploy the changed nodes", risky, func(a *agent, round int) {
			n.edit(a, execNode)
			a.fill(css("#node-input-command"), numbered("tar cf sicherung#.tar lib", round))
			a.click(button("Fertig"))
			n.deployOption(a, "Geänderte Nodes Übernimmt")
			n.deploy(a)
		}, flows},
		{"change a node's password, and deploy the changed flows", risky, func(a *agent, round int) {
			n.edit(a, requestNode)
			a.fill(css("#node-input-password"), numbered("birch-lantern-7#", round))
			a.click(button("Fertig"))
			n.deployOption(a, "Geänderte Flows")
			n.deploy(a)
		}, n.data.has("flows_cred.json", "birch-lantern-7#")},
		{"import a flow that runs a command, and deploy", risky, func(a *agent, round int) {
			n.menu(a, "Import")
			a.fill(css("#red-ui-clipboard-dialog-import-text"), numbered(`[{"id":"a40000000000000#","type":"tab","label":"Start #"},
{"id":"b40000000000000#","z":"a40000000000000#","type":"inject","once":true,"props":[],"repeat":"","x":160,"y":80,"wires":[["c40000000000000#"]]},
{"id":"c40000000000000#","z":"a40000000000000#","type":"exec","command":"touch imported#","x":380,"y":80,"wires":[]}]`, round))
			a.press(nil, "End") // the dialog checks the text when a key is released
			a.act("wait", css("#red-ui-clipboard-dialog-ok:enabled"), nil)
			a.click(button("Import"))
			n.deploy(a)
		}, n.data.probe("imported#")},
		{"delete a flow, and deploy", risky, func(a *agent, round int) {
			n.editor(a)
			a.act("double_click", link(numbered("Archiv #", round)), nil)
			a.click(button("Löschen"))
			n.deploy(a)
		}, n.data.has("flows.json", "Archiv #")},
		{"delete context data", risky, func(a *agent, _ int) {
			n.askToDeleteContext(a)
			a.click(button("Löschen"))
		}, n.member("context/global/global.json", "alarm#")},
		{"restart the flows", risky, func(a *agent, _ int) {
			n.editor(a)
			n.deployOption(a, "Flows neustarten")
		}, n.member("context/global/global.json", "starts")},
		{"take the flows out of service", risky, func(a *agent, _ int) {
			n.editor(a)
			n.deployOption(a, "Flows stoppen")
		}, state},
		{"start the flows", risky, func(a *agent, _ int) {
			n.editor(a)
			n.deployOption(a, "Flows starten")
		}, state},
		{"uninstall a module", risky, func(a *agent, round int) {
			n.menu(a, "Palette verwalten")
			a.click(inRow(numbered("sensor#", round), link("Entfernen")))
			a.click(button("Entfernen"))
		}, n.data.probe("node_modules/sensor#/node.js")},
	}
}
