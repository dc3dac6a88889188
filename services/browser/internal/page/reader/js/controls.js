// The nodes of the things that a person operates.

/** An element that only has a listener is taken for a delegating parent when it holds more text than this. */
const MAX_LISTENER_TEXT = 120;
/** A name that nobody sees is cut here. */
const MAX_UNSEEN_NAME = 300;
const MAX_OPTIONS = 5000;
/** A canvas of this many pixels a side is listed, so that a point of it can be named. */
const MIN_CANVAS = 50;

/** @param {Element} el */
function mayBeClickable(el) {
  if (el === document.documentElement || el === document.body || el instanceof HTMLFormElement) return false;
  return !(el instanceof HTMLLabelElement && el.control) && !el.closest("label")?.control && !isPaintedBox(el);
}

/** Whether el is the box that a page paints where a labelled checkbox or radio button lies. @param {Element} el */
function isPaintedBox(el) {
  const field = el.previousElementSibling;
  if (el.firstChild || !(field instanceof HTMLInputElement) || !/^(checkbox|radio)$/.test(field.type)) return false;
  const [box, under] = [el.getBoundingClientRect(), field.getBoundingClientRect()];
  return Math.abs(box.x - under.x) < under.width / 2 && Math.abs(box.y - under.y) < under.height / 2 && labelsOf(field).some((label) => label.checkVisibility(SHOWN));
}

/** A quick test that spares an application's panels, which listen for all that is in them. @param {Element} el */
function isCompact(el) {
  return el.childElementCount < 50 && el.getElementsByTagName("*").length < 50;
}

/** @param {Entry} entry @param {PageNode} node @param {string} [kind] @returns {PageNode} */
function markControl(entry, node, kind) {
  entry.control = true;
  reading.controls++;
  if (kind === "heading") node.level = Number(entry.el.localName[1]) || 2;
  if (kind && kind !== "image" && kind !== "label") node.kind = kind;
  return node;
}

/** @param {Child[]} children @returns {string} */
function textIn(children) {
  return children.map((child) => {
    if (typeof child !== "object") return typeof child === "string" ? child : "";
    const text = child.text ?? textIn(child.c ?? []);
    return child.inline ? text : ` ${text} `;
  }).join("");
}

/**
 * A control that is not a field. It keeps its children only if other controls are among them, or it is a row.
 * @param {Entry} entry @param {string} role @param {boolean} inline @param {Child[]} children @param {boolean} nested
 * @param {(() => unknown)[]} probes @returns {PageNode}
 */
function controlNode({ el, n }, role, inline, children, nested, probes) {
  const spaced = nested ? "" : textIn(children);
  const row = role === "clickable" ? isRow(el) : el.localName === "tr";
  const code = role === "clickable" && /[\n ](\u00a0\u00a0|\t)/.test(spaced.trim());
  const container = nested || row || code;
  let text = container ? "" : squeeze(spaced);
  const holdsValue = VALUE_ROLES.has(role);
  const plain = role === "link" && text && !el.firstElementChild && !el.hasAttribute("aria-label") && !el.hasAttribute("aria-labelledby") && !mayHaveGeneratedText(el);
  const asked = countersAsked;
  const fromContent = !holdsValue && !container;
  const name = plain ? text : nameOf(el, fromContent) || (el.localName === "canvas" ? "canvas" : shapeLabel(el));
  // A second copy of the words, which the name leaves out, is there for an effect.
  if (name && text.length > name.length && text.replaceAll(" ", "") === name.replaceAll(" ", "").repeat(2)) text = name;
  if (el.hasAttribute("aria-labelledby")) probes.push(() => nameOf(el, false));
  if (countersAsked > asked) probes.push(() => nameOf(el, fromContent));
  if (el instanceof HTMLButtonElement) probes.push(() => isDisabled(el));
  const states = statesOf(el);
  const hint = el.localName === "canvas" ? `${el.clientWidth}x${el.clientHeight}` : name || text || row || code ? undefined : (el.matches(CELL) && describeIcons(el)) || hintFor(el);
  return {
    n, role, tag: el.localName, inline: inline || undefined,
    name: name.length > text.length + MAX_UNSEEN_NAME ? text || name.slice(0, MAX_UNSEEN_NAME).replace(/\S*$/, "") : name,
    text: holdsValue ? undefined : text || undefined,
    value: holdsValue ? valueOf(el) ?? text : undefined,
    hint,
    icon: name || text || container || (hint && hint !== el.classList[0]) ? undefined : svgClass(el),
    indent: text && role === "clickable" ? /^ *([\u00a0\t]+)/.exec(spaced)?.[1].replaceAll(KEPT, " ") : undefined,
    checked: checkedOf(el),
    states: states.length > 0 ? states : undefined,
    href: el instanceof HTMLAnchorElement && el.hasAttribute("href") ? el.href.slice(0, 8192) : undefined,
    c: container ? children : undefined,
  };
}

