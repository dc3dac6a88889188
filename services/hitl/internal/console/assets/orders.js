// Keeps a double click from giving two orders for a session.
"use strict";

// A later click of a series is for whatever the first one met, even if a confirmation or another page now lies there.
document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("[data-order] button, [popovertarget]");
  if (button && event.detail > 1) event.preventDefault();
  if (button && button.id === "stop") {
    const [draft, note] = [document.querySelector("#control textarea"), document.querySelector(".confirm textarea")];
    if (draft instanceof HTMLTextAreaElement && note instanceof HTMLTextAreaElement) note.value ||= draft.value;
  }
}, true);

/** How long a submitted order keeps the next from being sent, in milliseconds. By then its answer has replaced the page. */
const ORDER_PAUSE = 3000;
let orderedAt = -Infinity;

document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement && "order" in event.target.dataset)) return;
  if (event.timeStamp - orderedAt < ORDER_PAUSE) event.preventDefault();
  else orderedAt = event.timeStamp;
});
