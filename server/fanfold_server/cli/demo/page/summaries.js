// The cards that introduce an account, a group or a topic.

import { h } from "./dom.js";
import { ASK_TO_JOIN, FOLLOW, followButton, JOIN } from "./follow.js";
import { avatar, profileOf } from "./profiles.js";
import { counted } from "./words.js";

export function accountSummary(screen, user) {
  const id = user.userId;
  const { name, bio } = profileOf(id, user.payload);
  const facts = h("span", {});
  const wasFollowing = user.following === "FOLLOW_STATE_FOLLOWING";
  const others = Math.max(0, Number(user.counts?.followers ?? 0) - Number(wasFollowing));

  // The server counts followers in the background, so a new read could give the old number.
  function onChange(isFollowing) {
    const followers = counted(others + Number(isFollowing), "follower");
    facts.textContent = `${followers} · ${counted(user.counts?.posts, "post")}`;
  }

  onChange(wasFollowing);
  const follow = { target: { targetId: id }, name, state: user.following, onChange };
  const button = id !== screen.userId && followButton(screen, follow);
  return summary(screen, { view: "profile", id, name, bio, facts, button });
}

/** Reads as the app, with no viewer, so that an outsider can find a private group and ask to join. */
export async function readFeed(screen, feedId) {
  return (await screen.read("GetFeedInfo", { feedId })).feed;
}

export async function followedFeedIds(screen) {
  const ids = new Set();
  let pageToken;
  do {
    const page = await screen.read("ListFollowedFeeds", { userId: screen.userId, pageToken });
    for (const { feedId } of page.feeds ?? []) ids.add(feedId);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return ids;
}

export function isOpenTo(userId, feed) {
  return feed.visibility === "FEED_VISIBILITY_PUBLIC" || feed.ownerId === userId;
}

export function feedSummary(screen, feed, followedIds, onChange) {
  const id = feed.feedId;
  const { name, bio } = profileOf(id, feed.payload);
  const [facts, verbs] = kindOf(feed, screen.userId);
  const state = followedIds.has(id) ? "FOLLOW_STATE_FOLLOWING" : undefined;
  const button = followButton(screen, { target: { feedId: id }, name, state, verbs, onChange });
  return summary(screen, { view: "group", id, name, bio, facts, button });
}

function kindOf(feed, userId) {
  if (!feed.ownerId) return ["A topic, which anyone can post to", FOLLOW];
  if (feed.kind !== "FEED_KIND_GROUP") return ["A list or a collection", FOLLOW];
  if (feed.visibility === "FEED_VISIBILITY_PUBLIC") return ["A public group", JOIN];
  const facts = ["A private group, run by ", h("bdi", {}, feed.ownerId)];
  return [facts, isOpenTo(userId, feed) ? JOIN : ASK_TO_JOIN];
}

function summary(screen, { view, id, name, bio, facts, button }) {
  const link = h("a.name", { href: screen.link({ view, id }) }, h("bdi", {}, name));
  const about = [
    h("p", {}, link),
    bio && h("p.text", { dir: "auto" }, bio),
    h("p.quiet", {}, facts),
  ];
  return h("div.card.summary", {}, avatar(id), h("div.body", {}, about), button);
}