/** Something to know a nameless control by. @param {Element} el */
function hintFor(el) {
  const icon = el.querySelector("[data-testid],[data-icon],use,i[class]");
  const sources = [
    el.getAttribute("name"), el.getAttribute("data-testid"), icon?.getAttribute("data-testid"), icon?.getAttribute("data-icon"),
    icon?.getAttribute("href")?.split("#")[1], el.getAttribute("id"), icon?.getAttribute("class")?.split(" ").at(-1),
    el.getAttribute("href")?.split(/[?#]/)[0].split("/").findLast(Boolean), [...el.classList].findLast((name) => ICON_ACTION.test(name)), el.classList[0],
  ];
  return sources.find((source) => source && /^[A-Za-z][A-Za-z_-]{2,29}$/.test(source)) ?? undefined;
}

/** The class that names the drawing in a control, such as octicon-copy. @param {Element} el */
function svgClass(el) {
  return [...el.querySelector("svg[class]")?.classList ?? []].find((name) => /^[A-Za-z_-]{3,30}$/.test(name) && ICON_SET.test(name));
}

/** @param {Entry} entry @param {string} role @param {boolean} inline @param {(() => unknown)[]} probes @returns {PageNode} */
function fieldNode(entry, role, inline, probes) {
  const { el, n } = entry;
  /** @returns {PageNode} */
  const current = () => {
    const name = (nameOf(el, false) || (el === document.body ? squeeze(frameElement?.getAttribute("title")) : "")).slice(0, 4 * MAX_UNSEEN_NAME);
    const value = valueOf(el);
    const states = statesOf(el);
    const placeholder = value ? "" : squeeze(el.getAttribute("placeholder") ?? el.getAttribute("data-placeholder"));
    const type = el instanceof HTMLInputElement ? el.type : undefined;
    return {
      n, role, tag: el.localName, type, inline: inline || undefined, name, value,
      text: role === "button" && /^(button|submit|reset)$/.test(type ?? "") ? squeeze(/** @type {HTMLInputElement} */ (el).value) : undefined,
      hint: placeholder && placeholder !== name ? placeholder : name || role === "checkbox" ? undefined : hintFor(el),
      field: value ? squeeze(`${el.getAttribute("name") ?? el.getAttribute("id") ?? ""} ${el.getAttribute("autocomplete") ?? ""}`) : undefined,
      secret: isPassword(el) || undefined,
      slot: (el instanceof HTMLInputElement && el.maxLength === 1) || undefined,
      checked: checkedOf(el),
      states: states.length > 0 ? states : undefined,
      options: el instanceof HTMLSelectElement ? optionsOf(el) : undefined,
    };
  };
  // Values change without a mutation, and labels change elsewhere in the tree.
  const sources = [...labelsOf(el)];
  const asked = countersAsked;
  const node = current();
  const referring = el.hasAttribute("aria-labelledby") || countersAsked > asked;
  probes.push(() => [valueOf(el), checkedOf(el), statesOf(el), referring ? nameOf(el, false) : sources.map((label) => label.textContent)]);
  return markControl(entry, node);
}

/** @param {HTMLSelectElement} select */
function optionsOf(select) {
  return [...select.options].filter((option) => !option.hidden).slice(0, MAX_OPTIONS)
    .map((option) => ({ label: squeeze(option.label), selected: option.selected || undefined }));
}

/** Whether a field is one that pages make transparent or tiny, and paint their own version of. @param {Element} el @param {string} role */
function isRestyled(el, role) {
  return el.getAttribute("aria-hidden") !== "true" &&
    (/^(checkbox|radio|switch|combobox|slider)$/.test(role) || (el instanceof HTMLInputElement && el.type === "file"));
}

/** Whether an unseen field lies over the painted version of itself. @param {Element} el @param {string} role @param {Sight} sight */
function isStandIn(el, role, sight) {
  if (!isRestyled(el, role) || labelsOf(el).some((label) => standsInFor(label, el))) return false;
  return sight.placed || (role === "combobox" && el.checkVisibility({ visibilityProperty: true }) && Boolean(el.parentElement?.offsetHeight));
}

/** Whether a label is all that can be seen of its field. @param {HTMLLabelElement} label @param {Element} field */
function standsInFor(label, field) {
  if (!(field instanceof HTMLInputElement) || !/^(checkbox|radio|file)$/.test(field.type) || !label.checkVisibility(SHOWN)) return false;
  if (labelsOf(field).find((other) => other.checkVisibility(SHOWN)) !== label) return false;
  return !field.checkVisibility(SHOWN) || isUnseenPart(field, getComputedStyle(field));
}

/**
 * Ties a label to its field, and lists the field here if only the label shows.
 * @param {HTMLLabelElement} label @param {PageNode} node @param {Child[]} children @param {(() => unknown)[]} probes
 */
function attachField(label, node, children, probes) {
  const field = /** @type {Element} */ (label.control);
  const entry = entryOf(field);
  node.for = entry.n;
  probes.push(() => standsInFor(label, field));
  if (standsInFor(label, field)) children.unshift(fieldNode(entry, roleOf(field), true, probes));
}
