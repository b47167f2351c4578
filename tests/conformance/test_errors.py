"""Bad input is refused by name and changes nothing. Odd input simply works."""

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2

from fanfold._errors import error_from
from fanfold_server.api.people import PeopleHandlers
from tests.support.site import refusal

GOOD = {
    "CreatePost": {"author_id": "a", "text": "t", "post_id": "p", "request_id": "r"},
    "DeletePost": {"author_id": "a", "post_id": "p", "request_id": "r"},
    "GetPost": {"post_id": "p", "viewer_id": "v"},
    "Follow": {"user_id": "a", "target_id": "b", "request_id": "r"},
    "Unfollow": {"user_id": "a", "target_id": "b", "request_id": "r"},
    "ListFollowers": {"user_id": "a", "viewer_id": "b", "page_size": 1, "page_token": ""},
    "ListFollows": {"user_id": "a", "viewer_id": "b", "page_size": 1, "page_token": ""},
    "GetHomeFeed": {
        "user_id": "a",
        "page_size": 1,
        "page_token": "",
        "refresh_token": "",
        "order": 0,
    },
    "GetProfileFeed": {"author_id": "a", "viewer_id": "v", "page_size": 1, "page_token": ""},
}
OPTIONAL_IDS = {"request_id", "viewer_id", "CreatePost.post_id"}


def bad_values(method, field):
    if field.endswith("_id"):
        optional = {field, f"{method}.{field}"} & OPTIONAL_IDS
        itself = ["a"] if field == "target_id" else []
        return ["x" * 129, "é" * 65, "a\0b", *([] if optional else [""]), *itself]
    if field.endswith("_token"):
        return ["x", "AQ" * 40, "é", "a b", "A" * 100_000]
    return {"text": ["", " \n", "x" * 16_385, "a\0b"], "page_size": [-1], "order": [99]}[field]


def assert_names(error, field):
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert error.details().startswith(field)
    status = status_pb2.Status.FromString(error.trailing_metadata()["grpc-status-details-bin"])
    info, bad_request = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    assert status.details[0].Unpack(info) and status.details[1].Unpack(bad_request)
    assert (info.domain, bad_request.field_violations[0].field) == ("fanfold", field)


@pytest.mark.parametrize("method", GOOD)
async def test_each_bad_field_is_named_and_nothing_changes(api, site, method):
    for field in GOOD[method]:
        for value in bad_values(method, field):
            assert_names(await refusal(api.call(method, **GOOD[method] | {field: value})), field)

    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.users") == 0
    assert {key.split(b":")[2] for key in await site.redis.keys()} <= {b"heartbeat1", b"accounts2"}


async def test_text_that_is_not_utf8_is_an_invalid_argument(api):
    create_post = api.channel.unary_unary("/fanfold.v1.FeedService/CreatePost")

    assert_names(await refusal(create_post(b"\x0a\x01a\x1a\x02\xff\xfe")), "request")


async def test_each_kind_of_failure_has_its_code_and_reason(api):
    await api.post("a", "taken")
    await api.relate("Block", "a", "b")

    for call, expected in [
        (api.call("GetPost", post_id="absent"), ("NOT_FOUND", "POST_NOT_FOUND")),
        (api.post("b", "taken"), ("ALREADY_EXISTS", "POST_ID_TAKEN")),
        (api.follow("b", "a"), ("PERMISSION_DENIED", "BLOCKED")),
        (api.call("GetUpload", user_id="a"), ("FAILED_PRECONDITION", "MEDIA_NOT_CONFIGURED")),
    ]:
        error = error_from(await refusal(call))
        assert (error.code.name, error.reason) == expected


async def test_a_bug_is_internal_and_its_text_stays_on_the_server(site, monkeypatch):
    async def list_mutes(*_):
        raise KeyError("a secret")

    monkeypatch.setattr(PeopleHandlers, "list_mutes", list_mutes)
    api = await site.start()

    error = error_from(await refusal(api.call("ListMutes", user_id="a")))

    assert (error.code.name, error.reason) == ("INTERNAL", "INTERNAL")
    assert "secret" not in error.message


async def test_a_token_works_only_for_its_reader_and_request(api):
    await api.post_many("a", 2)
    await api.import_follows([("x", "a"), ("y", "a")])
    home = await api.home("a", page_size=1)
    page, refresh = home.next_page_token, home.refresh_token
    own = {"author_id": "a", "viewer_id": "a"}
    profile = (await api.call("GetProfileFeed", **own, page_size=1)).next_page_token
    followers = (await api.call("ListFollowers", user_id="a", page_size=1)).next_page_token

    for method, fields in [
        ("GetHomeFeed", {"user_id": "b", "page_token": page}),
        ("GetHomeFeed", {"user_id": "b", "refresh_token": refresh}),
        ("GetHomeFeed", {"user_id": "a", "refresh_token": page}),
        ("GetHomeFeed", {"user_id": "a", "page_token": refresh}),
        ("GetHomeFeed", {"user_id": "a", "page_token": profile}),
        ("GetHomeFeed", {"user_id": "a", "refresh_token": refresh, "page_token": page}),
        ("GetProfileFeed", {"author_id": "b", "viewer_id": "a", "page_token": profile}),
        ("GetProfileFeed", {"author_id": "a", "page_token": profile}),
        ("GetProfileFeed", {"author_id": "a", "viewer_id": "b", "page_token": profile}),
        ("ListFollows", {"user_id": "a", "page_token": followers}),
        ("ListFollowers", {"user_id": "b", "page_token": followers}),
    ]:
        assert_names(await refusal(api.call(method, **fields)), list(fields)[-1])


ODD_IDS = [
    *("}", "{}", "{a}", "a}b", "a%7Db", "a:b", "%b", "%s", "*", " ", "A", "a", "a ", "0", "NULL"),
    *(
        "'; DROP TABLE fanfold.posts; --",
        '"\\',
        "a\r\nb",
        "é",
        "e\u0301",
        "读者",
        "قارئ",
        "🙂" * 32,
    ),
]


async def test_odd_ids_and_text_are_kept_exactly_and_apart(api):
    await api.import_follows((odd, f"of {odd}"[:20]) for odd in ODD_IDS[::2])
    for odd in ODD_IDS:
        await api.follow(odd, f"of {odd}"[:20], request_id=odd)
        await api.home(odd)
    for odd in ODD_IDS:
        await api.post(f"of {odd}"[:20], odd, text=f"<{odd}>")
    await api.settle()

    for odd in ODD_IDS:
        (item,) = (await api.home(odd)).items
        assert (item.post.post_id, item.post.text) == (odd, f"<{odd}>")
        (edge,) = (await api.call("ListFollowers", user_id=item.post.author_id)).follows
        assert edge.user_id == odd


async def test_the_longest_text_fits_in_the_largest_page(api):
    for _ in range(100):
        await api.post("x" * 128, text="é" * 8_192)

    assert len((await api.home("x" * 128, page_size=100)).items) == 100
