// The sample's accounts, groups and topics, to open or to follow.

import { h } from "./dom.js";
import { accountSummary, feedSummary, followedFeedIds, readFeed } from "./summaries.js";
import { ACCOUNTS, FEEDS } from "./town.js";

export async function showExplore(screen) {
  screen.setTitle("Explore");
  const [{ results }, followedIds, ...feeds] = await Promise.all([
    screen.read("BatchGetUsers", { viewerId: screen.userId, userIds: ACCOUNTS }),
    followedFeedIds(screen),
    ...FEEDS.map((id) => readFeed(screen, id).catch(unlessDeleted)),
  ]);
  screen.add(
    h("h2", {}, "Groups and topics"),
    h(
      "div.list",
      {},
      feeds.map((feed) => feed && feedSummary(screen, feed, followedIds)),
    ),
    h("h2", {}, "Accounts"),
    h(
      "div.list",
      {},
      results.map(({ user }) => user && accountSummary(screen, user)),
    ),
  );
}

function unlessDeleted(error) {
  if (error.code !== "not_found") throw error;
}
