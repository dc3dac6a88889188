// The flat tree: the document as it is rendered, through shadow roots and slots.

/** Closed shadow roots, which only the debugger can hand us. @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();

/** @param {Element} el @returns {ShadowRoot | null} */
function shadowOf(el) {
  return el.shadowRoot ?? closedRoots.get(el) ?? null;
}

/** @param {Element} el @returns {Node[]} */
function flatChildren(el) {
  if (el instanceof HTMLSlotElement) {
    const assigned = el.assignedNodes();
    if (assigned.length > 0) return assigned;
  }
  const children = [];
  for (let node = (shadowOf(el) ?? el).firstChild; node; node = node.nextSibling) children.push(node);
  return children;
}

/** @param {Node} node @returns {Element | null} */
function flatParent(node) {
  const parent = node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  for (const slot of shadowOf(parent)?.querySelectorAll("slot") ?? []) {
    if (slot.assignedNodes().includes(node)) return slot;
  }
  return parent;
}

/**
 * The nearest of node and its flat ancestors that passes test.
 * @param {Node | null} node @param {(el: Element) => boolean} test @returns {Element | null}
 */
function closest(node, test) {
  for (let at = node; at; at = flatParent(at)) {
    if (at instanceof Element && test(at)) return at;
  }
  return null;
}

/** @param {Element} outer @param {Node | null} node */
function encloses(outer, node) {
  return closest(node, (el) => el === outer) !== null;
}

/** The element that has the keyboard. @returns {Element | null} */
function focused() {
  let el = document.activeElement;
  for (let inner = el; inner; inner = shadowOf(inner)?.activeElement ?? null) el = inner;
  return el;
}

/** The element that a click at a point of the viewport would reach. @param {number} x @param {number} y */
function elementAt(x, y) {
  let el = document.elementFromPoint(x, y);
  while (el) {
    const inner = shadowOf(el)?.elementFromPoint(x, y);
    if (!inner || inner === el || !encloses(el, inner)) break;
    el = inner;
  }
  return el;
}

/** @param {string | null | undefined} text */
function squeeze(text) {
  return text ? text.replace(/\s+/g, " ").trim() : "";
}

/** Each root's labels by their control, kept only until the page can next run. @type {Map<Node, Map<Element | null, HTMLLabelElement[]>>} */
const labelIndexes = new Map();

/**
 * The labels of a form control. Its labels property would search the whole document for each control.
 * @param {Element} el @returns {HTMLLabelElement[]}
 */
function labelsOf(el) {
  if (!("labels" in el)) return [];
  const root = /** @type {ParentNode} */ (el.getRootNode());
  let index = labelIndexes.get(root);
  if (!index) {
    index = new Map();
    for (const label of root.querySelectorAll("label")) index.set(label.control, [...index.get(label.control) ?? [], label]);
    labelIndexes.set(root, index);
    queueMicrotask(() => labelIndexes.clear());
  }
  return index.get(el) ?? [];
}
