"""A gRPC channel's interface over HTTP, so that one test can run on every protocol.

It shares no code with the server: the protocol is written out here, and JSON is Google's.
"""

import asyncio
import base64
import io
import json
import struct
from functools import partial

import aiohttp
import grpc
from google.protobuf import descriptor_pool, json_format
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from google.rpc import status_pb2

_ENVELOPE = struct.Struct(">BI")
_END_OF_STREAM = 2


def enveloped(body):
    return _ENVELOPE.pack(0, len(body)) + body


def _as_rpc_error(failure):
    code = grpc.StatusCode[failure["code"].upper().replace("CANCELED", "CANCELLED")]
    status = status_pb2.Status(code=code.value[0], message=failure["message"])
    for detail in failure.get("details", ()):
        value = base64.b64decode(detail["value"] + "==")
        status.details.add(type_url=f"type.googleapis.com/{detail['type']}", value=value)
    trailers = grpc.aio.Metadata(("grpc-status-details-bin", status.SerializeToString()))
    return grpc.aio.AioRpcError(code, grpc.aio.Metadata(), trailers, status.message)


class HttpChannel:
    def __init__(self, address, encoding):
        self._url, self._encoding = f"http://{address}", encoding
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self._session.close()

    def unary_unary(self, path, request_serializer=bytes, response_deserializer=bytes, **_):
        async def call(request, **options):
            async with self._post(path, request_serializer(request), False, **options) as response:
                if response.status != 200:
                    raise _as_rpc_error(await response.json())
                return response_deserializer(self._reply(path, await response.read()))

        # As with gRPC, a call starts before it is awaited.
        return lambda *request, **options: asyncio.ensure_future(call(*request, **options))

    def unary_stream(self, path, request_serializer=bytes, response_deserializer=bytes, **_):
        def parse(body):
            return response_deserializer(self._reply(path, body))

        return lambda request, **options: _Stream(
            partial(self._post, path, request_serializer(request), True, **options), parse
        )

    def _post(self, path, body, is_stream, timeout=None, metadata=()):
        if self._encoding == "json":
            body = _as_json(GetMessageClass(_method(path).input_type), body)
        headers = {"content-type": f"application/{'connect+' * is_stream}{self._encoding}"}
        if timeout:
            headers["connect-timeout-ms"] = str(int(timeout * 1000))
        data = io.BytesIO(enveloped(body) if is_stream else body)
        return self._session.post(self._url + path, data=data, headers=headers | dict(metadata))

    def _reply(self, path, body):
        if self._encoding == "proto":
            return body
        reply = GetMessageClass(_method(path).output_type)()
        return json_format.Parse(body, reply).SerializeToString()


def _method(path):
    return descriptor_pool.Default().FindMethodByName(path[1:].replace("/", "."))


def _as_json(request_class, body):
    try:
        return json_format.MessageToJson(request_class.FromString(body), indent=None).encode()
    except DecodeError:
        # It is meant to be malformed, and is so as JSON too.
        return body


class _Stream:
    def __init__(self, post, parse):
        self._post, self._parse, self._response = post, parse, None

    async def read(self):
        self._response = self._response or await self._post()
        assert self._response.status == 200
        take = self._response.content.readexactly
        flags, size = _ENVELOPE.unpack(await take(_ENVELOPE.size))
        body = await take(size)
        if flags != _END_OF_STREAM:
            return self._parse(body)
        self.cancel()
        if failure := json.loads(body).get("error"):
            raise _as_rpc_error(failure)
        return grpc.aio.EOF

    async def __aiter__(self):
        while (reply := await self.read()) is not grpc.aio.EOF:
            yield reply

    def cancel(self):
        self._response.close()
