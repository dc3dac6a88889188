// Draws the lists, calendars and other popups of the page's fields. No pointer can reach those that Chromium draws.
"use strict";

/** A list of more options than this has a box to search it. */
const SHORT_LIST = 12;

const pickerDialog = /** @type {HTMLDialogElement} */ (byId("picker"));

/** @type {Picker | undefined} */
let shownPicker;
/** What makes a picker show although Chromium has opened none: a click on its field, or for suggestions also typing. @type {{place?: Point, touch?: boolean} | undefined} */
let pickerOffer;

/** @param {Point} place @param {boolean} touch */
function offerPickerAt(place, touch) {
  pickerOffer = { place, touch };
}

function offerSuggestions() {
  pickerOffer = {};
}

/** A finger cannot hit a calendar's icon or hold Control, so a tap anywhere on the field opens its picker. @param {Picker} picker */
function isOffered({ type, options, box: [x, y, width, height] }) {
  if (!pickerOffer) return false;
  const { place, touch } = pickerOffer;
  const onField = place && place.x >= x && place.x <= x + width && place.y >= y && place.y <= y + height;
  return type === "suggestions" ? Boolean(options) && (!place || onField) : touch && onField;
}

/** @param {Picker} [picker] */
function showPicker(picker) {
  if (picker && !picker.open && !isOffered(picker)) picker = undefined;
  // A picker that is being used is drawn again only if what it offers has changed.
  const [was, now] = [shownPicker, picker].map((p) => JSON.stringify([p?.id, p?.options, p?.min, p?.max]));
  if (was === now) return;
  if (shownPicker) uncoveredAt = performance.now();
  const hadFocus = pickerDialog.contains(document.activeElement);
  shownPicker = picker;
  pickerDialog.close();
  if (hadFocus) surface.focus({ preventScroll: true });
  byId("picker-body").replaceChildren(...(!picker ? [] : /^(select|suggestions)$/.test(picker.type) ? listParts(picker) : valueParts(picker)));
  if (!picker) return;
  setText("picker-title", picker.label || "Choose");
  // Suggestions leave the keyboard in the page.
  if (picker.type === "suggestions") pickerDialog.open = true;
  else pickerDialog.showModal();
  placePicker(picker);
  const first = ["[aria-pressed=true]:enabled", ".options :enabled, .cells :enabled", "input"].map((css) => byId("picker-body").querySelector(css)).find(Boolean);
  if (picker.type !== "suggestions" && first instanceof HTMLElement) first.focus();
}

/** Puts the picker under its field, or else as near as the window allows. Suggestions leave the field and the box for typing free. @param {Picker} picker */
function placePicker({ type, box: [x, y, , height] }) {
  const [page, own] = [picture, pickerDialog].map((el) => el.getBoundingClientRect());
  const within = (/** @type {number} */ at, /** @type {number} */ room) => `${Math.max(8, Math.min(at, room - 8))}px`;
  const under = page.top + (y + height) * page.height + 2;
  const top = type === "suggestions" && under + own.height > page.bottom ? page.top + y * page.height - own.height - 2 : under;
  Object.assign(pickerDialog.style, { left: within(page.left + x * page.width, innerWidth - own.width), top: within(top, innerHeight - own.height) });
}

/** Closes the picker, with a choice or with none. @param {{text?: string, options?: PickerOption[]}} [choice] */
function closePicker(choice) {
  const picker = shownPicker;
  pickerOffer = undefined;
  showPicker();
  if (picker && (choice || picker.open)) answerPage(() => sendInput({ kind: choice ? "pick" : "close", id: picker.id, ...choice }));
}

