// Prepares fields for real keystrokes, and sets those that take none.

/** Input types whose value is picked from a widget. */
const PICKED = /^(date|time|datetime-local|month|week|color|range)$/;

/** Gives el the keyboard. @param {Element} el @returns {boolean} whether it has it */
function takeFocus(el) {
  if (!encloses(el, focused()) && (el instanceof HTMLElement || el instanceof SVGElement)) el.focus();
  return encloses(el, focused());
}

/** Selects all of a field's text, or with append puts the caret after it. @param {Element} el @param {boolean} append @returns {boolean} false if the End key must move the caret */
function placeCaret(el, append) {
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) {
    if (!append) el.select();
    else if (el.selectionStart === null) return false;
    else el.setSelectionRange(el.value.length, el.value.length);
    return true;
  }
  const selection = getSelection();
  selection?.selectAllChildren(el);
  if (append) selection?.collapseToEnd();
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
  select.focus();
  for (const option of select.options) if (select.multiple || chosen.has(option)) option.selected = chosen.has(option);
  const value = valueOf(select) ?? "";
  announceChange(select);
  return value;
}
