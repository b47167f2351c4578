import json
import secrets
import uuid

import pytest

from fanfold_loadtest.fleet.ports import reserve_addresses
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.media.bucket_events import created_uploads
from tests.media.support import Uploader, http, s3_event

ID = str(uuid.uuid4())
KEY = f"incoming/{ID}"


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (s3_event(KEY), [ID]),
        (s3_event(f"incoming%2F{ID}", "s3:ObjectCreated:Put"), [ID]),
        ({"detail-type": "Object Created", "detail": s3_event(KEY)["Records"][0]["s3"]}, [ID]),
        ({"event_type": "create", "key": f"/buckets/bucket/incoming/{ID}"}, [ID]),
        ({"event_type": "delete", "key": f"/buckets/bucket/incoming/{ID}"}, []),
        (s3_event(KEY, name="ObjectRemoved:Delete"), []),
        (s3_event(KEY, bucket="another"), []),
        (s3_event(f"media/{ID}/full.jpg"), []),
        ({"Event": "s3:TestEvent"}, []),
    ],
)
def test_only_the_arrival_of_an_upload_is_news(event, expected):
    assert created_uploads(json.dumps(event).encode(), "bucket") == expected


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[]", b'{"Records": [1]}', b"[" * 100_000], ids=len
)
def test_what_is_no_event_is_refused(body):
    with pytest.raises(InvalidArgument, match="notification"):
        created_uploads(body, "bucket")


async def test_the_webhook_needs_its_key_and_says_when_to_try_again(site, bucket_down):
    key, listen = secrets.token_hex(16), reserve_addresses(1)[0]
    api = await site.start(**bucket_down, bucket_events_listen=listen, bucket_events_keys=key)
    known = s3_event(f"incoming/{await Uploader(api).reserve()}")

    async def status(token, **body):
        headers = {"Authorization": f"Bearer {token}"}
        return (await http("POST", f"http://{listen}/", headers=headers, **body))[0]

    assert await status("", json=known) == await status(key[1:] + "é", json=known) == 401
    assert await status(key, data=b"nonsense") == 400
    assert await status(key, json=s3_event(KEY)) == 200
    assert await status(key, json=known) == 503
