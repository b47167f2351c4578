"""The S3 bucket. boto3 blocks, so every call runs in a thread."""

import asyncio
import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import IO, TYPE_CHECKING, NamedTuple, TypeVar

import boto3
import structlog
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.settings import Settings

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

T = TypeVar("T")

log = structlog.get_logger()

_CALL_THREADS = 8
_CHUNK_BYTES = 1 << 20


class Download(NamedTuple):
    size_bytes: int
    sha256: str


class Bucket:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        transfers = max(1, settings.media_checks + settings.media_transcodes)
        session, connections = _session(settings), _CALL_THREADS + transfers
        self._client = _client(session, settings.s3_endpoint, connections)
        self._signer = self._client
        if settings.s3_public_endpoint:
            self._signer = _client(session, settings.s3_public_endpoint, 1)
        # Separate pools, so that a small call never waits for a thread behind a large file.
        self._calls = ThreadPoolExecutor(_CALL_THREADS, "s3-call")
        self._transfers = ThreadPoolExecutor(transfers, "s3-transfer")

    def close(self) -> None:
        for threads in (self._calls, self._transfers):
            threads.shutdown(wait=False, cancel_futures=True)
        self._client.close()
        self._signer.close()

    async def url_to_put(self, key: str, content_type: str, size_bytes: int, seconds: int) -> str:
        """The type and the size are among its signed headers."""
        return await self._sign(
            "put_object", seconds, Key=key, ContentType=content_type, ContentLength=size_bytes
        )

    async def url_to_get(self, key: str, seconds: int) -> str:
        return await self._sign("get_object", seconds, Key=key)

    async def has(self, key: str) -> bool:
        head = partial(self._client.head_object, Bucket=self.name, Key=key)
        # The reply to a HEAD has no body, and so only a status for its code.
        return bool(await self._run(head, missing="404"))

    async def download(self, key: str, file: IO[bytes], max_bytes: int) -> Download | None:
        """None if there is no such object. Past `max_bytes` it stops, and gives a size above it."""

        def copy() -> Download:
            digest = hashlib.sha256()
            with closing(self._client.get_object(Bucket=self.name, Key=key)["Body"]) as body:
                while file.tell() <= max_bytes and (chunk := body.read(_CHUNK_BYTES)):
                    digest.update(chunk)
                    file.write(chunk)
            file.flush()
            return Download(file.tell(), digest.hexdigest())

        return await self._run(copy, self._transfers)

    async def put(self, key: str, file: IO[bytes], content_type: str, cache_control: str) -> None:
        def send() -> None:
            file.seek(0)
            self._client.put_object(
                Bucket=self.name,
                Key=key,
                Body=file,
                ContentType=content_type,
                CacheControl=cache_control,
            )

        await self._run(send, self._transfers)

    async def delete(self, key: str) -> None:
        await self._run(lambda: self._client.delete_object(Bucket=self.name, Key=key))

    async def delete_folder(self, prefix: str) -> None:
        def keys() -> list[str]:
            pages = self._client.get_paginator("list_objects_v2")
            return list(pages.paginate(Bucket=self.name, Prefix=prefix).search("Contents[].Key"))

        for key in filter(None, await self._run(keys) or ()):
            await self.delete(key)

    async def _sign(self, operation: str, seconds: int, **fields: object) -> str:
        # Signing can renew a role's credentials, over the network.
        url = await self._run(
            lambda: self._signer.generate_presigned_url(
                operation, {"Bucket": self.name, **fields}, seconds
            )
        )
        assert url
        return url

    async def _run(
        self,
        call: Callable[[], T],
        threads: ThreadPoolExecutor | None = None,
        missing: str = "NoSuchKey",
    ) -> T | None:
        """None if the object is missing. A bare 404, as from a proxy, is an outage."""
        try:
            return await asyncio.get_running_loop().run_in_executor(threads or self._calls, call)
        except ClientError as error:
            if (cause := error.response.get("Error", {}).get("Code")) == missing:
                return None
        except BotoCoreError as error:
            cause = type(error).__name__
        log.warning("the bucket failed", cause=cause)
        raise Unavailable("BUCKET_UNAVAILABLE", "the bucket is unavailable")


def _session(settings: Settings) -> boto3.Session:
    access_key, secret_key = settings.s3_access_key, settings.s3_secret_key
    if bool(access_key) != bool(secret_key):
        raise SetupError("set both s3_access_key and s3_secret_key, or neither")
    try:
        session = boto3.Session(
            aws_access_key_id=access_key.get_secret_value() if access_key else None,
            aws_secret_access_key=secret_key.get_secret_value() if secret_key else None,
            region_name=settings.s3_region,
        )
        if session.get_credentials():
            return session
    except BotoCoreError as error:
        raise SetupError(f"cannot load AWS credentials ({type(error).__name__})") from None
    raise SetupError("there are no AWS credentials: set s3_access_key and s3_secret_key")


def _client(session: boto3.Session, endpoint: str | None, connections: int) -> "S3Client":
    config = Config(
        # The older signature does not cover Content-Length.
        signature_version="s3v4",
        s3={"addressing_style": "path" if endpoint else "virtual"},
        connect_timeout=3,
        read_timeout=20,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=connections,
        # Not every store that speaks S3 knows AWS's newer checksums.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    try:
        return session.client("s3", endpoint_url=endpoint, config=config)
    except (ValueError, BotoCoreError):
        raise SetupError("s3_endpoint, s3_public_endpoint or s3_region is not valid") from None
