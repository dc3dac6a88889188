// Finds code editors and terminals, and reads what they draw. They keep their text in a model, and take keys through an unseen field.

/**
 * @typedef {object} Layout where one library puts things
 * @property {string} input what takes the keys
 * @property {string} body what holds the drawn lines
 * @property {string} [panels] what else a person uses inside it
 * @property {(editor: Editor) => string[]} lines
 * @property {(editor: Editor) => boolean} hasMore whether it may hold lines that it has not drawn
 * @property {(editor: Editor) => boolean} [isExact] whether the drawn lines are the model's, byte for byte
 * @property {boolean} [terminal]
 */

/** @typedef {{root: HTMLElement, input: HTMLElement, body: HTMLElement, layout: Layout}} Editor */

/** The editors that reads have met, by their root. @type {WeakMap<Element, Editor>} */
const editors = new WeakMap();

/** See page.StatePartShown. */
const PART_SHOWN = "only part shown: get_state within gives all";
const PART_READABLE = "only part can be read: use get_visual and press PageDown";

/** @param {Element} el @param {string} css */
function partsOf(el, css) {
  return /** @type {HTMLElement[]} */ ([...el.querySelectorAll(css)]);
}

/** Lines that are placed by their style, in the order in which they show. @param {Element} body */
function placedLines(body) {
  return partsOf(body, ":scope > div").toSorted((a, b) => a.offsetTop - b.offsetTop);
}

/** The text of a drawn line, without what only decorates it. @param {Node} node @returns {string} */
function lineText(node) {
  if (!(node instanceof Element)) return node.nodeValue ?? "";
  if (node.matches(".cm-placeholder,.cm-ySelectionCaret,.ace_invisible_eol,.ace_ghost_text,.ghost-text-decoration")) return "";
  if (node.matches(".mtkw,.mtkz,.ace_invisible")) return " ".repeat(node.textContent?.replaceAll("\u200c", "").length ?? 0);
  return node.getAttribute("cm-text") ?? [...node.childNodes].map(lineText).join("");
}

/** @param {Element | null} el */
function overflows(el) {
  return el !== null && el.clientHeight > 0 && el.scrollHeight > el.clientHeight + 4;
}

/** The scroll bar that Monaco and xterm.js draw for themselves. @param {Element} root */
function sliderOf(root) {
  const [slider] = partsOf(root, ".scrollbar.vertical > .slider");
  return { scrolled: slider?.offsetTop > 0, short: slider?.offsetHeight < (slider?.parentElement?.offsetHeight ?? 0) };
}

/** Monaco draws each row of a wrapped line by itself. They are joined, so that masking finds a value that runs over. @param {Editor} editor */
function monacoLines({ root, body }) {
  const numberedRows = new Set(partsOf(root, ".margin-view-overlays .line-numbers").filter((el) => el.textContent).map((el) => el.parentElement?.offsetTop));
  const edge = (body.closest(".monaco-scrollable-element") ?? root).getBoundingClientRect().right - (partsOf(root, ".minimap")[0]?.offsetWidth ?? 0);
  /** @type {string[]} */
  const lines = [];
  let full = false;
  for (const row of placedLines(body)) {
    const text = lineText(row).replaceAll("\u00a0", " ");
    if (lines.length > 0 && (numberedRows.size > 0 ? !numberedRows.has(row.offsetTop) : full)) lines[lines.length - 1] += text.trimStart();
    else lines.push(text);
    full = Math.abs(edge - 16 - (row.firstElementChild?.getBoundingClientRect().right ?? 0)) < 16;
  }
  return lines;
}

