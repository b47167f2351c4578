// The button that follows an account or a feed, and stops following it.

import { write } from "./api.js";
import { h, whileBusy } from "./dom.js";

const FOLLOWING = "FOLLOW_STATE_FOLLOWING";
const REQUESTED = "FOLLOW_STATE_REQUESTED";
const NONE = "FOLLOW_STATE_NONE";

export const FOLLOW = {
  [NONE]: "Follow",
  [REQUESTED]: "Withdraw request",
  [FOLLOWING]: "Unfollow",
};
export const JOIN = { ...FOLLOW, [NONE]: "Join", [FOLLOWING]: "Leave" };
export const ASK_TO_JOIN = { ...JOIN, [NONE]: "Ask to join" };

/** `target` is `{ targetId }` for an account, and `{ feedId }` for a group or a topic. */
export function followButton(screen, { target, name, state = NONE, verbs = FOLLOW, onChange }) {
  const button = h("button", { type: "button" });
  let current = state;

  function draw() {
    button.textContent = verbs[current];
    button.setAttribute("aria-label", `${verbs[current]}: ${name}`);
    button.classList.toggle("primary", current === NONE);
  }

  async function toggle() {
    const method = current === NONE ? "Follow" : "Unfollow";
    current = (await write(method, { userId: screen.userId, ...target })).state ?? NONE;
    draw();
    onChange?.(current === FOLLOWING);
  }

  button.addEventListener("click", () =>
    whileBusy(button, () => screen.session.attempt("The follow was not changed", toggle)),
  );
  draw();
  return button;
}
