"""JSON as people write it works, or is refused by the name of its field."""

import codecs
import json

from tests.api.http.wire import FEEDS, ask


async def test_an_error_can_be_read_without_decoding_anything(api):
    reply = await ask(api, f"{FEEDS}/Follow", '{"userId": "a", "targetId": "a"}')

    assert (reply.status, reply.json["code"]) == (400, "invalid_argument")
    assert (reply.reason, reply.field) == ("INVALID_FIELD", "target_id")


async def test_either_spelling_of_a_key_works_as_does_a_file_saved_on_windows(api):
    for body in (
        b'{"authorId": "a", "text": "\\u00e9"}',
        '{"author_id": "a", "text": "é", "postId": null}'.encode(),
        codecs.BOM_UTF8 + '{\r\n"authorId": "a",\r\n"text": "é"}\r\n'.encode(),
    ):
        kind = "Application/JSON; charset=utf-8"
        post = (await ask(api, f"{FEEDS}/CreatePost", body, content_type=kind)).json["post"]
        assert (post["authorId"], post["text"]) == ("a", "é")


async def test_a_value_that_does_not_fit_is_named_and_not_repeated(api):
    post = {"authorId": "a", "text": "text"}
    for method, body, field, advice in [
        ("CreatePost", post | {"audeince": "secret"}, "audeince", "not a field"),
        ("CreatePost", post | {"audience": "secret"}, "audience", "AUDIENCE_PUBLIC"),
        ("CreatePost", post | {"payload": "!secret!"}, "payload", "base64"),
        ("CreatePost", post | {"createTime": "secret"}, "create_time", "a time such as"),
        ("CreatePost", post | {"sourceVersion": 1e30}, "source_version", "whole number"),
        ("CreatePost", post | {"feedIds": "secret"}, "feed_ids", "a list"),
        ("CreatePost", post | {"attachments": {"url": "secret"}}, "attachments", "a list"),
        ("CreatePost", post | {"attachments": [{}, {"url": 5}]}, "attachments[1].url", "string"),
        ("GetHomeFeed", {"filter": ["secret"]}, "filter", "object"),
        ("GetHomeFeed", {"adTargeting": {"secret": 1}}, "ad_targeting", "each value a string"),
        ("BatchWrite", {"requests": [{"follow": {}, "mute": {}}]}, "requests[0].mute", "follow"),
        ("CreatePost", post | {"author_id": "secret"}, "author_id", "cannot go with authorId"),
        ("BatchWrite", {"requests": [{}] * 100_000}, "request", "at most 100,000"),
        ("GetHomeFeed", ["secret"], "request", "object"),
    ]:
        reply = await ask(api, f"{FEEDS}/{method}", json.dumps(body))

        assert (reply.status, reply.field) == (400, field)
        assert advice in reply.json["message"] and b"secret" not in reply.body
    assert await api.profile("a", viewer_id="a") == []


async def test_a_key_that_is_given_twice_is_refused(api):
    body = '{"authorId": "a", "text": "t", "audience": "AUDIENCE_FOLLOWERS", "audience": null}'

    assert (await ask(api, f"{FEEDS}/CreatePost", body)).field == "audience"


async def test_what_is_not_json_is_refused_however_deep_it_goes(api):
    deep = b'{"userId": ' + b"[" * 200_000
    for body in (b"", b"{", b"{} {}", b'{"userId": "\xff"}', b'{"userId": "\\ud800"}', deep):
        reply = await ask(api, f"{FEEDS}/GetHomeFeed", body)

        assert reply.json["message"].startswith("request is not JSON"), body[:20]
