"""What the steps and the stories are made of. Each does the same to the servers and the model."""

from itertools import cycle

from tests.model.driver import outcome_of
from tests.model.includes import INCLUDES, Includes
from tests.model.model import World

USERS = [f"user-{n}" for n in range(8)]
# Few read, so that one reader's steps meet often. They are never deleted.
READERS = USERS[:2]
PAGE_SIZE = 3
_REPLY_WITH_HOW_THINGS_STAND = (
    "EditPost",
    "UpdateUser",
    "CreateFeed",
    "UpdateFeed",
    "Moderate",
    "React",
    "Unreact",
)


class Base:
    def __init__(self, driver):
        self.driver = driver
        self.reached = driver.reached
        self.world = World(driver.servers)
        # The one that the next call goes to.
        self.server = driver.servers[0]
        # Those that took effect, for retries: (method, fields, reply).
        self.writes = []
        self.held_post = self.held_fields = None
        self.open_scrolls = []
        # The scrolls and refreshes whose refresh tokens are kept. A reader's plain home feed is
        # under their ID, and any other feed under its View.
        self.latest = {}
        self.caches_outboxes = False
        self._includes = cycle(INCLUDES)

    async def begin(self, follows, threshold):
        await self.driver.reset()
        self.world.now_ms = await self.driver.clock_ms()
        # So that every user exists, with the same number each time.
        await self.server.import_follows(("bystander", user) for user in USERS)
        await self.server.import_follows(follows)
        for _ in range(1 + bool(follows)):
            self.world.log.expect("RECORDS_IMPORTED")
        for pair in [*(("bystander", user) for user in USERS), *follows]:
            self.world.follow(*pair)
        await self.set_threshold(threshold)

    async def set_threshold(self, threshold):
        await self.server.call("UpdateFlags", celebrity_threshold=threshold)
        self.world.threshold = threshold

    def change_server(self):
        self.server = next(it for it in self.driver.servers if it is not self.server)

    def next_includes(self, reader, chosen=None):
        names = next(self._includes)
        return Includes(self.world, reader, self.server, names, self.reached, chosen)

    def ending_at(self, end_ms):
        seconds, milliseconds = divmod(end_ms, 1_000)
        return (
            {"expire_time": {"seconds": seconds, "nanos": milliseconds * 10**6}} if end_ms else {}
        )

    async def write(self, method, statuses=("OK",), **fields):
        """The reply, or None if the write was refused. Its status must be among `statuses`."""
        if self._actor_is_deleted(method, fields):
            statuses = {"FAILED_PRECONDITION"} | {"INVALID_ARGUMENT"}.intersection(statuses)
        fields.setdefault("request_id", f"request-{len(self.writes)}")
        reply = await outcome_of(self.server.call(method, **fields))
        status = reply if isinstance(reply, str) else "OK"
        assert status in statuses, f"G4: {method} of {fields} was {status}, and not {statuses}"
        if status != "OK":
            self.reached[f"writes refused as {status}"] += 1
            return None
        self.writes.append((method, fields, reply))
        return reply

    async def retry(self, method, fields, reply):
        """The model does nothing, whatever has happened since."""
        again = await outcome_of(self.server.call(method, **fields))
        if self._actor_is_deleted(method, fields):
            reply = "FAILED_PRECONDITION"
        elif method == "Moderate" and self._is_gone(fields.get("post_id")):
            return
        elif method == "EditPost" and self.is_hidden_from_its_author(
            self.world.posts[fields["post_id"]]
        ):
            # A post's own moderation goes when it is erased, which an expired one may be by now.
            post = self.world.posts[fields["post_id"]]
            author = self.world.account(post.author).moderation
            if post.is_gone and not author.hides(from_the_author=True):
                is_erased = not isinstance(again, str) and again.post.deleted
                assert is_erased or (again == "NOT_FOUND" and not post.deleted), f"G1: {again}"
                return
            reply = "NOT_FOUND"
        elif method in _REPLY_WITH_HOW_THINGS_STAND:
            again, reply = type(again), type(reply)
        elif method == "CreatePost" and self._is_gone(fields.get("post_id")):
            assert not isinstance(again, str), f"G1: a retry of {fields} was {again}"
            post = again.post
            content = post.text, post.attachments, post.labels, post.mentioned_user_ids
            again, reply = (
                (post.post_id, post.deleted, any(content)),
                (reply.post.post_id, True, False),
            )
            self.reached["retries of posts that have gone"] += 1
        elif method == "CreatePost" and "post_id" not in fields:
            # It found a repost that stood, which may have left a group since.
            again, reply = again.post.post_id, reply.post.post_id
        assert again == reply, f"G1: a retry of {method} got {again}, and not {reply}"

    def is_hidden_from_its_author(self, post):
        moderations = post.moderation, self.world.account(post.author).moderation
        return any(it.hides(from_the_author=True) for it in moderations)

    def _is_gone(self, post_id):
        post = self.world.posts.get(post_id)
        return post and (post.is_gone or self.world.is_deleted(post.author))

    def _actor_is_deleted(self, method, fields):
        actor = fields.get("user_id") or fields.get("owner_id") or fields.get("author_id")
        return self.world.is_deleted(actor) and method not in ("DeleteUser", "DeleteFeed")
