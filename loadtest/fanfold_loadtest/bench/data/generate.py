"""Makes the networks: a generated one, or a real graph with generated posts."""

from dataclasses import replace
from itertools import islice

import numpy as np

from fanfold_loadtest.bench.data.links import NO_POST, Links, Numbers
from fanfold_loadtest.bench.data.network import Cast, Network
from fanfold_loadtest.bench.plan import (
    CELEBRITY_THRESHOLD,
    FOLLOWERS_PER_POST,
    LAYOUTS,
    LINKED_SHARE,
    PAGE_SIZE,
    SMALL_SHARE,
    Plan,
)
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.graph import Graph, read_graph
from fanfold_server.infra.positions import SEQUENCE_BITS

_READERS, _ORDINARY, _CELEBRITIES = 10_000, 100_000, 200
_ORDINARY_FOLLOWS, _CELEBRITY_FOLLOWS = 170, 30
_WIDE_READERS, _WIDE_FOLLOWS = 100, 5_000
_SUBSCRIBERS, _SUBSCRIPTIONS, _POSTS_PER_BROADCASTER = 3_000, 10, 90
# About 935 pushed posts a reader, so that every timeline is full and has posts past its cap.
_POSTS_PER_ACCOUNT = 5.5
_PULLED_SHARE = 0.4
_CELEBRITY_WEIGHT = _PULLED_SHARE / (1 - _PULLED_SHARE) * _ORDINARY_FOLLOWS / _CELEBRITY_FOLLOWS
# Posts from before all the others, so that the outboxes are full too.
_OLD_POSTS_PER_CELEBRITY = 200
_SPAN_MS = 2 * 86_400_000
# Fixed, so that a kept database matches the arrays of a later run.
_END_MS = 1_704_067_200_000


