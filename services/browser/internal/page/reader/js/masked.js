// Gives the calls that read the document itself a page whose split values are covered; see reader.callMasked.

/** @typedef {Text | HTMLInputElement | HTMLTextAreaElement} Holder what holds one piece of text */
/** @typedef {{spots: [number, string, string][] | null, serial: number, pieces: Record<string, string> | null, whole: Record<string, string> | null, attributes: Record<string, string[]>}} Masks see reader.wireMasks */

/** How many characters on each side of a text may belong to one value with it, or tell what it is. */
const PIECE_MARGIN = 200;
const MAX_MARGIN_STEPS = 2000;
const FIELD_MARGIN = 40;

/** What stands for a piece, for as long as its text stays the same. @type {WeakMap<Node, {real: string, shown: string}>} */
const covers = new WeakMap();

/** The masked text of nodes that hold whole values, for when they are run together. @type {WeakMap<Node, {real: string, shown: string}>} */
const wholeCovers = new WeakMap();
/** The nodes that the running call has run together, and that have no such cover. @type {Set<Node>} */
const glued = new Set();

/** What the running call has read, and what the host has said of attributes. Outside such a call, used is null. */
const masking = { used: /** @type {Set<Holder> | null} */ (null), judged: /** @type {Map<string, string[]>} */ (new Map()), unjudged: /** @type {Set<string>} */ (new Set()) };

/** @param {Node} node @returns {node is HTMLInputElement | HTMLTextAreaElement} */
function holdsTypedText(node) {
  return node instanceof HTMLTextAreaElement || (node instanceof HTMLInputElement && !/^(button|submit|reset|image|checkbox|radio|file|range|color)$/.test(node.type));
}

/** @param {Holder} node */
function realText(node) {
  return node instanceof Text ? node.data : node.value;
}

/** @param {Holder} node */
function coverOf(node) {
  const cover = covers.get(node);
  return cover?.real === realText(node) ? cover.shown : undefined;
}

/** A text or a field's value, covered if it is a piece. Whatever is built from these passes joinCovers. @param {Holder} node */
function textOf(node) {
  if (!masking.used) return realText(node);
  masking.used.add(node);
  return coverOf(node) ?? realText(node);
}

/** Leaves one placeholder for the pieces of a value that follow each other. @param {string} text */
function joinCovers(text) {
  return text.includes("\uFDD0") ? text.replace(/(\[\w+\])(?:[\s-]*\uFDD0\1)+/g, "$1").replaceAll("\uFDD0", "") : text;
}

/** @param {Node} node @returns {Text[]} */
function textsUnder(node) {
  const texts = [];
  for (const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT); walker.nextNode();) texts.push(/** @type {Text} */ (walker.currentNode));
  return texts;
}

/** An element's textContent, in which each text node is masked by itself. @param {Element} el */
function gluedText(el) {
  return textsUnder(el).map((node) => {
    const text = textOf(node);
    const cover = wholeCovers.get(node);
    if (cover?.real === node.data) return node.data.slice(0, node.data.search(/\S/)) + cover.shown + node.data.slice(node.data.trimEnd().length);
    glued.add(node);
    return text;
  }).join("");
}

/** What stands for a field's value, if that is a piece. @param {Element} el */
function pieceIn(el) {
  return holdsTypedText(el) && el.value && textOf(el) !== el.value ? joinCovers(textOf(el)) : undefined;
}

/** Attributes that lay a field out, and so equal a short value only by chance. */
const LAYOUT_ATTRIBUTE = /^(id|class|name|type|role|style|for|tabindex|size|(max|min)(length)?|step|inputmode|autocomplete|pattern|placeholder|(col|row)span|width|height|tagName)$/;
const SHORT_PIECE = 4;

/**
 * Whether an attribute may repeat a value. Beside a short value only its length counts, or the answer would say what the value is.
 * @param {string} name @param {string} attribute @param {string} value
 */
function mayRepeat(name, attribute, value) {
  return value.length > SHORT_PIECE ? attribute === value : value !== "" && attribute.length === value.length && !LAYOUT_ATTRIBUTE.test(name);
}

/** An attribute's value, covered if it repeats the piece that its element holds. @param {Element} el @param {string} name @param {string} value */
function attributeText(el, name, value) {
  let holder = /** @type {Node | null} */ (el);
  while (holder && !holdsTypedText(holder) && !(holder instanceof Text)) holder = holder.firstChild === holder.lastChild ? holder.firstChild : /** @type {Element} */ (holder).firstElementChild;
  if (!holder || !mayRepeat(name, value.trim(), realText(holder).trim())) return value;
  const text = textOf(holder);
  return text === realText(holder) ? value : joinCovers(text).trim();
}

/** Takes over what the host has covered in the tree. @param {Masks["spots"]} spots */
function coverSpots(spots) {
  for (const [n, real, shown] of spots ?? []) {
    const el = numbered.get(n)?.el;
    for (const node of !el ? [] : holdsTypedText(el) ? [el] : textsUnder(el)) {
      if (squeeze(realText(node)) === squeeze(real) && coverOf(node) === undefined) covers.set(node, { real: realText(node), shown });
    }
  }
}

/** A node's sibling, where a shadow root counts as its host's first child. @param {Node} node @param {boolean} forward */
function beside(node, forward) {
  if (node instanceof ShadowRoot) return forward ? node.host.firstChild : null;
  return forward ? node.nextSibling : node.previousSibling ?? (node.parentElement && shadowOf(node.parentElement));
}

