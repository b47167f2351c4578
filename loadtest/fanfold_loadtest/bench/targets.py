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


TARGETS = (
    Target("batched_over_tuned", "A page in a batch of 16 / tuned Go's page", "under"),
    Target("batched_over_plain", "The same / plain Go's page"),
    Target("batched_over_tuned_batched", "The same / tuned Go's page in a batch of 16"),
    Target("go_client_over_tuned", "A page through the Go client / tuned Go's page", "under"),
    Target("python_client_over_tuned", "The same through the async Python client", "under"),
    Target("page_over_floor", "One page a call / the empty grpcio call", "at most", 2),
    Target("page_over_tuned", "The same / tuned Go's page"),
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
)
