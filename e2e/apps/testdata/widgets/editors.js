// Makes the editor that the address names, with its usual aids turned on, and a button that posts its model's text.
const query = new URLSearchParams(location.search);
const readOnly = query.has("readonly");
const host = document.getElementById("host");

const makers = {
  async monaco(value) {
    await script("monaco-editor/min/vs/loader.js");
    window.require.config({ paths: { vs: "/node_modules/monaco-editor/min/vs" } });
    await new Promise((resolve) => window.require(["vs/editor/editor.main"], resolve));
    const editor = monaco.editor.create(host, { value, readOnly, language: "yaml", wordWrap: "on", editContext: !query.has("textarea") });
    return () => editor.getValue();
  },
  async codemirror6(doc) {
    const { EditorView, basicSetup } = await import("codemirror");
    const { yaml } = await import("@codemirror/lang-yaml");
    const view = new EditorView({ doc, parent: host, extensions: [basicSetup, yaml(), EditorView.editable.of(!readOnly), EditorView.theme({ "&": { height: "300px" } })] });
    return () => view.state.doc.toString();
  },
  async codemirror5(value) {
    style("codemirror5/lib/codemirror.css");
    for (const file of ["lib/codemirror", "mode/yaml/yaml", "addon/edit/closebrackets"]) await script(`codemirror5/${file}.js`);
    const editor = CodeMirror(host, { value, readOnly, mode: "yaml", lineNumbers: true, autoCloseBrackets: true });
    return () => editor.getValue();
  },
  async ace(value) {
    for (const file of ["ace", "mode-yaml", "ext-language_tools"]) await script(`ace-builds/src-min-noconflict/${file}.js`);
    const editor = ace.edit(host, { value, readOnly, mode: "ace/mode/yaml", useWorker: false, enableLiveAutocompletion: true });
    return () => editor.getValue();
  },
  // A shell that knows one command, "count N".
  async xterm() {
    style("@xterm/xterm/css/xterm.css");
    await script("@xterm/xterm/lib/xterm.js");
    const terminal = new Terminal({ rows: 12 });
    terminal.open(host);
    if (query.has("painted")) {
      await script("@xterm/addon-webgl/lib/addon-webgl.js");
      terminal.loadAddon(new WebglAddon.WebglAddon());
    }
    let [line, keys] = ["", ""];
    terminal.onData((data) => {
      keys += data;
      const count = data === "\r" ? Number(line.split(" ")[1]) : 0;
      const output = Array.from({ length: count }, (_, i) => `\r\n  row ${i + 1} of ${count}`).join("");
      line = data < " " ? "" : line + data;
      terminal.write(data === "\x03" ? "^C\r\nInterrupted\r\n$ " : data === "\r" ? `${output}\r\n$ ` : data);
    });
    await new Promise((resolve) => terminal.write("Welcome, ops@example.com\r\n$ ", resolve));
    return () => keys;
  },
};

function script(path) {
  return new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), { src: `/node_modules/${path}`, onload, onerror })));
}

function style(path) {
  document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: `/node_modules/${path}` }));
}

const text = await makers[query.get("editor")](await (await fetch("/text")).text());
const save = Object.assign(document.createElement("button"), { textContent: "Save", onclick: () => fetch("/saved", { method: "POST", body: text() }) });
requestAnimationFrame(() => requestAnimationFrame(() => host.after(save)));
