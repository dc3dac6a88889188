// Gets at the text that an editor or a terminal has not drawn, as a person would: it selects the text and copies it.
// The copy is an event of our own, so it reaches no clipboard.

const MAX_ASKED_EDITORS = 20;
/** How far back a terminal is read, in screens. */
const MAX_SCREENS = 200;
/** The caret and the selection are put back by arrow keys, over at most this many characters. */
const MAX_CARET_STEPS = 2000;

const ON_MAC = navigator.platform.startsWith("Mac");
const KEY_CODES = { PageUp: 33, PageDown: 34, End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, a: 65 };

/** What editors have given for the read that is under way; null for one that gave nothing. @type {Map<Element, string | null>} */
const askedTexts = new Map();
/** What each painted terminal last showed. @type {WeakMap<Element, string>} */
const samples = new WeakMap();

/** The terminals that have had input through the gate. No other is read by selecting its screen. @type {WeakSet<Element>} */
const operated = new WeakSet();

/** @param {Event} event */
function noteOperated(event) {
  if (event.isTrusted && event.currentTarget instanceof Element) operated.add(event.currentTarget);
}

/** @param {Element} input @param {keyof KEY_CODES} key @param {KeyboardEventInit} [held] @returns {boolean} whether the page took it */
function offerKey(input, key, held) {
  const init = { key, code: key === "a" ? "KeyA" : key, keyCode: KEY_CODES[key], which: KEY_CODES[key], bubbles: true, cancelable: true, composed: true, ...held };
  const taken = !input.dispatchEvent(new KeyboardEvent("keydown", init));
  input.dispatchEvent(new KeyboardEvent("keyup", init));
  return taken;
}

/** @param {Element} input @returns {string | null} what a copy would give; null if the page leaves that to the browser */
function offerCopy(input) {
  const clipboardData = new DataTransfer();
  return input.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, cancelable: true, composed: true })) ? null : clipboardData.getData("text/plain");
}

/** What is selected in an editor. With nothing selected, many give the caret's line. @param {Editor} editor */
function selectedIn({ input }) {
  const text = offerCopy(input);
  return text === null && input instanceof HTMLTextAreaElement ? input.value.slice(input.selectionStart, input.selectionEnd) : text ?? "";
}

/** An editor's selection, among the drawn text around it. @param {Editor} editor @returns {Excerpt} */
function selectedExcerpt(editor) {
  const [text, drawn] = [selectedIn(editor), drawnText(editor)];
  const start = drawn.indexOf(text);
  return start < 0 ? excerpt(text, 0, text.length) : excerpt(drawn, start, start + text.length);
}

/**
 * Moves the caret to one end of the text. Control+A would do for most editors, but their Vim and Emacs modes give it other meanings.
 * @param {Editor} editor @param {boolean} end @param {boolean} shiftKey @returns {Promise<boolean>} whether the editor knows how
 */
async function moveToEdge({ input }, end, shiftKey) {
  const taken = ON_MAC ? offerKey(input, end ? "ArrowDown" : "ArrowUp", { metaKey: true, shiftKey }) : offerKey(input, end ? "End" : "Home", { ctrlKey: true, shiftKey });
  const selection = getSelection();
  if (taken || !selection || !input.hasAttribute("contenteditable")) return taken;
  if (shiftKey && encloses(input, selection.anchorNode)) selection.extend(input, end ? input.childNodes.length : 0);
  else selection.collapse(input, end ? input.childNodes.length : 0);
  await nextFrame();
  return true;
}

/** Whether an editor's keys move its caret. Some pass on a key that would move it nowhere. @param {Editor} editor @param {boolean} select all of the text; otherwise the caret is left at the end */
async function moveToEnd(editor, select) {
  const started = select && await moveToEdge(editor, false, false);
  return await moveToEdge(editor, true, select) || started;
}

/** All of the text of an editor that has the focus, or null if it will not say. The caret ends after it. @param {Editor} editor */
async function copyAll(editor) {
  const { input, layout } = editor;
  if (!await moveToEnd(editor, true) && (offerCopy(input) === null || !offerKey(input, "a", ON_MAC ? { metaKey: true } : { ctrlKey: true }))) return null;
  const text = selectedIn(editor);
  if (!await moveToEnd(editor, false)) offerKey(input, "ArrowRight");
  await nextFrame();
  // An empty editor copies its one empty line.
  if (/^(\r?\n)?$/.test(text) && layout.lines(editor).length <= 1) return drawnText(editor) === "" ? "" : null;
  return text || null;
}

/** How many presses of an arrow key pass over a text; Infinity if they are too many. @param {string} text */
function stepsOver(text) {
  return text.length > MAX_CARET_STEPS ? Infinity : [...new Intl.Segmenter().segment(text)].length;
}

