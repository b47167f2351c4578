"""A web page can call only if its site was named."""

import pytest

from fanfold_server.api.auth.security import load_security
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings, load_settings
from tests.api.auth.credentials import AUTH, KEYS
from tests.api.http.wire import FEEDS, ask

POST = f"{FEEDS}/CreatePost", '{"authorId": "victim", "text": "Forged."}'
APP = "https://app.test"


async def preflight(api, origin):
    asked = {"access_control_request_method": "POST"}
    asked["access_control_request_headers"] = "authorization,connect-timeout-ms,content-type"
    return await ask(api, POST[0], "", "OPTIONS", origin=origin, **asked)


async def test_a_page_elsewhere_cannot_drive_a_server_with_no_auth(api):
    for headers, status in [
        *(({"origin": it}, 403) for it in (APP, "null", "", "http://127.0.0.1:3000")),
        ({"host": "borrowed.test", "origin": "http://borrowed.test"}, 403),
        *(({"host": it}, 403) for it in ("borrowed.test", "127.0.0.1.test", "localhost.test:1")),
        *(
            ({"content_type": it}, 415)
            for it in (None, "text/plain", "text/plain;application/json")
        ),
        ({"content_type": "application/x-www-form-urlencoded"}, 415),
        ({"content_type": "multipart/form-data; boundary=application/json"}, 415),
        ({"method": "GET"}, 405),
    ]:
        reply = await ask(api, *POST, **headers)

        assert reply.status == status and reply.reason, headers
    assert "access-control-allow-origin" not in (await preflight(api, APP)).headers
    assert await api.profile("victim") == []


async def test_this_machines_programs_and_the_servers_own_pages_can(api):
    for host in ("127.0.0.1:8051", "LocalHost", "[::1]:8051", "127.0.0.2"):
        for origin in (None, f"http://{host}"):
            assert (await ask(api, host=host, origin=origin)).status == 200


async def test_an_insecure_server_answers_to_any_name_but_not_to_a_page_that_borrows_one(site):
    api = await site.start(insecure=True)

    assert (await ask(api, host="fanfold")).status == 200
    assert (await ask(api, host="fanfold", origin="http://fanfold")).reason == "ORIGIN_NOT_ALLOWED"


async def test_a_named_site_can_read_replies_and_errors_and_no_other_can(site):
    api = await site.start(http_origins="HTTPS://App.test:443/, http://localhost:3000", **AUTH)
    key = {"authorization": f"Bearer {KEYS['read']}", "host": "feeds.test"}

    allowed = await preflight(api, APP)
    read, refused = await ask(api, origin=APP, **key), await ask(api, origin=APP)

    assert "authorization" in allowed.headers["access-control-allow-headers"]
    for reply, status in (allowed, 200), (read, 200), (refused, 401):
        assert (reply.status, reply.headers["access-control-allow-origin"]) == (status, APP)
    assert refused.headers["www-authenticate"] == "Bearer"
    assert (await ask(api, origin="https://feeds.test", **key)).status == 200
    for other in ("http://app.test", "https://app.test.other.test", "http://localhost:3001"):
        for reply in await preflight(api, other), await ask(api, origin=other, **key):
            assert reply.status >= 400 and "access-control-allow-origin" not in reply.headers


async def test_every_site_can_be_allowed_only_with_auth(site):
    api = await site.start(http_origins="*", **AUTH)

    assert (await preflight(api, APP)).headers["access-control-allow-origin"] == "*"
    assert (await ask(api, origin=APP)).reason == "CREDENTIAL_MISSING"
    with pytest.raises(SetupError, match="only with API keys"):
        load_security(Settings(http_origins="*", insecure=True))


@pytest.mark.parametrize("origin", ["app.test", "https://app.test/feed", "https://*.test", "null"])
def test_what_no_browser_sends_as_an_origin_is_a_bad_setting(origin):
    with pytest.raises(SetupError, match=r"http_origins: .* such as https"):
        load_settings(http_origins=origin)
