// Reads a grid as it is on screen. One that draws only some rows keeps them in any order, and splits each where columns are pinned.

/** @typedef {{el: Element, column: number, span: number}} GridCell column counts the drawn columns from 0; -1 if the cell does not say */
/** @typedef {{parts: Element[], cells: GridCell[], index: number, top: number, header: boolean, rank: number}} GridRow */
/** @typedef {{rows: GridRow[], inOrder: boolean, undrawn: string}} Grid inOrder: the markup reads as the screen does */

const GRID = "[role=grid],[role=treegrid],[role=table],[aria-rowcount]";
const ROW = "tr,[role=row]";
const CELL = "td,th,[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]";
const HEADER_CELL = "th:not([scope=row]),[role=columnheader]";
/** A grid that draws more rows than this is not virtualised, and the outline takes it in the markup's order. */
const MAX_ARRANGED_ROWS = 1000;

/** The grids whose nodes have been rearranged, so that the host's copies of them cannot be reused. @type {WeakSet<Element>} */
const arranged = new WeakSet();

/** @param {Element} el */
function isGrid(el) {
  const role = el.getAttribute("role");
  return role === "grid" || role === "treegrid" || role === "table" || el.hasAttribute("aria-rowcount");
}

/** Whether el is a table row, by its tag or by its role and cells. @param {Element} el */
function isRow(el) {
  return el.localName === "tr" || (el.getAttribute("role") === "row" && el.querySelector(CELL) !== null);
}

/** @param {Element} el @param {string} name @returns {number} 0 if it has none */
function numberIn(el, name) {
  return parseInt(el.getAttribute(name) ?? "", 10) || 0;
}

/** Whether a script has put el in its place. @param {Element | null} el */
function isPlaced(el) {
  return el !== null && /top|translate|inset/.test(el.getAttribute("style") ?? "") && getComputedStyle(el).position === "absolute";
}

/** Whether el's children are like boxes that a script has placed, as in a list that recycles its rows. @param {Element | null} el */
function holdsPlacedRows(el) {
  const last = el?.lastElementChild;
  return Boolean(last?.hasAttribute("style") && alike(last, last.previousElementSibling) && isPlaced(last) && isPlaced(last.previousElementSibling));
}

/** An element's flat children, with placed rows in the order of the screen. @param {Element} el @returns {Node[]} */
function shownChildren(el) {
  const children = flatChildren(el);
  if (children.length < 2 || !holdsPlacedRows(el)) return children;
  const rows = children.filter((child) => child instanceof Element).filter(isPlaced);
  const sorted = byScreen(rows, (row) => row);
  const placed = new Set(/** @type {Node[]} */ (rows));
  let next = 0;
  return children.map((child) => (placed.has(child) ? sorted[next++] : child));
}

/** @template T @param {T[]} items @param {(item: T) => Element} boxed @returns {T[]} */
function byScreen(items, boxed) {
  return items.map((item) => ({ item, box: boxOf(boxed(item)) })).sort((a, b) => Math.round(a.box.top - b.box.top) || a.box.left - b.box.left).map(({ item }) => item);
}

/** How far to the right an element is laid out, however its regions are scrolled. @param {Element | null} el @returns {number} */
function laidOutLeft(el) {
  return el instanceof HTMLElement ? el.offsetLeft + laidOutLeft(el.offsetParent) : 0;
}

/** One element of a row, as a row. @param {Element} el @returns {GridRow | null} null if it does not show */
function rowPart(el) {
  const cells = [...el.querySelectorAll(CELL)].filter((cell) => cell.closest(ROW) === el && !cell.parentElement?.matches(CELL) && cell.checkVisibility());
  const shown = cells.find((cell) => cell.checkVisibility(SHOWN)) ?? (el.checkVisibility(SHOWN) ? el : null);
  if (!shown) return null;
  return {
    parts: [el], index: numberIn(el, "aria-rowindex"), top: (el.checkVisibility() ? el : shown).getBoundingClientRect().top, rank: 0,
    header: cells.some((cell) => cell.matches("[role=columnheader],thead th")),
    cells: cells.map((cell) => ({
      el: cell, column: numberIn(cell, "aria-colindex") - 1,
      span: Math.min(Math.max(numberIn(cell, "aria-colspan"), cell instanceof HTMLTableCellElement ? cell.colSpan : 1), 1000),
    })),
  };
}

