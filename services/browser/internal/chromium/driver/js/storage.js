// Reads and writes an origin's local storage, for a profile.

/**
 * Stores some items, and returns all that are there. Both are JSON, in which half a surrogate pair survives as an escape.
 * @param {string} origin @param {string} items an object @returns {string} "" if this document does not have that origin's storage
 */
function exchangeStorage(origin, items) {
  if (self.origin !== origin || ("credentialless" in self && self.credentialless)) return "";
  for (const [key, value] of Object.entries(JSON.parse(items))) localStorage.setItem(key, value);
  const keys = Array.from({ length: localStorage.length }, (_, i) => localStorage.key(i) ?? "");
  return JSON.stringify(Object.fromEntries(keys.map((key) => [key, localStorage.getItem(key)])));
}
