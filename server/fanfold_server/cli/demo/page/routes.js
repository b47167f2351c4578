// The address holds who is viewing and what they see, so reloading and Back both work.

import { ACCOUNTS } from "./town.js";

export function currentRoute() {
  const route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { view: "home", ...route, as: ACCOUNTS.includes(route.as) ? route.as : ACCOUNTS[0] };
}

export function addressOf(route) {
  return `#${new URLSearchParams(route)}`;
}
