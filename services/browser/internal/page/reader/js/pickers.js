// The fields whose value is chosen in a popup of Chromium's. The debugger's mouse cannot reach such a popup, so the console draws its own.

const MAX_PICKER_OPTIONS = 5000;
const MAX_PICKER_LABEL = 200;

/** @param {Element | null} el @returns {string} the type of its picker, or "" */
function pickerType(el) {
  if (!el || el.matches(":disabled")) return "";
  // A list that the page has styled is part of the page, and takes clicks.
  if (el instanceof HTMLSelectElement) return [null, "::picker(select)"].every((part) => getComputedStyle(el, part).appearance === "base-select") ? "" : "select";
  if (!(el instanceof HTMLInputElement) || el.readOnly || el.type === "range") return "";
  return PICKED.test(el.type) ? el.type : el.list ? "suggestions" : "";
}

/** Before version 133 Chromium does not say, so a field with the focus counts as open. @param {Element} el */
function hasPopup(el) {
  if (CSS.supports("selector(:open)")) return el.matches(":open");
  return el === focused() && pickerType(el) !== "suggestions";
}

/** @param {HTMLOptionElement} option */
function pickerLabel(option) {
  const value = option.closest("datalist") ? option.value : "";
  return squeeze(value && value !== option.label ? `${value} ${option.label}` : option.label).slice(0, MAX_PICKER_LABEL);
}

/** @param {HTMLSelectElement | HTMLInputElement} el @returns {HTMLOptionElement[]} */
function pickerOptions(el) {
  return [...(el instanceof HTMLSelectElement ? el : el.list)?.options ?? []];
}

/** See live.Picker. @param {HTMLSelectElement | HTMLInputElement} el */
function describePicker(el) {
  const type = pickerType(el);
  const typed = el.value.toLowerCase();
  const options = pickerOptions(el).flatMap((option, index) => {
    const group = option.closest("optgroup");
    const label = pickerLabel(option);
    const hidden = type === "select" ? [option, group].some((part) => part && getComputedStyle(part).display === "none")
      : type !== "suggestions" || !option.value || option.value === el.value || !label.toLowerCase().includes(typed);
    return hidden ? [] : [{ index, label, group: squeeze(group?.label).slice(0, MAX_PICKER_LABEL), selected: type === "select" && option.selected, disabled: option.matches(":disabled") }];
  });
  const { x, y, width, height } = el.getBoundingClientRect();
  const [min, max, step] = ["min", "max", "step"].map((name) => el.getAttribute(name)?.slice(0, MAX_PICKER_LABEL));
  return {
    n: entryOf(el).n, type, open: hasPopup(el), label: nameOf(el, false).slice(0, MAX_PICKER_LABEL), box: [x, y, width, height], value: el.value.slice(0, MAX_PICKER_LABEL),
    min, max, step, multiple: type === "select" && el.multiple, options: options.slice(0, MAX_PICKER_OPTIONS), more: Math.max(0, options.length - MAX_PICKER_OPTIONS),
  };
}

/** The field whose popup is open, or else the one with the focus if it has a picker. A script can open that of a field that has no focus. */
function currentPicker() {
  const open = CSS.supports("selector(:open)") ? selectAll("select:open,input:open").find(pickerType) : undefined;
  const active = focused();
  const el = /** @type {HTMLSelectElement | HTMLInputElement | null} */ (open ?? (active instanceof HTMLOptionElement ? active.closest("select") : active));
  const offered = el && pickerType(el) && (!(el instanceof HTMLSelectElement) || el.multiple || hasPopup(el));
  return { picker: offered ? describePicker(el) : null, secret: active instanceof HTMLInputElement && active.type === "password" };
}

/** Readies a tap on a list of several choices, which must not replace them. @param {Element} el @returns {boolean} whether el is one */
function focusMultiple(el) {
  if (!(el instanceof HTMLSelectElement && el.multiple && pickerType(el))) return false;
  el.focus({ preventScroll: true });
  return true;
}

/**
 * Does what a choice in the popup would.
 * @param {HTMLSelectElement | HTMLInputElement} el @param {string} text @param {{index: number, label: string}[] | null} wanted
 * @returns {boolean} false if the field does not offer that
 */
function applyPick(el, text, wanted) {
  const all = pickerOptions(el);
  const chosen = (wanted ?? []).map(({ index, label }) => all[index] && !all[index].matches(":disabled") && pickerLabel(all[index]) === label ? all[index] : null);
  if (chosen.includes(null)) return false;
  if (el instanceof HTMLSelectElement) {
    if (!el.multiple && chosen.length !== 1) return false;
    const changed = all.filter((option) => option.selected !== chosen.includes(option) && (el.multiple ? !option.matches(":disabled") : !option.selected));
    for (const option of changed) option.selected = !option.selected;
    if (changed.length > 0) announceChange(el);
    return true;
  }
  if (!PICKED.test(el.type)) {
    if (!chosen[0] || el !== focused()) return false;
    el.select();
    document.execCommand("insertText", false, chosen[0].value);
    // The browser's own change event, since it would follow one of ours with a second.
    el.blur();
    el.focus({ preventScroll: true });
    return true;
  }
  const before = el.value;
  el.value = text;
  if (text && !el.value || el.validity.rangeUnderflow || el.validity.rangeOverflow) {
    el.value = before;
    return false;
  }
  if (el.value !== before) announceChange(el);
  return true;
}

/** The input that has opened a file chooser. One that is not in the document is known by the document. @param {HTMLInputElement} input */
function describeChooser(input) {
  return JSON.stringify({ n: entryOf(input.isConnected ? input : document.documentElement).n, multiple: input.multiple, accept: input.accept.slice(0, 2000) });
}
