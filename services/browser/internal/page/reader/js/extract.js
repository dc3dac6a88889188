// Runs an extraction rule (see extract.Rule). The rule is data: nothing in it is evaluated.

/** @typedef {{text?: string, missing?: string, names?: string[], secret?: boolean, hidden?: boolean}} Extracted see extract.Value */
/** @typedef {{name: string, selector?: string, attribute?: string}} ExtractField */
/** @typedef {{selector: string, attribute?: string, fields?: ExtractField[], table?: boolean}} ExtractRule */
/** @typedef {{style: CSSStyleDeclaration, place: Place, seen: boolean, legible?: boolean}} Showing */

const MAX_EXTRACTED_ITEMS = 50_000;
/** Matches can nest, so the nodes visited are counted as well as the text. */
const MAX_EXTRACT_VISITS = 2_000_000;
const EXTRACT_PROPERTIES = new Set(["textContent", "innerText", "value", "tagName"]);

/** What the current extraction has left to spend, and what it knows of each element. */
const extracting = { text: 0, visits: 0, showing: /** @type {Map<Element, Showing | null>} */ (new Map()) };

function isExtractSpent() {
  return extracting.text < 0 || extracting.visits < 0;
}

/** How an element shows, by the outline's rules; null if nothing in it does. @param {Element} el @param {Element | null} [parent] @returns {Showing | null} */
function showingOf(el, parent) {
  let showing = extracting.showing.get(el);
  if (showing !== undefined) return showing;
  showing = null;
  parent ??= flatParent(el);
  const outer = parent ? showingOf(parent)?.place : topPlace(true);
  const style = getComputedStyle(el);
  // An element that its parent folds away or does not slot has no box, whatever its style says.
  if (outer && outer.depth <= MAX_DEPTH && !UNRENDERED.has(el.localName) && (el.checkVisibility() || (style.display === "contents" && !isFolding(parent)))) {
    const place = { ...outer, depth: outer.depth + 1 };
    const sight = look({ ...BLANK_ENTRY, el }, style, style.display, place, []);
    showing = sight && { style, place, seen: sight.seen };
  }
  extracting.showing.set(el, showing);
  return showing;
}

const BLANK_ENTRY = /** @type {Entry} */ ({ shown: false });

/** Whether an element keeps its own text out of sight. @param {Element | null} el */
function isFolding(el) {
  return el !== null && ((el instanceof HTMLDetailsElement && !el.open) || OPAQUE.has(el.localName) || el.localName === "iframe" || getComputedStyle(el).contentVisibility === "hidden");
}

/** Whether a visible text is all of a box that the last read sent and that has not changed. The host has then judged it among its neighbours. @param {Text} text */
function isWholeInTree(text) {
  for (let node = /** @type {Node} */ (text); !node.previousSibling && !node.nextSibling && node.parentElement; node = node.parentElement) {
    const entry = entries.get(node.parentElement);
    if (!entry || entry.dirty) return false;
    if (/^(block|table-cell|list-item)$/.test(showingOf(entry.el)?.style.display ?? "")) return entry.sent && !entry.control && !reading.partial;
  }
  return false;
}

/** @param {Element} el @param {Showing} showing @param {string[]} out */
function gatherSeen(el, showing, out) {
  const editor = editors.get(el);
  if (editor) return void out.push(extractEditor(editor).replace(/ /g, "\0").replace(/\r?\n/g, "\r"));
  if (isField(el)) {
    if (el instanceof HTMLSelectElement && showing.seen) out.push(` ${valueOf(el)} `);
    return;
  }
  const grid = gridOf(el);
  if (grid && !grid.inOrder) return void out.push(...grid.rows.map((row) => `\n${row.cells.map((cell) => seenTextOrIcons(cell.el) ?? "").join(" ")}\n`));
  for (const child of shownChildren(el)) {
    if (extracting.visits-- < 0) return;
    if (child instanceof Text) {
      const data = isWholeInTree(child) ? coverOf(child) ?? child.data : textOf(child);
      if (/\S/.test(data) && !(showing.legible ??= showing.seen && !isFolding(el) && !isIllegible(el, showing.style))) continue;
      // Spaces that the page preserves are kept apart from those that collapse.
      out.push(spacedText(data, showing.style, out).replaceAll(KEPT, "\0").replaceAll("\n", "\r"));
    } else if (child instanceof Element) {
      const inner = child.localName === "br" ? null : showingOf(child, el);
      if (child.localName === "br") out.push(MONOSPACE.test(showing.style.fontFamily) ? "\r" : "\n");
      if (!inner) continue;
      const { display } = inner.style;
      const inline = !inner.seen || /^(inline|contents|ruby)/.test(display) || child instanceof SVGTSpanElement;
      const edge = inline ? "" : display === "table-cell" ? " " : "\n";
      out.push(edge);
      gatherSeen(child, inner, out);
      out.push(edge);
    }
  }
}

