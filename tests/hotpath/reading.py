"""Takes reads through the page builder, as the server's loop does, and parses their replies."""

from collections import Counter
from functools import cache
from types import SimpleNamespace

from fanfold.v1 import feed_pb2
from fanfold_hotpath import need
from fanfold_hotpath.builder import Builder
from fanfold_hotpath.home import HomeRead, NewPostsRead
from fanfold_hotpath.named import PostRead, ProfileRead, RepliesRead
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.ranked import RankedRead
from fanfold_hotpath.threads import ThreadRead
from fanfold_hotpath.tokens import Signer
from fanfold_hotpath.users import UsersRead
from fanfold_server.feeds.ranking import explanations
from fanfold_server.feeds.ranking.ranking import Ranking
from fanfold_server.infra.cluster.late_posts import LatePosts
from fanfold_server.infra.settings import Settings
from tests.hotpath.values import Values
from tests.hotpath.world import NOW_MS

SIGNER = Signer(bytes(range(32)))
EVERY_INCLUDE = sum(1 << it for it in feed_pb2.Include.values() if it)
_MAX_ROUNDS = 500
_MAX_CALLS = 2_000
_REPLIES = {
    HomeRead: feed_pb2.GetHomeFeedResponse,
    RankedRead: feed_pb2.GetHomeFeedResponse,
    ProfileRead: feed_pb2.GetProfileFeedResponse,
    RepliesRead: feed_pb2.ListRepliesResponse,
    PostRead: feed_pb2.GetPostResponse,
    ThreadRead: feed_pb2.GetThreadResponse,
}


@cache
def _settings(max_outboxes, candidates, shortlist):
    return Settings(max_outboxes=max_outboxes, rank_candidates=candidates, rank_shortlist=shortlist)


def reply_of(read):
    if read.error:
        raise read.error
    if read.reply is None or type(read) is NewPostsRead:
        return read.reply
    if type(read) is UsersRead:
        return {name: feed_pb2.User.FromString(user) for name, user in read.reply.items()}
    return _REPLIES[type(read)].FromString(read.reply)


class Reading:
    """The world's seed picks the settings."""

    def __init__(self, world, max_outboxes=30, post_cache_bytes=None):
        self.values = Values(world)
        choose = self.values.chance.choice
        self.size = choose([1, 2, 3, 7, 100])
        self.settings = _settings(max_outboxes, choose([4, 15, 500]), choose([2, 60]))
        self.cluster = SimpleNamespace(
            watermark=world.next_position,
            pull_set=sorted(world.celebrities),
            just_deleted=world.just_deleted,
            new_privacy=world.new_privacy,
            new_moderation={user: world.moderation[user] for user in world.new_privacy},
            now_ms=lambda: NOW_MS,
            late_posts=LatePosts(),
            trusted=lambda watermark: watermark,
        )
        self.posts = PostCache(post_cache_bytes or choose([0, 1 << 20]), 5, 100)
        self.now = 0
        # The bits of what every read includes.
        self.include = 0
        self._builder = Builder(self.posts, SIGNER, self.cluster, self.settings, Counter())

    def home(self, user_id, page_token="", refresh_token=""):
        return HomeRead(user_id, self.size, page_token, refresh_token)

    def ranked(self, user_id, page_token="", refresh_token=""):
        read = RankedRead(user_id, self.size, page_token, refresh_token)
        read.ranking = Ranking(None, self.settings)
        return read

    def explained(self, user_id, page_token="", refresh_token=""):
        read = self.ranked(user_id, page_token, refresh_token)
        read.explainer = explanations
        return read

    def profile(self, user_id, author_id, page_token=""):
        return ProfileRead(user_id, author_id, self.size, page_token)

    def replies(self, user_id, post_id, page_token=""):
        return RepliesRead(user_id, post_id, self.size, page_token)

    def thread(self, user_id, post_id, page_token="", shows_hidden_replies=False):
        read = ThreadRead(user_id, post_id, self.size, page_token)
        read.shows_hidden_replies = shows_hidden_replies
        return read

    def finish(self, reads):
        for read in reads:
            read.includes = self.include
        for _ in range(_MAX_ROUNDS):
            wanted = self._builder.advance(reads, self.now)
            if all(read.is_done for read in reads):
                return reads
            found = {kind: self.values.find(kind, keys) for kind, keys in wanted.items()}
            self.posts.put_all(found.get(need.POST, {}), self.now)
            self.posts.users.put_all(found.get(need.USER, {}), self.now)
            self._builder.give(reads, found)
        raise AssertionError("a read does not end")

    def reply(self, read):
        return reply_of(*self.finish([read]))

    def pages(self, kind, *names, **fields):
        """To the end, trying again while there are outages. None if the feed is not found."""
        pages, token = [], ""
        for _ in range(_MAX_CALLS):
            try:
                page = self.reply(kind(*names, page_token=token, **fields))
            except Unreadable:
                assert self.values.outages
                continue
            if page is None:
                return None
            pages.append(page)
            if not (token := page.next_page_token):
                return pages
        raise AssertionError("the feed does not end")
