// Numbers and times, in words.

import { h } from "./dom.js";

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
];

/** The API leaves out a count of 0, and gives the others as strings. */
export function counted(count, one, many = `${one}s`) {
  const number = Number(count ?? 0);
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

export function timeAgo(timestamp) {
  const time = new Date(timestamp);
  const ageMs = Date.now() - time;
  const [unit, unitMs] = UNITS.find(([, ms]) => ageMs >= ms) ?? [];
  const text = unit ? `${Math.floor(ageMs / unitMs)} ${unit} ago` : "just now";
  return h("time", { datetime: timestamp, title: time.toLocaleString() }, text);
}
