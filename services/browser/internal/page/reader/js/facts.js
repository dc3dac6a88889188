// What policy and a reviewer are told of an element.

const MAX_CONTEXT = 16_000;
const MAX_FIELD_VALUE = 2000;

/** The element that a click on el would activate. @param {Element} el @returns {Element} */
function activated(el) {
  const native = closest(el, (at) => at.matches("button,a[href],input,select,textarea,summary") || (at instanceof HTMLLabelElement && at.control !== null));
  if (native instanceof HTMLLabelElement) return native.control ?? native;
  // A click on a control inside a link activates that control; inside a button, it activates the button.
  const control = closest(el, (at) => Boolean(entries.get(at)?.control) && CONTROL_ROLES.has(roleOf(at)));
  const target = (native instanceof HTMLButtonElement ? native : control ?? native) ?? el;
  const editor = editorAround(el);
  return editor && (target === editor.input || !(native && encloses(editor.root, native))) ? editor.root : target;
}

/** A form's own property, which a field of the same name would otherwise shadow. @param {HTMLFormElement} form @param {string} name */
function formProperty(form, name) {
  return Reflect.get(HTMLFormElement.prototype, name, form);
}

/** @param {Element} el @returns {HTMLFormElement | null} */
function formOf(el) {
  return isField(el) || el instanceof HTMLButtonElement ? el.form : el.closest("form");
}

/** @param {Element} el @returns {el is HTMLButtonElement | HTMLInputElement} */
function isSubmitter(el) {
  return (el instanceof HTMLButtonElement || el instanceof HTMLInputElement) && (el.type === "submit" || el.type === "image") && el.form !== null;
}

/** What Enter in a field would activate: its form's default button, else the field itself. @param {Element} el @returns {Element} */
function enterTarget(el) {
  if (!(el instanceof HTMLInputElement) || !el.form || /^(button|submit|reset|image|file)$/.test(el.type)) return el;
  const root = /** @type {Document | ShadowRoot} */ (el.getRootNode());
  return [...root.querySelectorAll("button,input")].find((other) => isSubmitter(other) && other.form === el.form) ?? el;
}

/** The form as el would send it. It is read without FormData, whose constructor runs the page's handlers. @param {Element} el */
function formFacts(el) {
  const form = formOf(el);
  if (!form) return undefined;
  const submits = isSubmitter(el);
  const fields = [];
  for (const field of /** @type {Element[]} */ (formProperty(form, "elements"))) {
    if (!(isField(field) || (field === el && field instanceof HTMLButtonElement)) || isDisabled(field)) continue;
    if (/^(button|submit|reset|image)$/.test(field.type) && (field !== el || !field.name)) continue;
    if (field instanceof HTMLInputElement && /^(checkbox|radio)$/.test(field.type) && !field.checked) continue;
    const values = field instanceof HTMLSelectElement ? [...field.selectedOptions].map((option) => option.value)
      : [field.type === "file" ? valueOf(field) ?? "" : field.value];
    const kind = { secret: isPassword(field), piece: pieceIn(field), long: field instanceof HTMLTextAreaElement, button: /^(button|submit|reset|image)$/.test(field.type) };
    for (const value of values) fields.push({ name: field.name || field.id, value, ...kind });
  }
  return {
    method: ((submits && el.getAttribute("formmethod")) || formProperty(form, "method")).toUpperCase(),
    action: submits && el.hasAttribute("formaction") ? el.formAction : formProperty(form, "action"),
    submits,
    search: el.closest("search,[role=search]") !== null,
    fields,
  };
}

/** The pieces of text under a node, shown or not. @param {Node} node @param {Set<string>} pieces @param {{left: number}} budget */
function gatherText(node, pieces, budget) {
  if (budget.left <= 0) return;
  if (node instanceof Text) {
    const piece = joinCovers(textOf(node)).trim();
    if (piece && !pieces.has(piece)) pieces.add(piece.length > budget.left ? piece.slice(0, budget.left).replace(/[\d -]*\S*$/, "") : piece);
    budget.left -= piece.length;
  } else if (node instanceof Element && !UNRENDERED.has(node.localName)) {
    for (const child of flatChildren(node)) gatherText(child, pieces, budget);
  }
}

/** An element's label as Dragon Head 0.4 defines it. @param {Element} el */
function legacyLabel(el) {
  const own = () => [...el.childNodes].filter((node) => node instanceof Text).map((node) => joinCovers(textOf(node)).trim()).filter(Boolean).join(" ");
  const named = el.getAttribute("aria-label") ?? el.getAttribute("title") ?? el.getAttribute("id");
  return named === null ? own() : attributeText(el, "title", named);
}

/** The two texts that 0.4's rules search. Of a long context, the siblings nearest to the element are kept. @param {Element} el */
function ruleTexts(el) {
  if (el === document.documentElement || el === document.body) return { text: "", context: "" };
  const text = new Set([legacyLabel(el)]);
  gatherText(el, text, { left: MAX_CONTEXT });
  const attributes = [...el.attributes].filter(({ name }) => !(name === "value" && (isPassword(el) || VALUE_ROLES.has(roleOf(el)))));
  const context = new Set([legacyLabel(el), ...attributes.map(({ name, value }) => attributeText(el, name, value).slice(0, MAX_FIELD_VALUE))]);
  const parent = flatParent(el);
  if (parent) {
    context.add(legacyLabel(parent).slice(0, MAX_CONTEXT));
    const siblings = flatChildren(parent);
    const at = siblings.indexOf(el);
    const budget = { left: MAX_CONTEXT };
    /** @type {Set<string>[]} */
    const pieces = [];
    for (let distance = 0; distance < siblings.length && budget.left > 0; distance++) {
      for (const i of new Set([at - distance, at + distance])) if (siblings[i]) gatherText(siblings[i], (pieces[i] = new Set()), budget);
    }
    for (const set of pieces) for (const piece of set ?? []) context.add(piece);
  }
  /** @param {Set<string>} set */
  const join = (set) => [...set].filter(Boolean).join(" ");
  return { text: join(text), context: join(context) };
}

/** @param {Element} el @param {string} reach see reader.Reach */
function factsByReach(el, reach) {
  if (reach === "click") return { ...factsOf(activated(el)), cover: coveringLayer(el) };
  return factsOf(reach === "self" ? el : activated(enterTarget(el)));
}

/** See reader.Facts. @param {Element} el */
function factsOf(el) {
  const role = roleOf(el);
  const editable = (el instanceof HTMLElement && el.isContentEditable) || el instanceof HTMLTextAreaElement ||
    (el instanceof HTMLInputElement && valueOf(el) !== undefined && el.type !== "file");
  return {
    n: entryOf(el).n, tag: el.localName, role, name: nameOf(el, !VALUE_ROLES.has(role)).slice(0, MAX_CONTEXT),
    type: el instanceof HTMLInputElement ? el.type : "",
    href: el instanceof HTMLAnchorElement ? el.href : "",
    field: `${el.getAttribute("name") ?? ""} ${el.getAttribute("autocomplete") ?? ""}`,
    origin: self.origin, maxLength: el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement ? el.maxLength : 0,
    secret: isPassword(el), piece: pieceIn(el), editable, readonly: el.hasAttribute("readonly"),
    disabled: isDisabled(el) || el.closest("[aria-disabled=true]") !== null || (isInert(el) && !coveringLayer(el).blocker),
    value: valueOf(el), checked: checkedOf(el), form: formFacts(el), group: groupFacts(el, role),
    ...ruleTexts(el), ...typingFacts(el), ...editorFacts(el),
  };
}
