// Runs in each document's own world before its scripts, and stands in for two things that would reach the machine:
// its clipboard, and its file dialog. It holds nothing that the page does not have.
(() => {
  /** What this document last copied or was pasted. The rest of the session's clipboard is not a page's to read. @type {{text: string, html: string} | null} */
  let latest = null;
  const refusal = () => new DOMException("Permission denied.", "NotAllowedError");

  /** @param {string} text @param {string} html */
  const copy = (text, html) => {
    latest = { text, html };
    dispatchEvent(new CustomEvent("sessioncopy", { detail: JSON.stringify(latest) }));
  };

  /** @param {DataTransfer} data @returns {[string, string]} */
  const contents = (data) => [data.getData("text/plain"), data.getData("text/html")];

  /** @returns {[string, string]} the selection as text and as HTML */
  const selection = () => {
    let field = document.activeElement;
    while (field?.shadowRoot?.activeElement) field = field.shadowRoot.activeElement;
    const range = getSelection();
    if (field instanceof HTMLInputElement && field.type === "password") return ["", ""];
    if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement || !range?.rangeCount) return [String(range), ""];
    const holder = document.createElement("div");
    holder.append(range.getRangeAt(0).cloneContents());
    return [String(range), holder.innerHTML];
  };

  /** Replaces the browser's event with one whose data stays here. @param {ClipboardEvent} event */
  const intercept = (event) => {
    if (!event.isTrusted) {
      const [text, html] = event.type === "paste" && event.clipboardData ? contents(event.clipboardData) : ["", ""];
      if (text) latest = { text, html };
      return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.type === "paste") return;
    const clipboardData = new DataTransfer();
    const byDefault = event.composedPath()[0].dispatchEvent(new ClipboardEvent(event.type, { clipboardData, bubbles: true, cancelable: true, composed: true }));
    const [text, html] = byDefault ? selection() : contents(clipboardData);
    if (text || html) copy(text, html);
    if (byDefault && text && event.type === "cut") queueMicrotask(() => document.execCommand("delete"));
  };
  for (const type of /** @type {const} */ (["copy", "cut", "paste"])) addEventListener(type, /** @type {EventListener} */ (intercept), true);

  /** Gives a method another body, and leaves it looking as it did. @param {any} owner @param {string} name @param {(...args: any[]) => unknown} body */
  const replace = (owner, name, body) => {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply: (_, __, args) => body(...args) });
  };
  const needGesture = () => {
    if (!navigator.userActivation.isActive) throw refusal();
  };
  const pasted = () => {
    if (!latest) throw refusal();
    return latest;
  };
  const clipboard = globalThis.Clipboard?.prototype;
  replace(clipboard, "writeText", async (text) => {
    needGesture();
    copy(String(text), "");
  });
  replace(clipboard, "write", async (/** @type {ClipboardItem[]} */ [item]) => {
    needGesture();
    const [text, html] = await Promise.all(["text/plain", "text/html"].map(async (type) => item.types.includes(type) ? (await item.getType(type)).text() : ""));
    copy(text, html);
  });
  replace(clipboard, "readText", async () => pasted().text);
  replace(clipboard, "read", async () => {
    const { text, html } = pasted();
    return [new ClipboardItem(html ? { "text/plain": text, "text/html": html } : { "text/plain": text })];
  });

  /** A handle that can be read and not written. @param {File} file */
  const handleOf = (file) => {
    /** @param {{mode?: string}} [wanted] */
    const permission = async (wanted) => wanted?.mode === "readwrite" ? "denied" : "granted";
    const members = { kind: "file", name: file.name, getFile: async () => file, queryPermission: permission, requestPermission: permission, createWritable: () => Promise.reject(refusal()) };
    return Object.create(FileSystemFileHandle.prototype, Object.getOwnPropertyDescriptors(members));
  };
  // The debugger can answer an input's chooser, and only cancel this one.
  replace(globalThis, "showOpenFilePicker", (options) => new Promise((resolve) => {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: Boolean(options?.multiple) });
    input.addEventListener("change", () => resolve([...input.files ?? []].map(handleOf)));
    input.click();
  }));
})();
