// Scrolls the region that a person would.

/** @param {Element} el @param {boolean} sideways */
function canScroll(el, sideways) {
  const style = getComputedStyle(el);
  return sideways
    ? /auto|scroll/.test(style.overflowX) && el.scrollWidth > el.clientWidth + 1
    : /auto|scroll/.test(style.overflowY) && el.scrollHeight > el.clientHeight + 1;
}

/** What scrolls when no element is named: the page if it can, else its largest scrolling region. @param {boolean} sideways */
function mainScroller(sideways) {
  const root = document.scrollingElement ?? document.documentElement;
  const regions = [...entries.values()].filter(({ el, control, shown }) => control && shown && canScroll(el, sideways)).map(({ el }) => el);
  const inDialog = regions.filter((el) => closest(el, (at) => at.matches(":modal,[aria-modal=true]")));
  const pageScrolls = sideways ? root.scrollWidth > root.clientWidth + 1 : root.scrollHeight > root.clientHeight + 1;
  if (inDialog.length === 0 && pageScrolls) return root;
  return (inDialog.length > 0 ? inDialog : regions).toSorted((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0] ?? root;
}

/** @param {Element} el @param {string} direction "" brings the element into view @returns {boolean} whether anything moved */
function scrollRegion(el, direction) {
  if (!direction) {
    el.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    return true;
  }
  const sideways = direction === "left" || direction === "right";
  const named = el === document.documentElement ? null : closest(el, (at) => at !== document.documentElement && canScroll(at, sideways));
  const region = named ?? mainScroller(sideways);
  const { scrollLeft, scrollTop } = region;
  // A step leaves some overlap, so that a list which recycles its rows skips none.
  const step = 0.9 * (sideways ? region.clientWidth : region.clientHeight);
  const distance = (direction === "top" || direction === "bottom" ? region.scrollHeight : step) * (/^(up|top|left)$/.test(direction) ? -1 : 1);
  region.scrollBy({ [sideways ? "left" : "top"]: distance, behavior: "instant" });
  return region.scrollLeft !== scrollLeft || region.scrollTop !== scrollTop;
}
