// A list that pages on when its end comes into view, or when its button is pressed.

import { h, whileBusy } from "./dom.js";

export const PAGE_SIZE = 10;

export class PagedList {
  #rows = new Map();
  #pageToken = "";
  #list = h("div.list", {});
  #end = h("p.empty", { hidden: true });
  #more = h("button.more", { type: "button", hidden: true }, "Show more");
  #options;

  /**
   * `readPage(pageToken)` gives `{ rows, nextPageToken, degraded }`. Each row is a key and an
   * element, and a key shows once, since the API may repeat a post.
   */
  constructor(screen, options) {
    this.#options = options;
    this.element = h("div", {}, this.#list, this.#more, this.#end);
    const loadAndLookAgain = async () => {
      await this.load();
      // The end may still be in view, and an observer reports only changes.
      observer.unobserve(this.#more);
      observer.observe(this.#more);
    };
    const more = () =>
      whileBusy(this.#more, () =>
        screen.session.attempt("The next page could not be loaded", loadAndLookAgain),
      );
    this.#more.addEventListener("click", more);
    const observer = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && more());
    observer.observe(this.#more);
    screen.signal.addEventListener("abort", () => observer.disconnect());
  }

  /** Adds the next page. An empty page is not the end, so it reads on until there is a row. */
  async load() {
    const added = [];
    do {
      const page = await this.#options.readPage(this.#pageToken);
      this.#pageToken = page.nextPageToken ?? "";
      for (const [key, row] of page.rows) {
        if (this.#rows.has(key)) continue;
        this.#rows.set(key, row);
        this.#list.append(row);
        added.push(row);
      }
      if (page.degraded) this.#list.append(degradedNote(page.degraded));
    } while (this.#pageToken && !added.length);
    if (document.activeElement === this.#more) (added[0] ?? [...this.#rows.values()].pop()).focus();
    this.#more.hidden = !this.#pageToken;
    this.#showEnd();
  }

  /** Puts rows on top, in place of any with the same keys. */
  prepend(rows) {
    for (const [key, row] of rows.toReversed()) {
      const old = this.#rows.get(key);
      const hadFocus = old?.contains(document.activeElement);
      old?.remove();
      this.#rows.set(key, row);
      this.#list.prepend(row);
      if (hadFocus) row.focus();
    }
    this.#showEnd();
  }

  #showEnd() {
    this.#end.textContent = this.#rows.size ? this.#options.endText : this.#options.emptyText;
    this.#end.hidden = Boolean(this.#pageToken) || !this.#end.textContent;
  }
}

function degradedNote(reasons) {
  const words = reasons.map((it) => it.replace("DEGRADED_REASON_", "").replaceAll("_", " "));
  return h(
    "p.empty",
    {},
    `The server marked this page as partial: ${words.join(", ").toLowerCase()}.`,
  );
}