class _Builder:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.old_posts_per_celebrity = plan.scaled(_OLD_POSTS_PER_CELEBRITY, least=10)
        self.rng = np.random.default_rng(1)
        self._users = 0
        self._follows: dict[int, Numbers] = {}
        self._old_posts: list[Numbers] = []

    def users(self, count: int) -> range:
        self._users += count
        return range(self._users - count + 1, self._users + 1)

    def some(self, users: Numbers, count: int) -> Numbers:
        return self.rng.choice(users, min(count, len(users)), replace=False)

    def follow(self, user: int, *targets: Numbers) -> None:
        self._follows[user] = np.concatenate(targets, dtype=np.int32)

    def wide_readers(self, ordinary: Numbers, celebrities: Numbers) -> range:
        readers = self.users(self._plan.scaled(_WIDE_READERS, least=2))
        for reader in readers:
            famous = self.some(celebrities, _CELEBRITIES)
            self.follow(reader, self.some(ordinary, _WIDE_FOLLOWS - len(famous)), famous)
        return readers

    def old_posts(self, authors: Numbers | range, each: int) -> None:
        self._old_posts.append(np.repeat(authors, each))

    def finish(self, ordinary: Numbers, celebrities: Numbers, cast: Cast) -> Network:
        is_celebrity = np.zeros(self._users + 1, np.bool_)
        is_celebrity[celebrities] = True
        weights = is_celebrity * _CELEBRITY_WEIGHT
        weights[ordinary] = 1
        shares = weights / weights.sum()
        self.old_posts(celebrities, self.old_posts_per_celebrity)
        old = self.rng.permutation(np.concatenate(self._old_posts))
        recent = self.rng.choice(len(shares), int(weights.sum() * _POSTS_PER_ACCOUNT), p=shares)
        authors = np.concatenate([old, recent], dtype=np.int32)
        ages_ms = np.arange(len(authors), 0, -1) * (_SPAN_MS // len(authors))
        following = sorted(self._follows)
        follows = [self._follows[user] for user in following]
        return Network(
            followers=np.repeat(np.array(following, np.int32), list(map(len, follows))),
            followees=np.concatenate(follows),
            positions=(_END_MS - ages_ms) << SEQUENCE_BITS,
            authors=authors,
            links=Links(authors, is_celebrity, LINKED_SHARE),
            is_celebrity=is_celebrity,
            posting_shares=shares,
            cast=cast,
        )


def network_for(workload: str, plan: Plan, growth: int = 1) -> Network:
    if workload == "generated":
        return _generated(_Builder(plan), plan, growth)
    assert plan.graph
    return _from_graph(read_graph(plan.graph), plan, growth)


def small_network(plan: Plan) -> Network:
    """For a measure that loads its own data, and has the server fill the caches."""
    plan = replace(plan, scale=plan.scale * SMALL_SHARE)
    builder = _Builder(plan)
    # Feeds keep their full length, so that a rare label can fill a page.
    builder.old_posts_per_celebrity = _OLD_POSTS_PER_CELEBRITY
    return _generated(builder, plan, growth=1)


def _generated(builder: _Builder, plan: Plan, growth: int) -> Network:
    """`growth` multiplies the readers, the accounts that they follow, and so the posts."""
    ordinary = np.array(builder.users(growth * plan.scaled(_ORDINARY, least=1_000)))
    celebrities = np.array(builder.users(growth * _CELEBRITIES))
    readers = builder.users(growth * plan.scaled(_READERS, least=50))
    for reader in readers:
        builder.follow(
            reader,
            builder.some(ordinary, _ORDINARY_FOLLOWS),
            builder.some(celebrities, _CELEBRITY_FOLLOWS),
        )
    cast = Cast(readers, builder.wide_readers(ordinary, celebrities))
    for layout in LAYOUTS:
        cast.subscribers[layout], cast.broadcasters[layout] = _subscriptions(builder, plan)
    return builder.finish(ordinary, celebrities, cast)


def _subscriptions(builder: _Builder, plan: Plan) -> tuple[range, range]:
    """Every broadcaster gets exactly the same number of followers."""
    groups = plan.scaled(_SUBSCRIBERS // FOLLOWERS_PER_POST, least=1)
    subscribers = builder.users(groups * FOLLOWERS_PER_POST)
    broadcasters = builder.users(groups * _SUBSCRIPTIONS)
    builder.old_posts(broadcasters, _POSTS_PER_BROADCASTER)
    columns = [
        builder.rng.permutation(np.repeat(dealt, FOLLOWERS_PER_POST))
        for dealt in np.array_split(np.array(broadcasters), _SUBSCRIPTIONS)
    ]
    for subscriber, follows in zip(subscribers, np.column_stack(columns), strict=True):
        builder.follow(subscriber, follows)
    return subscribers, broadcasters


def _from_graph(graph: Graph, plan: Plan, growth: int) -> Network:
    """`growth` makes that many copies of the graph, with no follows between them."""
    if not graph.follows:
        raise CannotRun("the graph has no follows")
    builder, names = _Builder(plan), graph.users()
    places = {name: place for place, name in enumerate(names)}
    follows = {
        places[name]: np.array([places[target] for target in targets])
        for name, targets in graph.follows.items()
    }
    everyone = np.array(builder.users(growth * len(names)))
    copies = everyone.reshape(growth, len(names))
    for numbers in copies:
        for place, targets in follows.items():
            builder.follow(int(numbers[place]), numbers[targets])
    famous = [places[name] for name in graph.celebrities(CELEBRITY_THRESHOLD)]
    celebrities = copies[:, famous].ravel()
    ordinary = np.setdiff1d(everyone, celebrities)
    cast = Cast((), builder.wide_readers(ordinary, celebrities))
    network = builder.finish(ordinary, celebrities, cast)

    # The readers are a sample of those whose plain posts alone fill a page.
    is_plain = network.links.targets == NO_POST
    drawn = builder.rng.permutation(everyone).tolist()
    able = (user for user in drawn if is_plain[network.feed_of(user)].sum() >= PAGE_SIZE)
    cast.readers = list(islice(able, growth * plan.scaled(_READERS, least=50)))
    if not cast.readers:
        raise CannotRun("nobody in the graph follows enough accounts to fill a page")
    return network
