"""A thread that the benchmark writes, and the pages that GetThread must give of it."""

from dataclasses import dataclass
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.notifications.inbox import post
from fanfold_loadtest.bench.plan import PAGE_SIZE
from fanfold_loadtest.bench.truth import WrongPage

SHAPES = "wide", "chain"
PLACES = "first", "middle", "last"
_AUTHORS = 200


class Page(NamedTuple):
    token: str
    # How many replies come before it.
    start: int


@dataclass(frozen=True)
class Thread:
    # In a wide one every reply is to the first post, and in a chain each is to the one before.
    shape: str
    # A multiple of PAGE_SIZE.
    replies: int

    def writes(self) -> list[pb.Write]:
        numbers = range(self.replies + 1)
        writes = [post(f"replier-{it % _AUTHORS}", self._post_id(it)) for it in numbers]
        for before, write in enumerate(writes[1:]):
            write.create_post.reply_to_post_id = self._post_id(before * (self.shape == "chain"))
        return writes

    async def pages(self, server: Contender) -> dict[str, Page]:
        """Checks a whole scroll, and returns the page at each of PLACES."""
        pages = [Page("", 0)]
        for start in range(PAGE_SIZE, self.replies, PAGE_SIZE):
            pages.append(Page(await self.read(server, pages[-1]), start))
        return dict(zip(PLACES, (pages[0], pages[len(pages) // 2], pages[-1]), strict=True))

    async def read(self, server: Contender, page: Page) -> str:
        """Checks the page, and returns the next one's token."""
        request = pb.GetThreadRequest(
            viewer_id="replier-1",
            post_id=self._post_id(0),
            page_size=PAGE_SIZE,
            page_token=page.token,
        )
        reply: pb.GetThreadResponse = await server.call("GetThread", request)
        numbers = range(page.start + 1, page.start + PAGE_SIZE + 1)
        expected = [(self._post_id(it), it if self.shape == "chain" else 1) for it in numbers]
        if (got := [(it.post.post_id, it.depth) for it in reply.items]) != expected:
            raise WrongPage(f"a page of a thread has {got}, and not {expected}")
        return reply.next_page_token

    def _post_id(self, number: int) -> str:
        return f"{self.shape}-{self.replies:05}-{number:05}"
