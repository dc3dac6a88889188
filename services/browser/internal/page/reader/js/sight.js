// What a person can see.

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

/** @typedef {Box & {width: number, height: number}} SizedBox */

/** Elements whose content is never shown as text. */
const UNRENDERED = new Set(["script", "style", "noscript", "template", "head", "title", "desc", "defs", "metadata", "datalist"]);

/** @type {Box} */
const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

/** Below this, text cannot be read. */
const MIN_OPACITY = 0.05;
const MIN_FONT_PX = 3;

/** Further right than this, a box has been put out of the way rather than laid out. */
const FAR_PX = 9000;

/** The part of the plane that scrolling the page can bring into view. @returns {Box} */
function reachableBox() {
  const root = document.scrollingElement ?? document.documentElement;
  const leftward = getComputedStyle(document.body ?? root).direction === "rtl" ? root.scrollWidth - root.clientWidth : 0;
  return { left: -scrollX - Math.min(leftward, FAR_PX), top: -scrollY, right: Math.min(root.scrollWidth, FAR_PX) - scrollX, bottom: Infinity };
}

/** An element's box as plain numbers: each look at a DOMRect is a call into the browser. @param {Element} el @returns {SizedBox} */
function boxOf(el) {
  const { x, y, width, height } = el.getBoundingClientRect();
  return { left: x, top: y, right: x + width, bottom: y + height, width, height };
}

/** @returns {Box} */
function viewportBox() {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

/** @param {Box} a @param {Box} b @returns {Box} */
function intersect(a, b) {
  return { left: Math.max(a.left, b.left), top: Math.max(a.top, b.top), right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) };
}

/** Whether none of box shows through clip. @param {Box} box @param {Box} clip */
function isOutside(box, clip) {
  return clip.right - clip.left <= 1 || clip.bottom - clip.top <= 1 ||
    box.right < clip.left || box.left >= clip.right || box.bottom < clip.top || box.top >= clip.bottom ||
    (box.right === clip.left && box.left < box.right) || (box.bottom === clip.top && box.top < box.bottom);
}

/** Whether clip or clip-path leaves nothing of the element. @param {CSSStyleDeclaration} style @param {string} position */
function isClippedAway(style, position) {
  if (position === "absolute" || position === "fixed") {
    const edges = style.getPropertyValue("clip").match(/-?[\d.]+/g)?.map(Number);
    if (edges?.length === 4 && (edges[1] - edges[3] <= 1 || edges[2] - edges[0] <= 1)) return true;
  }
  const path = style.clipPath;
  return path !== "none" && /^(inset\((50|100)%\)|circle\(0(px|%)?[ )]|polygon\(0px 0px(, 0px 0px)+\))/.test(path);
}

/**
 * What an element lets its children show, given what it may show itself.
 * @param {Element} el @param {CSSStyleDeclaration} style @param {SizedBox} box @param {Box} clip
 */
function innerClip(el, style, box, clip) {
  if (el === document.documentElement || el === document.body) return clip;
  /** @param {string} overflow @param {number} size */
  const cuts = (overflow, size) => overflow === "hidden" || overflow === "clip" || (overflow !== "visible" && size <= 1);
  const { overflowX, overflowY } = style;
  if (isOutside(box, clip)) return intersect(clip, box);
  const inner = { ...clip };
  if (cuts(overflowX, box.width)) Object.assign(inner, { left: Math.max(clip.left, box.left), right: Math.min(clip.right, box.right) });
  else if (overflowX !== "visible") Object.assign(inner, { left: -Infinity, right: Infinity });
  // A wrapper as tall as the window that hides its overflow is scrolled by script.
  if (cuts(overflowY, box.height) && Math.abs(box.height - innerHeight) > 1) Object.assign(inner, { top: Math.max(clip.top, box.top), bottom: Math.min(clip.bottom, box.bottom) });
  else if (overflowY !== "visible") Object.assign(inner, { top: -Infinity, bottom: Infinity });
  return inner;
}

/** Whether part of a control or label is there only for screen readers. @param {Element} el @param {CSSStyleDeclaration} style */
function isUnseenPart(el, style) {
  if (style.display === "contents") return false;
  const box = el.getBoundingClientRect();
  // Nobody sees an image's alt, whatever its size.
  return Number(style.opacity) < MIN_OPACITY || isClippedAway(style, style.position) || box.right + scrollX < -100 ||
    ((box.width <= 1 || box.height <= 1) && style.overflow !== "visible" && el.localName !== "img") || (el.firstChild instanceof Text && isIllegible(el, style));
}

/** Whether an element's own text is too small, too faint or pushed out of its box. @param {Element} el @param {CSSStyleDeclaration} style */
function isIllegible(el, style) {
  if (parseFloat(style.fontSize) < MIN_FONT_PX || parseFloat(style.textIndent) <= -999) return true;
  if (el instanceof SVGElement) return false;
  const ink = parseColor(style.webkitTextFillColor);
  if (!ink) return false;
  const paper = ink[3] < MIN_OPACITY ? ink : backdropOf(el, style);
  if (!paper || Math.abs(ink[0] - paper[0]) + Math.abs(ink[1] - paper[1]) + Math.abs(ink[2] - paper[2]) > 12) return false;
  if (style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0) return false;
  return ink[3] < MIN_OPACITY ? !closest(el, (at) => getComputedStyle(at).backgroundClip === "text") : !mayLieOnPicture(el);
}

/** @type {Map<string, number[] | null>} */
const colors = new Map();

/** @param {string} text @returns {number[] | null} red, green, blue and alpha; null in another colour space */
function parseColor(text) {
  let color = colors.get(text);
  if (color === undefined) {
    color = text.startsWith("rgb") ? [...(text.match(/[\d.]+/g) ?? []).map(Number), 1] : null;
    if (colors.size < 1000) colors.set(text, color);
  }
  return color;
}

/** Cleared before each read. @type {Map<Element, number[] | null>} */
const backdrops = new Map();

/**
 * The plain colour behind an element, or null if there is more to it.
 * @param {Element | null} el @param {CSSStyleDeclaration} [style] its own @returns {number[] | null}
 */
function backdropOf(el, style) {
  if (!el) return window === top && !getComputedStyle(document.documentElement).colorScheme.includes("dark") ? [255, 255, 255, 1] : null;
  let color = backdrops.get(el);
  if (color === undefined) {
    color = parseColor((style ?? getComputedStyle(el)).backgroundColor);
    if (color && color[3] < 1) color = color[3] === 0 ? backdropOf(flatParent(el)) : null;
    backdrops.set(el, color);
  }
  return color;
}

/** Whether anything but a plain colour could be painted behind an element. @param {Element} el */
function mayLieOnPicture(el) {
  const box = el.getBoundingClientRect();
  for (let at = /** @type {Element | null} */ (el); at; at = flatParent(at)) {
    const here = at;
    const style = getComputedStyle(here);
    if (style.backgroundImage !== "none" || ["::before", "::after"].some((p) => getComputedStyle(here, p).position === "absolute")) return true;
    if (parseColor(style.backgroundColor)?.[3] === 1) return false;
    for (const other of [here.previousElementSibling, here.nextElementSibling, here.parentElement?.firstElementChild]) {
      if (other && other !== here && !isOutside(box, other.getBoundingClientRect())) return true;
    }
  }
  return false;
}
