"""What Fanfold sets out to reach, and whether a run's figures do."""

import operator
from collections.abc import Mapping
from typing import Literal, NamedTuple

from fanfold_loadtest.bench.results import Figure

_TESTS = {"under": operator.lt, "at most": operator.le, "at least": operator.ge}


class Target(NamedTuple):
    """One with no side is reported, but not judged."""

    figure: str
    title: str
    side: Literal["under", "at most", "at least"] | None = None
    bound: float = 1
    unit: str = "x"

    def verdict(self, figures: Mapping[str, Figure]) -> str:
        if self.figure not in figures:
            return "not measured"
        if self.side is None:
            return ""
        return "met" if _TESTS[self.side](figures[self.figure].value, self.bound) else "missed"


_WRITES = {
    "post": "A post, 32 at a time",
    "post_serial": "A post, one at a time",
    "reaction": "A reaction, 32 at a time",
    "reply": "A reply with a mention, 32 at a time",
    "follow": "A follow, 32 at a time",
    "batch_posts": "A post in a batch of 100",
    "batch_reactions": "A reaction in a batch",
    "batch_replies": "A reply with a mention in a batch",
    "batch_follows": "A follow in a batch",
    "batch_changes": "A versioned change in a batch",
    "import_follows": "An imported follow",
    "import_posts": "An imported post",
    "delivery_packed": "A delivery to a `packed` timeline",
    "delivery_zset": "A delivery to a `zset` timeline",
}
TARGETS = (
    Target("batched_over_tuned", "A page in a batch of 16 / tuned Go's page", "under"),
    Target("batched_over_plain", "The same / plain Go's page"),
    Target("batched_over_tuned_batched", "The same / tuned Go's page in a batch of 16"),
    Target("go_client_over_tuned", "A page through the Go client / tuned Go's page", "under"),
    Target("python_client_over_tuned", "The same through the async Python client", "under"),
    Target("page_over_floor", "One page a call / the empty grpcio call", "at most", 2),
    Target("page_over_tuned", "The same / tuned Go's page"),
    Target("binary_over_grpc", "A page over HTTP in binary / over gRPC", "at most", 1.3),
    Target("json_over_grpc", "The same in JSON", "at most", 2.5),
    Target("batched_binary_over_grpc", "In binary, both in batches of 16", "at most", 1.3),
    Target("batched_json_over_grpc", "In JSON, both in batches of 16", "at most", 2.5),
    Target("rate_over_tuned", "Highest rate through the Go client / tuned Go's", "at least"),
    Target("ranked_over_usual", "A ranked first page / a chronological one", "at most", 2),
    Target("wide_over_usual", "A reader of 5,000 accounts / the usual reader", "at most", 1.5),
    Target("tenfold_over_usual", "Ten times the data / the usual data", "at most", 1.3),
    Target("cold_read_over_other", "A cold read / the other version's", "at most", 0.6),
    Target("past_cap_page_over_other", "A page past the cap / the other version's", "at most", 0.6),
    Target("group_over_home", "A page of a public group / a home page", "at most"),
    Target("private_group_over_home", "The same of a private group", "at most"),
    Target("topic_over_home", "The same of a topic", "at most"),
    Target("collection_over_home", "The same of a collection", "at most"),
    Target("list_over_home", "The same of a list of 500 authors", "at most", 2),
    Target("named_feed_queries", "Postgres queries made by those five", "at most", 0, ""),
    Target("popular_over_home", "A popular page of all public posts / a home page"),
    Target("muting_over_home", "100 muted keywords and 20 feeds / a plain reader", "at most", 1.5),
    Target("batched_muting_over_home", "The same, both in batches of 16", "at most", 1.5),
    Target("filtered_full", "Full pages when a filter passes 1 post in 100", "at least", 100, " %"),
    Target("filtered_over_home", "Such a page / a home page"),
    Target("home_over_other", "A plain home page / the other version's", "at most", 1.05),
    Target("batched_home_over_other", "The same, both in batches of 16", "at most", 1.05),
    Target("badge_over_home", "A badge of 10 unread groups / a home page", "at most"),
    Target("capped_badge_over_home", "The same with over 100 unread groups", "at most"),
    Target("badge_queries", "Postgres queries made by those two", "at most", 0, ""),
    Target("viral_over_modest", "Notifications with 100,000 likes / with 100", "at most", 1.5),
    Target(
        "viral_like_waits", "Writers of those likes seen waiting for a lock", "at most", 0, " %"
    ),
    Target("viral_rate_over_spread", "Likes a second of one post / of 1,000 posts"),
    Target("notifier_rate", "Likes that one worker turns into notifications"),
    Target("screen_over_home", "A home page with users and parents / a plain one", "at most", 1.6),
    Target("batched_screen_over_home", "The same, both in batches of 16", "at most", 1.6),
    Target("screen_queries", "Postgres queries made by those two", "at most", 0, ""),
    *(
        Target(
            f"thread_{shape}_{place}_over_small",
            f"The {place} page of {title} of 20,000 replies / of 2,000",
            "at most",
            1.5,
        )
        for shape, title in (("wide", "a wide thread"), ("chain", "a chain"))
        for place in ("first", "middle", "last")
    ),
    *(
        Target(f"write_{row}_over_other", f"{title} / the other version's", "at most", 1.25)
        for row, title in _WRITES.items()
    ),
)