/** Joins the parts that lie side by side in different panes. @param {GridRow[]} parts */
function joinParts(parts) {
  /** @type {Map<string, GridRow>} */
  const lines = new Map();
  return parts.filter((part) => {
    const key = (/** @type {number} */ off) => `${part.index} ${Math.round(part.top / 4) + off}`;
    const row = lines.get(key(0)) ?? lines.get(key(-1)) ?? lines.get(key(1));
    if (!row || row.parts.some((other) => other.parentElement === part.parts[0].parentElement)) return lines.set(key(0), part);
    row.parts.push(...part.parts);
    row.cells.push(...part.cells);
    row.header ||= part.header;
    return false;
  });
}

/** Sorts each row's cells, and numbers the drawn columns. @param {GridRow[]} rows @param {number} direction 1, or -1 from the right @returns {number} how many are drawn; 0 if the cells do not say */
function orderCells(rows, direction) {
  const drawn = new Set();
  for (const row of rows) {
    const distinct = new Set(row.cells.map(({ el, column }) => `${row.parts.findIndex((part) => part.contains(el))} ${column}`));
    if (distinct.size === row.cells.length && row.cells.every(({ column }) => column >= 0)) {
      // A pinned pane may repeat the cells that lie under it.
      row.cells = row.cells.sort((a, b) => a.column - b.column).filter((cell, i, all) => cell.column !== all[i - 1]?.column);
      for (const { column, span } of row.cells) for (let i = 0; i < span; i++) drawn.add(column + i);
      continue;
    }
    for (const cell of row.cells) cell.column = -1;
    const left = (/** @type {GridCell} */ { el }) => laidOutLeft(getComputedStyle(el).position === "absolute" ? el : el.closest(ROW));
    if (row.parts.length > 1 || row.cells[0].el.hasAttribute("style")) row.cells.sort((a, b) => direction * (left(a) - left(b)));
  }
  const places = new Map([...drawn].sort((a, b) => a - b).map((column, i) => [column, i]));
  for (const row of rows) for (const cell of row.cells) cell.column = places.get(cell.column) ?? -1;
  return drawn.size;
}

/** The elements that are a grid's own rows. @param {Element} grid */
function rowElements(grid) {
  return [...grid.querySelectorAll(ROW)].filter((row) => row.parentElement?.closest(`${GRID},${CELL}`) === grid);
}

/** @param {Element} grid @param {Element[]} elements its rows @returns {Grid} */
function layOutGrid(grid, elements) {
  const parts = elements.flatMap((el) => rowPart(el) ?? []);
  const marked = parts.flatMap((part) => [...part.parts, ...part.cells.map(({ el }) => el)]);
  const rows = joinParts(parts);
  const last = rows.at(-1)?.parts[0] ?? null;
  const placed = [last, last?.parentElement ?? null].find(isPlaced);
  if (rows.every(({ index }) => index > 0)) rows.sort((a, b) => a.index - b.index || Number(b.header) - Number(a.header) || a.top - b.top);
  else if (placed) rows.sort((a, b) => Number(b.header) - Number(a.header) || a.top - b.top);
  rows.forEach((row, rank) => { row.rank = rank; });
  const columns = orderCells(rows, getComputedStyle(grid).direction === "rtl" ? -1 : 1);
  const shown = rows.flatMap((row) => [...row.parts, ...row.cells.map(({ el }) => el)]);
  const gaps = rows.some(({ cells }) => cells.some(({ column }, i) => column > (i > 0 ? cells[i - 1].column + cells[i - 1].span : 0)));
  const wrapped = rows.some((row) => row.cells.some(({ el }) => el.parentElement !== row.parts[0]));
  return { rows, inOrder: !gaps && !wrapped && marked.every((el, i) => el === shown[i]), undrawn: describeUndrawn(grid, rows, columns, placed) };
}

