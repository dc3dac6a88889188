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

/** @param {Element} el @param {Naming} naming @param {boolean} [unseen] its own text is hidden, though a child may show @returns {string} */
function contentName(el, naming, unseen) {
  /** @type {{text: string, extra: boolean}[]} extra: a picture's name or generated text, which may only repeat the rest */
  const parts = [];
  for (const child of flatChildren(el)) {
    if (child instanceof Text && !unseen) parts.push({ text: textOf(child), extra: false });
    else if (child instanceof Element) parts.push({ text: partName(child, naming), extra: child.localName === "img" || child.localName === "svg" });
  }
  if (!unseen && mayHaveGeneratedText(el)) {
    parts.unshift({ text: generatedText(el, "::before"), extra: true });
    parts.push({ text: generatedText(el, "::after"), extra: true });
  }
  const words = parts.some(({ text, extra }) => extra && text) ? squeeze(parts.map(({ text, extra }) => (extra ? "" : text)).join("")).toLowerCase() : "";
  return parts.map(({ text, extra }) => (extra && words && squeeze(text).toLowerCase() === words ? "" : text)).join("");
}

/** What an element adds to the name of another. @param {Element} el @param {Naming} naming @returns {string} */
function partName(el, naming) {
  if (naming.visited.has(el) || UNRENDERED.has(el.localName)) return "";
  naming.visited.add(el);
  const style = getComputedStyle(el);
  const display = style.display;
  if (!naming.hiddenToo && (display === "none" || el.getAttribute("aria-hidden") === "true")) return "";
  if (!naming.hiddenToo && style.visibility !== "visible") return contentName(el, naming, true);
  if (el instanceof HTMLSlotElement) return contentName(el, naming);
  if (!naming.unseenToo && isUnseenPart(el, style)) return "";
  if (el.localName === "br") return " ";
  let text;
  if (VALUE_ROLES.has(roleOf(el))) text = embeddedValue(el);
  else text = authoredName(el, naming) || nativeName(el, naming) || contentName(el, naming) || (el.getAttribute("title") ?? "");
  return (display === "inline" && el.localName !== "img") || display === "contents" ? text : ` ${text} `;
}

/** What a control adds to the name of the one whose label it is in. @param {Element} el */
function embeddedValue(el) {
  if (isPassword(el)) return "";
  const chosen = () => (el.querySelector("[role=option]") ? [...el.querySelectorAll("[role=option][aria-selected=true]")].map((option) => option.textContent).join(" ") : el.textContent);
  return pieceIn(el) ?? valueOf(el) ?? chosen() ?? "";
}
