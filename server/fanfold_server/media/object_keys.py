"""Where an upload's objects are in the bucket. No key holds anything that a user wrote.

incoming/ID              what the presigned URL writes, and can write again at any time
private/ID/SHA256/NAME   the worker's copies of what it checked, for the hook and the transcode
media/ID/NAME            what passed, as the worker encoded it; all that the CDN may read
"""

import re

_EXTENSIONS = {"image/jpeg": "jpg", "image/webp": "webp", "video/mp4": "mp4"}
_INCOMING = re.compile(r"incoming/([0-9a-f-]{36})")


def incoming(upload_id: str) -> str:
    return f"incoming/{upload_id}"


def upload_id_of(incoming_key: str) -> str | None:
    match = _INCOMING.fullmatch(incoming_key)
    return match[1] if match else None


def private_folder(upload_id: str) -> str:
    return f"private/{upload_id}/"


def private(upload_id: str, sha256: str, name: str) -> str:
    """The key has the source's hash, so no other run of the job can swap what the hook sees."""
    return f"{private_folder(upload_id)}{sha256}/{name}"


def public_folder(upload_id: str) -> str:
    return f"media/{upload_id}/"


def public(upload_id: str, name: str, content_type: str) -> str:
    return f"{public_folder(upload_id)}{name}.{_EXTENSIONS[content_type]}"
