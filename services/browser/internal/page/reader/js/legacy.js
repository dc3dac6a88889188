// The tree from which Dragon Head 0.4 derived its keys: the main document's elements, seen or not.

const LEGACY_DROPPED = new Set(["noscript", "meta", "link", "script", "style"]);
const LEGACY_POSITIONS = ["data-quadrant", "style", "data-x", "data-y", "x", "y"];

/** See legacykey.Tree. A tree over the reader's limits has no nodes, since a twin could be in the part left out. @param {Masks["spots"]} spots */
calls.legacyTree = (spots) => {
  coverSpots(spots);
  /** @type {Element[]} */
  const elements = [];
  /** @type {object[]} */
  const nodes = [];
  let left = MAX_TEXT;
  /** @param {Element} el @param {number} depth @returns {boolean} whether it is within the limits */
  const visit = (el, depth) => {
    const tag = el.nodeName.toLowerCase();
    if (LEGACY_DROPPED.has(tag) || el.getAttribute("role") === "presentation") return true;
    const named = el.getAttribute("aria-label") ?? el.getAttribute("title") ?? el.getAttribute("id");
    const label = named === null ? [...el.childNodes].filter((node) => node instanceof Text).map((node) => coverOf(node) ?? node.data) : [named];
    const placed = LEGACY_POSITIONS.filter((name) => el.hasAttribute(name)).map((name) => [name, el.getAttribute(name)?.slice(0, 2000)]);
    for (const text of label) left -= text.length;
    elements.push(el);
    nodes.push({ tag, depth, label, attributes: placed.length > 0 ? Object.fromEntries(placed) : undefined });
    // A form's field named "children" would shadow el.children.
    const children = Reflect.get(Element.prototype, "children", el);
    return left >= 0 && nodes.length <= MAX_ELEMENTS && depth <= MAX_DEPTH && [...children].every((child) => visit(child, depth + 1));
  };
  const whole = document.documentElement && visit(document.documentElement, 0);
  return { serial: keep(elements), width: innerWidth, height: innerHeight, nodes: whole ? nodes : [] };
};

/** The numbers of some elements of a tree. @param {number} serial @param {number[]} indexes */
calls.legacyElements = (serial, indexes) => {
  const elements = takeKept(serial);
  return indexes.map((i) => pin(elements[i]));
};
