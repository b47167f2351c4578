"""docs/openapi.json describes what a real server does over HTTP."""

import json
import struct

import aiohttp
import pytest
from openapi_schema_validator import OAS31Validator, oas31_format_checker
from openapi_spec_validator import validate

from fanfold.v1 import admin_pb2, feed_pb2
from tests.api.auth.credentials import AUTH
from tests.support.processes import ROOT

TEXT = (ROOT / "docs/openapi.json").read_text()
KEY = AUTH["admin_keys"]
END_OF_STREAM = 2


def closed(node):
    """A client should allow for new fields, but here one means that the description lacks it."""
    is_message = node.get("type") == "object" and "additionalProperties" not in node
    return node | {"additionalProperties": False} if is_message else node


DOCUMENT = json.loads(TEXT, object_hook=closed)
PATHS = {path.rpartition("/")[2]: path for path in DOCUMENT["paths"]}
ERROR = DOCUMENT["components"]["responses"]["Error"]["content"]["application/json"]


def check(value, media):
    schema = media["schema"] | {"components": DOCUMENT["components"]}
    OAS31Validator(schema, format_checker=oas31_format_checker).validate(value)
    return value


class Caller:
    """Knows only the description, and checks each request and reply against it."""

    def __init__(self, http):
        self.http = http

    async def __call__(self, method, key=KEY, **request):
        """The reply or the error. Of a stream, the first message or the error."""
        operation = DOCUMENT["paths"][PATHS[method]]["post"]
        ((content_type, media),) = operation["requestBody"]["content"].items()
        body = json.dumps(check(request, media)).encode()
        is_stream = content_type != "application/json"
        if is_stream:
            body = struct.pack(">BI", 0, len(body)) + body
        headers = {"content-type": content_type, "authorization": f"Bearer {key}"}

        async with self.http.post(PATHS[method], data=body, headers=headers) as reply:
            if reply.status != 200:
                return check(await reply.json(), ERROR)
            media = operation["responses"]["200"]["content"][reply.content_type]
            if not is_stream:
                return check(await reply.json(), media)
            flags, size = struct.unpack(">BI", await reply.content.readexactly(5))
            message = json.loads(await reply.content.readexactly(size))
        return check(message["error"], ERROR) if flags == END_OF_STREAM else check(message, media)


@pytest.fixture
async def api(site):
    keys = dict.fromkeys(["read_keys", "write_keys", "admin_keys"], KEY)
    return await site.start(http_listen="127.0.0.1:0", refresh_rate=0.001, refresh_burst=1, **keys)


@pytest.fixture
async def call(api):
    async with aiohttp.ClientSession(f"http://{api.parts.http_address}") as http:
        yield Caller(http)


def details(error):
    return {detail["type"]: detail["debug"] for detail in error["details"]}


def test_it_is_valid_openapi():
    validate(json.loads(TEXT))


async def test_its_operations_are_the_rpcs_that_a_server_serves(call):
    services = [
        it for file in (feed_pb2, admin_pb2) for it in file.DESCRIPTOR.services_by_name.values()
    ]

    assert {path: list(item) for path, item in DOCUMENT["paths"].items()} == {
        f"/{service.full_name}/{method.name}": ["post"]
        for service in services
        for method in service.methods
    }
    # A wrong path or content type would be refused before the key is looked at.
    for method in PATHS:
        assert (await call(method, key="wrong"))["code"] == "unauthenticated", method
    async with call.http.post("/fanfold.v1.FeedService/Missing", json={}) as missing:
        assert check(await missing.json(), ERROR)["code"] == "unimplemented"


async def test_requests_and_replies_fit_their_schemas(call):
    async def ok(method, **request):
        reply = await call(method, **request)
        assert "code" not in reply, reply
        return reply

    await ok("UpdateUser", userId="bakery", payload="QW5u")
    await ok("Follow", userId="reader", targetId="bakery", sourceVersion="7")
    rye = {"authorId": "bakery", "postId": "rye", "text": "Rye is ready."}
    await ok("CreatePost", **rye, labels=["bread"], expireTime="2100-01-01T00:00:00Z")
    await ok("EditPost", **rye | {"text": "Rye is out."}, updateMask="text")
    await ok("RecordImpressions", userId="reader", impressions=[{"postId": "rye", "dwell": "1.5s"}])
    writes = [{"react": {"userId": "reader", "postId": post}} for post in ("rye", "missing")]
    batch = await ok("BatchWrite", requests=writes)
    reading = {"userId": "reader", "include": ["INCLUDE_USERS"], "pageSize": 5}
    home = await ok("GetHomeFeed", **reading, order="FEED_ORDER_RANKED", explain=True)
    await ok("GetStatus")
    events = await ok("ListEvents")
    watched = await ok("WatchHomeFeed", userId="reader", refreshToken=home["refreshToken"])
    await ok("ExportSnapshot")

    (item,) = home["items"]
    assert item["post"]["text"] == "Rye is out." and item["explanation"]["score"]
    assert home["users"]["bakery"]["payload"] == "QW5u"
    assert ["error" in result for result in batch["results"]] == [False, True]
    assert events["events"] and not watched.get("count")


async def test_errors_fit_their_schema(call):
    await call("CreatePost", authorId="reader", text="Hello.")
    refresh = {"refreshToken": (await call("GetHomeFeed", userId="reader"))["refreshToken"]}
    await call("GetHomeFeed", userId="reader", **refresh)

    too_soon = await call("GetHomeFeed", userId="reader", **refresh)
    missing = await call("GetPost", postId="missing")
    invalid = [await call(method) for method in ("GetHomeFeed", "WatchHomeFeed")]

    assert details(too_soon)["google.rpc.RetryInfo"]["retryDelay"]
    assert missing["code"] == "not_found"
    for error in map(details, invalid):
        assert error["google.rpc.ErrorInfo"]["reason"] == "INVALID_FIELD"
        assert error["google.rpc.BadRequest"]["fieldViolations"][0]["field"] == "user_id"
