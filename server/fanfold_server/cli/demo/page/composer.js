// The form for a post or a reply.

import { newRequestId, write } from "./api.js";
import { h, whileBusy } from "./dom.js";
import { failureText } from "./notices.js";

const MAX_FEEDS = 10;
const HASHTAG = /(?<![\p{L}\p{N}/])#[\p{L}\p{M}\p{N}_]{1,30}/gu;

// Each user's unsent text, for each place. It outlasts a failure, and a visit to another screen.
const drafts = new Map();
// Tells a place's newest form that a draft was sent. The form that sent it may be gone by then.
const finishers = new Map();

/** `place` holds the request's other fields: `replyToPostId`, `feedIds`, or neither. */
export function composer(screen, { label, verb, place = {}, onPosted }) {
  const key = JSON.stringify([screen.userId, place]);
  const field = h("textarea", { rows: 1, dir: "auto", placeholder: label, "aria-label": label });
  const button = h("button.primary", { type: "submit" }, verb);
  const failure = h("p.failure", { role: "alert" });
  const form = h("form.card.composer", {}, field, button, failure);
  let latest = drafts.get(key);
  field.value = latest?.text ?? "";

  async function submit() {
    const draft = latest;
    failure.textContent = "";
    if (!draft?.text.trim()) {
      failure.textContent = "Write something first.";
      field.focus();
      return;
    }
    let post;
    try {
      const feedIds = feedsOf(draft.text, place);
      ({ post } = await write("CreatePost", {
        authorId: screen.userId,
        ...draft,
        ...place,
        feedIds,
      }));
    } catch (error) {
      failure.textContent = `${failureText("This could not be sent", error)} Your text is kept.`;
      if (screen.signal.aborted) screen.session.report("Your draft was kept, but not sent", error);
      return;
    }
    // The user may have typed on meanwhile.
    if (drafts.get(key) === draft) drafts.delete(key);
    await finishers.get(key)(draft, post);
  }

  finishers.set(key, async (draft, post) => {
    if (latest === draft) {
      latest = undefined;
      field.value = "";
    }
    screen.announce("Sent.");
    await screen.session.attempt("It was sent, but could not be shown", () => onPosted(post));
  });

  // The request ID changes only with the text, so sending the same draft again posts it once.
  field.addEventListener("input", () => {
    latest = { text: field.value, requestId: newRequestId() };
    drafts.set(key, latest);
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(button, submit);
  });
  return form;
}

// Fanfold does not look for hashtags, so the app names the topics.
function feedsOf(text, { replyToPostId, feedIds = [] }) {
  const topics = replyToPostId ? [] : (text.toLowerCase().match(HASHTAG) ?? []);
  return [...new Set([...feedIds, ...topics])].slice(0, MAX_FEEDS);
}
