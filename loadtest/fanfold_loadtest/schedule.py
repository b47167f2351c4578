"""When each call is due. It is all drawn before the run, so replies cannot slow the arrivals."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import NamedTuple

from fanfold_loadtest.content import Authors
from fanfold_loadtest.graph import Graph
from fanfold_loadtest.population import Population


class Kind(StrEnum):
    FIRST_PAGE = "first page"
    COLD_PAGE = "cold first page"
    SCROLL = "scroll"
    REFRESH = "refresh"
    # Never scheduled: it is due when a refresh's reply has a next page.
    REFRESH_PAGE = "refresh, later page"
    PROFILE = "profile"
    VIRAL_PROFILE = "viral profile"
    POST = "post"
    VIRAL_POST = "viral post"
    REACTION = "reaction"
    VIRAL_REACTION = "viral reaction"
    DELETE = "delete"
    FOLLOW = "follow"
    UNFOLLOW = "unfollow"
    STATUS = "status"


HOME_READS = (Kind.FIRST_PAGE, Kind.COLD_PAGE, Kind.SCROLL, Kind.REFRESH, Kind.REFRESH_PAGE)
PROFILE_READS = (Kind.PROFILE, Kind.VIRAL_PROFILE)

SCROLL_SHARE = 0.25
REFRESH_SHARE = 0.25
PROFILES_PER_READ = 0.1
REACTIONS_PER_READ = 0.1
REACTIONS_PER_VIRAL_VIEW = 0.2
DELETES_PER_POST = 0.05
FOLLOWS_PER_POST = 0.05
VIRAL_START_SHARE = 0.4
VIRAL_LENGTH_SHARE = 0.2
# Servers cache outboxes briefly, so the crowd comes a little after the post.
_VIRAL_DELAY_SECONDS = 1
_STATUS_RATE = 2


@dataclass(frozen=True)
class Load:
    """Rates are per second."""

    seconds: float = 300
    read_rate: float = 300
    post_rate: float = 20
    viral_rate: float = 120

    @property
    def viral_window(self) -> tuple[float, float]:
        start = self.seconds * VIRAL_START_SHARE + _VIRAL_DELAY_SECONDS
        return start, start + self.seconds * VIRAL_LENGTH_SHARE


class Arrival(NamedTuple):
    due_seconds: float
    kind: Kind
    # Empty when the choice depends on earlier replies.
    user_id: str = ""
    target_id: str = ""


def draw_schedule(load: Load, graph: Graph, population: Population, rng: Random) -> list[Arrival]:
    star, warm, cold = population.celebrities[0], population.load.warm, population.load.cold
    # The star posts nothing else, so that the viral post stays at the top of their profile.
    authors = Authors(graph, excluding={star})
    ordinary = [user for user in warm if user not in population.heavy]

    def times(rate: float) -> Iterator[float]:
        return _poisson(rate, 0, load.seconds, rng)

    def follow(due: float) -> Arrival:
        target = authors.draw(rng)
        user = next(user for user in rng.sample(warm, 2) if user != target)
        return Arrival(due, Kind.FOLLOW, user, target)

    def unfollow(due: float) -> Arrival:
        user = rng.choice(ordinary)
        return Arrival(due, Kind.UNFOLLOW, user, rng.choice(graph.follows[user]))

    first_rate = load.read_rate * (1 - SCROLL_SHARE - REFRESH_SHARE) - len(cold) / load.seconds
    arrivals = [
        *(Arrival(rng.uniform(0, load.seconds), Kind.COLD_PAGE, user) for user in cold),
        *(Arrival(due, Kind.FIRST_PAGE) for due in times(first_rate)),
        *(Arrival(due, Kind.SCROLL) for due in times(load.read_rate * SCROLL_SHARE)),
        *(Arrival(due, Kind.REFRESH) for due in times(load.read_rate * REFRESH_SHARE)),
        *(
            Arrival(due, Kind.PROFILE, rng.choice(warm), authors.draw(rng))
            for due in times(load.read_rate * PROFILES_PER_READ)
        ),
        *(Arrival(due, Kind.POST, authors.draw(rng)) for due in times(load.post_rate)),
        *(Arrival(due, Kind.REACTION) for due in times(load.read_rate * REACTIONS_PER_READ)),
        *(Arrival(due, Kind.DELETE) for due in times(load.post_rate * DELETES_PER_POST)),
        *map(follow, times(load.post_rate * FOLLOWS_PER_POST)),
        *map(unfollow, times(load.post_rate * FOLLOWS_PER_POST)),
        Arrival(load.seconds * VIRAL_START_SHARE, Kind.VIRAL_POST, star),
        *(
            Arrival(due, Kind.VIRAL_PROFILE, rng.choice(warm), star)
            for due in _poisson(load.viral_rate, *load.viral_window, rng)
        ),
        *(
            Arrival(due, Kind.VIRAL_REACTION, rng.choice(warm))
            for due in _poisson(load.viral_rate * REACTIONS_PER_VIRAL_VIEW, *load.viral_window, rng)
        ),
        *(Arrival(due, Kind.STATUS) for due in times(_STATUS_RATE)),
    ]
    return sorted(arrivals)


def _poisson(rate: float, start: float, end: float, rng: Random) -> Iterator[float]:
    while rate > 0 and (start := start + rng.expovariate(rate)) < end:
        yield start
