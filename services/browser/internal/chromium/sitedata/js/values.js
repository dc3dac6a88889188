// Turns what IndexedDB holds into JSON, and back. Profiles store this form, so what it means must not change.
//
// Strings, finite numbers, booleans, null and plain objects stand for themselves. Anything else is a list:
//
//   ["undefined"]  ["Number", "NaN"]  ["BigInt", "1"]  ["Boxed", value]  ["Date", ms or null]  ["RegExp", source, flags]
//   ["Array", ...items]  ["SparseArray", length, {members}]  ["Set", ...items]  ["Map", key, value, ...]
//   ["ArrayBuffer", base64]  ["View", type, buffer, offset, length]  ["Blob", base64, type]  ["File", base64, type, name, modified]
//   ["Error", name, message, stack, cause?]  ["DOMException", name, message]  ["CryptoKey", jwk, algorithm, usages]
//   ["Ref", n]: the object that was met as number n, from 0

/** Why a value cannot be kept. Its message is "key", "type", "depth" or "size". */
class Unkept extends Error {}

const VIEW_TYPE = /^(DataView|(Big)?(Int|Uint|Float)\d+(Clamped)?Array)$/;
const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** @param {ArrayBufferLike} buffer */
function toBase64(buffer) {
  const bytes = new Uint8Array(buffer);
  let text = "";
  for (let i = 0; i < bytes.length; i += 8192) text += String.fromCharCode(...bytes.subarray(i, i + 8192));
  return btoa(text);
}

/** @param {string} text */
function fromBase64(text) {
  return Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer;
}

/**
 * Encodes a value at once, but for blobs and keys, which are filled in when the functions added to `later` have run.
 * @param {unknown} root
 * @param {number} maxDepth
 * @param {(bytes: number) => void} spend is told of each part, by no more than its size in JSON, before the work is done
 * @param {(() => Promise<unknown>)[]} later
 * @returns {unknown}
 */
function encodeValue(root, maxDepth, spend, later) {
  /** @type {Map<object, number>} */
  const met = new Map();

  /** @param {any} value @param {number} depth @returns {unknown} */
  function encode(value, depth) {
    if (depth > maxDepth) throw new Unkept("depth");
    spend(typeof value === "string" ? value.length + 2 : 1);
    if (value === undefined) return ["undefined"];
    if (typeof value === "bigint") return ["BigInt", String(value)];
    if (Object.is(value, -0)) return ["Number", "-0"];
    if (typeof value === "number" && !Number.isFinite(value)) return ["Number", String(value)];
    if (typeof value !== "object" || value === null) return value;
    if (met.has(value)) return ["Ref", met.get(value)];
    met.set(value, met.size);

    const inner = (/** @type {unknown} */ part) => encode(part, depth + 1);
    const members = () => Object.fromEntries(Object.keys(value).map((name) => (spend(name.length), [name, inner(value[name])])));
    const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
    switch (type) {
      case "Object":
        return members();
      case "Array": {
        const names = Object.keys(value);
        const dense = names.length === value.length && names.every((name, i) => name === String(i));
        return dense ? ["Array", ...value.map(inner)] : ["SparseArray", value.length, members()];
      }
      case "Set":
        return ["Set", ...[...value].map(inner)];
      case "Map":
        return ["Map", ...[...value].flat().map(inner)];
      case "Boolean":
      case "Number":
      case "String":
      case "BigInt":
        return ["Boxed", inner(value.valueOf())];
      case "Date":
        return ["Date", value.getTime()];
      case "RegExp":
        return ["RegExp", value.source, value.flags];
      case "Error":
        return ["Error", value.name, inner(value.message), inner(value.stack), ...("cause" in value ? [inner(value.cause)] : [])];
      case "DOMException":
        return ["DOMException", value.name, value.message];
      case "ArrayBuffer":
        spend(value.byteLength);
        return ["ArrayBuffer", toBase64(value)];
      case "Blob":
      case "File": {
        spend(value.size);
        const encoded = [type, "", value.type, ...(type === "File" ? [value.name, value.lastModified] : [])];
        later.push(async () => (encoded[1] = toBase64(await value.arrayBuffer())));
        return encoded;
      }
      case "CryptoKey": {
        if (!value.extractable) throw new Unkept("key");
        const { name, hash, namedCurve, length } = value.algorithm;
        const encoded = [type, null, { name, hash: hash?.name, namedCurve, length }, value.usages];
        later.push(async () => (encoded[1] = await crypto.subtle.exportKey("jwk", value)));
        return encoded;
      }
    }
    if (!VIEW_TYPE.test(type)) throw new Unkept("type");
    return ["View", type, inner(value.buffer), value.byteOffset, value.length ?? value.byteLength];
  }
  return encode(root, 0);
}

/** @param {unknown} root @returns {Promise<any>} */
function decodeValue(root) {
  /** @type {unknown[]} */
  const met = [];

  /** @param {object} into @param {object} members */
  async function fill(into, members) {
    for (const [name, member] of Object.entries(members)) {
      // Not an assignment, which would take "__proto__" for the prototype.
      Object.defineProperty(into, name, { value: await decode(member), enumerable: true, writable: true, configurable: true });
    }
    return into;
  }

  /** @param {any} encoded @returns {Promise<any>} */
  async function decode(encoded) {
    if (typeof encoded !== "object" || encoded === null) return encoded;
    const [type, ...parts] = Array.isArray(encoded) ? encoded : ["Object"];
    if (type === "undefined") return undefined;
    if (type === "Number") return Number(parts[0]);
    if (type === "BigInt") return BigInt(parts[0]);
    if (type === "Ref") return met[parts[0]];

    // An object has its number before its parts have theirs.
    const place = met.push(undefined) - 1;
    /** @template T @param {T} value */
    const meet = (value) => (met[place] = value);
    switch (type) {
      case "Object":
        return fill(meet({}), encoded);
      case "Array":
        return fill(meet([]), parts);
      case "SparseArray":
        return fill(meet(new Array(parts[0])), parts[1]);
      case "Set": {
        const set = meet(new Set());
        for (const part of parts) set.add(await decode(part));
        return set;
      }
      case "Map": {
        const map = meet(new Map());
        for (let i = 0; i < parts.length; i += 2) map.set(await decode(parts[i]), await decode(parts[i + 1]));
        return map;
      }
      case "Boxed":
        return meet(Object(await decode(parts[0])));
      case "Date":
        return meet(new Date(parts[0] ?? NaN));
      case "RegExp":
        return meet(new RegExp(parts[0], parts[1]));
      case "Error": {
        const error = meet(new (ERROR_TYPES.find((known) => known.name === parts[0]) ?? Error)(parts[1]));
        error.stack = await decode(parts[2]);
        if (parts.length > 3) error.cause = await decode(parts[3]);
        return error;
      }
      case "DOMException":
        return meet(new DOMException(parts[1], parts[0]));
      case "ArrayBuffer":
        return meet(fromBase64(parts[0]));
      case "Blob":
        return meet(new Blob([fromBase64(parts[0])], { type: parts[1] }));
      case "File":
        return meet(new File([fromBase64(parts[0])], parts[2], { type: parts[1], lastModified: parts[3] }));
      case "CryptoKey":
        return meet(await crypto.subtle.importKey("jwk", parts[0], parts[1], true, parts[2]));
    }
    if (type !== "View" || !VIEW_TYPE.test(parts[0])) throw new Unkept("type");
    return meet(new (Reflect.get(self, parts[0]))(await decode(parts[1]), parts[2], parts[3]));
  }
  return decode(root);
}
