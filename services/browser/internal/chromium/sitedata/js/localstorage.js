// Reads and writes an origin's local storage, for a profile.

/** Throws unless this document has an origin's own storage. @param {string} origin */
function requireOrigin(origin) {
  if (self.origin !== origin || ("credentialless" in self && self.credentialless)) throw new Error("another origin");
}

/**
 * Stores some items, and returns all that are there.
 * @param {string} origin @param {Record<string, string> | null} items
 */
function exchangeStorage(origin, items) {
  requireOrigin(origin);
  for (const [key, value] of Object.entries(items ?? {})) localStorage.setItem(key, value);
  const keys = Array.from({ length: localStorage.length }, (_, i) => localStorage.key(i) ?? "");
  return Object.fromEntries(keys.map((key) => [key, localStorage.getItem(key)]));
}
