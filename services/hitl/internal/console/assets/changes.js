// Sends the reviewer's time zone with the filter, and the dates only if they are in use.
"use strict";

document.getElementById("filters")?.addEventListener("formdata", (event) => {
  const { formData } = /** @type {FormDataEvent} */ (event);
  formData.set("zone", String(-new Date().getTimezoneOffset()));
  if (formData.get("period")) for (const name of ["since", "until"]) formData.delete(name);
});
