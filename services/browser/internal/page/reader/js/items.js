// Finds the things that a person would point at where one listener serves them all: a list's items, and a row's icons.

/** How many levels below a listener its items may be. */
const ITEM_DEPTH = 4;
const MAX_ITEM_TEXT = 300;
/** Days, stars and the like are items of a row. */
const MAX_CELL_TEXT = 3;
/** A longer label explains something, and names no action. */
const MAX_ICON_LABEL = 40;
/** The sides of an icon, in pixels. */
const [MIN_ICON, MAX_ICON] = [6, 64];

const NEVER_ITEM = /^(p|h[1-6]|br|hr|label|form|section|main|nav|header|footer|thead|tbody|th|col|dt|dd|b|em|strong|code|pre|path|g|use)$/;
const ICON_ACTION = /(^|[^a-z])(add|archive|bin|cancel|check|clear|close|copy|cross|del|delete|destroy|dots|down|download|edit|ellipsis|expand|fav|favou?rite|flag|handle|grip|kebab|like|menu|more|pen|pencil|pin|play|plus|minus|remove|rename|reply|share|star|times|toggle|trash|up|x|xmark)([^a-z]|$)/i;
const ICON_CLEARS = /(^|[^a-z])(cancel|clear|close|cross|del|delete|remove|times|trash|x|xmark)([^a-z]|$)/i;
const ON_MENU_BUTTON = ["> *", "> span > *", "> span > span > *"].map((below) => `[aria-haspopup]:not([aria-haspopup=false],tr,li,[role=row],[role=treeitem]) ${below}`).join();

/** Whether two elements look like two of a kind. One may have more classes, as the selected one does. @param {Element} a @param {Element | null} b */
function alike(a, b) {
  if (!b || a.localName !== b.localName) return false;
  const [fewer, more] = a.classList.length <= b.classList.length ? [a.classList, b.classList] : [b.classList, a.classList];
  return fewer.length === 0 ? more.length <= 1 : fewer[0] === more[0] || more.contains(fewer[0]);
}

/** @param {Element} el */
function hasTwin(el) {
  // A separator, a handle or a heading may stand between two.
  for (let before = el.previousElementSibling, after = el.nextElementSibling, left = 5; left > 0; left--) {
    if (alike(el, before) || alike(el, after)) return true;
    [before, after] = [before?.previousElementSibling ?? null, after?.nextElementSibling ?? null];
  }
  return false;
}

/** The words that a diagram writes over one of its shapes. @param {Element} el */
function shapeLabel(el) {
  if (!/^(rect|circle|ellipse|polygon|path)$/.test(el.localName) || (el.parentElement?.childElementCount ?? 0) > 20) return "";
  const box = el.getBoundingClientRect();
  return squeeze([...el.parentElement?.querySelectorAll("text") ?? []].filter((text) => {
    const { x, y, width, height } = text.getBoundingClientRect();
    return x + width / 2 > box.left && x + width / 2 < box.right && y + height / 2 > box.top && y + height / 2 < box.bottom;
  }).map((text) => text.textContent).join(" ")).slice(0, MAX_LISTENER_TEXT);
}

/** Whether el is one card of several. @param {Element} el */
function isCard(el) {
  return [el.previousElementSibling, el.nextElementSibling].some((other) => other?.localName === el.localName && other.getAttribute("class") === el.getAttribute("class"));
}

/** Whether an element with no text shows anything that a person could point at. @param {Element} el @returns {boolean} */
function showsPicture(el) {
  const { width, height } = el.getBoundingClientRect();
  if (Math.min(width, height) < MIN_ICON) return false;
  /** @param {CSSStyleDeclaration} style */
  const paints = (style) => style.content !== "none" && (style.backgroundColor !== "rgba(0, 0, 0, 0)" || style.backgroundImage !== "none" ||
    !/^(normal|"")$/.test(style.content) || parseFloat(style.borderLeftWidth) * parseFloat(style.borderTopWidth) > 0);
  return /^(svg|img|canvas|video|input)$/.test(el.localName) || [null, "::before", "::after"].some((part) => paints(getComputedStyle(el, part))) || [...el.children].slice(0, 3).some(showsPicture);
}

/** Whether el is one of a row of short, like boxes. @param {Element} el */
function isSmallCell(el) {
  const cells = el.parentElement?.children ?? [];
  return cells.length >= 3 && cells.length <= 40 && [...cells].every((cell) => (el.localName === "td" || alike(el, cell)) && squeeze(cell.textContent).length <= MAX_CELL_TEXT);
}

/**
 * Whether an element below a listener is one of the things that it listens for.
 * @param {Element} el @param {string} display @param {boolean} inItem its parts are then items only if they plainly are
 */
function isItem(el, display, inItem) {
  const tag = el.localName;
  if (NEVER_ITEM.test(tag) || el.closest("thead") || !mayBeClickable(el)) return false;
  if (tag === "li" || tag === "tr" || el.getAttribute("role") === "row") return true;
  if (isSmallCell(el) && el.getBoundingClientRect().width > 4) return tag !== "td" || /\S/.test(el.textContent ?? "");
  if (tag === "td") return false;
  const marked = Boolean(el.getAttribute("class")) || el.getAttributeNames().some((name) => name.startsWith("data-"));
  if (inItem) return marked && !display.startsWith("inline") && isStackedWithTwin(el);
  if (hasTwin(el)) return display !== "inline" || marked;
  // The only suggestion in a box of fixed height.
  const parent = el.parentElement;
  return parent?.childElementCount === 1 && !display.startsWith("inline") && !el.querySelector("div,li") && el.clientHeight < parent.clientHeight / 2 &&
    squeeze(el.textContent) !== "" && squeeze(el.textContent) === squeeze(parent.textContent);
}

