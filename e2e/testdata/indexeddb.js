// Stores one of each kind of value in IndexedDB, and later says which of them are not as they were.

const answer = (request) => new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }));
const open = (name, version, upgrade) => answer(Object.assign(indexedDB.open(name, version), { onupgradeneeded: (e) => upgrade(e.target.result) }));
const write = (db, name, change) => new Promise((resolve, reject) => {
  const transaction = Object.assign(db.transaction(name, "readwrite"), { oncomplete: resolve, onabort: reject });
  change(transaction.objectStore(name));
});
const all = (db, name) => answer(db.transaction(name).objectStore(name).getAll());
const signingKey = (extractable) => crypto.subtle.importKey("raw", new Uint8Array(32).fill(7), { name: "HMAC", hash: "SHA-256" }, extractable, ["sign"]);
const say = (text) => (document.body.textContent = text);

async function samples() {
  const buffer = new Uint8Array([0, 1, 2, 3, 254, 255, 6, 7]).buffer;
  const cycle = { when: new Date(5), buffer, view: new Uint16Array(buffer, 2, 2), map: new Map() };
  cycle.map.set(cycle, cycle.when);
  return [
    ["text", "caf\u00e9 \ud800 \u2028<\0"], ["\udc00", null], [1.5, undefined], [-Infinity, [NaN, -0, Infinity, 1e21, true]], [new Date(9), new Date(NaN)],
    [buffer, 2n ** 70n], [["a", [1]], /a\/b/giu], ["boxed", [Object(1), Object("s"), Object(false), Object(3n)]], ["sparse", Object.assign([1, , 3], { extra: 4 })],
    ["lookalike", ["Date", 0]], ["proto", JSON.parse('{"__proto__": {"b": 1}, "2": 0}')], ["cycle", cycle], ["set", new Set([1, { a: [] }])],
    ["views", [new DataView(buffer, 1, 3), new Float64Array([0.1]), new BigInt64Array([-1n])]],
    ["blob", new Blob([buffer], { type: "image/png" })], ["file", { photo: new File(["x".repeat(200000)], "a.txt", { type: "text/plain", lastModified: 12 }) }],
    ["error", [Object.assign(new RangeError("far", { cause: { code: 1 } }), { stack: "at here" }), new DOMException("gone", "AbortError")]], ["key", await signingKey(true)],
  ];
}

async function describe(v, met = []) {
  if (Object(v) !== v) return `${typeof v} ${Object.is(v, -0) ? "-0" : escape(String(v))}`;
  if (met.includes(v)) return `#${met.indexOf(v)}`;
  met.push(v);
  let parts = Object.entries(v).flat();
  if (v instanceof Map || v instanceof Set) parts = [...v];
  else if (v instanceof ArrayBuffer) parts = [new Uint8Array(v).join()];
  else if (ArrayBuffer.isView(v)) parts = [v.buffer, v.byteOffset, v.byteLength];
  else if (v instanceof Blob) parts = [await v.arrayBuffer(), v.type, v.name, v.lastModified];
  else if (v instanceof CryptoKey) parts = [await crypto.subtle.sign("HMAC", v, new Uint8Array(1)), v.extractable];
  else if (v instanceof DOMException) parts = [v.name, v.message];
  else if (v instanceof Error) parts = [v.message, v.stack, v.cause];
  else if (Array.isArray(v)) parts.push(v.length);
  else if (v.constructor !== Object) parts = [v instanceof Date ? v.getTime() : String(v)];
  let text = v.constructor.name;
  for (const part of parts) text += ` (${await describe(part, met)})`;
  return text;
}

const openKinds = () => open("kinds", 7, (db) => {
  db.createObjectStore("values");
  db.createObjectStore("pairs", { keyPath: ["a", "b.c"] });
  const people = db.createObjectStore("people", { keyPath: "id", autoIncrement: true });
  people.createIndex("mail", "mail", { unique: true });
  people.createIndex("tags", "tags", { multiEntry: true });
});

async function storeKinds() {
  const [db, values] = [await openKinds(), await samples()];
  await write(db, "values", (store) => values.forEach(([key, value]) => store.put(value, key)));
  await write(db, "pairs", (store) => store.put({ a: 1, b: { c: "x" } }));
  await write(db, "people", (store) => ["m1", "m2"].forEach((mail) => store.add({ mail, tags: ["all", mail] })));
  await open("bare", 3, () => {});
}

async function checkKinds() {
  const versions = (await indexedDB.databases()).map((d) => d.name + d.version).sort();
  const [db, values, wrong] = [await openKinds(), await samples(), []];
  const store = (name) => db.transaction(name).objectStore(name);
  for (const [key, value] of values) {
    const cursor = await answer(store("values").openCursor(key));
    if (!cursor || (await describe(cursor.value)) !== (await describe(value))) wrong.push(escape(key));
  }
  const next = await answer(db.transaction("people", "readwrite").objectStore("people").add({}));
  const facts = [await answer(store("pairs").count([1, "x"])), await answer(store("people").index("tags").count("all")), store("people").index("mail").unique, next];
  return `Versions ${versions.join(" ")}. Facts ${facts.join(" ")}. Wrong ${wrong.join(" ") || "none"} of ${values.length}.`;
}

// A login, laid out as Firebase Auth does.
const openLogin = () => open("firebaseLocalStorageDb", 1, (db) => db.createObjectStore("firebaseLocalStorage", { keyPath: "fbase_key" }));

async function signIn(name) {
  const value = { name, stsTokenManager: { refreshToken: ["canary", name, "0123456789"].join("-") } };
  await write(await openLogin(), "firebaseLocalStorage", (store) => store.put({ fbase_key: "firebase:authUser", value }));
}

const signOut = async () => write(await openLogin(), "firebaseLocalStorage", (store) => store.clear());

async function whoIsIn() {
  const [user] = await all(await openLogin(), "firebaseLocalStorage");
  return user ? `User ${user.value.name} with ${user.value.stsTokenManager.refreshToken}.` : "User none.";
}
