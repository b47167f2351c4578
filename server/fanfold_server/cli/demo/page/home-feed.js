// Reads one scroll of a home feed and its refreshes, and keeps their tokens.

import { PAGE_SIZE } from "./pages.js";
import { WITH_CONTEXT } from "./post.js";

const RANKED = { order: "FEED_ORDER_RANKED", explain: true };
// Ranking scores the newest 500 posts.
const EXPLAINED_PAGES = 5;
const EXPLAINED_PAGE_SIZE = 100;

export class HomeFeed {
  refreshToken = "";
  #hasRefreshed = false;
  #explanations = new Map();
  #screen;
  #isRanked;

  constructor(screen, isRanked) {
    this.#screen = screen;
    this.#isRanked = isRanked;
  }

  async page(pageToken) {
    const reply = await this.#read({ pageToken });
    // An older scroll's tokens do not record what a refresh has delivered.
    if (!this.#hasRefreshed) this.refreshToken = reply.refreshToken;
    return reply;
  }

  /** Gives every page of what is new. The token moves on only once all of them have come. */
  async news() {
    this.#hasRefreshed = true;
    const { refreshToken } = this;
    const replies = [];
    do {
      replies.push(await this.#read({ refreshToken, pageToken: replies.at(-1)?.nextPageToken }));
    } while (replies.at(-1).nextPageToken);
    this.refreshToken = replies.at(-1).refreshToken;
    return replies;
  }

  async #read(tokens) {
    const order = this.#isRanked ? RANKED : {};
    const reply = await this.#get({
      pageSize: PAGE_SIZE,
      include: WITH_CONTEXT,
      ...order,
      ...tokens,
    });
    // Without the explanations the posts can still be shown.
    if (!this.#isRanked) await this.#explain(reply.items ?? []).catch(() => undefined);
    return reply;
  }

  // The API explains only a ranked feed, so a feed by time looks its posts up in a ranked one.
  async #explain(items) {
    const posts = items.filter((item) => item.post);
    const isKnown = (item) => this.#explanations.has(item.post.postId);
    let pageToken;
    for (let pages = 0; pages < EXPLAINED_PAGES && !posts.every(isKnown); pages++) {
      const ranked = await this.#get({ ...RANKED, pageSize: EXPLAINED_PAGE_SIZE, pageToken });
      for (const item of ranked.items ?? [])
        this.#explanations.set(item.post?.postId, item.explanation);
      pageToken = ranked.nextPageToken;
      if (!pageToken) break;
    }
    for (const item of posts) item.explanation = this.#explanations.get(item.post.postId);
  }

  #get(request) {
    return this.#screen.read("GetHomeFeed", { userId: this.#screen.userId, ...request });
  }
}
