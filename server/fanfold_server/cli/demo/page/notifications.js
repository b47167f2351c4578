// The notifications. Seeing them marks them as read, and new ones come in on top.

import { write } from "./api.js";
import { h, whileBusy } from "./dom.js";
import { PagedList } from "./pages.js";
import { feedLink } from "./post.js";
import { avatar, userLink } from "./profiles.js";
import { counted, timeAgo } from "./words.js";

const VERBS = {
  NOTIFICATION_TYPE_FOLLOW: "followed you",
  NOTIFICATION_TYPE_FOLLOW_REQUEST: "asked to follow",
  NOTIFICATION_TYPE_FOLLOW_APPROVED: "approved your request to follow",
  NOTIFICATION_TYPE_REACTION: "reacted to your post",
  NOTIFICATION_TYPE_REPLY: "replied to you",
  NOTIFICATION_TYPE_REPOST: "reposted your post",
  NOTIFICATION_TYPE_QUOTE: "quoted your post",
  NOTIFICATION_TYPE_MENTION: "mentioned you",
};

export async function showNotifications(screen) {
  screen.setTitle("Notifications");
  const { session, userId } = screen;
  let readToken;

  async function readPage(pageToken, isWanted = () => true) {
    const request = { userId, pageToken, include: ["INCLUDE_USERS"] };
    const reply = await screen.read("ListNotifications", request);
    if (!pageToken) readToken = reply.readToken;
    const groups = (reply.groups ?? []).filter(isWanted);
    return { ...reply, rows: groups.map((it) => [it.groupId, row(screen, it, reply.users)]) };
  }

  async function markRead() {
    await write("MarkNotificationsRead", { userId, readToken });
    // One that came meanwhile can leave the count as it was, and the old stream would not say so.
    session.recountUnread();
  }

  async function showNew() {
    const rows = [];
    let page;
    do {
      page = await readPage(page?.nextPageToken, (group) => group.unread);
      rows.push(...page.rows);
    } while (page.nextPageToken && rows.length < page.unreadCount);
    list.prepend(rows);
    await markRead();
  }

  const list = new PagedList(screen, { readPage, emptyText: "No notifications yet.", endText: "" });
  await list.load();
  screen.add(list.element);

  let updates = session.attempt("These could not be marked as read", markRead);
  const onUnread = ({ detail: count }) => {
    if (count) updates = updates.then(() => session.attempt("The list is out of date", showNew));
  };
  session.addEventListener("unread", onUnread, { signal: screen.signal });
}

function row(screen, group, users) {
  const [actor] = group.actorIds;
  const others = Number(group.actorCount) - 1;
  const { post } = group;
  const isRequest = group.type === "NOTIFICATION_TYPE_FOLLOW_REQUEST";
  const sentence = h(
    "p",
    {},
    userLink(screen, actor, users),
    others > 0 && ` and ${counted(others, "other")}`,
    ` ${VERBS[group.type] ?? "did something"} `,
    group.feedId ? feedLink(screen, group.feedId) : isRequest && "you",
  );
  const href = post && screen.link({ view: "thread", id: post.postId });
  return h(
    "article.card.summary.notification",
    { tabindex: -1 },
    avatar(actor),
    h(
      "div.body",
      {},
      sentence,
      post && h("a.excerpt", { href, dir: "auto" }, post.text ?? "Open the post"),
      h("p.quiet", {}, group.unread && h("strong.new", {}, "New "), timeAgo(group.time)),
    ),
    isRequest && approveButton(screen, group),
  );
}

function approveButton(screen, { actorIds, feedId }) {
  const button = h("button.primary", { type: "button" }, "Approve");

  async function approve() {
    for (const targetId of actorIds) {
      await write("ApproveFollowRequest", { userId: screen.userId, targetId, feedId });
    }
    button.parentElement.focus();
    button.replaceWith(h("span.quiet", {}, "Approved"));
  }

  button.addEventListener("click", () =>
    whileBusy(button, () => screen.session.attempt("The request was not approved", approve)),
  );
  return button;
}