/** Whether a like element of the very same classes is above or below el. @param {Element} el */
function isStackedWithTwin(el) {
  const top = el.getBoundingClientRect().top;
  return [el.previousElementSibling, el.nextElementSibling].some((other) =>
    other?.localName === el.localName && other.getAttribute("class") === el.getAttribute("class") && Math.abs(other.getBoundingClientRect().top - top) >= el.clientHeight);
}

/** Whether el is an icon that says that it does something of its own. @param {Element} el @param {SizedBox} box */
function isActionIcon(el, box) {
  if (Math.min(box.width, box.height) < MIN_ICON || Math.max(box.width, box.height) > MAX_ICON || el.parentElement instanceof SVGElement) return false;
  if (/[\p{L}\p{N}]/u.test(el instanceof SVGElement ? "" : el.textContent ?? "") || el.querySelector("a,button,input,[role]")) return false;
  const says = ["class", "data-action", "data-icon", "data-testid", "title", "aria-label", "alt"].map((name) => el.getAttribute(name) ?? "")
    .filter((words, i) => i === 0 || words.length <= MAX_ICON_LABEL).join(" ").replace(/([a-z])([A-Z])/g, "$1 $2");
  // The icons on a menu's button open the menu, except one that clears its choice.
  const onMenuButton = el.matches(ON_MENU_BUTTON);
  return (onMenuButton ? ICON_CLEARS : ICON_ACTION).test(says) || el.hasAttribute("data-action") || /^[×✕✖⋮⋯☆★]$/.test(squeeze(el.textContent));
}

/** Whether a listener that is too large to be a control itself has items. @param {Element} el @param {number} depth @returns {boolean} */
function holdsItems(el, depth = ITEM_DEPTH) {
  return depth > 0 && [...el.children].slice(0, 8).some((child) => isItem(child, "block", false) || holdsItems(child, depth - 1));
}

/** Whether an item is styled as something to press or drag. @param {Element} el */
function looksMovable(el) {
  const { cursor, userSelect } = getComputedStyle(el);
  return /pointer|move|grab/.test(cursor) || userSelect === "none";
}

/** Whether one control takes up most of an element, or several nearly all of it. @param {PageNode[]} controls @param {Element} el */
function fills(controls, el) {
  const [outer, ...inner] = [el, ...controls.map(({ n }) => numbered.get(n)?.el ?? el)].map((one) => one.getBoundingClientRect()).map(({ width, height }) => width * height);
  return inner.reduce((sum, area) => sum + area) > outer * (inner.length === 1 ? 0.5 : 0.9);
}

/** The controls among some children, at any depth. @param {Child[]} children @returns {PageNode[]} */
function controlsIn(children) {
  return children.flatMap((child) => typeof child !== "object" ? [] : child.role ? [child] : controlsIn(child.c ?? []));
}

/** The text of some children that is in no control. @param {Child[]} children @returns {string} */
function looseText(children) {
  return children.map((child) => {
    if (typeof child !== "object") return typeof child === "string" ? child : "";
    if (child.role) return " ";
    return child.inline ? looseText(child.c ?? []) : ` ${looseText(child.c ?? [])} `;
  }).join("");
}

/**
 * The node of an element that a script makes clickable, or null if it is better left to the controls inside it.
 * @param {Entry} entry @param {boolean} inline @param {Child[]} children @param {{hinted: boolean, item: boolean}} why @param {(() => unknown)[]} probes
 * @returns {PageNode | null}
 */
function clickableNode(entry, inline, children, { hinted, item }, probes) {
  if (entry.el.querySelector("iframe")?.checkVisibility()) return null; // a click on a frame does not reach what is around it
  const inside = controlsIn(children);
  const own = inside.length > 0 ? squeeze(looseText(children)) : "";
  if (inside.length === 0) {
    const control = controlNode(entry, "clickable", inline, children, false, probes);
    if (!hinted && item && !/\S/.test(entry.el.textContent ?? "") && !listening.has(entry.el) && !showsPicture(entry.el)) return null;
    return hinted || (control.text?.length ?? 0) <= (item ? MAX_ITEM_TEXT : MAX_LISTENER_TEXT) ? control : null;
  }
  const scripted = inside.every(({ role }) => role === "clickable");
  const icons = inside.every(({ text, value, c }) => !/[\p{L}\p{N}]/u.test(text ?? "") && value === undefined && !c);
  // The label of a menu that shows only icons is all that tells it from the next.
  const labelled = hinted && icons && entry.el.hasAttribute("aria-label");
  if (!own && !labelled && (scripted || !hinted || fills(inside, entry.el))) return null;
  // A listener above a row's worded buttons and links is most often there for them.
  if (!hinted && !(icons && (scripted || item)) && !(item && own.length <= MAX_ITEM_TEXT && looksMovable(entry.el))) return null;
  const control = controlNode(entry, "clickable", inline, children, true, probes);
  // A row of words and icons is known by its words.
  if (icons && own && own.length <= MAX_LISTENER_TEXT && !isRow(entry.el)) {
    return { ...control, name: control.name || own, text: own, hint: undefined, c: inside.flatMap((icon) => [" ", { ...icon, inline: true }]) };
  }
  return control;
}
