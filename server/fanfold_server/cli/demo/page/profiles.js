// Names and bios. Fanfold keeps a payload as bytes, and this app puts JSON in it.

import { h } from "./dom.js";

/** Anyone may have stored anything, so the ID stands in for a name that cannot be read. */
export function profileOf(id, payload) {
  let fields;
  try {
    const bytes = Uint8Array.from(atob(payload ?? ""), (character) => character.charCodeAt(0));
    fields = JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    fields = null;
  }
  const text = (value) => (typeof value === "string" ? value.trim() : "");
  return { name: text(fields?.name) || id, bio: text(fields?.bio) };
}

export function nameOf(userId, users) {
  return profileOf(userId, users?.[userId]?.payload).name;
}

/** `bdi` keeps a right-to-left name from reordering the words around it. */
export function userLink(screen, userId, users) {
  const href = screen.link({ view: "profile", id: userId });
  return h("a.name", { href }, h("bdi", {}, nameOf(userId, users)));
}

export function avatar(id) {
  const letters = [...id];
  const element = h("span.avatar", { "aria-hidden": "true" }, letters[0].toUpperCase());
  const hue = letters.reduce((sum, letter) => (sum * 37 + letter.codePointAt(0)) % 360, 0);
  element.style.setProperty("--hue", hue);
  return element;
}