/** What shows of spaces, the edges of blocks (\n) and preserved line breaks (\r). An edge breaks only a line that has begun. @param {string} gap */
function collapseGap(gap) {
  const breaks = gap.replaceAll(" ", "");
  return breaks ? "\n".repeat(breaks.replaceAll("\n", "").length + Number(breaks[0] === "\n")) : " ";
}

/** seenText, or the icons of a table cell that shows no words. @param {Element} el */
function seenTextOrIcons(el) {
  const text = seenText(el);
  const cell = text !== null && isWordless(text) ? el.closest(CELL) : null;
  const icons = cell && !cell.matches(HEADER_CELL) ? describeIcons(el) : "";
  return icons ? `(image: ${icons})` : text;
}

/** The text of an element that a person can see; null if they cannot see the element. @param {Element} el @returns {string | null} */
function seenText(el) {
  if (el instanceof HTMLTitleElement) return el.text === document.querySelector("title")?.text ? document.title : null;
  const list = el instanceof HTMLOptionElement ? el.closest("select") : null;
  if (list && el instanceof HTMLOptionElement) return showingOf(list)?.seen && getComputedStyle(el).display !== "none" ? squeeze(el.label) : null;
  const showing = showingOf(el);
  if (!showing) return null;
  if (el instanceof HTMLTextAreaElement) return showing.seen ? textOf(el).replace(/^\s*\n/, "").trimEnd() : null;
  /** @type {string[]} */
  const out = [];
  gatherSeen(el, showing, out);
  const text = out.join("").replace(/(?![\u200c\u200d])\p{Cf}/gu, "").replace(/[ \n\r]+/g, collapseGap)
    .replace(/^[\s\0]*\n|^ /, "").replaceAll("\0", " ").trimEnd();
  return text || (showing.seen && showing.legible !== false) ? text : null;
}

/** The names by which a field's value may be known to be secret. @param {Element} el */
function fieldNames(el) {
  const names = [el.getAttribute("name"), el.getAttribute("id"), el.getAttribute("autocomplete"), el instanceof HTMLInputElement ? nameOf(el, false) : ""];
  return names.map((name) => name?.slice(0, 200) ?? "").filter(Boolean);
}

/** @param {Element | null | undefined} el @param {string} [attribute] @returns {Extracted} */
function extractValue(el, attribute) {
  if (!el) return { missing: "SelectorNoMatch" };
  const editor = !attribute || /^(value|innerText)$/.test(attribute) ? editorFor(el) : undefined;
  if (editor) return { text: extractEditor(editor), names: [editorName(editor).slice(0, 200)], secret: isPassword(editor.root) };
  const seen = !attribute || attribute === "innerText";
  const raw = seen ? seenTextOrIcons(el) : attribute === "textContent" ? gluedText(el) : EXTRACT_PROPERTIES.has(attribute) ? Reflect.get(el, attribute) : el.getAttribute(attribute);
  if (typeof raw !== "string" && typeof raw !== "number") return { missing: seen ? "NotVisible" : "AttributeNotFound" };
  const content = seen || attribute === "textContent";
  const text = content ? joinCovers(String(raw)) : attributeText(el, attribute, String(raw));
  extracting.text -= text.length;
  return describeValue(el, content ? undefined : attribute, text);
}

/** A text or an attribute of an element, with what may show it to be secret. @param {Element} el @param {string | undefined} attribute @param {string} text @returns {Extracted} */
function describeValue(el, attribute, text) {
  // A script may mirror a field's value into an attribute such as data-initial-value.
  const mirrored = el instanceof HTMLInputElement && attribute !== "type" && [el.value, el.defaultValue].some((value) => mayRepeat(attribute ?? "", text, value));
  if (!attribute ? !(el instanceof HTMLTextAreaElement) : !mirrored && !/^(value|content)$/i.test(attribute)) return { text };
  return { text, names: fieldNames(el), secret: isPassword(el), hidden: el instanceof HTMLInputElement && el.type === "hidden" };
}

/** The value of the first candidate, passing over those whose text is wanted and cannot be seen. @param {Iterable<Element>} candidates @param {string} [attribute] */
function extractFirst(candidates, attribute) {
  let value = extractValue(null);
  for (const el of candidates) {
    value = extractValue(el, attribute);
    if (value.missing !== "NotVisible" || extracting.visits-- < 0) break;
  }
  return value;
}

/** @param {Element} item @param {ExtractField} field */
function extractField(item, { selector, attribute }) {
  if (!selector) return extractValue(item, attribute);
  const first = extractValue(item.querySelector(seenSelector(selector, item.getRootNode())));
  const shadow = shadowOf(item);
  return first.missing ? extractFirst([...selectSeenIn(item, selector), ...(shadow ? selectSeenIn(shadow, selector) : [])]) : first;
}

