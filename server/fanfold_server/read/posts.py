"""Posts that a reader asks for by name: one post, its replies, or one author's."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial

from fanfold.v1 import feed_pb2
from fanfold_server.cache.viewers import Viewer
from fanfold_server.errors import PostNotFound
from fanfold_server.model import FLOOR, TOP
from fanfold_server.read.page import Page
from fanfold_server.read.screen import Screen, Setting
from fanfold_server.read.sources import OneSource
from fanfold_server.read.tokens import Signer
from fanfold_server.store import runs
from fanfold_server.store.budget import Budget
from fanfold_server.store.database import Connection
from fanfold_server.sync.caches import Caches
from fanfold_server.tasks import Background


class PostReads:
    """GetProfileFeed and ListReplies reply with the same fields, and so with the same bytes."""

    def __init__(
        self, caches: Caches, budget: Budget, signer: Signer, background: Background
    ) -> None:
        self._caches = caches
        self._budget = budget
        self._signer = signer
        self._background = background

    async def post(self, viewer_id: str, post_id: str) -> feed_pb2.GetPostResponse:
        _, page = await self._find(viewer_id, post_id)
        (item,) = feed_pb2.ListRepliesResponse.FromString(await page.join_items()).items
        return feed_pb2.GetPostResponse(
            post=item.post,
            original=item.original if item.HasField("original") else None,
            reaction=item.reaction,
            degraded=page.degraded(),
        )

    async def replies(self, viewer_id: str, post_id: str, size: int, page_token: str) -> bytes:
        context = ("replies", viewer_id, post_id)
        below = self._start_of(page_token, context)
        viewer, found = await self._find(viewer_id, post_id)
        parent, outboxes = found.cards[0].subject, self._caches.outboxes

        async def archive(connection: Connection, limit: int, below: int) -> bytes:
            return await runs.replies(connection, parent, limit, below)

        source = OneSource(self._budget, await outboxes.read_replies(parent), archive)
        page = Page(size, self._caches, Screen(self._caches, viewer, Setting.REPLIES))
        return await self._reply(
            page, source, below, context, partial(outboxes.discard_replies, [parent])
        )

    async def profile(self, viewer_id: str, author_id: str, size: int, page_token: str) -> bytes:
        context, outboxes = ("profile", viewer_id, author_id), self._caches.outboxes
        below = self._start_of(page_token, context)
        viewer, run = await asyncio.gather(
            self._caches.viewers.read(viewer_id), outboxes.read_profile(author_id)
        )

        async def archive(connection: Connection, limit: int, below: int) -> bytes:
            return await runs.newest(connection, runs.Selection(author_id), limit, below)

        source = OneSource(self._budget, run, archive)
        page = Page(size, self._caches, Screen(self._caches, viewer, Setting.BY_NAME))
        return await self._reply(
            page, source, below, context, partial(outboxes.discard_profiles, [author_id])
        )

    async def _find(self, viewer_id: str, post_id: str) -> tuple[Viewer, Page]:
        """A page of that one post."""
        viewer, position = await asyncio.gather(
            self._caches.viewers.read(viewer_id), self._caches.posts.position_of(post_id)
        )
        page = Page(1, self._caches, Screen(self._caches, viewer, Setting.BY_NAME))
        if position:
            await page.take([position])
        if not page.cards:
            raise page.failure or PostNotFound
        return viewer, page

    def _start_of(self, page_token: str, context: tuple[str, ...]) -> int:
        if not page_token:
            return TOP
        return int.from_bytes(self._signer.verify("page_token", page_token, *context))

    async def _reply(
        self,
        page: Page,
        source: OneSource,
        below: int,
        context: tuple[str, ...],
        discard_run: Callable[[], Coroutine[None, None, None]],
    ) -> bytes:
        reached = await page.fill(source, below, since=0)
        if source.archived and page.met_dead_entries and below == TOP:
            self._background.spawn(discard_run())
        items = await page.join_items()
        reply = feed_pb2.GetProfileFeedResponse(degraded=page.degraded())
        if not page.ran_out:
            reply.next_page_token = self._signer.sign(FLOOR.pack(reached), *context)
        return items + reply.SerializeToString()
