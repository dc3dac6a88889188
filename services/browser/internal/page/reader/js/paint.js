// Finds where text is drawn, so that the host can paint over some of it in a screenshot. Nothing here changes the page.
//
// Unlike the outline, this errs towards what might show: faint, tiny and covered text all count.

/** @typedef {{clip: Box, absoluteClip: Box, unseen: boolean, warped: boolean, depth: number}} Drawn what an element inherits */
/** @typedef {{node: Text, data: string, clip: Box, offsets?: number[]}} DrawnText */
/** @typedef {{texts: DrawnText[], boxed: Element[], clips: Map<Element, Box>}} Survey */

const PAINT_FRAMES = new Set(["iframe", "frame", "object", "embed", "fencedframe"]);

/** Whether a style turns, mirrors or stretches its element, so that a frame inside it cannot be mapped. @param {CSSStyleDeclaration} style */
function isWarping(style) {
  if (style.rotate !== "none" || /[ -]/.test(style.scale) || style.offsetPath !== "none") return true;
  if (style.transform === "none") return false;
  const m = new DOMMatrix(style.transform);
  return !m.is2D || m.b !== 0 || m.c !== 0 || m.a !== m.d || m.a < 0;
}

/** What an element draws that is in no text node. @param {Element} el @returns {string[]} */
function ownTexts(el) {
  if (el instanceof HTMLSelectElement) return [...(el.multiple || el.size > 1 || el.matches(":open") ? el.options : el.selectedOptions)].map((option) => option.label);
  if (el instanceof HTMLInputElement && /^(checkbox|radio|range|color|image)$/.test(el.type)) return [el.alt];
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) return [valueOf(el) ?? el.value];
  if (el instanceof HTMLImageElement && el.naturalWidth === 0) return [el.alt];
  return [];
}

/** Every text that the document may draw; see reader.wireSurvey. @param {Masks["spots"]} spots */
calls.survey = (spots) => {
  coverSpots(spots);
  /** @type {Survey} */
  const survey = { texts: [], boxed: [], clips: new Map() };
  const out = { pieces: /** @type {object[]} */ ([]), boxed: /** @type {object[]} */ ([]), frames: /** @type {object[]} */ ([]), partial: false };
  let left = MAX_TEXT;
  let gap = 0;
  backdrops.clear();

  /** @param {Element} el @param {string} text @param {boolean} [isValue] */
  const addBoxed = (el, text, isValue) => {
    if (!text) return;
    left -= text.length;
    survey.boxed.push(el);
    out.boxed.push(isValue ? { text, names: fieldNames(el), secret: isPassword(el), piece: holdsTypedText(el) && coverOf(el) !== undefined } : { text });
  };

  /** @param {Element} el @param {Drawn} outer */
  const visit = (el, outer) => {
    const style = getComputedStyle(el);
    const { display, position } = style;
    if (display === "none" || (display !== "contents" && !(el instanceof SVGElement) && !el.checkVisibility()) || style.opacity === "0") return;
    out.partial ||= left < 0 || survey.clips.size > MAX_ELEMENTS || outer.depth > MAX_DEPTH;
    if (out.partial) return;
    const floats = position === "absolute" || position === "fixed";
    const clip = position === "fixed" || (floats && el.matches(":modal,:popover-open")) ? EVERYWHERE : floats ? outer.absoluteClip : outer.clip;
    const inline = display === "inline" || display === "contents" || el instanceof SVGTSpanElement;
    const here = { ...outer, clip, depth: outer.depth + 1, warped: outer.warped || isWarping(style) };
    here.unseen ||= Number(style.opacity) < MIN_OPACITY || (floats && isUnseenPart(el, style));
    survey.clips.set(el, clip);
    const visible = style.visibility === "visible";
    if (PAINT_FRAMES.has(el.localName)) {
      if (visible) out.frames.push({ n: entryOf(el).n, warped: here.warped });
      if (el.localName !== "object") return;
    }
    if (visible) for (const text of ownTexts(el)) addBoxed(el, text, isField(el) && !(el instanceof HTMLSelectElement) && roleOf(el) !== "button");
    if (isField(el)) return visible && !valueOf(el) ? addBoxed(el, el.getAttribute("placeholder") ?? "") : undefined;
    for (const pseudo of ["::before", "::after"]) {
      const { content } = getComputedStyle(el, pseudo);
      if (content.length > 5 && content.includes('"')) addBoxed(el, content.replace(/"\s*"/g, ""));
    }

    if (/^(inline-)?(block|flex|grid|flow-root|list-item)$/.test(display) && /hidden|auto|scroll/.test(style.overflowX) &&
      el instanceof HTMLElement && el !== document.body && el !== document.documentElement) here.clip = intersect(clip, el.getBoundingClientRect());
    if (position !== "static" && display !== "contents") here.absoluteClip = here.clip;
    const edge = /^(table|thead|tbody)$/.test(el.localName) ? 4 : el.localName === "br" ? 2 : inline || (here.unseen && floats) ? 0 : display === "table-cell" ? 3 : display.startsWith("inline") ? 1 : 2;
    gap = Math.max(gap, edge);
    /** @type {boolean | undefined} */
    let unseen;
    for (const child of flatChildren(el)) {
      if (child instanceof Element) visit(child, here);
      if (!(child instanceof Text) || !visible || !child.data || (el instanceof HTMLDetailsElement && !el.open)) continue;
      const s = child.data.replace(/\s+/g, " ");
      if (s === " " && gap > 1) continue;
      left -= s.length;
      survey.texts.push({ node: child, data: child.data, clip: here.clip });
      out.pieces.push({ s, gap: gap || undefined, covered: coverOf(child) === undefined ? undefined : true, unseen: (s !== " " && (unseen ??= here.unseen || isIllegible(el, style))) || undefined });
      gap = 0;
    }
    gap = Math.max(gap, edge);
  };
  if (document.documentElement) visit(document.documentElement, { clip: EVERYWHERE, absoluteClip: EVERYWHERE, unseen: false, warped: false, depth: 0 });
  if (out.partial || left < 0) return { partial: true };
  return { ...out, serial: keep(survey) };
};