/** The rows that show of the table that el is or holds, its head first. @param {Element} el @returns {Grid} */
function tableIn(el) {
  const table = el.matches(`table,${GRID}`) ? el : el.querySelector(`table,${GRID}`);
  const plain = table instanceof HTMLTableElement ? [...table.rows] : null;
  const grid = table && isGrid(table) ? layOutGrid(table, plain ?? rowElements(table)) : { rows: (plain ?? []).map(plainRow), inOrder: true, undrawn: "" };
  return { ...grid, rows: grid.rows.filter(({ parts }) => parts.some((part) => showingOf(part)?.seen)) };
}

/** @param {HTMLTableRowElement} row @param {number} rank @returns {GridRow} */
function plainRow(row, rank) {
  const cells = [...row.cells].filter((el) => getComputedStyle(el).display !== "none").map((el) => ({ el, column: -1, span: el.colSpan }));
  return { parts: [row], cells, index: 0, top: 0, header: false, rank };
}

/** See extract.Row. @param {GridRow} row @param {Map<Element | null, number>} groups */
function extractRow({ parts, cells }, groups) {
  const group = parts[0].closest(`thead,tbody,tfoot,[role=rowgroup],table,${GRID}`);
  if (!groups.has(group)) groups.set(group, groups.size);
  return {
    group: groups.get(group), head: group?.localName === "thead",
    cells: cells.map(({ el, column, span }) => ({
      text: extractValue(el).text, header: el.matches(HEADER_CELL), column: column + 1, cols: span,
      rows: el instanceof HTMLTableCellElement ? el.rowSpan : Math.min(Math.max(numberIn(el, "aria-rowspan"), 1), 65534),
    })),
  };
}

/** Maps elements until a limit is met. No item is cut, since half a secret is not recognised. @template E, T @param {E[]} elements @param {(el: E) => T} take */
function extractEach(elements, take) {
  const taken = [];
  for (const el of elements.slice(0, MAX_EXTRACTED_ITEMS)) {
    const item = take(el);
    if (isExtractSpent()) break;
    taken.push(item);
  }
  return { taken, partial: taken.length < elements.length };
}

/** @param {ExtractRule} rule */
function applyRule({ selector, attribute, fields, table }) {
  const all = selectSeen(selector);
  if (table) {
    const groups = new Map();
    let grid = /** @type {Grid} */ ({ rows: [], inOrder: true, undrawn: "" });
    for (let i = 0; i < all.length && grid.rows.length === 0; i++) grid = tableIn(all[i]);
    const { taken, partial } = extractEach(grid.rows, (row) => extractRow(row, groups));
    return { matches: all.length, rows: taken, partial, undrawn: grid.undrawn };
  }
  const { items, undrawn } = itemsOnScreen(all);
  if (fields) {
    const { taken, partial } = extractEach(items, (parts) => fields.map((field) => {
      extracting.visits--;
      const values = parts.map((part) => extractField(part, field));
      return values.find(({ missing }) => !missing) ?? values[0];
    }));
    return { matches: all.length, items: taken, partial, undrawn };
  }
  const value = extractFirst(items.flat(), attribute);
  return isExtractSpent() ? { matches: all.length, partial: true } : { matches: all.length, value };
}

/** The values that the masker should know before it sees any text, although the outline does not show their fields. @returns {Extracted[]} */
function guardedFields() {
  return selectAll("input,textarea").flatMap((el) => {
    const { type, value, defaultValue } = /** @type {HTMLInputElement} */ (el);
    if (!isPassword(el) && type !== "hidden" && type !== "textarea") return [];
    return [...new Set([value, defaultValue])].filter((text) => text && text.length <= 10_000).map((text) => ({ text, names: fieldNames(el), secret: isPassword(el) }));
  }).sort((a, b) => Number(b.secret) - Number(a.secret)).slice(0, 500);
}

/** See extract.Found. @param {ExtractRule} rule */
calls.extract = (rule) => {
  for (const selector of [rule.selector, ...(rule.fields ?? []).map((field) => field.selector ?? "*")]) {
    if (canonicalSelector(selector) === null) return { invalid: selector };
  }
  Object.assign(extracting, { text: MAX_TEXT, visits: MAX_EXTRACT_VISITS });
  backdrops.clear();
  try {
    return { ...applyRule(rule), editors: [...extractedEditors].map((root) => entryOf(root).n), url: location.href, script: `(${applyRule})(${JSON.stringify(rule)})` };
  } finally {
    extracting.showing.clear();
    extractedEditors.clear();
  }
};