/** @param {Editor} editor @param {number} steps @param {boolean} forward @param {boolean} shiftKey */
async function stepCaret({ input }, steps, forward, shiftKey) {
  for (let i = 0; i < steps; i++) {
    if (!offerKey(input, forward ? "ArrowRight" : "ArrowLeft", { shiftKey }) && input.hasAttribute("contenteditable")) {
      getSelection()?.modify(shiftKey ? "extend" : "move", forward ? "forward" : "backward", "character");
    }
  }
  if (steps > 0) await nextFrame();
}

/** Whether text is selected in an editor. A copy cannot tell, since many then give the caret's line. @param {Editor} editor */
function hasSelection({ root, input }) {
  const selection = getSelection();
  return partsOf(root, ".selected-text,.cm-selectionBackground,.CodeMirror-selected,.ace_selection").some((el) => el.checkVisibility()) ||
    (input.hasAttribute("contenteditable") && selection?.isCollapsed === false && encloses(input, selection.anchorNode));
}

/** copyAll, but the selection stays: the text is copied from its anchor to each end. @param {Editor} editor */
async function copyAroundCaret(editor) {
  if (editor.layout === OWN_LAYOUT) return copyAll(editor);
  const selected = hasSelection(editor) ? selectedIn(editor) : "";
  // A step to the right lengthens a selection that runs forward, unless it runs to the end.
  await stepCaret(editor, Number(selected !== ""), true, true);
  const growth = selected !== "" && hasSelection(editor) ? selectedIn(editor).length - selected.length : -1;
  if (growth !== 0 && stepsOver(selected) === Infinity) {
    await stepCaret(editor, 1, false, true);
    return null;
  }
  const halves = [];
  for (const end of [false, true]) halves.push(await moveToEdge(editor, end, true) ? selectedIn(editor) : "");
  const [before, after] = halves;
  let text = null;
  if (halves.every((half) => /\n./s.test(half)) && offerKey(editor.input, "ArrowLeft")) {
    text = before + after;
  } else {
    // A half of one line may be an empty selection's line instead.
    text = await copyAll(editor);
    const forward = before.length < after.length;
    if (text !== before && forward) await moveToEdge(editor, false, false);
    const steps = text === before + after ? stepsOver(forward ? before : after) : 0;
    if (steps < Infinity) await stepCaret(editor, steps, forward, false);
  }
  if (growth === 0) await moveToEdge(editor, true, true);
  else await stepCaret(editor, stepsOver(selected), growth > 0, true);
  return text;
}

/** Whether the drawn text is all of the text, exactly. @param {Editor} editor */
function drawsAll(editor) {
  return Boolean(editor.layout.isExact?.(editor)) && !editor.layout.hasMore(editor);
}

/** The whole text of the editor el, which has the focus; null if there is no telling. @param {Element} el */
async function wholeText(el) {
  const editor = editors.get(el);
  if (!editor) return null;
  return (drawsAll(editor) ? null : await copyAll(editor)) ?? (editor.layout.hasMore(editor) ? null : drawnText(editor));
}

/** Whether a terminal draws on a canvas. @param {Editor} editor */
function isPainted({ body }) {
  return body.querySelector(".xterm-rows") === null;
}

/** Whether a terminal's screen can be copied with nothing disturbed: it has the focus, and nothing is selected. @param {Editor} editor */
function canSample({ root, input }) {
  return operated.has(root) && focused() === input && !offerCopy(root) && takesSelection(root);
}

/** A program in a terminal can ask for the mouse. Shift then still selects, except on a Mac. @param {Element} root */
function takesSelection(root) {
  return !ON_MAC || !root.matches(".enable-mouse-events");
}

/** @param {Editor} editor */
function paintedText(editor) {
  if (canSample(editor)) samples.set(editor.root, copyScreens(editor, 0) ?? "");
  return samples.get(editor.root);
}

