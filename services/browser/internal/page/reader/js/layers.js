// Finds the dialogs that have no role: by the backdrop that covers the page, or by lying over its middle.

const DIALOG = "dialog[open],[role=dialog],[role=alertdialog]";
const MAX_FLOATING = 200;
const MAX_COVER_TESTS = 12;
/** Where a dialog or a drawer lies, as shares of the viewport. */
const PANEL_SPOTS = [[0.5, 0.5], [0.5, 0.35], [0.5, 0.22], [0.5, 0.12], [0.97, 0.5], [0.03, 0.5], [0.5, 0.95], [0.3, 0.3], [0.2, 0.2]];

/** The fixed elements, and the absolute ones as large as the viewport, that reads have met. @type {Set<Element>} */
const floating = new Set();

/** @param {Box} box */
function fillsViewport(box) {
  return box.left <= 1 && box.top <= 1 && box.right >= innerWidth - 20 && box.bottom >= innerHeight - 20;
}

/** @param {Element} el @param {string} position @param {Box} box */
function noteFloating(el, position, box) {
  if (floating.size < MAX_FLOATING && (position === "fixed" || fillsViewport(box))) floating.add(el);
}

/** @param {Element} el */
function holdsControl(el) {
  return [...el.getElementsByTagName("*")].some((inner) => entries.get(inner)?.control || inner.localName === "iframe");
}

/** The words and controls in the viewport that are outside a layer, each with a point of it. @param {Element} layer */
function* contentOutside(layer) {
  for (const { el, shown, control } of entries.values()) {
    if (!shown || layer.contains(el) || !(control || (el.firstChild instanceof Text && /\S/.test(el.firstChild.data)))) continue;
    const { left, top, right, bottom } = intersect(boxOf(el), viewportBox());
    if (right - left > 2 && bottom - top > 2 && !encloses(layer, el) && !encloses(el, layer)) yield { el, x: (left + right) / 2, y: (top + bottom) / 2 };
  }
}

/** Whether a layer keeps the pointer from some of the page's content. @param {Element} layer */
function coversContent(layer) {
  let left = MAX_COVER_TESTS;
  for (const { el, x, y } of contentOutside(layer)) {
    const stack = /** @type {Document} */ (layer.getRootNode()).elementsFromPoint(x, y);
    if (stack.includes(layer) && (stack.indexOf(el) > stack.indexOf(layer) || isInert(el))) return true;
    if (--left === 0) break;
  }
  return false;
}

/** The box that lies on a backdrop: the backdrop itself if it holds that. @param {Element} backdrop @returns {Element | null} */
function panelOn(backdrop) {
  if (holdsControl(backdrop)) return backdrop;
  for (const [across, down] of PANEL_SPOTS) {
    const hit = elementAt(innerWidth * across, innerHeight * down);
    const panel = closest(hit, (at) => !encloses(at, backdrop) && /fixed|absolute|relative/.test(getComputedStyle(at).position) &&
      (isFixed(at) || encloses(flatParent(at) ?? at, backdrop) || getComputedStyle(at).zIndex !== "auto") && holdsControl(at));
    if (panel) return panel;
  }
  return null;
}

/** The dialog that a floating element is, or is the backdrop of. @param {Element} el @returns {Element | null} */
function dialogOf(el) {
  const box = boxOf(el);
  const style = getComputedStyle(el);
  if (style.pointerEvents === "none" || Number(style.zIndex) < 0 || !/fixed|absolute/.test(style.position)) return null;
  if (fillsViewport(box)) {
    const panel = coversContent(el) ? panelOn(el) : null;
    // A clear layer beside a menu only catches the click that closes it.
    return panel === el || parseColor(style.backgroundColor)?.[3] !== 0 || style.backdropFilter !== "none" ? panel : null;
  }
  const named = /dialog|modal|popup|lightbox/i.test(`${el.getAttribute("class")} ${el.getAttribute("id")}`);
  const central = Math.abs(box.left + box.right - innerWidth) < 40 && box.top < innerHeight / 2 && box.bottom > innerHeight / 2 && box.width < 0.9 * innerWidth && box.top > 0;
  const overMiddle = box.left < innerWidth / 2 && box.right > innerWidth / 2 && box.top >= 0 && box.top < innerHeight / 2;
  if (!(central || (named && overMiddle)) || !encloses(el, elementAt((box.left + box.right) / 2, Math.min(box.top + box.height / 2, innerHeight - 1)))) return null;
  return holdsControl(el) && !contentOutside(el).next().done ? el : null;
}

/** The numbers of the open dialogs that do not say that they are any. A read must have just run. */
function unmarkedDialogs() {
  const found = new Set();
  for (const el of floating) {
    if (!el.isConnected) floating.delete(el);
    const dialog = entries.get(el)?.shown ? dialogOf(el) : null;
    const marked = `${DIALOG},[role=menu],[role=listbox]:not(select)`;
    if (dialog && !dialog.closest(marked) && ![...dialog.querySelectorAll(marked)].some((inner) => inner.checkVisibility(SHOWN))) found.add(entryOf(dialog).n);
  }
  return [...found];
}

/** @param {Element} el */
function isInert(el) {
  return closest(el, (at) => at.hasAttribute("inert")) !== null;
}
