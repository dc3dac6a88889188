// Words for a table cell that shows only icons. Icons that look different get different words.

const MAX_ICON_CELL_ELEMENTS = 60;
const MAX_ICON_NAME = 60;
const MAX_ICONS_KNOWN = 5000;
const ICON_SET = /^(.*icons?|fa[a-z]?|bi|mdi|lucide|feather|ti|pi|ri|ph|bx)[-_]+(?=[a-z])/i;
const NO_MEANING = /^(.*icons?|svg|img|image|fa[a-z]?|bi|mdi|solid|regular|light|fw|xs|sm|md|lg|xl|block|flex|(inline|text|bg|fill|stroke|rounded|shrink|size|align|css|ag|[hwmp][a-z]?)(-.*)?)$/i;

/** The look that each description was first given to. @type {Map<string, string>} */
const iconLooks = new Map();
/** A number for each picture's address, which may itself hold a masked value. @type {Map<string, number>} */
const pictureNumbers = new Map();

/** @typedef {{shape: string, paint?: string, url?: string, word?: string}} Icon */

/** Whether a text has nothing but spaces and the glyphs of icon fonts. @param {string} text */
function isWordless(text) {
  return !/[^\s\p{Co}\p{Cf}]/u.test(text);
}

/** The plain name of a colour; "" for black and what is near it. @param {string | undefined} paint */
function colorName(paint) {
  const [r, g, b, alpha] = parseColor(paint ?? "") ?? [0, 0, 0, 0];
  const [high, spread] = [Math.max(r, g, b), Math.max(r, g, b) - Math.min(r, g, b)];
  if (alpha === 0 || spread < 45) return high > 140 && alpha > 0 ? "grey" : "";
  const hue = (60 * (high === r ? (g - b) / spread : high === g ? 2 + (b - r) / spread : 4 + (r - g) / spread) + 360) % 360;
  return ["red", "orange", "yellow", "green", "blue", "purple", "red"][[15, 42, 70, 175, 255, 335, 360].findIndex((end) => hue < end)];
}

/** @param {SVGElement} svg @returns {Icon} */
function drawnIcon(svg) {
  const shapes = [...svg.querySelectorAll("path,circle,rect,line,polyline,polygon,ellipse,use")];
  const paints = shapes.flatMap((shape) => [getComputedStyle(shape).fill, getComputedStyle(shape).stroke]);
  const used = shapes.map((shape) => (shape.getAttribute("href") ?? shape.getAttribute("xlink:href"))?.split("#")[1]).find(Boolean);
  const geometry = shapes.map((shape) => [shape.localName, ...["d", "points", "r", "x1", "y1", "x2", "y2", "width", "height", "transform"].map((name) => shape.getAttribute(name))]);
  return { shape: [geometry, used, paints.map((paint) => (paint === "none" ? "-" : colorName(paint)))].join(), paint: paints.find(colorName), word: used };
}

/** The icon that a box or a pseudo-element paints. @param {CSSStyleDeclaration} style @param {string} glyph its text @param {boolean} small a plain colour then counts @returns {Icon | null} */
function paintedIcon(style, glyph, small) {
  const url = [style.maskImage, style.backgroundImage, style.content].find((image) => image.includes("url("));
  const filled = (parseColor(style.backgroundColor)?.[3] ?? 1) > 0;
  if (url) return { shape: style.backgroundPosition, url, paint: url === style.maskImage ? style.backgroundColor : undefined };
  if (glyph) return { shape: glyph + style.fontWeight, paint: style.color, word: isWordless(glyph) ? undefined : glyph };
  return small && filled ? { shape: `${style.width} ${style.backgroundColor}`, paint: style.backgroundColor, word: "dot" } : null;
}

/** @param {Element} el @param {boolean} whole it is the cell itself @returns {Icon | null} */
function iconOf(el, whole) {
  const isSmall = (/** @type {number} */ width, /** @type {number} */ height) => width >= 4 && width <= 160 && height >= 4 && height <= 64;
  const { width, height } = boxOf(el);
  const small = !whole && isSmall(width, height);
  if (el instanceof SVGElement) return el.localName === "svg" && isSmall(width, height) ? drawnIcon(el) : null;
  if (el instanceof HTMLImageElement) return isSmall(width, height) ? { shape: "", url: el.currentSrc } : null;
  for (const pseudo of ["::before", "::after"]) {
    const style = getComputedStyle(el, pseudo);
    if (style.content === "none" || style.display === "none" || style.visibility !== "visible" || Number(style.opacity) < MIN_OPACITY) continue;
    const glyph = squeeze(contentStrings(style.content).shown).replace(/\p{Cf}/gu, "");
    // Digits are the line numbers of code.
    const icon = !/^\d+$/.test(glyph) && paintedIcon(style, glyph, parseFloat(style.width) <= 32 && isSmall(parseFloat(style.width), parseFloat(style.height)));
    if (icon) return icon;
  }
  const own = el.firstElementChild ? "" : squeeze(el.textContent);
  return whole || small ? paintedIcon(getComputedStyle(el), isWordless(own) ? own : "", small && !el.firstElementChild) : null;
}

