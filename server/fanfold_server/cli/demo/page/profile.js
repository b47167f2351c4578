// One account, and its posts.

import { h } from "./dom.js";
import { PAGE_SIZE, PagedList } from "./pages.js";
import { pageOfPosts, WITH_CONTEXT } from "./post.js";
import { profileOf } from "./profiles.js";
import { accountSummary } from "./summaries.js";

export async function showProfile(screen) {
  screen.setTitle("Profile");
  const viewerId = screen.userId;
  const authorId = screen.route.id;
  const request = { viewerId, authorId, pageSize: PAGE_SIZE, include: WITH_CONTEXT };
  const list = new PagedList(screen, {
    readPage: async (pageToken) =>
      pageOfPosts(screen, await screen.read("GetProfileFeed", { ...request, pageToken })),
    emptyText: "No posts that you can see.",
    endText: "",
  });
  const account = screen.read("GetUser", { viewerId, userId: authorId });
  const [{ user }] = await Promise.all([account, list.load()]);
  screen.setTitle(profileOf(authorId, user.payload).name);
  screen.add(accountSummary(screen, user), h("h2", {}, "Posts"), list.element);
}