/** By the class of the root. @type {Map<string, Layout>} */
const LAYOUTS = new Map(Object.entries(/** @type {Record<string, Layout>} */ ({
  "monaco-editor": {
    input: ":scope > .overflow-guard > :is(.native-edit-context, textarea.inputarea)", body: ".view-lines",
    panels: ":scope > :not(.overflow-guard), .find-widget.visible, .zone-widget",
    lines: monacoLines,
    hasMore: ({ root, body }) => (sliderOf(root).scrolled && placedLines(body)[0]?.offsetTop >= placedLines(body)[0]?.offsetHeight) ||
      body.querySelector(".inline-folded,.mtkoverflow") !== null || !body.firstChild ||
      (sliderOf(root).short && partsOf(body, ":scope > div").some((row) => row.getBoundingClientRect().bottom >= root.getBoundingClientRect().bottom - 1)),
  },
  "cm-editor": {
    input: ".cm-content", body: ".cm-content", panels: ":scope > :not(.cm-scroller, .cm-announced)",
    lines: ({ body }) => partsOf(body, ".cm-line").map(lineText),
    hasMore: ({ body }) => body.querySelector(".cm-gap,.cm-foldPlaceholder,:scope > div:not(.cm-line),.cm-line > span[contenteditable=false]:empty") !== null,
    isExact: ({ body }) => body.querySelector("[contenteditable=false]:not(.cm-placeholder)") === null,
  },
  CodeMirror: {
    input: ":scope > div > textarea, .CodeMirror-code[contenteditable]", body: ".CodeMirror-code", panels: ".CodeMirror-dialog",
    lines: ({ body }) => partsOf(body, "pre").map(lineText),
    hasMore: ({ root, body }) => body.querySelector(".CodeMirror-widget") !== null ||
      parseFloat(partsOf(root, ".CodeMirror-sizer")[0]?.style.minHeight) > (body.closest(".CodeMirror-lines")?.clientHeight ?? 0) + 8,
  },
  ace_editor: {
    input: ":scope:not(.ace_autocomplete) > .ace_text-input", body: ".ace_text-layer", panels: ".ace_search",
    lines: ({ body }) => placedLines(body).map((line) => {
      const rows = partsOf(line, ".ace_line");
      return rows.length > 0 ? rows.map((row, i) => (i > 0 ? lineText(row).trimStart() : lineText(row))).join("") : lineText(line);
    }),
    hasMore: ({ root, body }) => overflows(root.querySelector(".ace_scrollbar-v")) || body.querySelector(".ace_fold,.ace_inline_button") !== null || !body.firstChild,
  },
  xterm: {
    input: ".xterm-helper-textarea", body: ".xterm-screen", terminal: true,
    lines: (editor) => (isPainted(editor) ? [paintedText(editor) ?? ""] : partsOf(editor.body, ".xterm-rows > div").map((row) => lineText(row).replaceAll("\u00a0", " ").trimEnd())),
    hasMore: (editor) => sliderOf(editor.root).scrolled || overflows(editor.root.querySelector(".xterm-viewport")) || (isPainted(editor) && !canSample(editor)),
  },
})));

const LIBRARY_ROOT = new RegExp(`(?:^| )(${[...LAYOUTS.keys()].join("|")})(?: |$)`);

/** Any other editor. @type {Layout} */
const OWN_LAYOUT = {
  input: "", body: "",
  lines: ({ body, input }) => [writtenText(body, input) + (/\S\n$/.test(body.lastElementChild?.textContent ?? "") ? "\n" : "")],
  hasMore: ({ root }) => [root, ...root.children].some((el) => el.localName !== "textarea" && overflows(el) && el.scrollHeight > writtenHeight(el) + 40),
};

/** How tall the text inside an element is. @param {Element} el */
function writtenHeight(el) {
  const texts = textsUnder(el).filter((text) => /\S/.test(text.data));
  const range = new Range();
  if (texts.length > 0) {
    range.setStart(texts[0], 0);
    range.setEnd(texts[texts.length - 1], texts[texts.length - 1].length);
  }
  return range.getBoundingClientRect().height;
}

/** @param {Element | null} el */
function takesKeysUnseen(el) {
  return el !== null && (el.localName === "textarea" || Boolean(Reflect.get(el, "editContext")));
}

/** The field of an editor of no known library: a sliver that lies over the text, with no other control beside it. @param {HTMLElement} root */
function sliverIn(root) {
  if (root.childElementCount < 2 || root.childElementCount > 8) return null;
  let holder = root.firstElementChild;
  while (holder && !takesKeysUnseen(holder) && !takesKeysUnseen(holder.firstElementChild)) holder = holder.nextElementSibling;
  const input = /** @type {HTMLElement | null | undefined} */ (takesKeysUnseen(holder) ? holder : holder?.firstElementChild);
  if (!holder || !input || input.ariaHidden === "true" || !input.checkVisibility({ visibilityProperty: true })) return null;
  const [box, around, style] = [holder.getBoundingClientRect(), root.getBoundingClientRect(), getComputedStyle(holder)];
  const unseen = Math.min(box.width, box.height) <= 4 || (Number(style.opacity) < MIN_OPACITY && box.width < around.width / 2);
  const over = style.position === "absolute" && box.left >= around.left - 1 && box.left <= around.right && box.top >= around.top - 1 && box.top <= around.bottom;
  return unseen && over && root.querySelectorAll("a[href],button,input,select,textarea,iframe").length <= Number(input.localName === "textarea") ? input : null;
}

