// Reads and writes an origin's IndexedDB, for a profile.

/**
 * @typedef {{keyPath: string | string[], unique: boolean, multiEntry: boolean}} SavedIndex
 * @typedef {{keyPath: string | string[] | null, autoIncrement: boolean, indexes: Record<string, SavedIndex>, records: Record<string, unknown>}} SavedStore
 * @typedef {{version: number, stores: Record<string, SavedStore>}} SavedDatabase
 * @typedef {{databases: number, records: number, bytes: number, totalBytes: number, depth: number, waitMs: number, retryMs: number, last: Record<string, string> | null, skip: string[] | null}} ReadLimits
 */

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function answerTo(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Reads every database. `unread` says why any is missing, by name, and `dropped` why any record is.
 * `limits.last` is the last reading's `unread`, and `limits.skip` names the databases to leave for a later reading.
 * @param {string} origin @param {ReadLimits} limits
 */
async function readDatabases(origin, limits) {
  requireOrigin(origin);
  /** @type {Map<string, string>} */
  const unread = new Map();
  /** @type {Set<string>} */
  const dropped = new Set();
  /** @type {{name: string, database: SavedDatabase, size: number}[]} */
  const read = [];
  const names = (await indexedDB.databases()).map((info) => info.name ?? "").sort();
  await Promise.all(
    names.map(async (name, i) => {
      try {
        if (i >= limits.databases) throw new Unkept("count");
        if (limits.last?.[name] === "size") throw new Unkept("size");
        if (limits.skip?.includes(name)) throw new Unkept("skipped");
        const ms = limits.last?.[name] === "busy" ? limits.retryMs : limits.waitMs;
        const database = await unlessStuck(ms, (progress) => readDatabase(name, limits, dropped, progress));
        if (database) read.push({ name, database, size: JSON.stringify(database).length });
      } catch (error) {
        unread.set(name, error instanceof Unkept ? error.message : "busy");
      }
    }),
  );
  let total = 0;
  for (const { name, size } of read.sort((a, b) => a.size - b.size)) {
    total += size;
    if (size > limits.bytes) unread.set(name, "size");
    else if (total > limits.totalBytes) unread.set(name, "total");
  }
  const databases = Object.fromEntries(read.filter(({ name }) => !unread.has(name)).map(({ name, database }) => [name, database]));
  return { databases, unread: Object.fromEntries(unread), dropped: [...dropped] };
}

/**
 * Gives up on work that reports no progress for a time, as when it waits behind the page's own upgrade or transaction.
 * @template T @param {number} ms @param {(progress: () => void) => Promise<T>} work @returns {Promise<T>}
 */
function unlessStuck(ms, work) {
  return new Promise((resolve, reject) => {
    let moved = false;
    const watch = setInterval(() => {
      if (!moved) {
        clearInterval(watch);
        reject(new Unkept("busy"));
      }
      moved = false;
    }, ms);
    work(() => (moved = true))
      .then(resolve, reject)
      .finally(() => clearInterval(watch));
  });
}

/**
 * Reads a database in one transaction, and changes nothing.
 * @param {string} name @param {ReadLimits} limits @param {Set<string>} dropped @param {() => void} progress
 * @returns {Promise<SavedDatabase | null>} null if it has just been deleted
 */
async function readDatabase(name, limits, dropped, progress) {
  const opening = indexedDB.open(name);
  let deleted = false;
  opening.onupgradeneeded = () => {
    deleted = true;
    opening.transaction?.abort(); // or opening it would make it anew
  };
  const db = await answerTo(opening).catch((error) => (deleted ? null : Promise.reject(error)));
  if (!db) return null;
  const names = [...db.objectStoreNames];
  const transaction = names.length > 0 ? db.transaction(names) : null;
  db.close(); // it stays open for that transaction, and the page's next upgrade waits for no more
  if (!transaction) return { version: db.version, stores: {} };

  let [bytes, count] = [0, 0];
  const spend = (/** @type {number} */ more) => {
    bytes += more;
    if (bytes > limits.bytes || count > limits.records) throw new Unkept("size");
  };
  /** @type {(() => Promise<unknown>)[]} */
  const afterwards = [];
  /** @type {Record<string, SavedStore>} */
  const stores = Object.create(null);
  for (const store of names.map((storeName) => transaction.objectStore(storeName))) {
    const indexes = [...store.indexNames].map((indexName) => {
      const { keyPath, unique, multiEntry } = store.index(indexName);
      return [indexName, { keyPath, unique, multiEntry }];
    });
    /** @type {Record<string, unknown>} */
    const records = {};
    stores[store.name] = { keyPath: store.keyPath, autoIncrement: store.autoIncrement, indexes: Object.fromEntries(indexes), records };
    const walk = store.openCursor();
    for (let cursor; (cursor = await answerTo(walk)); cursor.continue()) {
      progress();
      count++;
      try {
        const key = JSON.stringify(encodeValue(cursor.key, limits.depth, spend, []));
        /** @type {(() => Promise<unknown>)[]} */
        const later = [];
        records[key] = encodeValue(cursor.value, limits.depth, spend, later);
        afterwards.push(...later);
      } catch (error) {
        if (!(error instanceof Unkept) || error.message === "size") throw error;
        dropped.add(error.message);
      }
    }
  }
  for (const finish of afterwards) await finish().then(progress);
  return { version: db.version, stores };
}

/**
 * Makes databases in an origin that has none, and counts the databases and records that the browser refuses.
 * @param {string} origin @param {Record<string, SavedDatabase>} databases
 */
async function writeDatabases(origin, databases) {
  requireOrigin(origin);
  let refused = 0;
  const refuse = () => void refused++;
  for (const [name, database] of Object.entries(databases)) await writeDatabase(name, database, refuse).catch(refuse);
  return refused;
}

/** @param {string} name @param {SavedDatabase} database @param {() => void} refuse */
async function writeDatabase(name, { version, stores }, refuse) {
  // Decoded first, since a transaction ends as soon as anything else is awaited.
  /** @type {Map<string, [IDBValidKey, unknown][]>} */
  const decoded = new Map();
  for (const [storeName, { records }] of Object.entries(stores)) {
    const pairs = Object.entries(records).map(([key, value]) => Promise.all([decodeValue(JSON.parse(key)), decodeValue(value)]).catch(refuse));
    decoded.set(storeName, (await Promise.all(pairs)).filter((pair) => pair !== undefined));
  }
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const [storeName, { keyPath, autoIncrement, indexes }] of Object.entries(stores)) {
      const store = opening.result.createObjectStore(storeName, { keyPath, autoIncrement });
      for (const [indexName, index] of Object.entries(indexes)) store.createIndex(indexName, index.keyPath, index);
      for (const [key, value] of decoded.get(storeName) ?? []) {
        try {
          // Two sessions' records may clash in a unique index, which must not undo the rest.
          store.put(value, keyPath === null ? key : undefined).onerror = (event) => {
            event.preventDefault();
            refuse();
          };
        } catch {
          refuse();
        }
      }
    }
  };
  (await answerTo(opening)).close();
}
