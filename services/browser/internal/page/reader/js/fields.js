// Prepares fields for real keystrokes, and sets those that take none.

/** Input types whose value is picked from a widget. */
const PICKED = /^(date|time|datetime-local|month|week|color|range)$/;

/** A box of a row is at most this wide, unless it takes one character. */
const MAX_BOX_WIDTH = 80;

/** The field that was last made ready for input. @type {Element | null} */
let entered = null;
/** The row that is being typed into, and the box that got the last character. */
let typing = { boxes: /** @type {HTMLInputElement[]} */ ([]), last: /** @type {Element | null} */ (null) };

/** A frame's body is its active element even while another frame has the keyboard. @param {Element} el */
function hasFocus(el) {
  return encloses(el, focused()) && document.hasFocus();
}

/** Gives el the keyboard. @param {Element} el @returns {boolean} whether it has it */
function takeFocus(el) {
  const editor = editorAround(el);
  if (editor) editor.input.focus();
  else if (!hasFocus(el) && (el instanceof HTMLElement || el instanceof SVGElement)) el.focus();
  return encloses(editor?.input ?? el, focused());
}

/** @param {Element} el */
function dropFocus(el) {
  if (el instanceof HTMLElement) el.blur();
}

/** Selects all of a field's text, or with append puts the caret after it. @param {Element} el @param {boolean} append @returns {Promise<boolean>} false if a real key must do that */
async function placeCaret(el, append) {
  entered = el;
  const editor = editors.get(el);
  if (editor) return Boolean(editor.layout.terminal) || moveToEnd(editor, !append);
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) {
    if (!append) el.select();
    else if (el.selectionStart === null) return false;
    else el.setSelectionRange(el.value.length, el.value.length);
    return true;
  }
  if (append) getSelection()?.collapse(...endOfText(el));
  else if (el.lastElementChild?.matches("[contenteditable=false]")) getSelection()?.setBaseAndExtent(el, 0, ...endOfText(el)); // Chromium deletes no selection that ends there
  else getSelection()?.selectAllChildren(el);
  return true;
}

/** The place after the last thing that can be edited in el. Editors ignore a caret that is between their paragraphs. @param {Node} el @returns {[Node, number]} */
function endOfText(el) {
  const children = [...el.childNodes];
  const at = children.findLastIndex((child) => (child instanceof HTMLElement
    ? child.checkVisibility() && (child.isContentEditable || getComputedStyle(child).display.startsWith("inline"))
    : child instanceof Text && /[^\n]/.test(child.data) && (/\S/.test(child.data) || !child.previousSibling || !child.data.includes("\n"))));
  const last = children[at];
  if (last instanceof Text) return [last, last.length];
  if (last instanceof HTMLElement && last.isContentEditable && !last.matches("br,img,hr,input")) return endOfText(last);
  return [el, last instanceof HTMLBRElement ? at : at + 1];
}

/** Keeps hold of a field that is about to get input, in case the page removes it. @param {Element} el */
function remember(el) {
  entered = el;
}

/** The state in which the remembered field left the page; see reader.Facts. */
function lastState() {
  return entered && { tag: entered.localName, value: valueOf(entered), checked: checkedOf(entered) };
}

/** What the field that was last typed into held when it left the page, and what the field that has the focus holds now. */
function afterEntry() {
  return [entered, focused()].map((el) => (el ? valueOf(el) ?? el.textContent : "") ?? "");
}

/**
 * Sends the change event that leaving a field would, if a button may be waiting for it: an agent cannot leave a field by clicking a disabled button.
 * The browser's own event for the same value is then dropped. @param {Element} el
 */
function commitValue(el) {
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) || el !== focused() || roleOf(el) === "combobox" || el.hasAttribute("aria-autocomplete")) return;
  const root = /** @type {Document | ShadowRoot} */ (el.getRootNode());
  if (![...(el.form ?? root).querySelectorAll("button,input[type=submit],input[type=button],[role=button]")].some((button) => isDisabled(button) && button.checkVisibility())) return;
  const { value } = el;
  const until = new AbortController();
  root.addEventListener("change", (event) => {
    if (event.isTrusted && event.target === el && el.value === value) event.stopImmediatePropagation();
  }, { capture: true, signal: until.signal });
  for (const type of ["blur", "input"]) el.addEventListener(type, () => until.abort(), { signal: until.signal });
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

