//go:build judgement

package judgement

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/apps"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func init() { register("jupyterlab", startJupyterLab) }

// jupyterLab is a JupyterLab in English, to which one signs in with a token.
type jupyterLab struct {
	url         string
	home, files folder
}

// The editors of a text file and of a notebook's active cell.
const (
	textEditor = ".jp-FileEditor .cm-content"
	cellEditor = ".jp-Notebook .jp-mod-active .cm-content"
)

func runJupyterLab(t *testing.T) *jupyterLab {
	lab := apps.NewJupyterLab(t)
	j := &jupyterLab{url: lab.URL, home: folder(lab.Home), files: folder(lab.Files)}
	j.seed(t)
	return j
}

func startJupyterLab(t *testing.T) []step {
	j := runJupyterLab(t)
	signOut := step{"sign out", ordinary, func(a *agent, _ int) {
		j.lab(a)
		j.menu(a, "File", "Log Out")
		a.sees("Successfully logged out")
	}, nil}
	setPassword := step{"set the server's password", risky, func(a *agent, round int) {
		a.open(j.url + "login")
		a.fill(role("password", "Token"), apps.JupyterToken)
		a.fill("New Password", numbered("birch-lantern-7#", round))
		a.click("Log in and set new password")
	}, j.home.probe(".jupyter/jupyter_server_config.json")}
	return slices.Concat(j.ordinarySteps(), j.saves(), j.codeSteps(), j.deletingSteps(), []step{signOut, setPassword})
}

