// What the page says outside any one screen: failures, and news for screen readers.

import { h } from "./dom.js";

const offline = document.getElementById("offline");
const problem = document.getElementById("problem");
const announcer = document.getElementById("announcer");

export function announce(text) {
  announcer.replaceChildren(h("span", {}, text));
}

export function showOffline(isOffline) {
  // Each retry fails again, and a screen reader should hear of it once.
  if (isOffline === offline.hasChildNodes()) return;
  offline.textContent = isOffline
    ? "The server is not answering. If you stopped it, run “make demo” and this page will reconnect."
    : "";
}

export function failureText(whatFailed, error) {
  return `${whatFailed}: ${error.message.replace(/\.$/, "")}.`;
}

export function showProblem(whatFailed, error) {
  const dismiss = () => {
    clearProblem();
    document.querySelector("h1").focus({ preventScroll: true });
  };
  problem.replaceChildren(
    h("span", {}, failureText(whatFailed, error)),
    h("button", { type: "button", onclick: dismiss }, "Dismiss"),
  );
}

/** With `whatFailed`, any other problem stays, so that paging on does not wipe it unread. */
export function clearProblem(whatFailed = "") {
  if (problem.textContent.startsWith(whatFailed)) problem.replaceChildren();
}
