// Finds where a real pointer would have to be to reach an element.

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

const SPOTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.15], [0.5, 0.85], [0.03, 0.1], [0.97, 0.9], [0.35, 0.5], [0.65, 0.5], [0.1, 0.5], [0.9, 0.5]];

/** @typedef {{x?: number, y?: number, blocker?: {n: number, text: string}, scrolled?: boolean, box?: number[], viewport?: number[]}} Aim */

/** A point from an element's top left corner. @typedef {{x: number, y: number}} Offset */

/** @param {Element} el @param {Offset} offset @returns {Offset} the point in the viewport */
function pointOf(el, offset) {
  const { left, top } = el.getBoundingClientRect();
  return { x: left + offset.x, y: top + offset.y };
}

/** Scrolls a point of el, or of the frame that it holds, into view. @param {Element} el @param {Offset} offset @param {boolean} inFrame */
function revealPoint(el, offset, inFrame) {
  const at = () => {
    const origin = inFrame ? frameOrigin(el) : { ...pointOf(el, { x: 0, y: 0 }), scale: 1 };
    return { x: origin.x + offset.x * origin.scale, y: origin.y + offset.y * origin.scale };
  };
  const shows = () => encloses(el, elementAt(at().x, at().y));
  if (!shows()) el.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  if (!shows()) bringTo(el, at, 0.5);
  return at();
}

/** Scrolls the regions around el so that a point is a fraction of the way down them. @param {Element} el @param {() => Offset} at @param {number} down */
function bringTo(el, at, down) {
  for (let region = flatParent(el); region; region = flatParent(region)) {
    const page = region === document.documentElement;
    if (!page && !canScroll(region, false) && !canScroll(region, true)) continue;
    const { left, top, right, bottom } = page ? viewportBox() : intersect(region.getBoundingClientRect(), viewportBox());
    const { x, y } = at();
    (page ? window : region).scrollBy({ left: x < left || x > right ? x - (left + right) / 2 : 0, top: y - top - (bottom - top) * down, behavior: "instant" });
  }
}

/** @param {Element} el @param {Offset | null} [offset] @returns {Aim} a point, or what is in the way, or neither if el is outside the viewport */
function aimInView(el, offset) {
  if (offset) {
    const { x, y } = pointOf(el, offset);
    const hit = elementAt(x, y);
    if (reaches(el, hit)) return { x, y, box: [x - 8, y - 8, 16, 16], viewport: [0, 0, innerWidth, innerHeight] };
    return hit ? { blocker: describeBlocker(hit) } : {};
  }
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

/** @param {Element} el @param {Offset | null} offset @returns {Aim} */
function aimAt(el, offset) {
  let aim = aimInView(el, offset);
  if (offset && aim.x === undefined) {
    revealPoint(el, offset, false);
    return { ...aimInView(el, offset), scrolled: true };
  }
  for (const block of /** @type {ScrollLogicalPosition[]} */ (["center", "end", "start"])) {
    if (aim.x !== undefined) break;
    const shown = el.getClientRects().length > 0 ? el : labelsOf(el)[0] ?? el.firstElementChild ?? el;
    shown.scrollIntoView({ block, inline: "center", behavior: "instant" });
    aim = { ...aimInView(el), scrolled: true };
  }
  // Fixed bars may leave only a band of the viewport free.
  for (let down = 0.95; down > 0 && aim.blocker; down -= 0.05) {
    bringTo(el, () => pointOf(el, { x: 0, y: el.getBoundingClientRect().height / 2 }), down);
    const again = aimInView(el);
    if (again.x !== undefined) aim = { ...again, scrolled: true };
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
