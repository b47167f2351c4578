// One visit to one view. It draws only inside its own element, which the next visit replaces.

import { call } from "./api.js";
import { h } from "./dom.js";
import { announce, failureText } from "./notices.js";
import { addressOf } from "./routes.js";

export class Screen {
  #life = new AbortController();
  #heading = h("h1", { tabindex: -1, dir: "auto" });

  constructor(session, route) {
    this.session = session;
    this.route = route;
    this.userId = session.userId;
    this.signal = this.#life.signal;
    this.header = h("div.screen-header", {}, this.#heading);
    this.element = h("div.screen", {}, this.header);
  }

  end() {
    this.#life.abort();
  }

  setTitle(title) {
    this.#heading.textContent = title;
    if (!this.signal.aborted) document.title = `${title} · Fanfold demo`;
  }

  add(...elements) {
    this.element.append(...elements.filter(Boolean));
  }

  link(route) {
    return addressOf({ as: this.userId, ...route });
  }

  /** Leaving the screen cancels its reads. Writes go on, since the user asked for them. */
  read(method, request) {
    return call(method, request, this.signal);
  }

  announce(text) {
    if (!this.signal.aborted) announce(text);
  }

  showFailure(error, onclick) {
    const text = h("p", { role: "alert" }, failureText("This could not be loaded", error));
    this.add(h("div.empty", {}, text, h("button", { type: "button", onclick }, "Try again")));
  }
}
