// A post, with the posts above it and the replies below it.

import { composer } from "./composer.js";
import { h } from "./dom.js";
import { PagedList } from "./pages.js";
import { postCard } from "./post.js";
import { nameOf } from "./profiles.js";

// Deeper replies are indented no further, so that they fit on a phone.
const MAX_INDENT = 4;

export async function showThread(screen) {
  screen.setTitle("Thread");
  const request = { viewerId: screen.userId, postId: screen.route.id, include: ["INCLUDE_USERS"] };
  const read = (pageToken) => screen.read("GetThread", { ...request, pageToken });
  const first = await read("");
  const { post } = first.focus;
  let focus = focusCard(screen, first);
  let replies = await replyList(screen, first, read);

  async function onPosted() {
    const thread = await read("");
    const fresh = [focusCard(screen, thread), await replyList(screen, thread, read)];
    focus.replaceWith(fresh[0]);
    replies.replaceWith(fresh[1]);
    [focus, replies] = fresh;
  }

  const label = `Reply to ${nameOf(post.authorId, first.users)}`;
  const place = { replyToPostId: post.postId };
  const form = composer(screen, { label, verb: "Reply", place, onPosted });
  const above = (first.ancestors ?? []).map((item) => row(screen, item, first.users));
  if (first.moreAncestors) above.splice(1, 0, h("p.empty", {}, "Some posts are left out here."));
  screen.add(h("div.list", {}, above, focus), form, replies);
  if (screen.route.reply) form.querySelector("textarea").focus();
}

function focusCard(screen, { focus, users }) {
  const card = postCard(screen, focus, users);
  card.classList.add("focus");
  return card;
}

async function replyList(screen, first, read) {
  const list = new PagedList(screen, {
    async readPage(pageToken) {
      const reply = pageToken ? await read(pageToken) : first;
      const keyed = (item) => [item.post?.postId ?? Symbol(), row(screen, item, reply.users)];
      return { ...reply, rows: (reply.items ?? []).map(keyed) };
    },
    emptyText: "No replies yet.",
    endText: "",
  });
  await list.load();
  return list.element;
}

function row(screen, item, users) {
  const element = item.placeholder
    ? h("p.card.quiet", { tabindex: -1 }, "This post is deleted or hidden.")
    : postCard(screen, item, users);
  element.style.setProperty("--indent", Math.min(item.depth ?? 0, MAX_INDENT));
  return element;
}