/** The boxes of a stretch of a text whose white space was collapsed. @param {Range} range @param {DrawnText} text @param {number} start @param {number} end */
function stretchBoxes(range, text, start, end) {
  range.selectNodeContents(text.node);
  if (text.node.data === text.data) {
    text.offsets ??= [...[...text.data.matchAll(/\s+|\S/g)].map((match) => match.index), text.data.length];
    range.setStart(text.node, text.offsets[start] ?? 0);
    range.setEnd(text.node, text.offsets[end] ?? text.data.length);
  }
  return [...range.getClientRects()].map((box) => intersect(box, text.clip));
}

/** @param {Box} box */
function boxToWire(box) {
  return [box.left, box.top, box.right - box.left, box.bottom - box.top];
}

/**
 * Where some parts of a survey are now; see reader.wireLocation.
 * @param {number} serial @param {number[][]} stretches see picture.Stretch @param {number[]} boxed indexes @param {number[]} numbers of elements
 */
calls.locate = (serial, stretches, boxed, numbers) => {
  const survey = /** @type {Survey} */ (takeKept(serial));
  // One range serves for all, since each range slows every later change to the document.
  const range = new Range();
  /** @param {Element} el */
  const shownBox = (el) => {
    range.selectNodeContents(el);
    const box = getComputedStyle(el).display === "contents" ? range.getBoundingClientRect() : el.getBoundingClientRect();
    return intersect(box, survey.clips.get(el) ?? survey.clips.get(flatParent(el) ?? el) ?? EVERYWHERE);
  };
  const covers = [...stretches.flatMap(([i, start, end]) => stretchBoxes(range, survey.texts[i], start, end)), ...boxed.map((i) => shownBox(survey.boxed[i]))];
  const elements = numbers.map((n) => {
    const el = numbered.get(n)?.el;
    if (!el?.isConnected) return {};
    const box = [el, ...labelsOf(el)].map(shownBox).find((b) => b.right - b.left > 1 && b.bottom - b.top > 1);
    return box ? { box: boxToWire(box), covered: !isOutside(box, viewportBox()) && Boolean(aimInView(el).blocker) } : {};
  });
  return { covers: covers.filter((box) => box.right > box.left && box.bottom > box.top).map(boxToWire), elements };
};

/** See reader.View. */
calls.view = () => {
  const root = document.scrollingElement ?? document.documentElement;
  const [width, height] = [Math.max(root?.scrollWidth ?? 0, innerWidth), Math.max(root?.scrollHeight ?? 0, innerHeight)];
  // A page that is written from the right starts there, and scrolls to negative offsets.
  const style = root && getComputedStyle(document.body ?? root);
  const fromRight = style?.writingMode === "horizontal-tb" ? style.direction === "rtl" : Boolean(style?.writingMode.endsWith("-rl"));
  return { viewport: [scrollX + (fromRight ? width - innerWidth : 0), scrollY, innerWidth, innerHeight], page: [0, 0, width, height], ratio: devicePixelRatio };
};

/** The numbers of the regions that show only part of what they hold. A frame's own document can be one. */
calls.scrollingRegions = () => {
  const root = document.scrollingElement ?? document.documentElement;
  const overflows = (/** @type {Element} */ el) => el.scrollHeight > el.clientHeight + 4 || el.scrollWidth > el.clientWidth + 4;
  const ofPage = (/** @type {Element} */ el) => el === document.documentElement || (el === document.body && getComputedStyle(document.documentElement).overflow === "visible");
  const regions = [...entries.values()].filter(({ el, shown }) => shown && el.clientHeight > 1 && overflows(el) && !ofPage(el) && (canScroll(el, false) || canScroll(el, true)));
  return [...regions.map(({ n }) => n), ...(window !== top && root && overflows(root) ? [entryOf(root).n] : [])];
};