/** Drags over a terminal's screen, and some before it, and copies that. @param {Editor} editor @param {number} earlier */
function copyScreens({ root, input, body }, earlier) {
  if (!takesSelection(root)) return null;
  /** @param {EventTarget} target @param {string} type @param {boolean} atEnd */
  const mouse = (target, type, atEnd) => {
    const { left, top, right, bottom } = body.getBoundingClientRect();
    const [clientX, clientY] = atEnd ? [right - 1, bottom - 1] : [left + 1, top + 1];
    target.dispatchEvent(new MouseEvent(type, { clientX, clientY, detail: 1, buttons: 1, cancelable: true, shiftKey: root.matches(".enable-mouse-events"), view: window }));
  };
  /** @param {"PageUp" | "PageDown"} key */
  const turn = (key) => {
    for (let i = 0; i < earlier; i++) offerKey(input, key, { shiftKey: true, bubbles: false });
  };
  const sessionCopy = copied; // some terminals copy whatever is selected
  turn("PageUp");
  mouse(root, "mousedown", false);
  turn("PageDown");
  mouse(document, "mousemove", true);
  const text = offerCopy(root);
  // A click drops the selection. Control+C would otherwise copy it, and interrupt nothing.
  mouse(root, "mousedown", false);
  mouse(document, "mouseup", false);
  copied = sessionCopy;
  return text?.replaceAll("\r\n", "\n").replace(/ +$/gm, "").trimEnd() ?? null;
}

/** An editor's whole text, with the focus and the page's scrolling left as they were. @param {Editor} editor */
async function copyUndisturbed(editor) {
  const { root, input, layout } = editor;
  const active = focused();
  const range = getSelection()?.rangeCount ? getSelection()?.getRangeAt(0).cloneRange() : undefined;
  /** @type {[Element, number, number][]} */
  const scrolls = [];
  for (let el = flatParent(editor.body); el; el = flatParent(el)) scrolls.push([el, el.scrollLeft, el.scrollTop]);
  input.focus({ preventScroll: true });
  let text = null;
  if (layout.terminal) {
    text = copyScreens(editor, MAX_SCREENS);
    if (isPainted(editor)) paintedText(editor);
  } else if (focused() === input || isReadOnlyEditor(editor)) {
    // One that cannot have the focus follows the document's selection.
    if (focused() !== input) getSelection()?.collapse(input);
    await nextFrame();
    text = await copyAroundCaret(editor);
  }
  await nextFrame();
  if (!encloses(root, active)) {
    input.blur();
    getSelection()?.removeAllRanges();
    if (range && !hasOwnSelection(active)) getSelection()?.addRange(range);
  }
  if (active instanceof HTMLElement && active !== document.body) active.focus({ preventScroll: true });
  for (const [el, left, top] of scrolls) el.scrollTo({ left, top, behavior: "instant" });
  return text === null || text.length > MAX_TEXT ? null : text;
}

/** Has reads give the whole text of the editor el, until forgetAsked. @param {Element} el */
async function askEditor(el) {
  const editor = editors.get(el);
  if (!editor) return;
  operated.add(el);
  askedTexts.set(el, await copyUndisturbed(editor));
  touch(el, true);
}

/**
 * Finds the editors in or around el whose whole text takes askEditor. Until then, each counts as one that gave nothing.
 * @param {Element} el @returns {{n: number, editors: number[]}} n is the editor that el is part of, or else el
 */
function editorsToAsk(el) {
  const around = editorAround(el);
  const inside = around ? [around] : [...entries.keys()].flatMap((root) => (entries.get(root)?.control && editors.has(root) && encloses(el, root) ? editors.get(root) ?? [] : []));
  const toAsk = [];
  for (const editor of inside) {
    if (askedTexts.has(editor.root) || askedTexts.size >= MAX_ASKED_EDITORS) continue;
    askedTexts.set(editor.root, drawsAll(editor) ? drawnText(editor) : null);
    if (!drawsAll(editor)) toAsk.push(entryOf(editor.root).n);
    touch(editor.root, true);
  }
  return { n: orItsEditor(el), editors: toAsk };
}

/** @param {Element} el */
function orItsEditor(el) {
  return entryOf(editorAround(el)?.root ?? el).n;
}

function forgetAsked() {
  for (const root of askedTexts.keys()) touch(root, true);
  askedTexts.clear();
}

/** The editors of which the current extraction has taken only what is drawn. @type {Set<Element>} */
const extractedEditors = new Set();

/** The editor that el stands for as a whole: el is its field or holds all its lines, or is a bare wrapper. @param {Element} el */
function editorFor(el) {
  let inner = el;
  while (!editors.has(inner) && inner.firstElementChild && inner.childElementCount === 1 && ![...inner.childNodes].some((node) => node instanceof Text && /\S/.test(node.data))) inner = inner.firstElementChild;
  const editor = editorAround(inner);
  return editor && (el === editor.input || encloses(el, editor.body)) && showingOf(editor.root)?.seen ? editor : undefined;
}

/** @param {Editor} editor */
function extractEditor(editor) {
  if (typeof askedTexts.get(editor.root) !== "string" && !drawsAll(editor) && (!askedTexts.has(editor.root) || editor.layout.hasMore(editor))) extractedEditors.add(editor.root);
  const text = editorValue(editor);
  extracting.text -= text.length;
  return text;
}
