// Turns a driver's mouse and finger on the picture into inputs.
"use strict";

const MAX_POINTS = 200;
/** How far a pressed pointer may stray and still click, in pixels. */
const SLACK = 6;
/** How long a finger rests for a right click, in milliseconds. */
const LONG_PRESS = 600;

/** @param {MouseEvent} event @returns {Point} */
function placeOf(event) {
  const box = picture.getBoundingClientRect();
  return { x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height };
}

/** The latest press. It is spent once it has been anything but a plain click. @type {{from: PointerEvent, points: Point[], down: boolean, moved: boolean, spent: boolean} | undefined} */
let press;
/** Whether the latest click was given to the page. */
let clickedPage = false;

/** @param {string} kind @param {MouseEvent} event @param {Point[]} points */
function sendPress(kind, event, points) {
  const held = { Shift: event.shiftKey, Control: event.ctrlKey || event.metaKey, Alt: event.altKey };
  const touch = press?.from.pointerType === "touch";
  offerPickerAt(points[0], touch);
  sendInput({ kind, points, touch, count: kind === "click" ? event.detail : 1, modifiers: Object.entries(held).filter(([, down]) => down).map(([name]) => name) });
}

/** The latest click beside or over the picture. @type {MouseEvent | undefined} */
let otherClick;

/** Whether that click is what last took something off the picture. */
function closedByClick() {
  return otherClick !== undefined && uncoveredAt >= otherClick.timeStamp && uncoveredAt - otherClick.timeStamp < AFTERCLICK;
}

/** Whether a press is where the driver has just closed something that lay over the page. @param {MouseEvent} event */
function repeatsClosing({ timeStamp, clientX, clientY }) {
  return otherClick !== undefined && closedByClick() && timeStamp - uncoveredAt <= AFTERCLICK &&
    Math.hypot(clientX - otherClick.clientX, clientY - otherClick.clientY) <= 4 * SLACK;
}

/** Whether the latest press is meant for the picture. It is not under a dialog, nor just after something has left the picture, unless the driver closed that and has moved on. */
function takesClicks() {
  if (!press || !byId("dialog").hidden || repeatsClosing(press.from)) return false;
  return press.from.timeStamp - uncoveredAt > AFTERCLICK || closedByClick();
}

picture.addEventListener("pointerdown", (event) => {
  if (press?.down && !event.isPrimary) press.spent = true; // a pinch
  if (!event.isPrimary) return;
  press = { from: event, points: [placeOf(event)], down: event.button === 0, moved: false, spent: false };
  if (press.down) picture.setPointerCapture(event.pointerId);
  moveKeyboard(press.points[0], event.pointerType === "touch");
});

picture.addEventListener("pointermove", (event) => {
  const place = placeOf(event);
  if (!press?.down) return void sendInput({ kind: "move", points: [place] });
  press.moved ||= Math.hypot(event.clientX - press.from.clientX, event.clientY - press.from.clientY) > SLACK;
  if (!press.moved || press.spent) return;
  const last = press.points[press.points.length - 1];
  if (press.points.length >= MAX_POINTS) press.points.pop();
  press.points.push(place);
  // A finger scrolls where a mouse drags.
  const by = { x: (last.x - place.x) * picture.naturalWidth, y: (last.y - place.y) * picture.naturalHeight };
  if (event.pointerType === "touch") sendInput({ kind: "wheel", points: [press.points[0]], by });
});

picture.addEventListener("pointerup", (event) => {
  if (!press?.down || !event.isPrimary) return;
  press.down = false;
  const touch = event.pointerType === "touch";
  if (press.moved && !touch && takesClicks()) sendPress("drag", event, press.points);
  press.spent ||= press.moved;
  // Some phones send no contextmenu.
  if (touch && event.timeStamp - press.from.timeStamp > LONG_PRESS) rightClick(event);
});

picture.addEventListener("pointercancel", () => press && (press.down = false));

/** @param {MouseEvent} event */
function rightClick(event) {
  if (!press || press.spent) return;
  press.spent = true;
  if (takesClicks()) sendPress("right_click", event, press.points.slice(0, 1));
}

picture.addEventListener("contextmenu", (event) => {
  if (!driving()) return;
  event.preventDefault();
  rightClick(event);
});

// A later click of a series goes to the page only if the first did: that one may have chosen an option which lay over a button.
document.addEventListener("click", (event) => {
  if (event.target !== picture && event.detail > 0) {
    // On a phone, an option can also lie over the console's own Enter.
    if (repeatsClosing(event)) {
      event.preventDefault();
      return event.stopPropagation();
    }
    otherClick = event;
  }
  clickedPage = event.target === picture && press?.spent === false && takesClicks() && (event.detail < 2 || clickedPage);
  if (clickedPage) sendPress("click", event, [placeOf(event)]);
}, true);

picture.addEventListener("wheel", (event) => {
  if (!driving() || event.ctrlKey) return;
  event.preventDefault();
  const pixels = [1, 40, picture.naturalHeight][event.deltaMode];
  sendInput({ kind: "wheel", points: [placeOf(event)], by: { x: event.deltaX * pixels, y: event.deltaY * pixels } });
}, { passive: false });
