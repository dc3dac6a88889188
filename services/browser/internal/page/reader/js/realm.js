// Makes instanceof hold for the objects of any frame.
//
// A node keeps the prototypes of the frame that first touched it, even after a script has moved it to another.
// The classes changed here are those of our isolated world, which the page cannot see. Subclasses inherit the test.

for (const base of [Node, Event, AnimationEffect]) {
  const objectPrototype = Object.prototype;
  const { isPrototypeOf } = objectPrototype;
  Object.defineProperty(base, Symbol.hasInstance, {
    configurable: true,
    /** @this {Function} @param {unknown} value */
    value(value) {
      if (typeof value !== "object" || value === null) return false;
      if (isPrototypeOf.call(this.prototype, value)) return true;
      return !isPrototypeOf.call(objectPrototype, value) && hasClassNamed(value, this.name);
    },
  });
}

/** @param {object} value @param {string} name */
function hasClassNamed(value, name) {
  for (let proto = Object.getPrototypeOf(value); proto; proto = Object.getPrototypeOf(proto)) {
    if (proto[Symbol.toStringTag] === name) return true;
  }
  return false;
}
