// Roles by HTML-AAM and WAI-ARIA, and the live state of controls.

/** Roles that a person operates. */
const CONTROL_ROLES = new Set([
  "button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "option",
  "textbox", "searchbox", "combobox", "listbox", "slider", "spinbutton", "treeitem",
]);

/** Controls whose content is their value, not their name. */
const VALUE_ROLES = new Set(["textbox", "searchbox", "combobox", "listbox", "slider", "spinbutton"]);

/** Roles that shape the outline, with the kind of node that each becomes. */
const KINDS = new Map(Object.entries({
  heading: "heading", row: "row", cell: "cell", gridcell: "cell", columnheader: "cell", rowheader: "cell",
  listitem: "item", article: "item", main: "main", dialog: "dialog", alertdialog: "dialog", img: "image", image: "image",
  navigation: "aside", banner: "aside", contentinfo: "aside", complementary: "aside",
  form: "group", group: "group", radiogroup: "group", region: "group", search: "group", progressbar: "gauge", meter: "gauge",
}));

const TAG_ROLES = new Map(Object.entries({
  button: "button", summary: "button", textarea: "textbox", img: "img", dialog: "dialog", form: "form", fieldset: "group",
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", li: "listitem", article: "article",
  main: "main", nav: "navigation", aside: "complementary", section: "region", progress: "progressbar", meter: "meter",
}));

const INPUT_ROLES = new Map(Object.entries({
  button: "button", submit: "button", reset: "button", image: "button", file: "button", checkbox: "checkbox", radio: "radio",
  range: "slider", number: "spinbutton", search: "searchbox", hidden: "",
}));

/** @param {Element} el @returns {string} "" if it has none that matters here */
function roleOf(el) {
  const implicit = implicitRole(el);
  for (const role of el.getAttribute("role")?.toLowerCase().split(/\s+/) ?? []) {
    if (CONTROL_ROLES.has(role)) return role;
    // A native control stays one, whatever else it claims to be.
    if (CONTROL_ROLES.has(implicit)) continue;
    if (KINDS.has(role)) return role;
    if (role === "none" || role === "presentation") return "";
  }
  return implicit;
}

/** @param {Element} el */
function implicitRole(el) {
  const tag = el.localName;
  if (tag === "a" || tag === "area") return el.hasAttribute("href") || el.hasAttribute("xlink:href") ? "link" : "";
  if (el instanceof HTMLInputElement) return el.list && el.type !== "range" ? "combobox" : INPUT_ROLES.get(el.type) ?? "textbox";
  if (el instanceof HTMLSelectElement) return el.multiple || el.size > 1 ? "listbox" : "combobox";
  if (isEditingHost(el)) return "textbox";
  if (tag === "header" || tag === "footer") return el.closest("article,aside,main,nav,section") ? "" : "banner";
  return TAG_ROLES.get(tag) ?? "";
}

/** @param {Element} el @returns {boolean} */
function isEditingHost(el) {
  const candidate = el.hasAttribute("contenteditable") || (el === document.body && document.designMode === "on");
  return candidate && el instanceof HTMLElement && el.isContentEditable && (el === document.body || !el.parentElement?.isContentEditable);
}

/** Fields that have ever been password fields: a "show password" button does not make one public. @type {WeakSet<Node>} */
const passwordFields = new WeakSet();
/** @type {WeakMap<Element, string>} what a person left in each field during a takeover */
const concealed = new WeakMap();

/** @param {Element} el */
function isPassword(el) {
  const left = concealed.get(el);
  if (left && valueOf(el)?.includes(left)) return true;
  if (!(el instanceof HTMLInputElement)) return passwordFields.has(el);
  if (el.type === "password" || /-password\b|\bcc-csc\b|\bone-time-code\b/.test(el.autocomplete)) passwordFields.add(el);
  return passwordFields.has(el);
}

/** @param {Element} el */
function isDisabled(el) {
  return el.matches(":disabled") || el.getAttribute("aria-disabled") === "true";
}

/** @param {Element} el @returns {string | undefined} */
function valueOf(el) {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => squeeze(option.label)).join(", ");
  if (el instanceof HTMLTextAreaElement) return el.value;
  if (el instanceof HTMLInputElement) {
    if (el.type === "file") return [...(el.files ?? [])].map((file) => file.name).join(", ");
    return /^(button|submit|reset|image|checkbox|radio)$/.test(el.type) ? undefined : el.value;
  }
  const editor = editors.get(el);
  if (editor) return editor.layout.terminal ? undefined : editorValue(editor);
  if (el instanceof HTMLElement && el.isContentEditable) return writtenText(el).replace(/\n+$/, "");
  return el.getAttribute("aria-valuetext") ?? el.getAttribute("aria-valuenow") ?? undefined;
}

/** @param {Element} el @returns {string | undefined} "true", "false" or "mixed" */
function checkedOf(el) {
  if (el instanceof HTMLInputElement && (el.type === "checkbox" || el.type === "radio")) return el.indeterminate ? "mixed" : String(el.checked);
  return el.getAttribute("aria-checked") ?? undefined;
}

/** @param {Element} el @returns {string[]} */
function statesOf(el) {
  const states = [];
  if (isDisabled(el)) states.push("disabled");
  const details = el.localName === "summary" && el.parentElement instanceof HTMLDetailsElement ? el.parentElement : null;
  const expanded = details ? String(details.open) : el.getAttribute("aria-expanded");
  if (expanded === "true") states.push("expanded");
  else if (expanded === "false" && el.getAttribute("role") !== "combobox") states.push("collapsed");
  if (el.getAttribute("aria-selected") === "true") states.push("selected");
  if (el.getAttribute("aria-pressed") === "true") states.push("pressed");
  if (el.hasAttribute("readonly") || el.getAttribute("aria-readonly") === "true") states.push("readonly");
  if (el.hasAttribute("required") || el.getAttribute("aria-required") === "true") states.push("required");
  if (el.getAttribute("aria-invalid") === "true" || (isField(el) && el.matches(":user-invalid"))) states.push("invalid");
  return states;
}

/** @param {Element} el @returns {el is HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} */
function isField(el) {
  return el instanceof HTMLInputElement || el instanceof HTMLSelectElement || el instanceof HTMLTextAreaElement;
}
