// A group or a topic, and its posts.

import { composer } from "./composer.js";
import { h } from "./dom.js";
import { PAGE_SIZE, PagedList } from "./pages.js";
import { pageOfPosts, WITH_CONTEXT } from "./post.js";
import { profileOf } from "./profiles.js";
import { feedSummary, followedFeedIds, isOpenTo, readFeed } from "./summaries.js";

export async function showGroup(screen) {
  screen.setTitle("Group");
  const viewerId = screen.userId;
  const [feed, followedIds] = await Promise.all([
    readFeed(screen, screen.route.id),
    followedFeedIds(screen),
  ]);
  const { feedId } = feed;
  const { name } = profileOf(feedId, feed.payload);
  screen.setTitle(name);

  const request = { viewerId, feedId, pageSize: PAGE_SIZE, include: WITH_CONTEXT };
  const readPage = async (pageToken) =>
    pageOfPosts(screen, await screen.read("GetFeed", { ...request, pageToken }));
  const list = new PagedList(screen, { readPage, emptyText: "No posts yet.", endText: "" });

  // The post reaches the group's feed in the background, so it is read by its ID.
  async function onPosted({ postId }) {
    const { users, ...item } = await screen.read("GetPost", {
      viewerId,
      postId,
      include: WITH_CONTEXT,
    });
    list.prepend(pageOfPosts(screen, { items: [item], users }).rows);
  }

  const place = { feedIds: [feedId] };
  const form = composer(screen, { label: `Post in ${name}`, verb: "Post", place, onPosted });
  const closed = h("p.empty", {}, "Only members can read this group.");

  function showFor(isMember) {
    closed.hidden = isMember || isOpenTo(viewerId, feed);
    list.element.hidden = !closed.hidden;
    form.hidden = !(isMember || !feed.ownerId || feed.ownerId === viewerId);
  }

  showFor(followedIds.has(feedId));
  if (closed.hidden) await list.load();
  screen.add(feedSummary(screen, feed, followedIds, showFor), closed, form, list.element);
}