/**
 * The next text in a direction, with the widest edge on the way there; see mask.Gap.
 * @param {Node} from @param {boolean} forward @returns {{node: Text, gap: number} | null}
 */
function stepToText(from, forward) {
  let gap = 0;
  /** @param {Node} node */
  const cross = (node) => {
    if (!(node instanceof Element) || gap === 2 || UNRENDERED.has(node.localName)) return;
    if (/^(table|thead|tbody)$/.test(node.localName)) gap = 2;
    else if (gap === 0 && (node.localName === "br" || !/^(inline|contents|none)$/.test(getComputedStyle(node).display))) gap = 1;
  };
  for (let node = from, steps = 0; steps < MAX_MARGIN_STEPS; steps++) {
    const open = node instanceof Element && !UNRENDERED.has(node.localName) && !isField(node);
    const shadow = open ? shadowOf(/** @type {Element} */ (node)) : null;
    /** @type {Node | null | undefined} */
    let next = !open && !(node instanceof ShadowRoot) ? null : forward ? shadow ?? node.firstChild : node.lastChild ?? shadow;
    while (!next && !(next = beside(node, forward))) {
      const parent = node instanceof ShadowRoot ? node.host : node.parentNode;
      if (!parent) return null;
      cross((node = parent));
    }
    if (next instanceof Text) return { node: next, gap };
    cross((node = next));
  }
  return null;
}

/** The texts that a call has used, each among its neighbours. @param {Set<Holder>} used @returns {{node: Holder, gap: number}[]} */
function surroundTexts(used) {
  const out = [];
  const listed = new Set();
  /** The texts on one side, as far as the margin past the last that is used and not yet listed. @param {Text} start @param {boolean} forward */
  const side = (start, forward) => {
    const steps = [];
    for (let left = PIECE_MARGIN, node = start, step; left > 0 && (step = stepToText(node, forward)); node = step.node) {
      steps.push(step);
      left = used.has(step.node) && !listed.has(step.node) ? PIECE_MARGIN : left - Math.max(step.node.data.trim().length, 0.2);
    }
    return steps;
  };
  for (const start of used) {
    if (!(start instanceof Text) || listed.has(start) || !/\S/.test(start.data)) continue;
    // Each side is walked from the start, which no walk may lead back to: it can be in a list's option.
    const [before, after] = [side(start, false), side(start, true)];
    const back = [start, ...before.map((step) => step.node)].map((node, i) => ({ node, gap: before[i]?.gap ?? 2 }));
    for (const step of [...back.reverse(), ...after]) {
      out.push(step);
      listed.add(step.node);
    }
  }
  return out;
}

/** The same for fields. @param {Set<Holder>} used */
function surroundFields(used) {
  const wanted = [...used].filter((node) => !(node instanceof Text) && node.value);
  if (wanted.length === 0) return [];
  const fields = selectAll("input,textarea").filter((el) => holdsTypedText(el) && el.value).map((el) => /** @type {Holder} */ (el));
  const near = new Set(fields.flatMap((el, i) => (used.has(el) ? fields.slice(Math.max(0, i - FIELD_MARGIN), i + FIELD_MARGIN) : [])));
  return fields.filter((el) => near.has(el)).map((node) => ({ node, gap: 1 }));
}

/** See mask.Piece. The tree has the labels of what shows, so here only unseen text may be taken for a token. @param {{node: Holder, gap: number}} piece */
function toPiece({ node, gap }) {
  const s = realText(node);
  const el = node instanceof Text ? node.parentElement : node;
  const unseen = (el !== null && /\S/.test(s) && !el.checkVisibility(SHOWN) && getComputedStyle(el).display !== "contents") || undefined;
  const piece = { s: node instanceof Text ? s.replace(/^\s+$/, " ") : s, gap: gap || undefined, unseen, public: !unseen || undefined };
  return node instanceof Text ? piece : { ...piece, field: true, slot: node.maxLength === 1, label: fieldNames(node).join(" ") };
}

/** See reader.wireMasked. @param {Masks} masks @param {string} name @param {unknown[]} args */
calls.masked = (masks, name, ...args) => {
  if (masks.serial) {
    const last = /** @type {{node: Holder, real: string}[]} */ (takeKept(masks.serial));
    for (const [i, shown] of Object.entries(masks.pieces ?? {})) covers.set(last[Number(i)].node, { real: last[Number(i)].real, shown });
    for (const [i, shown] of Object.entries(masks.whole ?? {})) wholeCovers.set(last[Number(i)].node, { real: last[Number(i)].real, shown });
  }
  coverSpots(masks.spots);
  glued.clear();
  const used = /** @type {Set<Holder>} */ (new Set());
  Object.assign(masking, { used, judged: new Map(Object.entries(masks.attributes)), unjudged: new Set() });
  let result;
  try {
    result = calls[name](...args);
  } finally {
    masking.used = null;
    rewritten.clear();
  }
  const around = [...surroundTexts(used), ...surroundFields(used)];
  return {
    result, serial: keep(around.map(({ node }) => ({ node, real: realText(node) }))), pieces: around.map(toPiece), attributes: [...masking.unjudged],
    fields: name === "extract" || masking.unjudged.size > 0 ? guardedFields() : [],
    glued: around.flatMap(({ node }, i) => (glued.has(node) ? [i] : [])),
    open: around.flatMap(({ node }, i) => (used.has(node) && coverOf(node) === undefined ? [i] : [])),
  };
};
