"""The name of every Redis key. The digit in a name is the version of its encoding."""

from collections.abc import Sequence
from urllib.parse import unquote


def _escape(user_id: str) -> bytes:
    """A closing brace would end the hash tag early, and put many readers in one slot."""
    return user_id.replace("%", "%25").replace("}", "%7D").encode()


class Keys:
    """A reader's keys share a slot. Posts and outboxes have no tag, and spread over the nodes."""

    def __init__(self, namespace: str, prefix: str) -> None:
        self.prefix = prefix
        self._prefix = f"{prefix}{namespace}:".encode()

    @staticmethod
    def user_of(key: bytes) -> str:
        return unquote(key[key.index(b"{") + 1 : -1])

    def timeline(self, user_id: str) -> bytes:
        """Both layouts share one name, so a timeline in the other one cannot go stale."""
        return self.timelines([user_id])[0]

    def timelines(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"timeline1", user_ids)

    def viewers(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"viewer3", user_ids)

    def follow_sets(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"follows1", user_ids)

    def signal_lists(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"signals1", user_ids)

    def profiles(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"profile1", user_ids)

    def reaction_lists(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"reactions1", user_ids)

    def users(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"user1", user_ids)

    def badges(self, user_ids: Sequence[str]) -> list[bytes]:
        return self._tagged(b"badge1", user_ids)

    def posts(self, positions: Sequence[int]) -> list[bytes]:
        pattern = self._prefix + b"post4:%d"
        return [pattern % position for position in positions]

    def viewer(self, user_id: str) -> bytes:
        return self.viewers([user_id])[0]

    def follows(self, user_id: str) -> bytes:
        return self.follow_sets([user_id])[0]

    def hidden(self, user_id: str) -> bytes:
        return b"%bhidden1:{%b}" % (self._prefix, _escape(user_id))

    def reactions(self, user_id: str) -> bytes:
        return self.reaction_lists([user_id])[0]

    def signals(self, user_id: str) -> bytes:
        return self.signal_lists([user_id])[0]

    def orders(self, user_id: str) -> bytes:
        return b"%borders1:{%b}" % (self._prefix, _escape(user_id))

    def profile(self, user_id: str) -> bytes:
        return self.profiles([user_id])[0]

    def refreshes(self, user_id: str) -> bytes:
        return b"%brefreshes1:{%b}" % (self._prefix, _escape(user_id))

    def overflow(self, user_id: str, name: str) -> bytes:
        return b"%bfold1:{%b}:%b" % (self._prefix, _escape(user_id), name.encode())

    def outbox(self, author: int) -> bytes:
        return b"%boutbox1:%d" % (self._prefix, author)

    def feed(self, feed_id: str) -> bytes:
        return b"%bfeed1:%b" % (self._prefix, _escape(feed_id))

    def entries(self, feed_id: str) -> bytes:
        return b"%bentries1:%b" % (self._prefix, _escape(feed_id))

    def popular(self, kind: str, name: str) -> bytes:
        return b"%bpopular1:%b:%b" % (self._prefix, kind.encode(), _escape(name))

    def ranking(self, name: bytes) -> bytes:
        return b"%branking1:%b" % (self._prefix, name.hex().encode())

    def post(self, position: int) -> bytes:
        return self.posts([position])[0]

    def position(self, post_id: str) -> bytes:
        return b"%bposition1:%b" % (self._prefix, _escape(post_id))

    def replies(self, position: int) -> bytes:
        return b"%breplies1:%d" % (self._prefix, position)

    def thread(self, root: int) -> bytes:
        return b"%bthread1:%d" % (self._prefix, root)

    def salted_post(self, position: int, salt: int) -> bytes:
        return b"%bhot4:%d:%d" % (self._prefix, position, salt)

    def heartbeat(self, tag: int) -> bytes:
        return b"%bheartbeat1:{%d}" % (self._prefix, tag)

    def accounts(self) -> bytes:
        return self._prefix + b"accounts2"

    def is_heartbeat(self, key: bytes) -> bool:
        return key.startswith(self.heartbeat(0)[:-2])

    def is_of_a_post(self, key: bytes) -> bool:
        """Whether it belongs in the Redis for posts."""
        return key.startswith((b"post", b"position", b"hot"), len(self._prefix))

    def everything(self) -> bytes:
        """A pattern for SCAN."""
        return self._prefix + b"*"

    def _tagged(self, name: bytes, user_ids: Sequence[str]) -> list[bytes]:
        """Many readers' keys, in a few passes over one string. No ID holds a NUL."""
        if not user_ids:
            return []
        opening = b"%b%b:{" % (self._prefix, name)
        tags = _escape("\0".join(user_ids)).replace(b"\0", b"}\0" + opening)
        return (opening + tags + b"}").split(b"\0")
