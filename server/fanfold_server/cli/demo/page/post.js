// One post, as a card.

import { write } from "./api.js";
import { h, icon, whileBusy } from "./dom.js";
import { howItCame } from "./explanation.js";
import { avatar, nameOf, userLink } from "./profiles.js";
import { counted, timeAgo } from "./words.js";

export const WITH_CONTEXT = ["INCLUDE_USERS", "INCLUDE_PARENT"];

/** A reply of the API as a page of a PagedList. A repost takes the key of its original. */
export function pageOfPosts(screen, reply) {
  const posts = (reply.items ?? []).filter((item) => item.post);
  const rows = posts.map((item) => [shownPost(item).postId, postCard(screen, item, reply.users)]);
  return { ...reply, rows };
}

export function postCard(screen, item, users) {
  const post = shownPost(item);
  const quoted = item.repostedBy ? item.quoted : item.original;
  const thread = { view: "thread", id: post.postId };
  const how = howItCame(item);
  return h(
    "article.card.post",
    { tabindex: -1, "aria-label": `Post by ${nameOf(post.authorId, users)}` },
    item.repostedBy && repostLine(screen, item.repostedBy, users),
    avatar(post.authorId),
    h(
      "div.body",
      {},
      byline(screen, post, users),
      item.parent && parentLine(screen, item.parent, users),
      content(post),
      post.repostOfPostId && quote(screen, quoted, users),
      post.feedIds &&
        h(
          "p.feeds",
          {},
          post.feedIds.map((id) => feedLink(screen, id)),
        ),
      h(
        "div.actions",
        {},
        likeButton(screen, post, item.reaction),
        h("a.action", { href: screen.link({ ...thread, reply: 1 }) }, icon("reply"), "Reply"),
        post.counts?.replies &&
          h(
            "a.action",
            { href: screen.link(thread) },
            counted(post.counts.replies, "reply", "replies"),
          ),
        how?.button,
      ),
      how?.details,
    ),
  );
}

export function feedLink(screen, id) {
  return h("a", { href: screen.link({ view: "group", id }) }, h("bdi", {}, id));
}

function shownPost(item) {
  return item.repostedBy ? item.original : item.post;
}

function byline(screen, post, users) {
  const href = screen.link({ view: "thread", id: post.postId });
  const time = h(
    "a.when",
    { href },
    h("span.unseen", {}, "Open the thread, "),
    timeAgo(post.createTime),
  );
  return h("p.byline", {}, userLink(screen, post.authorId, users), time);
}

function repostLine(screen, [first, ...others], users) {
  const rest = others.length ? ` and ${counted(others.length, "other")}` : "";
  const words = h("span", {}, userLink(screen, first, users), `${rest} reposted`);
  return h("p.reposted", {}, icon("repost"), words);
}

function parentLine(screen, parent, users) {
  const href = screen.link({ view: "thread", id: parent.postId });
  const name = h("bdi", {}, nameOf(parent.authorId, users));
  const text = parent.text && [": ", h("bdi", {}, parent.text)];
  return h("a.parent", { href }, "Replying to ", name, text);
}

// Attachments are only counted, since the page loads nothing from another host.
function content(post) {
  const unshown = [
    post.attachments && counted(post.attachments.length, "attachment"),
    post.payload && "a payload",
  ].filter(Boolean);
  return [
    post.text && h("p.text", { dir: "auto" }, post.text),
    unshown.length && h("p.quiet", {}, `Not shown here: ${unshown.join(" and ")}.`),
  ];
}

function quote(screen, post, users) {
  if (!post) return h("blockquote.quiet", {}, "The quoted post is deleted or hidden.");
  return h("blockquote", {}, byline(screen, post, users), content(post));
}

function likeButton(screen, post, reaction) {
  const count = h("span", {});
  const label = h("span.unseen", {}, "Like ");
  const button = h("button.action.like", { type: "button" }, icon("like"), label, count);
  let isLiked = Boolean(reaction);

  function draw(counts) {
    button.setAttribute("aria-pressed", isLiked);
    count.textContent = counts?.reactions ?? "0";
  }

  async function toggle() {
    const request = { userId: screen.userId, postId: post.postId };
    const { counts } = await write(isLiked ? "Unreact" : "React", request);
    isLiked = !isLiked;
    draw(counts);
  }

  button.addEventListener("click", () =>
    whileBusy(button, () => screen.session.attempt("Your like was not changed", toggle)),
  );
  draw(post.counts);
  return button;
}