/** Whether a key that was typed for the page is for its suggestions. @param {string} key */
function suggestionsTake(key) {
  if (shownPicker?.type !== "suggestions") return false;
  if (key === "ArrowDown") /** @type {HTMLElement | null} */ (pickerDialog.querySelector(".options :enabled"))?.focus();
  if (/^(Escape|Enter|Tab)$/.test(key)) closePicker();
  return key === "ArrowDown" || key === "Escape";
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {object} properties @param {(Node | string)[]} children @returns {HTMLElementTagNameMap[Tag]}
 */
function pickerElement(tag, properties, children = []) {
  const el = document.createElement(tag);
  Object.assign(el, properties);
  el.append(...children);
  return el;
}

/** @param {string} text @param {() => void} onclick @param {object} [more] */
function pickerButton(text, onclick, more) {
  return pickerElement("button", { type: "button", textContent: text, onclick, ...more });
}

/** @param {Picker} picker @returns {HTMLElement[]} */
function listParts({ type, options = [], multiple, more }) {
  const chosen = new Set(options.filter(({ selected }) => selected));
  const pick = (/** @type {PickerOption[]} */ picked) => closePicker({ options: picked.map(({ index, label }) => ({ index, label })) });
  const list = pickerElement("div", { className: "options" });
  const draw = (words = "") => list.replaceChildren(...options.filter(({ label }) => label.toLowerCase().includes(words.toLowerCase())).flatMap((option, i, shown) => {
    const button = pickerButton(option.label || "(blank)", () => {
      if (!multiple) return pick([option]);
      if (!chosen.delete(option)) chosen.add(option);
      button.ariaPressed = String(chosen.has(option));
    }, { disabled: Boolean(option.disabled), ariaPressed: type === "select" ? String(chosen.has(option)) : null });
    return option.group && option.group !== shown[i - 1]?.group ? [pickerElement("h3", { textContent: option.group }), button] : [button];
  }));
  draw();
  const search = pickerElement("input", { type: "search", placeholder: "Search", ariaLabel: "Search the list", oninput: () => draw(search.value) });
  return [
    ...(options.length > SHORT_LIST && type === "select" ? [search] : []), list,
    ...(more ? [pickerElement("p", { textContent: `${more} more are not listed. To reach one, close this and type its name.` })] : []),
    ...(multiple ? [pickerButton("Done", () => pick([...chosen].filter(({ disabled }) => !disabled)), { className: "primary" })] : []),
  ];
}

/** A field of the same type, which brings the device's own picker, under a calendar if it is for a date. @param {Picker} picker @returns {HTMLElement[]} */
function valueParts({ type, value, min = "", max = "", step = "" }) {
  const field = pickerElement("input", { type, min, max, step, value, ariaLabel: "Value" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    closePicker({ text: field.value });
  };
  const form = pickerElement("form", { className: "answer", onsubmit }, [
    field, ...(value && type !== "color" ? [pickerButton("Clear", () => closePicker({ text: "" }))] : []), pickerElement("button", { className: "primary", textContent: "Set" }),
  ]);
  return type === "time" || type === "color" ? [form] : [calendarFor(field), form];
}

/** What a field of a date type would hold for a day. @param {HTMLInputElement} field @param {Date} day at midnight UTC */
function valueOn({ type, value }, day) {
  if (type === "datetime-local") return `${day.toISOString().slice(0, 10)}T${value.split("T")[1] ?? "00:00"}`;
  return pickerElement("input", { type, valueAsDate: day }).value;
}

/** A month of days, or for a month field a year of months. @param {HTMLInputElement} field */
function calendarFor(field) {
  const { type, min, max } = field;
  const [byMonth, withTime] = [type === "month", type === "datetime-local"];
  const dateOf = (/** @type {string} */ value) => pickerElement("input", { type: withTime ? "date" : type, value: withTime ? value.slice(0, 10) : value }).valueAsDate;
  const now = new Date();
  const start = dateOf(field.value) ?? new Date(Math.min(Math.max(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate()), Number(dateOf(min) ?? -Infinity)), Number(dateOf(max) ?? Infinity)));
  let months = start.getUTCFullYear() * 12 + start.getUTCMonth();
  const dayOf = (/** @type {number} */ month, /** @type {number} */ day) => new Date(new Date(0).setUTCFullYear(0, month, day));
  const named = (/** @type {Date} */ day, /** @type {Intl.DateTimeFormatOptions} */ parts) => day.toLocaleDateString(undefined, { ...parts, timeZone: "UTC", calendar: "gregory" });
  const title = pickerElement("b", { ariaLive: "polite" });
  const cells = pickerElement("div", { className: byMonth ? "cells wide" : "cells" });

  /** @param {Date} day */
  const cell = (day) => {
    const value = valueOn(field, day);
    const choose = () => {
      if (!withTime) return closePicker({ text: value });
      field.value = valueOn(field, day);
      draw();
      field.focus();
    };
    const outside = withTime ? day < (dateOf(min) ?? day) || day > (dateOf(max) ?? day) : !pickerElement("input", { type, min, max, step: min && field.step, value }).validity.valid;
    return pickerButton(byMonth ? named(day, { month: "short" }) : String(day.getUTCDate()), choose,
      { value, disabled: outside, ariaPressed: String(value === field.value), ariaLabel: named(day, byMonth ? { month: "long", year: "numeric" } : { dateStyle: "long" }) });
  };
  const draw = () => {
    const first = dayOf(months, 1);
    const range = (/** @type {number} */ length) => [...Array(length).keys()];
    const sinceMonday = (first.getUTCDay() + 6) % 7;
    title.textContent = named(first, byMonth ? { year: "numeric" } : { month: "long", year: "numeric" });
    const days = range(dayOf(months + 1, 0).getUTCDate()).map((i) => cell(dayOf(months, i + 1)));
    // Six weeks always, so that paging moves no button.
    cells.replaceChildren(...byMonth ? range(12).map((i) => cell(dayOf(months - months % 12 + i, 1))) : [
      ...range(7).map((i) => pickerElement("span", { textContent: named(dayOf(months, 1 - sinceMonday + i), { weekday: "narrow" }), ariaHidden: "true" })),
      ...range(42).map((i) => days[i - sinceMonday] ?? pickerElement("i", {})),
    ]);
  };
  const pager = (/** @type {string} */ text, /** @type {string} */ ariaLabel, /** @type {number} */ by) => pickerButton(text, () => {
    months = Math.min(Math.max(months + by, 12), 9999 * 12 + 11);
    draw();
  }, { ariaLabel, hidden: byMonth && Math.abs(by) === 1 });
  draw();
  return pickerElement("div", {}, [
    pickerElement("div", { className: "paging" }, [pager("«", "Previous year", -12), pager("‹", "Previous month", -1), title, pager("›", "Next month", 1), pager("»", "Next year", 12)]), cells,
  ]);
}

byId("picker-close").addEventListener("click", () => closePicker());
// Only the backdrop is the dialog itself.
pickerDialog.addEventListener("click", ({ target, detail }) => target === pickerDialog && detail < 2 && closePicker());
pickerDialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closePicker();
});

