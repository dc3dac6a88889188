// Turns the rendered document into the tree of page.Node.

/**
 * @typedef {object} PageNode see page.Node
 * @property {number} n
 * @property {string} [kind]
 * @property {boolean} [inline]
 * @property {number} [level]
 * @property {boolean} [modal]
 * @property {boolean} [inert]
 * @property {number} [for]
 * @property {number[]} [also]
 * @property {string} [undrawn]
 * @property {string} [indent]
 * @property {string} [role]
 * @property {string} [tag]
 * @property {string} [type]
 * @property {string} [name]
 * @property {string} [text]
 * @property {string} [value]
 * @property {string} [field]
 * @property {string} [hint]
 * @property {string} [icon]
 * @property {boolean} [secret]
 * @property {boolean} [slot]
 * @property {boolean} [editor]
 * @property {string} [checked]
 * @property {string[]} [states]
 * @property {string} [href]
 * @property {{label: string, selected?: boolean}[]} [options]
 * @property {Child[]} [c]
 */

/** Text, a node, or the number of a node that has not changed. @typedef {string | number | PageNode} Child */

/** Gives every child the shape of a node, which the host can decode in one pass. @param {Child[]} children @returns {object[]} */
function toWire(children) {
  const wire = [];
  for (const child of children) {
    if (typeof child === "string") wire.push(...textToWire(child));
    else wire.push(typeof child === "number" ? { same: child } : child.c ? { ...child, c: toWire(child.c) } : child);
  }
  return wire;
}

/**
 * @typedef {object} Place what an element inherits from those around it
 * @property {Entry | null} parent
 * @property {Box} clip
 * @property {Box} absoluteClip the clip for an absolutely positioned element
 * @property {boolean} deep reuse nothing
 * @property {boolean} faint inside something transparent
 * @property {boolean} pointer the parent has a pointer cursor
 * @property {boolean} inControl
 * @property {boolean} inClickable inside something that a script makes clickable
 * @property {boolean} inItem
 * @property {number} itemDepth for how many more levels an element may be one of a listener's items
 * @property {number} depth
 */

/** What the root element inherits. @param {boolean} deep @returns {Place} */
function topPlace(deep) {
  const clip = reachableBox();
  return { parent: null, clip, absoluteClip: clip, deep, faint: false, pointer: false, inControl: false, inClickable: false, inItem: false, itemDepth: 0, depth: 0 };
}

const MAX_ELEMENTS = 200_000;
const MAX_DEPTH = 600;
const MAX_TEXT = 8_000_000;
/** Well within the time after which the host takes a tab for hung. */
const MAX_READ_MS = 8000;

/** What the current read has left to spend, and what it has met. */
const reading = { elements: 0, text: 0, until: 0, partial: false, controls: 0, unprobed: /** @type {Element[]} */ ([]) };

/** Elements with a click listener. @type {WeakSet<Element>} */
const listening = new WeakSet();
/** Inline elements that need a node of their own, because a caller named them. @type {WeakSet<Element>} */
const pinned = new WeakSet();

const SHADOW_HOSTS = /^(div|span|section|article|aside|main|nav|header|footer|p|blockquote|body|h[1-6])$|-/;
const IN_FLOW = new Set(["inline", "inline-block", "inline-flex", "table-row", "table-cell"]);
const OPAQUE = new Set(["video", "audio", "canvas", "object", "embed"]);

/** @param {Child[]} out @param {string} text */
function addText(out, text) {
  const last = out.length - 1;
  const before = out[last];
  if (typeof before !== "string") out.push(text);
  else out[last] = before + (text.startsWith(" ") && (before.endsWith(" ") || before.endsWith("\n")) ? text.slice(1) : text);
}

/** @param {Child[]} out @param {number | PageNode} node @param {boolean} spaced */
function addNode(out, node, spaced) {
  if (spaced) addText(out, " ");
  out.push(node);
  if (spaced) addText(out, " ");
}