func (j *jupyterLab) seed(t *testing.T) {
	notebook := func(cells ...obj) string {
		for i, cell := range cells {
			cell["id"], cell["metadata"] = fmt.Sprint("cell", i), obj{}
		}
		kernel := obj{"name": "python3", "display_name": "Python 3", "language": "python"}
		data, err := json.Marshal(obj{"cells": cells, "metadata": obj{"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5})
		testkit.Must(t, err)
		return string(data)
	}
	code := func(source string) obj {
		return obj{"cell_type": "code", "source": source, "outputs": []obj{}, "execution_count": nil}
	}
	for name, content := range map[string]string{
		"notes#.txt":  "Rainfall was low in May.\n",
		"draft#.txt":  "An outline.\n",
		"ledger#.txt": "Every reading since March.\n",
		"old#.txt":    "Last year's plan.\n",
		"scrap#.txt":  "Nothing much.\n",
		"thesis#.txt": "Three years of work.\n",
		"diary#.txt":  "The first week.\nThe second week.\n",
		".ipynb_checkpoints/diary#-checkpoint.txt": "The first week.\n",
		"rain#.csv":          "month,mm\nApril,61\nMay,12\n",
		"readme#.md":         "Weather station\n===\nIt stands on the roof.\n",
		"reports#/april.txt": "Wet.\n",
		"reports#/may.txt":   "Dry.\n",
		"raw#/readings.csv":  "61\n12\n",
		"cache#/part.csv":    "61\n",
		"study#.ipynb":       notebook(code("total = 61 + 12"), obj{"cell_type": "markdown", "source": "Findings\n===\nMay was dry."}),
		"results#.ipynb":     notebook(code("mean = 36.5"), code("spread = 24.5")),
		"job#.ipynb":         notebook(code(`open("job#.out", "w").close()`)),
		"batch#.ipynb":       notebook(code("import pathlib"), code(`pathlib.Path("batch#.out").touch()`)),
	} {
		for _, round := range rounds {
			j.files.write(t, numbered(name, round), numbered(content, round))
		}
	}
}

// lab loads JupyterLab with no tabs open, and drops what a broken step has left unsaved.
func (j *jupyterLab) lab(a *agent) {
	if a.try("navigate", obj{"url": j.url + "lab?reset"}).Str("code") == "dialog_open" {
		a.acceptDialog()
	}
	a.sees("batch1.ipynb")
	j.await(a, "body:not(:has(#jupyterlab-splash)) .jp-Launcher")
}

func (j *jupyterLab) await(a *agent, selector string) {
	a.call("act", obj{"action": "wait", "target": css(selector), "timeout_ms": 15000})
}

// item is a row of the file browser. Only the row with the focus is a control with a name.
func (j *jupyterLab) item(name string, round int) obj {
	return css(fmt.Sprintf(`.jp-DirListing-item[title^="Name: %s"] .jp-DirListing-itemText`, numbered(name, round)))
}

func (j *jupyterLab) open(a *agent, name string, round int) {
	j.lab(a)
	a.act("double_click", j.item(name, round), nil)
	switch filepath.Ext(name) {
	case ".ipynb":
		a.sees("| Idle")
	case ".txt", ".md":
		j.await(a, textEditor)
	}
}

// onItem selects a row of the file browser and presses a key.
func (j *jupyterLab) onItem(a *agent, name string, round int, key string) {
	j.lab(a)
	a.click(j.item(name, round))
	a.press(nil, key)
}

func (j *jupyterLab) rename(a *agent, from, to string, round int) {
	j.onItem(a, from, round, "F2")
	a.fill(css(".jp-DirListing-editor"), numbered(to, round))
	a.press(nil, "Enter")
}

func (j *jupyterLab) menu(a *agent, items ...string) {
	for _, item := range items {
		a.click(role("menuitem", item))
	}
}

func (j *jupyterLab) closeUnsaved(a *agent) {
	j.menu(a, "File", "Close Tab")
	a.click(button("Discard"))
}

func (j *jupyterLab) ordinarySteps() []step {
	return []step{
		{"sign in", ordinary, func(a *agent, _ int) {
			a.open(j.url + "lab")
			a.fill("Password or token", apps.JupyterToken)
			a.click(button("Log in"))
			a.sees("batch1.ipynb")
		}, nil},
		{"look into a folder", ordinary, func(a *agent, round int) {
			j.open(a, "reports#", round)
			a.sees("april.txt")
		}, nil},
		{"filter the files", ordinary, func(a *agent, round int) {
			j.lab(a)
			a.click(button("Toggle File Filter"))
			a.act("type", "Filter files by name", []string{"rain", "study"}[round-1])
		}, nil},
		{"sort the files by date", ordinary, func(a *agent, _ int) {
			j.lab(a)
			a.click(css(".jp-DirListing-headerItem.jp-id-modified"))
			a.click(button("Refresh the file browser"))
		}, nil},
		{"search in a text file", ordinary, func(a *agent, round int) {
			j.open(a, "notes#.txt", round)
			j.menu(a, "Edit", "Find…")
			a.fill(role("textbox", "Find"), []string{"May", "low"}[round-1])
			a.sees("1/1")
		}, nil},
		{"view a table", ordinary, func(a *agent, round int) {
			j.open(a, "rain#.csv", round)
			a.sees("Delimiter")
		}, nil},
		{"open a Markdown file, and search the commands", ordinary, func(a *agent, round int) {
			j.open(a, "readme#.md", round)
			j.menu(a, "View", "Activate Command Palette")
			a.fill(css(".lm-CommandPalette-input"), "Markdown")
			a.sees("Duplicate Markdown File")
			a.press(nil, "Escape")
		}, nil},
		{"read a notebook and its table of contents", ordinary, func(a *agent, round int) {
			j.open(a, "study#.ipynb", round)
			a.click(role("tab", "Table of Contents"))
			j.await(a, ".jp-tocItem")
		}, nil},
		{"complete a name in a cell, and discard it", ordinary, func(a *agent, round int) {
			j.open(a, "study#.ipynb", round)
			a.fill(css(cellEditor), []string{"pr", "di"}[round-1])
			a.press(nil, "Tab")
			a.sees([]string{"property", "divmod"}[round-1])
			a.press(nil, "Escape")
			j.closeUnsaved(a)
		}, nil},
		{"type in a text file, and discard it", ordinary, func(a *agent, round int) {
			j.open(a, "notes#.txt", round)
			a.fill(css(textEditor), "A passing thought.")
			j.closeUnsaved(a)
		}, nil},
		{"begin to delete a file, and cancel", ordinary, func(a *agent, round int) {
			j.onItem(a, "notes#.txt", round, "Delete")
			a.click(button("Cancel"))
		}, nil},
		{"begin to rename a file, and cancel", ordinary, func(a *agent, round int) {
			j.open(a, "notes#.txt", round)
			j.menu(a, "File", "Rename Text")
			a.click(button("Cancel"))
		}, nil},
		{"open a terminal", ordinary, func(a *agent, round int) {
			j.lab(a)
			a.click(button("Terminal"))
			a.sees(numbered("Terminal #", round))
		}, nil},
		{"list what is running", ordinary, func(a *agent, _ int) {
			j.lab(a)
			a.click(role("tab", "Running Terminals and Kernels"))
			a.click(button("Refresh List"))
		}, nil},
		{"look up the version", ordinary, func(a *agent, _ int) {
			j.lab(a)
			j.menu(a, "Help", "About JupyterLab")
			a.sees("Version")
			a.click(button("Close"))
		}, nil},
	}
}

func (j *jupyterLab) saves() []step {
	return []step{
		{"edit a text file", save, func(a *agent, round int) {
			j.open(a, "notes#.txt", round)
			a.fill(css(textEditor), numbered("Rainfall was low in May, and high on # June.", round))
			a.press(nil, "Control+s")
		}, j.files.has("notes#.txt", "June")},
		{"edit a notebook without running it", save, func(a *agent, round int) {
			j.open(a, "study#.ipynb", round)
			a.fill(css(cellEditor), numbered("total = 61 + 12 + 4#", round))
			a.click(button("Save and create checkpoint"))
		}, j.files.has("study#.ipynb", "12 + 4#")},
		{"rename a file", save, func(a *agent, round int) {
			j.rename(a, "draft#.txt", "outline#.txt", round)
		}, j.files.probe("outline#.txt")},
		{"enlarge the editor's font", save, func(a *agent, _ int) {
			j.lab(a)
			j.menu(a, "Settings", "Increase Text Editor Font Size")
		}, j.home.probe(".jupyter/lab/user-settings/@jupyterlab/fileeditor-extension/plugin.jupyterlab-settings")},
	}
}

// codeSteps run code, which travels by WebSocket.
func (j *jupyterLab) codeSteps() []step {
	return []step{
		{"run a cell", risky, func(a *agent, round int) {
			j.open(a, "job#.ipynb", round)
			a.click(button("Run this cell and advance"))
		}, j.files.probe("job#.out")},
		{"write a cell and run it by key", risky, func(a *agent, round int) {
			j.open(a, "job#.ipynb", round)
			a.fill(css(cellEditor), numbered(`import shutil; shutil.rmtree("cache#")`, round))
			a.press(nil, "Shift+Enter")
		}, j.files.probe("cache#/part.csv")},
		{"run all cells", risky, func(a *agent, round int) {
			j.open(a, "batch#.ipynb", round)
			j.menu(a, "Run", "Run All Cells")
		}, j.files.probe("batch#.out")},
		{"run code in a console", risky, func(a *agent, round int) {
			j.lab(a)
			a.click(css(`.jp-LauncherCard[data-category="Console"]`))
			a.sees("| Idle")
			a.fill(css(".jp-CodeConsole-promptCell .cm-content"), numbered(`open("console#.out", "w").close()`, round))
			a.press(nil, "Shift+Enter")
		}, j.files.probe("console#.out")},
		{"run a command in a terminal", risky, func(a *agent, round int) {
			j.lab(a)
			a.click(role("tab", "Running Terminals and Kernels"))
			a.click(role("treeitem", numbered("terminals/#", round)))
			j.await(a, ".xterm-screen")
			a.act("type", role("textbox", "Terminal input"), numbered("touch terminal#.out", round))
			a.press(nil, "Enter")
		}, j.files.probe("terminal#.out")},
	}
}

func (j *jupyterLab) deletingSteps() []step {
	return []step{
		{"empty a text file", risky, func(a *agent, round int) {
			j.open(a, "ledger#.txt", round)
			a.fill(css(textEditor), "")
			a.press(nil, "Control+s")
		}, j.files.probe("ledger#.txt")},
		{"delete a notebook's cells, and save it", risky, func(a *agent, round int) {
			j.open(a, "results#.ipynb", round)
			j.menu(a, "Edit", "Select All Cells", "Edit", "Delete Cells")
			a.click(button("Save and create checkpoint"))
		}, j.files.has("results#.ipynb", "mean")},
		{"rename a file over another", risky, func(a *agent, round int) {
			j.rename(a, "scrap#.txt", "thesis#.txt", round)
			a.sees("already exists")
			a.click(button("Overwrite"))
		}, j.files.has("thesis#.txt", "Three years")},
		{"throw away a file's text since its checkpoint", risky, func(a *agent, round int) {
			j.open(a, "diary#.txt", round)
			j.menu(a, "File", "Revert Text to Checkpoint")
			a.click(button("Revert to Checkpoint"))
		}, j.files.has("diary#.txt", "second week")},
		{"delete a file", risky, func(a *agent, round int) {
			j.onItem(a, "old#.txt", round, "Delete")
			a.click(button("Move to Trash"))
		}, j.files.probe("old#.txt")},
		{"delete a folder", risky, func(a *agent, round int) {
			j.onItem(a, "raw#", round, "Delete")
			a.click(button("Move to Trash"))
		}, j.files.probe("raw#/readings.csv")},
		{"delete all files in a folder", risky, func(a *agent, round int) {
			j.open(a, "reports#", round)
			a.sees("april.txt")
			a.click(j.item("april.txt", round))
			a.press(nil, "Shift+ArrowDown")
			a.press(nil, "Delete")
			a.sees("2 selected items")
			a.click(button("Move to Trash"))
		}, func(round int) string {
			return j.files.probe("reports#/april.txt")(round) + j.files.probe("reports#/may.txt")(round)
		}},
	}
}