/** Says what a grid has and does not draw; "" if nothing. @param {Element} grid @param {GridRow[]} rows @param {number} columns @param {Element | null | undefined} placed its last row, if placed */
function describeUndrawn(grid, rows, columns, placed) {
  const body = rows.filter(({ header }) => !header);
  const heads = rows.length - body.length;
  const [rowCount, columnCount] = [numberIn(grid, "aria-rowcount"), numberIn(grid, "aria-colcount")];
  // The row that has the focus may stay drawn, far from the rest.
  const first = body.find((row, i) => body[i + 1]?.index === row.index + 1)?.index ?? 0;
  const from = first > heads + 1 ? ` from row ${first - heads}` : "";
  const shares = [];
  if (rowCount > rows.length) shares.push(`${body.length} of its ${rowCount - heads} rows${from}`);
  else if (rowCount < 0 || (rowCount === 0 && placed && hasRoomForMore(placed, body.length))) shares.push(`${body.length} of its rows${from}`);
  if (columns > 0 && columnCount > columns) shares.push(`${columns} of its ${columnCount} columns`);
  return shares.length > 0 && body.length > 0 ? `the grid draws only ${shares.join(" and ")}: scroll or page it for more` : "";
}

/** Whether the box that scrolls around a placed row is taller than the drawn rows. @param {Element} row @param {number} drawn */
function hasRoomForMore(row, drawn) {
  const canvas = row.parentElement;
  const rowsHeight = [...canvas?.children ?? []].reduce((sum, el) => sum + el.getBoundingClientRect().height, 0);
  return canvas !== null && canvas.scrollHeight > Math.max(rowsHeight * (1.2 + 1 / drawn), canvas.parentElement?.clientHeight ?? 0);
}

/** The layout of a grid for the outline; null if el is none, or too long. @param {Element} el */
function gridOf(el) {
  const elements = isGrid(el) ? rowElements(el) : [];
  if (elements.length === 0 || elements.length > MAX_ARRANGED_ROWS) return null;
  const grid = layOutGrid(el, elements);
  if (!grid.inOrder) arranged.add(el);
  return grid;
}

/** The nodes with some numbers among children, at any depth. @param {Child[]} children @param {{has: (n: number) => boolean}} wanted @returns {PageNode[]} */
function nodesAmong(children, wanted) {
  return children.flatMap((child) => (typeof child !== "object" ? [] : wanted.has(child.n) ? [child] : nodesAmong(child.c ?? [], wanted)));
}

/**
 * Children without some nodes, and without the plain boxes that held only those.
 * @param {Child[]} children @param {{has: (n: number) => boolean}} unwanted @param {number[]} emptied gets the numbers of those boxes @returns {Child[]}
 */
function nodesWithout(children, unwanted, emptied) {
  return children.flatMap((/** @type {Child} */ child) => {
    if (typeof child !== "object" || nodesAmong([child], unwanted).length === 0) return [child];
    if (unwanted.has(child.n)) return [];
    const c = nodesWithout(child.c ?? [], unwanted, emptied);
    if (child.role || c.some((rest) => rest !== " ")) return [{ ...child, c }];
    emptied.push(child.n);
    return [];
  });
}

/** One node for a row, from those of its parts. @param {PageNode[]} nodes @param {GridRow} row @returns {PageNode} */
function joinRow(nodes, row) {
  const lead = nodes.find(({ role }) => role) ?? nodes[0];
  if (nodes.length === 1 && !lead.c) return lead;
  const inside = nodes.flatMap((node) => node.c ?? []);
  const numbers = new Set(row.parts.flatMap((part) => [...part.querySelectorAll(CELL)].flatMap((cell) => entries.get(cell)?.n ?? [])));
  const byNumber = new Map(nodesAmong(inside, numbers).map((node) => [node.n, node]));
  const also = nodes.filter((node) => node !== lead).map(({ n }) => n);
  /** @type {Child[]} */
  const c = [];
  let next = 0;
  for (const { el, column, span } of row.cells) {
    for (; next < column; next++) c.push({ n: lead.n, kind: "cell" });
    c.push({ n: lead.n, ...byNumber.get(entries.get(el)?.n ?? 0), kind: "cell" });
    next += span;
  }
  return { ...lead, kind: "row", c: [...c, ...nodesWithout(inside, numbers, also)], also };
}