/** Appends what el shows to out. @param {Element} el @param {Place} place @param {Child[]} out */
function walk(el, place, out) {
  const tag = el.localName;
  if (UNRENDERED.has(tag) || endsSkim(el, place)) return;
  if (tag === "br") return addText(out, "\n");
  if (reading.elements % 512 === 0 && performance.now() > reading.until) reading.elements = 0;
  if (reading.elements-- <= 0 || place.depth > MAX_DEPTH) {
    reading.partial = true;
    return;
  }
  const entry = entryOf(el);
  const deep = place.deep || entry.deep || entry.parent !== place.parent;
  if (entry.sent && !entry.dirty && !deep) return addNode(out, entry.n, entry.spaced);
  entry.parent = place.parent;
  entry.shown = el.checkVisibility(SHOWN);
  entry.sent = entry.dirty = entry.deep = entry.control = false;
  entry.probe = null;

  /** @type {(() => unknown)[]} */
  const probes = [];
  const grid = entry.shown ? gridOf(el) : null;
  const own = { ...place };
  own.parent = entry;
  own.deep = deep || (grid !== null && arranged.has(el));
  own.depth++;
  const node = describe(entry, own, probes, out);
  if (node && grid) arrangeGrid(node, grid);
  if (probes.length > 0) entry.probe = () => probes.map((probe) => probe()).join("\0");
  entry.last = entry.probe?.() ?? "";
  if (node) {
    if (el.hasAttribute("inert")) node.inert = true;
    entry.sent = !place.inControl && !place.inClickable;
    addNode(out, node, entry.spaced);
  }
}

/**
 * The node for an element; or null, with anything that it shows appended to out.
 * @param {Entry} entry @param {Place} place the element's own, which becomes its children's
 * @param {(() => unknown)[]} probes collects what a sweep must compare @param {Child[]} out
 * @returns {PageNode | null}
 */
function describe(entry, place, probes, out) {
  const { el, n } = entry;
  const style = getComputedStyle(el);
  const display = style.display;
  if (display === "none") return null;
  const sight = look(entry, style, display, place, probes);
  if (!sight) return null;

  const role = roleOf(el);
  const inline = display.startsWith("inline") || display === "contents" || display.startsWith("ruby") || el instanceof SVGTSpanElement;
  const spaced = (entry.spaced = inline && display !== "inline" && display !== "contents");
  if (el instanceof HTMLIFrameElement || el.localName === "frame") return sight.seen && sight.box.width > 2 ? { n, kind: "frame" } : null;
  if (isField(el) || isEditingHost(el)) return sight.seen || isStandIn(el, role, sight) ? fieldNode(entry, role, inline, probes) : null;
  const editor = sight.seen && findEditor(el);
  if (editor) return addEditor(entry, editor, place, probes, out);

  const pointer = style.cursor === "pointer";
  const native = CONTROL_ROLES.has(role) && role !== "listbox";
  const { inControl, inClickable } = place;
  const hinted = !inControl && ((pointer && !place.pointer) || el.hasAttribute("onclick") || el.getAttribute("draggable") === "true");
  const listens = !native && !inControl && (hinted || listening.has(el)) && mayBeClickable(el);
  const item = !native && !inControl && place.itemDepth > 0 && (isItem(el, display, inClickable && place.inItem) || (inClickable && isActionIcon(el, sight.box)));
  const scripted = (listens && hinted) || ((listens || item) && isCompact(el));
  place.pointer = pointer;
  place.inControl ||= native;
  place.inClickable ||= scripted;
  // A list's listener is not an item's, but one card among many is.
  place.inItem = scripted && (item || isCard(el)) ? true : listens ? false : place.inItem;
  place.itemDepth = listens || (item && scripted) ? ITEM_DEPTH : place.itemDepth - 1;
  place.deep ||= native || scripted;
  // Whether a child is an item depends on its siblings.
  if (place.itemDepth > 0 && el.childElementCount <= 3) for (const child of el.children) entryOf(child).dirty = true;

  const controlsBefore = reading.controls;
  const kind = kindOf(el, role, display, style);
  const merged = inline && el.localName !== "canvas" && !native && !scripted && !kind && !pinned.has(el) && !el.hasAttribute("inert") && !(spaced && mayBeAddressPart(el));
  const children = merged ? out : [];
  if (spaced && merged) addText(out, " ");
  // A cell is searched for words in nodes that are all at hand.
  if (kind === "cell" && !place.deep) place.deep = el.getElementsByTagName("*").length <= MAX_ICON_CELL_ELEMENTS;
  walkChildren(entry, style, display, sight.seen, place, probes, children);
  if (merged) {
    if (spaced) addText(out, " ");
    return null;
  }

  const nested = reading.controls > controlsBefore;
  const control = native ? controlNode(entry, role, inline, children, nested, probes) : scripted && clickableNode(entry, inline, children, { hinted, item }, probes);
  // A control with no box of its own can still be seen through its children.
  if (control && ((sight.seen && sight.box.width > 0 && sight.box.height > 0) || control.text || nested || (sight.seen && el.firstElementChild && control.name))) {
    return markControl(entry, control, kind);
  }
  if (native) return null;
  if (el.localName === "canvas" && sight.seen && !inControl && !inClickable && Math.min(sight.box.width, sight.box.height) >= MIN_CANVAS) {
    return markControl(entry, controlNode(entry, "clickable", inline, [], false, probes));
  }
  if (sight.scrolls && !inControl && !(inClickable && pointer)) return markControl(entry, { n, role: "scrollable", tag: el.localName, name: nameOf(el, false), states: scrollStates(el), c: children }, kind);
  return structureNode(entry, kind, inline, sight.seen, children, probes);
}

