"""The benchmark's measure of screens: that its checks can fail."""

from types import SimpleNamespace

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.bench.measures.screens import require_includes
from fanfold_loadtest.bench.threads import Thread
from fanfold_loadtest.bench.truth import WrongPage


def test_a_missing_parent_user_or_payload_is_noticed():
    reply = {"post": {"post_id": "r", "author_id": "ben", "reply_to_post_id": "p"}}
    item = reply | {"parent": {"post_id": "p", "author_id": "ada"}}
    ada, ben = ({it: {"payload": it.ljust(200, ".").encode()}} for it in ("ada", "ben"))

    require_includes(pb.GetHomeFeedResponse(items=[item], users=ada | ben))
    for shown, users in (reply, ben), (item, ben), (item, ben | {"ada": {}}):
        with pytest.raises(WrongPage):
            require_includes(pb.GetHomeFeedResponse(items=[shown], users=users))


async def test_a_thread_that_lacks_a_reply_is_noticed(api):
    server = SimpleNamespace(call=lambda method, request: getattr(api.feeds, method)(request))
    thread = Thread("chain", 60)
    await api.call("BatchWrite", requests=(writes := thread.writes()))
    pages = await thread.pages(server)
    assert [page.start for page in pages.values()] == [0, 20, 40]
    await thread.read(server, pages["last"])

    await api.call("TakeDownPost", post_id=writes[50].create_post.post_id)

    with pytest.raises(WrongPage):
        await thread.read(server, pages["last"])