/** The letters that have just been typed at a list, and when. */
let typeAhead = { text: "", at: 0 };

pickerDialog.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape" && shownPicker?.type === "suggestions") return closePicker();
  const all = /** @type {HTMLButtonElement[]} */ ([...pickerDialog.querySelectorAll(".options :enabled, .cells :enabled")]);
  const at = all.findIndex((button) => button === target);
  if (at < 0 && !(key === "ArrowDown" && target instanceof HTMLInputElement && target.type === "search")) return;
  const row = pickerDialog.querySelector(".cells.wide") ? 4 : pickerDialog.querySelector(".cells") ? 7 : 1;
  const by = new Map([["ArrowDown", row], ["ArrowUp", -row], ["ArrowRight", 1], ["ArrowLeft", -1], ["Home", -at], ["End", all.length - 1 - at]]).get(key);
  let next = by === undefined ? undefined : all[at + by];
  if (/^\S$/u.test(key) && !event.ctrlKey && !event.metaKey) {
    typeAhead = { text: (event.timeStamp - typeAhead.at < 1000 ? typeAhead.text : "") + key.toLowerCase(), at: event.timeStamp };
    next = all.find((button) => button.textContent?.toLowerCase().startsWith(typeAhead.text));
  }
  if (by !== undefined) event.preventDefault();
  next?.focus();
});
