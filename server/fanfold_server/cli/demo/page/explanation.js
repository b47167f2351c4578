// How an item reached a home feed, and its score. All of it is what the API reported.

import { h } from "./dom.js";

const SOURCES = {
  ITEM_SOURCE_PUSHED: {
    kind: "pushed",
    label: "Pushed",
    story: "Fanfold copied this post to the timelines of its author's followers.",
    repostStory: "Fanfold copied this repost to the timelines of the reposter's followers.",
  },
  ITEM_SOURCE_PULLED: {
    kind: "pulled",
    label: "Pulled",
    story: "Its author is a celebrity, so Fanfold stored it once and merged it in as you read.",
    repostStory: "The account that reposted it is a celebrity, so it was merged in as you read.",
  },
  ITEM_SOURCE_OWN: {
    kind: "own",
    label: "Yours",
    story: "Your own posts are in your feed at once.",
    repostStory: "Your own reposts are in your feed at once.",
  },
};
const PARTS = {
  recency: "Age",
  engagement: "Likes, replies and reposts",
  affinity: "Your affinity for its author",
  closeFriend: "A close friend",
  seen: "Already seen",
};

/** Gives a label to press and the details that it opens, or nothing if the API did not say. */
export function howItCame({ feedId, explanation, repostedBy }) {
  const route = feedId ? viaFeed(feedId) : SOURCES[explanation?.source];
  if (!route) return undefined;
  const isScored = explanation && explanation.stage !== "RANKING_STAGE_CHRONOLOGICAL";
  const details = h(
    "div.explanation",
    { hidden: true },
    h("p", {}, (repostedBy && route.repostStory) || route.story),
    isScored && scoreTable(explanation),
    explanation?.putOff &&
      h("p", {}, "Ranking moves it down, so that one author does not fill a page."),
  );
  const onclick = () => {
    details.hidden = !details.hidden;
    button.setAttribute("aria-expanded", !details.hidden);
  };
  const button = h(
    `button.route.${route.kind}`,
    { type: "button", "aria-expanded": "false", onclick },
    h("span.unseen", {}, "How it came: "),
    route.label,
    isScored && h("span.score", {}, h("span.unseen", {}, ", score "), points(explanation.score)),
  );
  return { button, details };
}

// The item's `source` is about its author, whom this reader may not follow, so it is left out.
function viaFeed(feedId) {
  const noun = feedId.startsWith("#") ? "topic" : "group";
  const story = [`You follow the ${noun} `, h("bdi", {}, feedId), ", which brought this post."];
  return { kind: "feed", label: `Via a ${noun}`, story };
}

function scoreTable(explanation) {
  const row = (name, value) =>
    h("tr", {}, h("th", { scope: "row" }, name), h("td", {}, points(value)));
  // A ranker's score is not the sum of these parts.
  const parts = explanation.stage === "RANKING_STAGE_RANKER" ? [] : Object.entries(PARTS);
  const earned = parts.filter(([field]) => explanation[field]);
  return h(
    "table",
    {},
    h(
      "tbody",
      {},
      earned.map(([field, name]) => row(name, explanation[field])),
    ),
    h("tfoot", {}, row("Score in the ranked feed", explanation.score)),
  );
}

function points(value = 0) {
  const size = Math.abs(value).toFixed(2);
  if (Number(size) === 0) return size;
  return (value < 0 ? "−" : "+") + size;
}
