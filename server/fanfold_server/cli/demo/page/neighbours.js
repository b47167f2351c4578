// Has another sample account act, so that a lone visitor can see the live parts.
// It only writes. The banner and the badge learn of it from the server, as they would in an app.

import { call, write } from "./api.js";
import { whileBusy } from "./dom.js";
import { profileOf } from "./profiles.js";
import { ACCOUNTS, NEWS, REPLIES } from "./town.js";

const ACTS = { post, like, reply };
const happened = document.getElementById("happened");
// Starts anywhere, so that a reload does not bring the same post again.
let turn = Math.floor(Math.random() * 1000);

export function offerNeighbours(session) {
  const { signal, userId } = session;
  happened.textContent = "";
  for (const button of document.querySelectorAll("#neighbours button")) {
    const act = async () => {
      const outcome = await ACTS[button.dataset.act](userId, signal);
      turn += 1;
      if (!signal.aborted) happened.textContent = outcome;
    };
    const onClick = () => whileBusy(button, () => session.attempt("Nothing happened", act));
    button.addEventListener("click", onClick, { signal });
  }
}

async function post(userId, signal) {
  const { results } = await call("BatchGetUsers", { viewerId: userId, userIds: ACCOUNTS }, signal);
  const followed = results.filter(({ user }) => user?.following === "FOLLOW_STATE_FOLLOWING");
  if (!followed.length) return "Follow an account in Explore first.";
  const { user } = followed[turn % followed.length];
  const lines = NEWS[user.userId];
  const text = lines[Math.floor(turn / followed.length) % lines.length];
  await write("CreatePost", { authorId: user.userId, text });
  return `${profileOf(user.userId, user.payload).name} posted. See the banner in Home.`;
}

// Only an account's first reaction to a post gives a notification.
async function like(userId, signal) {
  const found = await findPost(userId, signal, (item) => !item.reaction);
  if (!found) return "Write a new post first, for someone to like.";
  await write("React", { userId: found.actor, postId: found.postId });
  return `${found.name} liked your post.`;
}

async function reply(userId, signal) {
  const found = await findPost(userId, signal, () => true);
  if (!found) return "Write a post first, for someone to reply to.";
  const text = REPLIES[turn % REPLIES.length];
  await write("CreatePost", { authorId: found.actor, text, replyToPostId: found.postId });
  return `${found.name} replied to you.`;
}

/** Finds another account, and the user's newest post that it can see and that suits it. */
async function findPost(userId, signal, suits) {
  const userIds = ACCOUNTS.filter((id) => id !== userId);
  const { results } = await call("BatchGetUsers", { viewerId: userId, userIds }, signal);
  const others = results.map(({ user }) => user).filter(Boolean);
  for (let step = 0; step < others.length; step++) {
    const user = others[(turn + step) % others.length];
    const actor = user.userId;
    const request = { viewerId: actor, authorId: userId, filter: { excludeReposts: true } };
    const item = (await call("GetProfileFeed", request, signal)).items?.find(suits);
    if (item) return { actor, name: profileOf(actor, user.payload).name, postId: item.post.postId };
  }
  return undefined;
}
