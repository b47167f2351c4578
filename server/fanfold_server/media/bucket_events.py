"""Reads a bucket's notifications, whatever carried them."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_plus

from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.media import object_keys

MAX_UPLOADS = 1_000


def created_uploads(notification: bytes, bucket: str) -> list[str]:
    """The IDs of the uploads whose files have arrived. Other events are ignored."""
    try:
        keys = [key for name, key in _created(json.loads(notification)) if name == bucket]
        upload_ids = list(dict.fromkeys(filter(None, map(object_keys.upload_id_of, keys))))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InvalidArgument("notification", "is not a bucket's event in JSON") from None
    if len(upload_ids) > MAX_UPLOADS:
        raise InvalidArgument("notification", f"must name at most {MAX_UPLOADS:,} uploads")
    return upload_ids


def _created(event: Any) -> Iterator[tuple[str, str]]:
    """The bucket and the key of each new object."""
    # S3's own form. MinIO puts `s3:` before the event's name.
    for record in event.get("Records") or ():
        if record["eventName"].removeprefix("s3:").startswith("ObjectCreated:"):
            yield record["s3"]["bucket"]["name"], unquote_plus(record["s3"]["object"]["key"])
    # Amazon EventBridge.
    if event.get("detail-type") == "Object Created":
        yield event["detail"]["bucket"]["name"], event["detail"]["object"]["key"]
    # A SeaweedFS filer, whose key is a path.
    if event.get("event_type") in ("create", "update"):
        name, _, key = event["key"].removeprefix("/buckets/").partition("/")
        yield name, key
