// Finds where a real pointer would have to be to reach an element, and checks that it did.

/** Whether a click on hit counts as a click on el, and on no other control inside it. @param {Element} el @param {Element | null} hit */
function reaches(el, hit) {
  if (!hit) return false;
  const owner = closest(hit, (at) => at === el || (at instanceof HTMLLabelElement && at.control === el) ||
    (Boolean(entries.get(at)?.control) && !entries.get(at)?.el.matches("html,body")) || at.matches("button,a[href],input,select,iframe"));
  return owner === el || (owner instanceof HTMLLabelElement && owner.control === el);
}

/** The boxes through which el can be clicked, best first. @param {Element} el @returns {DOMRect[]} */
function clickBoxes(el) {
  const sources = [el, ...labelsOf(el), ...el.querySelectorAll(":scope > *, :scope > * > *")].slice(0, 30);
  return sources.flatMap((source) => [...source.getClientRects()]).filter((box) => box.width > 1 && box.height > 1);
}

const SPOTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.15], [0.5, 0.85], [0.03, 0.1], [0.97, 0.9]];

/** @typedef {{x?: number, y?: number, blocker?: {n: number, text: string}, scrolled?: boolean, box?: number[], viewport?: number[]}} Aim */

/** @param {Element} el @returns {Aim} a point, or what is in the way, or neither if el is outside the viewport */
function aimInView(el) {
  /** @type {Element | null} */
  let blocker = null;
  // A combobox's own input is often a sliver inside the box that a person clicks.
  const widget = el instanceof HTMLInputElement && el.getAttribute("role") === "combobox" && el.getBoundingClientRect().width < 8 ? el.parentElement : null;
  for (const box of [...clickBoxes(el), ...(widget ? clickBoxes(widget) : [])]) {
    const { left, top, right, bottom } = intersect(box, viewportBox());
    if (right <= left || bottom <= top) continue;
    for (const [across, down] of SPOTS) {
      const x = left + (right - left) * across;
      const y = top + (bottom - top) * down;
      const hit = elementAt(x, y);
      if (reaches(el, hit) || (widget && reaches(widget, hit))) return { x, y, box: [left, top, right - left, bottom - top], viewport: [0, 0, innerWidth, innerHeight] };
      if (hit && !encloses(hit, el)) blocker ??= hit;
    }
  }
  return blocker ? { blocker: describeBlocker(blocker) } : {};
}

/** @param {Element} hit */
function describeBlocker(hit) {
  const layer = closest(hit, (at) => isFixed(at) || at.matches("dialog,[role=dialog],[role=alertdialog]")) ?? hit;
  const id = layer.getAttribute("id");
  const words = nameOf(layer, false) || (layer instanceof HTMLElement ? squeeze(layer.innerText) : "");
  return { n: entryOf(layer).n, text: squeeze(`<${layer.localName}${id ? `#${id}` : ""}> ${words.slice(0, 2000)}`) };
}

/** What covers el wherever the page is scrolled to, if anything does. @param {Element} el @returns {Aim} */
function coveringLayer(el) {
  const modal = [...document.querySelectorAll(":modal")];
  if (modal.length > 0 && !modal.some((dialog) => encloses(dialog, el))) return { blocker: describeBlocker(modal[modal.length - 1]) };
  const { blocker } = aimInView(el);
  const box = blocker && numbered.get(blocker.n)?.el.getBoundingClientRect();
  return box && box.width >= innerWidth - 20 && box.height >= innerHeight - 20 ? { blocker } : {};
}

/** @param {Element} el @returns {Aim} */
function aimAt(el) {
  let aim = aimInView(el);
  for (const block of /** @type {ScrollLogicalPosition[]} */ (["center", "end", "start"])) {
    if (aim.x !== undefined) break;
    const shown = el.getClientRects().length > 0 ? el : labelsOf(el)[0] ?? el.firstElementChild ?? el;
    shown.scrollIntoView({ block, inline: "center", behavior: "instant" });
    aim = { ...aimInView(el), scrolled: true };
  }
  return aim;
}

/**
 * Where a point in a child frame lies in this document, after scrolling it into view.
 * @param {Element} frame @param {number} x @param {number} y @returns {Aim}
 */
function aimThrough(frame, x, y) {
  const attempt = () => {
    const origin = frameOrigin(frame);
    const point = { x: origin.x + x * origin.scale, y: origin.y + y * origin.scale };
    return { ...point, hit: elementAt(point.x, point.y) };
  };
  let at = attempt();
  const scrolled = at.hit !== frame;
  if (scrolled) {
    frame.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    at = attempt();
    if (!at.hit) scrollBy({ left: at.x - innerWidth / 2, top: at.y - innerHeight / 2, behavior: "instant" });
    at = attempt();
  }
  if (at.hit === frame) return { x: at.x, y: at.y, scrolled, viewport: [0, 0, innerWidth, innerHeight] };
  return at.hit ? { blocker: describeBlocker(at.hit) } : {};
}

/** Where a child frame's viewport starts in this one. @param {Element} frame */
function frameOrigin(frame) {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const scale = frame instanceof HTMLElement && frame.offsetWidth > 0 ? box.width / frame.offsetWidth : 1;
  return { x: box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale, y: box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale, scale };
}

/** The click that we are about to send. @type {{el: Element, state: string, stray: string} | null} */
let expectedClick = null;

/**
 * The page can move between the aim and the press. A press that would land on
 * another element is swallowed, with the rest of its click.
 * @param {Event} event
 */
function guardClick(event) {
  if (!expectedClick || !event.isTrusted || !(event instanceof MouseEvent)) return;
  if (expectedClick.state === "waiting") {
    const { el } = expectedClick;
    const hit = elementAt(event.clientX, event.clientY);
    const landed = reaches(el, hit) || (el.getAttribute("role") === "combobox" && reaches(el.parentElement ?? el, hit));
    expectedClick.state = landed ? "landed" : "missed";
    if (!landed && hit) expectedClick.stray = describeBlocker(hit).text;
  }
  if (expectedClick.state !== "missed") return watchAfterClick();
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** aimInView and, if that finds a point, expectClick. @param {Element} el */
function aimToClick(el) {
  const aim = aimInView(el);
  if (aim.x !== undefined) expectClick(el);
  return aim;
}

/** @param {Element} el */
function expectClick(el) {
  expectedClick = { el, state: "waiting", stray: "" };
  // Added each time, because document.open() removes every listener.
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick"]) addEventListener(type, guardClick, true);
}