/** The editor whose root el is, if any. @param {Element} el @returns {Editor | null} */
function findEditor(el) {
  if (!/^(div|pre)$|-/.test(el.localName) || typeof el.className !== "string") return null;
  const root = /** @type {HTMLElement} */ (el);
  const layout = LAYOUTS.get(LIBRARY_ROOT.exec(el.className)?.[1] ?? "") ?? OWN_LAYOUT;
  const input = layout !== OWN_LAYOUT ? partsOf(el, layout.input)[0] : takesKeysUnseen(el) ? root : sliverIn(root);
  const body = input && (layout === OWN_LAYOUT ? root : partsOf(el, layout.body)[0]);
  return input && body ? { root, input, body, layout } : null;
}

/** The editor that a node is part of. Its panels are not. @param {Node | null} node */
function editorAround(node) {
  const root = closest(node, (el) => editors.has(el));
  const editor = root && editors.get(root);
  return editor && !panelsOf(editor).some((panel) => encloses(panel, node)) ? editor : undefined;
}

/** @param {Editor} editor */
function panelsOf({ root, layout }) {
  return layout.panels ? partsOf(root, layout.panels) : [];
}

/** @param {Editor} editor */
function drawnText(editor) {
  const text = editor.layout.lines(editor).join("\n");
  return editor.layout.terminal ? text.trimEnd() : text;
}

/** All of the text while a caller wants it, and otherwise what is drawn. @param {Editor} editor */
function editorValue(editor) {
  return askedTexts.get(editor.root) ?? drawnText(editor);
}

/** What the libraries call every editor, or add to its name. */
const STOCK_NAME = /^Editor content\b.*|[;.,]?\s*(Press Alt\+F1|Cursor at row|The editor is not accessible).*/;

/** @param {Editor} editor */
function editorName({ root, input, layout }) {
  // An editor often stands in for a hidden text area, which keeps the label.
  const replaced = [root.previousElementSibling, root.nextElementSibling, root.parentElement?.previousElementSibling].filter((el) => el?.localName === "textarea" && !el.checkVisibility());
  const wrapper = root.parentElement?.childElementCount === 1 ? root.parentElement : null;
  const names = [input, root, ...replaced, wrapper].map((el) => (el ? nameOf(el, false).replace(STOCK_NAME, "") : ""));
  return names.find(Boolean) ?? (layout.terminal ? "Terminal" : "Code editor");
}

/** @param {Editor} editor */
function isReadOnlyEditor({ root, input }) {
  return input.matches("[readonly],:disabled,[aria-readonly=true],[contenteditable=false]") || (root.matches(".monaco-editor") && input.ariaAutoComplete === "none");
}

/** What an editor changes in its root's facts. @param {Element} el */
function editorFacts(el) {
  const editor = editors.get(el);
  if (!editor) return {};
  const { terminal } = editor.layout;
  return {
    role: "textbox", name: editorName(editor).slice(0, MAX_CONTEXT), editor: terminal ? "terminal" : "code", editable: true,
    readonly: isReadOnlyEditor(editor), unfamiliar: editor.layout === OWN_LAYOUT,
  };
}

/**
 * Appends an editor as one control, and then its panels.
 * @param {Entry} entry @param {Editor} editor @param {Place} place @param {(() => unknown)[]} probes @param {Child[]} out @returns {null}
 */
function addEditor(entry, editor, place, probes, out) {
  const { root, body, layout } = editor;
  editors.set(root, editor);
  if (layout.terminal) for (const type of ["keydown", "beforeinput", "mousedown"]) root.addEventListener(type, noteOperated, true);
  const asked = askedTexts.get(root);
  const states = () => [
    layout.terminal && "terminal", isReadOnlyEditor(editor) && "readonly",
    typeof asked !== "string" && layout.hasMore(editor) && (asked === null ? PART_READABLE : PART_SHOWN),
  ].filter((state) => state !== false && state !== undefined);
  /** @type {PageNode} */
  const node = { n: entry.n, role: "textbox", tag: root.localName, editor: true, name: editorName(editor).slice(0, 4 * MAX_UNSEEN_NAME), states: states() };
  const inner = { ...place, itemDepth: 0 };
  if (!layout.terminal) {
    node.value = editorValue(editor);
    node.secret = isPassword(root) || undefined;
    if (!node.value) node.hint = squeeze(root.querySelector(".cm-placeholder,.CodeMirror-placeholder,.ace_placeholder")?.textContent) || undefined;
  } else if (typeof asked === "string" || isPainted(editor)) {
    node.c = [{ n: entryOf(body).n, c: [editorValue(editor).replaceAll(" ", KEPT)] }];
  } else {
    node.c = [];
    for (const rows of partsOf(body, ".xterm-rows")) walk(rows, inner, node.c);
  }
  probes.push(() => [states(), layout.terminal && isPainted(editor) && paintedText(editor)]);
  addNode(out, markControl(entry, node), false);
  for (const panel of panelsOf(editor)) walk(panel, inner, out);
  return null;
}
