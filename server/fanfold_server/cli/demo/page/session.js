// All that belongs to one user. Choosing another ends it, so a late reply reaches nobody else.

import { announce, clearProblem, showOffline, showProblem } from "./notices.js";
import { watch } from "./watch.js";
import { counted } from "./words.js";

const badge = document.getElementById("badge");

/** Sends an `unread` event, with the count as its `detail`, for each message of the watch. */
export class Session extends EventTarget {
  #life = new AbortController();
  #unread = 0;

  constructor(userId) {
    super();
    this.userId = userId;
    this.signal = this.#life.signal;
    this.#showUnread(0);
    this.recountUnread = watch("WatchUnreadNotifications", () => ({ userId }), {
      signal: this.signal,
      onMessage: ({ unreadCount = 0 }) => {
        showOffline(false);
        this.#showUnread(unreadCount);
        this.dispatchEvent(new CustomEvent("unread", { detail: unreadCount }));
      },
      onError: (error, willRetry) =>
        willRetry ? showOffline(true) : showProblem("Notifications have stopped", error),
    });
  }

  end() {
    this.#life.abort();
  }

  async attempt(whatFailed, action) {
    clearProblem(whatFailed);
    try {
      await action();
    } catch (error) {
      this.report(whatFailed, error);
    }
  }

  /** Says nothing of a read that was cancelled, or once another user is viewing. */
  report(whatFailed, error) {
    if (!this.signal.aborted && error.name !== "AbortError") showProblem(whatFailed, error);
  }

  #showUnread(count) {
    if (count > this.#unread) announce(counted(count, "unread notification"));
    this.#unread = count;
    badge.hidden = !count;
    badge.textContent = count > 99 ? "99+" : count;
  }
}