/** Whether a box may hold part of an email address. It then gets a node, so that the host sees its edges. @param {Element} el */
function mayBeAddressPart(el) {
  const parent = el.parentElement;
  if (!parent || el.firstElementChild || !el.firstChild || !(el.previousElementSibling ?? el.nextElementSibling)) return false;
  let left = 64;
  for (let box = parent.firstElementChild; box && left-- > 0; box = box.nextElementSibling) {
    if (box.firstChild instanceof Text && box.firstChild.data.includes("@")) return true;
  }
  return false;
}

/** @typedef {{seen: boolean, placed: boolean, scrolls: boolean, box: SizedBox}} Sight */

/**
 * Whether the element's own box can be seen; null if nothing inside it can be either. It narrows place for the children.
 * @param {Entry} entry @param {CSSStyleDeclaration} style @param {string} display @param {Place} place @param {(() => unknown)[]} probes
 * @returns {Sight | null}
 */
function look({ el, shown }, style, display, place, probes) {
  const box = boxOf(el);
  if (display === "contents") return { seen: !place.faint && style.visibility === "visible", placed: true, scrolls: false, box };
  // Each look at a style is a call into the browser. A box that floats is never laid out as one of these.
  const position = IN_FLOW.has(display) ? "" : style.position;
  const floats = position === "absolute" || position === "fixed";
  if (position === "fixed") place.clip = viewportBox();
  else if (position === "absolute") place.clip = place.absoluteClip;

  if (floats && shown) noteFloating(el, position, box);

  const clippedAway = isClippedAway(style, position);
  const placed = !isOutside(box, place.clip);
  const faint = Number(style.opacity) < MIN_OPACITY;
  if (floats || clippedAway || !placed || (faint && shown)) {
    probes.push(() => {
      const now = el.getBoundingClientRect();
      const { opacity, clipPath } = style;
      return [isOutside(now, position === "fixed" ? viewportBox() : reachableBox()), now.width > 1, now.height > 1, placed || Math.round(now.left + scrollX),
        Number(opacity) < MIN_OPACITY, clipPath, style.getPropertyValue("clip")];
    });
  }
  if (!isField(el) && (clippedAway || faint)) return null;
  place.faint ||= faint || clippedAway;

  let scrolls = false;
  let tiny = false;
  if (display !== "inline" && style.overflow !== "visible") {
    tiny = box.width <= 1 || box.height <= 1;
    place.clip = innerClip(el, style, box, place.clip);
    const page = el === document.documentElement || (el === document.body && getComputedStyle(document.documentElement).overflow === "visible");
    const scrollable = () => !page && /auto|scroll/.test(style.overflowY) && el.scrollHeight > el.clientHeight + 4;
    scrolls = !tiny && scrollable();
    if (!page) probes.push(() => [el.clientWidth, el.clientHeight, scrollable() ? scrollStates(el) : [el.scrollLeft, el.scrollTop]]);
  }
  if (place.absoluteClip !== place.clip && (style.position !== "static" || (display !== "inline" && style.transform !== "none"))) place.absoluteClip = place.clip;
  const visible = shown || style.visibility === "visible";
  return { seen: placed && visible && !place.faint && !tiny, placed: placed && visible, scrolls, box };
}

/**
 * @param {Entry} entry @param {CSSStyleDeclaration} style @param {string} display @param {boolean} seen whether the element's own text can show
 * @param {Place} place @param {(() => unknown)[]} probes @param {Child[]} out
 */
