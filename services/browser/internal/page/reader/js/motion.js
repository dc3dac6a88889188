// Tells whether text is still sliding or fading in or out, so that a read waits for where it ends up.

const MAX_ANIMATION_MS = 600;
/** A pause that ends a script's animation. */
const ANIMATION_GAP_MS = 100;
const MAX_RESTYLED = 50;
const REVEALING = /^(opacity|visibility|transform|translate|scale|clip-?path|(max-?)?(height|width)|left|right|top|bottom|grid-?template-?rows)$/i;

/** When a script began to set each element's style time after time, and when it last did. @type {WeakMap<Node, {began: number, last: number}>} */
const restylings = new WeakMap();
/** The elements whose style a script has set since isTextMoving last looked, in an animation that may yet end. @type {Set<Node>} */
const justRestyled = new Set();

/** Takes a change of a style attribute, which is how jQuery and its like animate. @param {Node} el */
function noteRestyling(el) {
  const now = performance.now();
  const earlier = restylings.get(el);
  // One that runs before the page's first read is most often endless.
  const start = epoch === 0 ? -Infinity : now;
  const began = earlier && now - earlier.last < ANIMATION_GAP_MS ? earlier.began : start;
  restylings.set(el, { began, last: now });
  if (now - began < MAX_ANIMATION_MS && justRestyled.size < MAX_RESTYLED) justRestyled.add(el);
}

/** Whether a change of some properties may show or hide an element's text. @param {Element | null} el @param {string[]} properties */
function reveals(el, properties) {
  return properties.some((property) => REVEALING.test(property)) && Boolean(el?.textContent?.trim()) && !el?.closest("a,button,label,legend");
}

/** Whether an animation is about to finish showing or hiding some text. @param {Animation} animation */
function isRevealing(animation) {
  const effect = animation.effect;
  if (animation.playState !== "running" || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
  const left = Number(effect.getComputedTiming().endTime) - Number(animation.currentTime);
  return left <= MAX_ANIMATION_MS && reveals(effect.target, effect.getKeyframes().flatMap(Object.keys));
}

/** Whether CSS is moving some text, or a script has since the last call. */
function isTextMoving() {
  const scripted = [...justRestyled].some((el) => el instanceof HTMLElement && reveals(el, [...el.style]));
  justRestyled.clear();
  return scripted || document.getAnimations().some(isRevealing);
}