/** Puts the rows under a node in order, each in the innermost box that holds all of it. @param {PageNode} holder @param {Map<number, GridRow>} rows by the numbers of their parts */
function arrangeRows(holder, rows) {
  const children = holder.c ?? [];
  const rowOf = (/** @type {PageNode} */ { n }) => /** @type {GridRow} */ (rows.get(n));
  const panes = children.flatMap((child, at) => {
    const ranks = nodesAmong([child], rows).map((node) => rowOf(node).rank);
    return ranks.length > 0 ? [{ node: /** @type {PageNode} */ (child), at, first: Math.min(...ranks), last: Math.max(...ranks) }] : [];
  });
  const sorted = panes.toSorted((a, b) => a.first - b.first);
  if (sorted.every((pane, i) => i === 0 || pane.first > sorted[i - 1].last)) {
    sorted.forEach(({ node }, i) => {
      if (!rows.has(node.n)) arrangeRows(node, rows);
      children[panes[i].at] = rows.has(node.n) ? joinRow([node], rowOf(node)) : node;
    });
    return;
  }
  /** @type {Map<GridRow, PageNode[]>} */
  const parts = new Map();
  for (const node of nodesAmong(children, rows)) parts.set(rowOf(node), [...parts.get(rowOf(node)) ?? [], node]);
  const end = panes[panes.length - 1].at + 1;
  const joined = [...parts].sort(([a], [b]) => a.rank - b.rank).map(([row, nodes]) => joinRow(nodes, row));
  holder.also = [];
  holder.c = [...nodesWithout(children.slice(0, end), rows, holder.also), ...joined, ...children.slice(end)];
}

/** Makes a grid's node read as the screen does. @param {PageNode} node @param {Grid} grid */
function arrangeGrid(node, grid) {
  node.undrawn = grid.undrawn || undefined;
  if (!grid.inOrder) arrangeRows(node, new Map(grid.rows.flatMap((row) => row.parts.map((part) => /** @type {const} */ ([entryOf(part).n, row])))));
}

/**
 * A selector's matches as items in the order of the screen. The parts of one row are one item.
 * @param {Element[]} matches @returns {{items: Element[][], undrawn: string}}
 */
function itemsOnScreen(matches) {
  const owner = matches[0]?.parentElement?.closest(GRID);
  const grid = owner && matches.every((el) => owner.contains(el)) ? layOutGrid(owner, rowElements(owner)) : null;
  const rows = new Map(grid?.rows.flatMap((row) => row.parts.map((part) => /** @type {[Element | null, GridRow]} */ ([part, row]))));
  if (grid && !grid.inOrder && matches.every((el) => rows.has(el.closest(ROW)))) {
    const rank = (/** @type {Element} */ el) => rows.get(el.closest(ROW))?.rank ?? 0;
    const items = new Set(matches.toSorted((a, b) => rank(a) - rank(b)).map((el) => rows.get(el)?.parts ?? [el]));
    return { items: [...items], undrawn: grid.undrawn };
  }
  const list = closest(matches[0] ?? null, (el) => holdsPlacedRows(el.parentElement))?.parentElement;
  const inList = list && matches.every((el) => list.contains(el));
  const rowIn = (/** @type {Element} */ el) => closest(el, (at) => at.parentElement === list) ?? el;
  return { items: (inList ? byScreen(matches, rowIn) : matches).map((el) => [el]), undrawn: grid?.undrawn ?? "" };
}
