// Reads what inspect shows. It changes nothing.

/**
 * The document's local and session storage. A value over the limit is null.
 * @param {number} most items of each @param {number} longest
 */
calls.storage = (most, longest) => {
  const items = [];
  let more = 0;
  for (const area of /** @type {const} */ (["local", "session"])) {
    try {
      const storage = area === "local" ? localStorage : sessionStorage;
      const count = Math.min(storage.length, most);
      more += storage.length - count;
      for (let i = 0; i < count; i++) {
        const key = storage.key(i) ?? "";
        const value = storage.getItem(key) ?? "";
        if (key.length > longest) more++;
        else items.push({ area, key, value: value.length > longest ? null : value });
      }
    } catch {
      // A blank or sandboxed document has none.
    }
  }
  return { items, more };
};

/** @param {Element} el @param {string[]} properties */
function computedStyles(el, properties) {
  const style = getComputedStyle(el);
  return properties.map((name) => style.getPropertyValue(name));
}
