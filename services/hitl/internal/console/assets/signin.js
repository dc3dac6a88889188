// Brings back the sign-in that this browser has kept, as after a link from a chat message.
"use strict";

{
  // Another server could send a browser to the end of a sign-in of its own, so only a tab that began one goes on unasked.
  document.querySelector("#provider")?.addEventListener("click", () => sessionStorage.setItem("at-provider", "yes"));
  const onward = document.querySelector("#continue");
  if (onward instanceof HTMLAnchorElement && sessionStorage.getItem("at-provider")) {
    sessionStorage.removeItem("at-provider");
    location.replace(onward.href);
  }

  const form = document.querySelector("#resume");
  const kept = localStorage.getItem("sign-in");
  if (form instanceof HTMLFormElement && kept) {
    /** @type {HTMLInputElement} */ (form.elements.namedItem("resume")).value = kept;
    // A signed-in page clears the mark, so a browser that refuses cookies does not go round for ever.
    if (location.pathname === "/signin/resume") localStorage.removeItem("sign-in");
    else if (document.querySelector(".error") || sessionStorage.getItem("resuming")) form.hidden = false;
    else {
      sessionStorage.setItem("resuming", "yes");
      form.submit();
    }
  }
}