/** What the markup calls an icon. @param {Element} el @param {Icon} icon */
function iconWord(el, { url, word }) {
  if (word && word !== "dot") return word.replace(ICON_SET, "").slice(0, MAX_ICON_NAME);
  const classes = [...el.classList].reverse();
  const file = url?.includes("data:") ? "" : /\/([^/?#]+)\.\w{3,4}(?:[?#"]|$)/.exec(url ?? "")?.[1];
  const sources = [el.getAttribute("data-icon"), el.getAttribute("data-testid"), ...classes.filter((name) => ICON_SET.test(name)), file, ...classes];
  const words = sources.map((source) => source?.replace(ICON_SET, "").replace(/(?<=.)[-_]?icon$/i, "") ?? "");
  return words.find((name) => /^[a-z][a-z_-]{0,29}$/i.test(name) && !NO_MEANING.test(name)) ?? word ?? "";
}

/** All that decides how an icon looks. @param {Element} el @param {Icon} icon */
function iconLook(el, { shape, url, paint }) {
  if (url && !pictureNumbers.has(url) && pictureNumbers.size < MAX_ICONS_KNOWN) pictureNumbers.set(url, pictureNumbers.size);
  const { transform, opacity } = getComputedStyle(el);
  return [shape, url && pictureNumbers.get(url), colorName(paint), transform, Number(opacity) < 0.6].join();
}

/** A description that no other look has in this document. @param {string} words @param {string} look */
function distinctWords(words, look) {
  if (words && !iconLooks.has(words) && iconLooks.size < MAX_ICONS_KNOWN) iconLooks.set(words, look);
  if (words && (iconLooks.get(words) ?? look) === look) return words;
  let hash = 0;
  for (let i = 0; i < look.length; i++) hash = (hash * 31 + look.charCodeAt(i)) % 1_679_609;
  return `${words} #${hash.toString(36)}`.trim();
}

/** Describes the icons of a cell, or of a part of one, that shows no words; "" if it has none. @param {Element} cell */
function describeIcons(cell) {
  const inside = cell.getElementsByTagName("*");
  if (inside.length > MAX_ICON_CELL_ELEMENTS) return "";
  const box = cell.querySelector("input[type=checkbox],[role=checkbox],[role=switch]");
  if (box && labelsOf(box).some((label) => !cell.contains(label) && !isWordless(label.textContent ?? "") && standsInFor(label, box))) return ""; // it is listed at its label
  if (box?.checkVisibility()) return checkedOf(box) === "true" ? "checked" : "unchecked";
  const icons = [cell, ...inside].flatMap((el) => {
    const icon = !isField(el) && el.checkVisibility(SHOWN) && iconOf(el, el === cell && el.matches(CELL));
    return icon ? [{ el, icon, look: iconLook(el, icon) }] : [];
  });
  if (icons.length === 0) return "";
  const name = nameOf(cell, true);
  if (!isWordless(name) && name.length <= MAX_ICON_NAME) return distinctWords(name, icons.map(({ look }) => look).join());
  return icons.slice(0, 10).map(({ el, icon, look }) => {
    const [color, word] = [colorName(icon.paint), iconWord(el, icon)];
    return word ? distinctWords(squeeze(`${word.includes(color) ? "" : color} ${word}`), look) : squeeze(`${color} icon ${distinctWords("", look)}`);
  }).join(", ");
}

/** Whether some of a cell's nodes show words or a control. @param {Child[]} children @returns {boolean} */
function showsWords(children) {
  return children.some((child) => {
    if (typeof child === "string") return !isWordless(child);
    return typeof child === "number" || Boolean(child.role) || child.kind === "frame" || child.kind === "row" || showsWords(child.c ?? []);
  });
}