function walkChildren(entry, style, display, seen, place, probes, out) {
  const { el } = entry;
  const shadow = shadowOf(el);
  if (shadow) watchShadow(shadow);
  else if (SHADOW_HOSTS.test(el.localName)) {
    const custom = el.localName.includes("-");
    if (!entry.probed || (place.deep && (custom || (!el.firstChild && el.clientHeight > 0)))) reading.unprobed.push(el);
    entry.probed = true;
    if (custom || !el.firstChild) probes.push(() => [Boolean(el.shadowRoot), el.clientHeight > 0, custom && el.matches(":defined")]);
  }
  const plainInline = display === "inline" && (el.localName === "span" || el.localName === "a"); // content-visibility does not apply to it
  if (OPAQUE.has(el.localName) || (!plainInline && style.contentVisibility === "hidden")) return;

  const folded = el instanceof HTMLDetailsElement && !el.open;
  /** @type {boolean | undefined} */
  let legible;
  for (const child of shownChildren(el)) {
    if (skim.ended) return;
    if (child instanceof Element) {
      if (!folded || child.localName === "summary") walk(child, place, out);
    } else if (child instanceof Text && !folded) {
      const { data } = child;
      if (!/\S/.test(data)) {
        addText(out, spacedText(data, style, out));
        continue;
      }
      if (seen && legible === undefined) {
        legible = !isIllegible(el, style);
        if (!legible) probes.push(() => isIllegible(el, style));
      }
      if (!legible) continue;
      const fits = data.length <= reading.text;
      addText(out, spacedText(fits ? data : beginningOf(data, reading.text), style, out));
      reading.text -= data.length;
      skim.left -= data.length / SKIM_CHARS;
      reading.partial ||= !fits;
    }
  }
}

/** @param {Element} el @param {string} role @param {string} display @param {CSSStyleDeclaration} style */
function kindOf(el, role, display, style) {
  if (el instanceof HTMLLabelElement && el.control) return "label";
  if (display === "table-row") return "row";
  if (display === "table-cell") return "cell";
  return KINDS.get(role) ?? (display === "flex" && style.flexDirection === "row" ? "flow" : "");
}

/**
 * @param {Entry} entry @param {string} kind @param {boolean} inline @param {boolean} seen
 * @param {Child[]} children @param {(() => unknown)[]} probes @returns {PageNode | null}
 */
function structureNode({ el, n }, kind, inline, seen, children, probes) {
  /** @type {PageNode} */
  const node = { n, kind: kind || undefined, inline: inline || undefined, c: children };
  switch (kind) {
    case "heading":
      node.level = Number(el.getAttribute("aria-level") ?? el.localName[1]) || 2;
      break;
    case "dialog":
      node.modal = seen && (el.matches(":modal") || el.getAttribute("aria-modal") === "true" || closest(el, isFixed) !== null);
      node.name = nameOf(el, false);
      break;
    case "group":
      node.name = el.localName === "fieldset" || el.hasAttribute("aria-label") || el.hasAttribute("aria-labelledby") ? nameOf(el, false) : undefined;
      break;
    case "image":
      node.name = seen && el.getBoundingClientRect().width > 2 ? nameOf(el, false) : undefined;
      break;
    case "cell":
      node.name = (seen && !showsWords(children) && describeIcons(el)) || undefined;
      break;
    case "gauge":
      if (seen) node.c = [squeeze(`${nameOf(el, false)} ${gaugeValue(el)}`)];
      probes.push(() => gaugeValue(el));
      break;
    case "label":
      if (seen) attachField(/** @type {HTMLLabelElement} */ (el), node, children, probes);
      break;
  }
  return node;
}

/** @param {Element} el */
function isFixed(el) {
  return getComputedStyle(el).position === "fixed";
}

/** @param {Element} el */
function gaugeValue(el) {
  if (el instanceof HTMLProgressElement && el.position < 0) return "";
  return el instanceof HTMLProgressElement || el instanceof HTMLMeterElement ? `${el.value}/${el.max}` : valueOf(el) ?? "";
}

/** @param {Element} el */
function scrollStates(el) {
  const states = [];
  if (el.scrollTop > 1) states.push("more above");
  if (el.scrollTop + el.clientHeight < el.scrollHeight - 1) states.push("more below");
  return states;
}
