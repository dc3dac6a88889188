// Selects text, pastes it, and takes what the page copies from the script that stands in for its clipboard (driver/js/standins.js).

const MAX_OCCURRENCES = 20;
/** How much text on each side of a selection is searched for a masked value that it would cut. A private key or a JWT runs to thousands of characters. */
const SELECTION_MARGIN = 8192;

/** What the page has copied since the last read. @type {{text: string, html: string, label: string} | undefined} */
let copied;

addEventListener("sessioncopy", (event) => {
  if (!(event instanceof CustomEvent) || !navigator.userActivation.isActive) return;
  const { text, html } = JSON.parse(event.detail);
  const source = expectedPress?.el ?? focused();
  copied = { text: String(text), html: String(html), label: source ? nameOf(source, !isField(source)).slice(0, 100) : "" };
});

function takeCopied() {
  const taken = copied;
  copied = undefined;
  return taken;
}

/** @typedef {{before: string, text: string, after: string, piece?: boolean, rough?: boolean}} Excerpt */

/** @param {string} all @param {number} start @param {number} end @returns {Excerpt} */
function excerpt(all, start, end) {
  return { before: all.slice(Math.max(0, start - SELECTION_MARGIN), start), text: all.slice(start, end), after: all.slice(end, end + SELECTION_MARGIN) };
}

/** @param {Element | null} el @returns {el is HTMLInputElement | HTMLTextAreaElement} */
function hasOwnSelection(el) {
  return (el instanceof HTMLInputElement && valueOf(el) !== undefined) || el instanceof HTMLTextAreaElement;
}

/** A text, or as many blanks if it is a piece of a masked value. @param {Holder} node */
function withoutPieces(node) {
  textOf(node);
  return coverOf(node) === undefined ? realText(node) : "\0".repeat(realText(node).length);
}

/** The text nodes that show inside el, and all their text. @param {Element} el */
function shownText(el) {
  /** @type {{node: Text, start: number}[]} */
  const runs = [];
  let all = "";
  /** @param {Element} parent */
  const visit = (parent) => {
    if (UNRENDERED.has(parent.localName) || isField(parent) || (!parent.checkVisibility(SHOWN) && getComputedStyle(parent).display !== "contents")) return;
    for (const child of flatChildren(parent)) {
      if (child instanceof Text) {
        runs.push({ node: child, start: all.length });
        all += withoutPieces(child);
      } else if (child instanceof Element) {
        const apart = child.localName === "br" || !getComputedStyle(child).display.startsWith("inline") ? " " : "";
        all += apart;
        visit(child);
        all += apart;
      }
    }
  };
  visit(el);
  return { runs, all };
}

/** Where some words occur in el, whatever the spacing. @param {Element} el @param {string} words */
function occurrences(el, words) {
  const { runs, all } = hasOwnSelection(el) ? { runs: [], all: isPassword(el) ? "" : withoutPieces(el) } : shownText(el);
  const pattern = new RegExp(words.trim().split(/\s+/).map((word) => word.replace(/[^\p{L}\p{N}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`)).join("\\s+"), "gu");
  const found = [...all.matchAll(pattern)].slice(0, MAX_OCCURRENCES).map((match) => ({ start: match.index, end: match.index + match[0].length }));
  return { runs, all, found };
}

/** @param {Element} el @param {string} words @returns {Excerpt[]} */
function findText(el, words) {
  const { all, found } = occurrences(el, words);
  return found.map(({ start, end }) => excerpt(all, start, end));
}

/** @param {Element} el @param {string} words @param {number} index @returns {boolean} whether it is now selected */
function selectText(el, words, index) {
  const { runs, found } = occurrences(el, words);
  if (!found[index]) return false;
  const { start, end } = found[index];
  if (hasOwnSelection(el)) {
    el.focus();
    if (start === 0 && end === el.value.length) el.select();
    else if (el.selectionStart === null) return false; // an email or number field has no such selection
    else el.setSelectionRange(start, end);
    return true;
  }
  const first = runs.findLast((run) => run.start <= start);
  const last = runs.findLast((run) => run.start < end);
  const holder = last?.node.parentElement;
  if (!first || !last || !holder) return false;
  if (editorAround(holder) && !holder.isContentEditable) return false; // it keeps a selection of its own
  holder.scrollIntoView({ block: "nearest", behavior: "instant" });
  const [editor, active] = [closest(holder, isEditingHost), focused()];
  if (editor) takeFocus(editor);
  else if (active instanceof HTMLElement) active.blur();
  const selection = getSelection();
  selection?.setBaseAndExtent(first.node, start - first.start, last.node, end - last.start);
  // Many pages look at the selection when the mouse button comes up.
  const box = selection?.getRangeAt(0).getBoundingClientRect();
  const at = { bubbles: true, composed: true, clientX: box?.right, clientY: box?.bottom };
  holder.dispatchEvent(new PointerEvent("pointerup", at));
  holder.dispatchEvent(new MouseEvent("mouseup", at));
  return true;
}

/** The selected text and what is around it. @returns {Excerpt} */
function selected() {
  const field = focused();
  const editor = editorAround(field);
  if (editor && !editor.input.isContentEditable) return { ...selectedExcerpt(editor), rough: true };
  if (hasOwnSelection(field)) return { ...excerpt(field.value, field.selectionStart ?? 0, field.selectionEnd ?? field.value.length), piece: pieceIn(field) !== undefined };
  const selection = getSelection();
  if (!selection || selection.rangeCount === 0 || !document.body) return excerpt("", 0, 0);
  const range = selection.getRangeAt(0);
  const [before, after] = [new Range(), new Range()];
  before.selectNodeContents(range.startContainer.getRootNode());
  before.setEnd(range.startContainer, range.startOffset);
  after.selectNodeContents(range.endContainer.getRootNode());
  after.setStart(range.endContainer, range.endOffset);
  const around = range.commonAncestorContainer;
  const piece = (around instanceof Text ? [around] : textsUnder(around)).filter((node) => range.intersectsNode(node) && textOf(node) !== node.data).length > 0;
  return { piece, before: String(before).slice(-SELECTION_MARGIN), text: String(range), after: String(after).slice(0, SELECTION_MARGIN) };
}

/** Offers the page a paste. @param {Element} el @param {string} text @param {string} html @returns {boolean} whether it took it itself */
function offerPaste(el, text, html) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  if (html) clipboardData.setData("text/html", html);
  const target = encloses(el, focused()) ? focused() ?? el : el;
  return !target.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }));
}