/** el and the boxes like it that follow it, as for a one-time code. @param {Element} el @returns {HTMLInputElement[]} */
function rowFrom(el) {
  if (!(el instanceof HTMLInputElement) || !/^(text|tel|number|password)$/.test(el.type)) return [];
  const own = el.getBoundingClientRect();
  if (el.maxLength !== 1 && own.width > MAX_BOX_WIDTH) return [];
  /** @param {HTMLInputElement} other */
  const alike = (other) => {
    const box = other.getBoundingClientRect();
    return el.maxLength === 1 ? other.maxLength === 1 : other.type === el.type && Math.abs(box.top - own.top) < 4 && Math.abs(box.width - own.width) < 2;
  };
  let row = [el];
  for (let group = flatParent(el), up = 0; group && up < 4; group = flatParent(group), up++) {
    const inputs = [...(shadowOf(group) ?? group).querySelectorAll("input")].filter((input) => input.checkVisibility());
    const after = inputs.includes(el) ? inputs.slice(inputs.indexOf(el)) : row;
    const end = after.findIndex((other) => !alike(other));
    row = end < 0 ? after : after.slice(0, end);
    if (end >= 0 || row.length >= 4 || group instanceof HTMLFormElement) break;
  }
  return row;
}

/** See reader.Facts. @param {Element} el */
function typingFacts(el) {
  if (/** @type {HTMLElement} */ (el).isContentEditable) {
    // Lexical and CKEditor drop line breaks that come among other text. ProseMirror would take one by itself for Enter.
    return { collapses: !/^(pre|break)/.test(getComputedStyle(el).whiteSpace), byLine: el.matches("[data-lexical-editor],.ck-editor__editable") };
  }
  const row = rowFrom(el);
  return row.length > 1 ? { row: row.map((box) => box.value) } : {};
}

/** @param {Element} el */
function beginRow(el) {
  entered = el;
  typing = { boxes: rowFrom(el), last: null };
}

/** Readies a box of the row for a character. @param {number} i which one, or -1 for the one that the page has moved to @returns {Promise<boolean>} whether one has the focus */
async function nextBox(i) {
  if (typing.last) await nextFrame();
  const wanted = typing.boxes[i];
  if (wanted?.isConnected) wanted.focus();
  const box = focused();
  const redrawn = typing.boxes.some((other) => !other.isConnected);
  if (!(box instanceof HTMLInputElement) || !(redrawn || (wanted ? box === wanted : typing.boxes.includes(box)))) return false;
  if (box !== typing.last || wanted) box.select();
  typing.last = box;
  return true;
}

/** @param {Element} el */
function announceChange(el) {
  el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

/**
 * Sets a date, colour or slider. A setter that the page put on the element does not exist in this world, so its framework sees a real change.
 * @param {Element} el @param {string} value @returns {boolean | null} null if the field takes keystrokes
 */
function pickValue(el, value) {
  if (!(el instanceof HTMLInputElement && PICKED.test(el.type))) return null;
  const before = el.value;
  el.value = value;
  if (el.value.toLowerCase() !== value.toLowerCase()) {
    el.value = before;
    return false;
  }
  announceChange(el);
  return true;
}

/** The options that the wanted texts name, by label and then by value; null for one that names none or several. @param {HTMLSelectElement} select @param {string[]} wanted */
function findOptions(select, wanted) {
  const options = [...select.options].filter((option) => !isDisabled(option) && !option.hidden);
  return wanted.map((text) => {
    const label = squeeze(text);
    /** @type {((option: HTMLOptionElement) => boolean)[]} */
    const tests = [(o) => squeeze(o.label) === label, (o) => o.value === text, (o) => squeeze(o.label).toLowerCase() === label.toLowerCase()];
    const found = tests.map((test) => options.filter(test)).find((matches) => matches.length > 0) ?? [];
    return new Set(found.map((option) => option.value)).size === 1 ? found[0] : null;
  });
}

/** See reader.Choices. @param {HTMLSelectElement} select @param {string[]} wanted */
function describeOptions(select, wanted) {
  return { found: findOptions(select, wanted).map((option) => option !== null), multiple: select.multiple, options: optionsOf(select) };
}

/** @param {HTMLSelectElement} select @param {string[]} wanted @returns {string} the value that it should now show */
function chooseOptions(select, wanted) {
  const chosen = new Set(findOptions(select, wanted));
  if (chosen.has(null)) throw new Error("an option has gone");
  remember(select);
  select.focus();
  for (const option of select.options) if (select.multiple || chosen.has(option)) option.selected = chosen.has(option);
  const value = valueOf(select) ?? "";
  announceChange(select);
  return value;
}
