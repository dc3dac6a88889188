// Accessible names, by the W3C accname algorithm with HTML-AAM's native sources.

/**
 * @typedef {object} Naming
 * @property {Set<Node>} visited
 * @property {boolean} referenced inside an aria-labelledby reference
 * @property {boolean} hiddenToo the reference itself is hidden, so hidden content counts
 * @property {boolean} unseenToo text meant only for screen readers counts
 */

/**
 * The accessible name. It departs from accname in one way: text that only a
 * screen reader gets is used only when there is no other.
 * @param {Element} el @param {boolean} fromContent whether its role takes a name from its content
 */
function nameOf(el, fromContent) {
  /** @param {boolean} unseenToo */
  const attempt = (unseenToo) => {
    const naming = { visited: new Set([el]), referenced: false, hiddenToo: false, unseenToo };
    return joinCovers(squeeze(authoredName(el, naming) || nativeName(el, naming) || (fromContent ? contentName(el, naming) : "")));
  };
  return attempt(false) || attempt(true) ||
    squeeze(el.getAttribute("title") || el.getAttribute("placeholder") || el.getAttribute("aria-placeholder"));
}

/** @param {Element} el @param {Naming} naming @returns {string} */
function authoredName(el, naming) {
  const ids = naming.referenced ? null : el.getAttribute("aria-labelledby");
  if (ids) {
    const root = /** @type {Document | ShadowRoot} */ (el.getRootNode());
    const name = squeeze(ids.split(/\s+/).map((id) => {
      const source = root.getElementById(id);
      if (!source) return "";
      const hiddenToo = !source.checkVisibility({ visibilityProperty: true }) || source.getAttribute("aria-hidden") === "true";
      const inner = { visited: new Set(), referenced: true, hiddenToo, unseenToo: true };
      return source === el ? authoredName(el, inner) || nativeName(el, inner) || contentName(el, inner) : partName(source, inner);
    }).join(" "));
    if (name) return name;
  }
  return squeeze(el.getAttribute("aria-label"));
}

const DEFAULT_LABELS = new Map([["submit", "Submit"], ["reset", "Reset"], ["image", "Submit"]]);

/** @param {Element} el @param {Naming} naming @returns {string} */
function nativeName(el, naming) {
  const labelled = squeeze(labelsOf(el).map((label) => naming.visited.has(label) ? "" : (naming.visited.add(label), contentName(label, naming))).join(" "));
  if (labelled) return labelled;
  if (el instanceof HTMLInputElement) {
    if (!/^(button|submit|reset|image)$/.test(el.type)) return "";
    return (el.type === "image" && el.alt) || el.value || (el.title ? "" : DEFAULT_LABELS.get(el.type) ?? "");
  }
  if (el.localName === "img" || el.localName === "area") return el.getAttribute("alt") ?? "";
  const caption = el.localName === "fieldset" ? "legend" : el instanceof SVGElement ? "title" : "";
  const source = caption && el.querySelector(`:scope > ${caption}`);
  return source ? squeeze(source.textContent) : "";
}

/** @param {Element} el @param {Naming} naming @returns {string} */
function contentName(el, naming) {
  let text = "";
  for (const child of flatChildren(el)) {
    if (child instanceof Text) text += textOf(child);
    else if (child instanceof Element) text += partName(child, naming);
  }
  // Styles are slow to read, and a link's decorations say nothing.
  if (el.localName === "a" && !naming.unseenToo) return text;
  return generatedText(el, "::before") + text + generatedText(el, "::after");
}

/** What an element adds to the name of another. @param {Element} el @param {Naming} naming @returns {string} */
function partName(el, naming) {
  if (naming.visited.has(el) || UNRENDERED.has(el.localName)) return "";
  naming.visited.add(el);
  const style = getComputedStyle(el);
  const display = style.display;
  if (!naming.hiddenToo && (display === "none" || style.visibility !== "visible" || el.getAttribute("aria-hidden") === "true")) return "";
  if (!naming.unseenToo && isUnseenPart(el, style)) return "";
  if (el.localName === "br") return " ";
  let text;
  if (VALUE_ROLES.has(roleOf(el))) text = isPassword(el) ? "" : pieceIn(el) ?? valueOf(el) ?? el.textContent ?? "";
  else text = authoredName(el, naming) || nativeName(el, naming) || contentName(el, naming) || (el.getAttribute("title") ?? "");
  return (display === "inline" && el.localName !== "img") || display === "contents" ? text : ` ${text} `;
}

/** The words of a pseudo-element; icon glyphs and punctuation are not words. @param {Element} el @param {string} pseudo */
function generatedText(el, pseudo) {
  const content = getComputedStyle(el, pseudo).content;
  const text = /"((?:[^"\\]|\\.)*)"$/.exec(content)?.[1].replace(/\\(.)/g, "$1") ?? "";
  return /[\p{L}\p{N}]/u.test(text) ? text : "";
}
