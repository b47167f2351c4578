"""Payloads, attachments and edits."""

import asyncio

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.posts.limits import MAX_CONTENT_BYTES, MAX_PAYLOAD_BYTES, MAX_TEXT_BYTES
from tests.support.site import code_of, refusal

PHOTO = {
    "url": "https://cdn.example/a.jpg?w=1",
    "content_type": "image/jpeg",
    "width": 4,
    "height": 3,
}
EVERY_BYTE = bytes(range(256)) * (MAX_PAYLOAD_BYTES // 256)


async def edit(api, mask=(), **fields):
    fields = {"author_id": "a", "post_id": "post", "update_mask": {"paths": mask}} | fields
    return (await api.call("EditPost", **fields)).post


@pytest.mark.parametrize(
    "content",
    [{"payload": EVERY_BYTE}, {"attachments": [PHOTO, PHOTO | {"alt_text": "\\u0000 \"é'"}]}],
)
async def test_a_payload_or_an_attachment_is_a_post_and_comes_back_untouched(api, site, content):
    made = (await api.call("CreatePost", author_id="a", **content)).post
    content = content | {"audience": pb.AUDIENCE_PUBLIC}
    expected = pb.Post(post_id=made.post_id, author_id="a", create_time=made.create_time, **content)

    assert made == expected == (await api.home("a")).items[0].post
    assert (await (await site.start()).call("GetPost", post_id=made.post_id)).post == expected


async def test_bad_content_is_refused_by_field_and_stores_nothing(api, site):
    await api.post("a", "post")
    cases = [
        ("payload", {"payload": EVERY_BYTE + b"!"}),
        ("payload", {"payload": EVERY_BYTE, "text": "x" * MAX_TEXT_BYTES}),
        ("attachments", {"attachments": [PHOTO] * 11}),
        ("attachments", {"attachments": [PHOTO | {"alt_text": "x" * 2_000}] * 10}),
        *(
            (f"attachments[1].{name}", {"attachments": [PHOTO, PHOTO | {name: value}]})
            for name, values in {
                "url": ["", "javascript:alert(1)", "https://", "https://a/b c", "https://a/\n"],
                "content_type": ["", "jpeg", "image/jpeg\n"],
                "width": [-1],
                "height": [-1],
                "alt_text": ["\0"],
            }.items()
            for value in values
        ),
    ]
    for field, content in cases:
        for call in (api.call("CreatePost", author_id="a", **content), edit(api, **content)):
            error = await refusal(call)
            assert (error.code().name, error.details().split()[0]) == ("INVALID_ARGUMENT", field)
    for links in (
        {"reply_to_post_id": "post"},
        {"reply_to_post_id": "post", "repost_of_post_id": "post"},
    ):
        assert await code_of(api.post("a", text=" ", **links)) == "INVALID_ARGUMENT"

    assert await site.sql.fetchval("SELECT array_agg(revision) FROM fanfold.posts") == [0]


async def test_a_page_of_the_largest_quotes_fits_a_default_client(api):
    text = "x" * MAX_TEXT_BYTES
    content = {"text": text, "payload": bytes(MAX_CONTENT_BYTES - MAX_TEXT_BYTES)}
    content["feed_ids"] = [f"#{n:0127}" for n in range(10)]
    author, original = "a" * 128, "o" * 128
    await api.post(author, original, **content)
    links = {"reply_to_post_id": original, "repost_of_post_id": original}
    await asyncio.gather(*(api.post(author, f"{n:0128}", **content, **links) for n in range(100)))

    page = await api.home(author, page_size=100)

    assert [item.original.text for item in page.items] == [text] * 100


async def test_an_edit_replaces_what_it_names_and_keeps_the_posts_place(api):
    await api.post("a", "post", text="one", payload=b"1", attachments=[PHOTO])
    await api.post("a", "later")

    edited = await edit(api, text="two")
    assert (edited.text, edited.payload, len(edited.attachments)) == ("two", b"1", 1)
    assert edited.edit_time.ToDatetime() >= edited.create_time.ToDatetime()
    assert [item.post for item in (await api.home("a")).items][1] == edited

    edited = await edit(api, ["text", "attachments"], payload=b"ignored")
    assert (edited.text, edited.payload, len(edited.attachments)) == ("", b"1", 0)
    assert await code_of(edit(api, ["*"])) == "INVALID_ARGUMENT"
    assert await code_of(edit(api, ["author_id"], text="x")) == "INVALID_ARGUMENT"
    assert await code_of(edit(api)) == "INVALID_ARGUMENT"


async def test_an_edit_reaches_other_servers_every_salt_and_reposts(site, lasting_salts):
    settings = {
        "post_lru_seconds": 0,
        "hot_post_rate": 1,
        "hot_post_salts": 3,
        "run_workers": False,
    }
    api, other = [await site.start(**settings) for _ in range(2)]
    await api.post("a", "post", text="one")
    await api.repost("b", "post")
    while len(await site.redis.keys(f"*hot4:{await site.position('post')}:*")) < 3:
        await other.home("a")

    await edit(api, text="two")

    assert {(await other.home("a")).items[0].post.text for _ in range(30)} == {"two"}
    assert (await other.home("b")).items[0].original.text == "two"


async def test_a_retry_of_an_old_edit_or_of_the_post_undoes_no_later_edit(api):
    request = {"author_id": "a", "post_id": "post", "text": "one", "request_id": "1"}
    first = await api.call("CreatePost", **request)
    await edit(api, text="two", request_id="2")
    await edit(api, text="three")

    assert await api.call("CreatePost", **request) == first
    assert (await edit(api, text="two", request_id="2")).text == "three"
    await api.settle()
    assert (await api.call("GetPost", post_id="post")).post.text == "three"


async def test_only_the_author_edits_and_only_a_live_post_with_content(api):
    await api.post("a", "post")
    await api.repost("a", "post", "repost")

    assert await code_of(edit(api, text="x", author_id="b")) == "PERMISSION_DENIED"
    assert await code_of(edit(api, text="x", post_id="repost")) == "FAILED_PRECONDITION"
    await api.delete("a", "post")
    assert await code_of(edit(api, text="x")) == "NOT_FOUND"


async def test_an_attachments_thumbnail_and_duration_outlast_an_edit_of_its_alt_text(api):
    clip = {"url": "https://cdn.example/a.mp4", "content_type": "video/mp4"}
    clip |= {"thumbnail_url": "https://cdn.example/a.jpg", "duration": {"seconds": 9}}
    made = await api.call("CreatePost", author_id="a", post_id="clip", attachments=[clip])
    (attachment,) = made.post.attachments
    attachment.alt_text = "A loaf rises."

    await api.call("EditPost", author_id="a", post_id="clip", attachments=[attachment])

    (stored,) = (await api.call("GetPost", post_id="clip")).post.attachments
    assert stored == type(stored)(**clip, alt_text="A loaf rises.")
    for name, bad in [("thumbnail_url", "javascript:go()"), ("duration", {"seconds": 2**62})]:
        refused = await refusal(api.post("a", attachments=[clip | {name: bad}]))
        assert f"attachments[0].{name}" in refused.details()
