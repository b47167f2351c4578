// The home feed, by time or by rank, with its "new posts" banner.

import { composer } from "./composer.js";
import { h, whileBusy } from "./dom.js";
import { HomeFeed } from "./home-feed.js";
import { showProblem } from "./notices.js";
import { PagedList } from "./pages.js";
import { pageOfPosts } from "./post.js";
import { watch } from "./watch.js";
import { counted } from "./words.js";

const DESIGN =
  "Most posts are pushed to followers as they are written. A celebrity's are pulled in as you read.";

export async function showHome(screen) {
  const isRanked = screen.route.order === "rank";
  screen.setTitle("Home");
  screen.header.append(orderLinks(screen, isRanked));

  const feed = new HomeFeed(screen, isRanked);
  const list = new PagedList(screen, {
    readPage: async (pageToken) => pageOfPosts(screen, await feed.page(pageToken)),
    emptyText: "Nothing here yet. Follow someone in Explore, or write the first post.",
    endText: "You have reached the end.",
  });
  await list.load();

  const banner = h("button.primary", { type: "button", hidden: true });
  const watchAgain = watchForNews(screen, feed, banner);
  let lastRefresh = Promise.resolve();

  async function refresh() {
    const rows = (await feed.news()).flatMap((reply) => pageOfPosts(screen, reply).rows);
    list.prepend(rows);
    if (document.activeElement === banner) {
      (rows[0]?.[1] ?? screen.header.firstChild).focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    banner.hidden = true;
    watchAgain();
  }

  // Each refresh needs the token of the one before it.
  function showNews() {
    lastRefresh = lastRefresh.then(refresh, refresh);
    return lastRefresh;
  }

  banner.addEventListener("click", () => {
    banner.focus();
    whileBusy(banner, () => screen.session.attempt("The new posts could not be loaded", showNews));
  });
  screen.add(
    h("p.quiet.narrow-only", {}, DESIGN),
    composer(screen, { label: "Write a post", verb: "Post", onPosted: showNews }),
    h("div.banner", {}, banner),
    list.element,
  );
}

function orderLinks(screen, isRanked) {
  const link = (text, order, isCurrent) =>
    h("a", { href: screen.link({ view: "home", order }), "aria-current": `${isCurrent}` }, text);
  const links = [link("Newest", "time", !isRanked), link("Ranked", "rank", isRanked)];
  return h("nav.orders", { "aria-label": "Order" }, links);
}

function watchForNews(screen, feed, banner) {
  const request = () => ({ userId: screen.userId, refreshToken: feed.refreshToken });
  return watch("WatchHomeFeed", request, {
    signal: screen.signal,
    onMessage: ({ newPosts: { count = 0, more = false } = {} }) => {
      banner.hidden = !count;
      banner.textContent = `Show ${more ? `${count}+ new posts` : counted(count, "new post")}`;
      if (count) screen.announce(counted(count, "new post"));
    },
    // The session's own watch reports a server that has stopped.
    onError: (error, willRetry) =>
      willRetry || showProblem("New posts are not being counted", error),
  });
}
