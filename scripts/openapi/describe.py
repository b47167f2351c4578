"""Prints the OpenAPI description of the HTTP API. scripts/stubs runs it.

Usage: describe.py GENERATOR DESCRIPTOR_SET

The generator, grpc-gateway's protoc-gen-openapiv3, describes the messages and the calls. It does
not know the Connect protocol, so this adds Connect's paths, stream format and errors.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from google.api.annotations_pb2 import http
from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse
from google.protobuf.descriptor_pb2 import (
    FileDescriptorProto,
    FileDescriptorSet,
    MethodDescriptorProto,
)
from grpc import StatusCode

Json = dict[str, Any]
Files = Sequence[FileDescriptorProto]

FILES = ["fanfold/v1/feed.proto", "fanfold/v1/admin.proto"]

INTRODUCTION = """\
Fanfold's API as JSON over HTTP, which `fanfold serve --http-listen` turns on. Every call is a POST,
by the Connect protocol. docs/http.md is the manual.

Descriptions spell a field as the .proto files do (`user_id`), and JSON spells it in lowerCamelCase
(`userId`). A request may use either spelling, and is refused if it has an unknown field. A reply
may leave out a field that is empty, zero or false.

Generated from proto/fanfold/v1 by scripts/stubs."""

STREAM = """\
This call is a stream, so its request and its reply are not plain JSON, and it needs a Connect
client. Each message follows a byte of flags and its length, as 4 big-endian bytes. The schemas
describe one message. The last message has the flags 2, and holds an `error` if the call failed,
although the HTTP status is 200."""

BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "An API key, or an end user's JWT. A server with no auth needs neither.",
}


def text(description: str) -> Json:
    return {"type": "string", "description": description}


def record(description: str, /, required: Sequence[str] = (), **properties: Json) -> Json:
    schema: Json = {"type": "object", "description": description, "properties": properties}
    return schema | ({"required": required} if required else {})


def reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def connect_code(code: StatusCode) -> str:
    return "canceled" if code is StatusCode.CANCELLED else code.name.lower()


ERROR_SCHEMAS = {
    "Error": record(
        "Why a call failed.",
        required=["code"],
        code=text("The gRPC status.")
        | {"enum": [connect_code(code) for code in StatusCode if code is not StatusCode.OK]},
        message=text("For people to read. Programs should use the `reason` in `details`."),
        details={"type": "array", "items": reference("ErrorDetail")},
    ),
    "ErrorDetail": record(
        "A google.rpc.ErrorInfo, google.rpc.BadRequest or google.rpc.RetryInfo.",
        required=["type", "value"],
        type=text("The message's full name."),
        value=text("The message as binary protobuf, in base64 that may lack its padding."),
        debug=record(
            "The same message as JSON.",
            reason=text("In an ErrorInfo: a name for the failure, such as INVALID_FIELD."),
            domain=text("In an ErrorInfo: who defines the reason."),
            fieldViolations={"type": "array", "items": reference("FieldViolation")},
            retryDelay=text("In a RetryInfo: how long to wait before a retry, such as `1.5s`."),
        ),
    ),
    "FieldViolation": record(
        "In a BadRequest: what is wrong with the request.",
        field=text("The field, as the .proto files spell it."),
        description=text("What is wrong with its value."),
    ),
}
FAILURE = {
    "description": "The call failed.",
    "content": {"application/json": {"schema": reference("Error")}},
}


def methods_by_path(files: Files) -> dict[str, MethodDescriptorProto]:
    return {
        f"/{file.package}.{service.name}/{method.name}": method
        for file in files
        for service in file.service
        for method in service.method
    }


def generate(generator: str, files: Files) -> list[Json]:
    """One document for each of FILES."""
    # The generator describes only the methods that have a route. Setting the routes here spares the
    # .proto files an import that everyone who compiles them would have to find.
    for path, method in methods_by_path(files).items():
        route = method.options.Extensions[http]
        route.post, route.body = path, "*"
    request = CodeGeneratorRequest(
        file_to_generate=FILES, proto_file=files, parameter="disable_default_errors=true"
    )
    printed = subprocess.check_output([generator], input=request.SerializeToString())
    response = CodeGeneratorResponse.FromString(printed)
    if response.error:
        sys.exit(response.error)
    return [json.loads(file.content) for file in response.file]


def adapt(operation: Json, method: MethodDescriptorProto, schemas: Json) -> None:
    """Makes a generated operation say what Connect does."""
    request, response = operation["requestBody"], operation["responses"]["200"]
    # With a name, a request gets a type of its own in a generated client.
    name = method.input_type.removeprefix(".")
    schemas.setdefault(name, request["content"]["application/json"]["schema"])
    content_type = "application/connect+json" if method.server_streaming else "application/json"
    for body, message in [(request, name), (response, method.output_type.removeprefix("."))]:
        body["content"] = {content_type: {"schema": reference(message)}}
    operation["responses"]["default"] = {"$ref": "#/components/responses/Error"}

    # The generator takes a comment's whole first paragraph as the summary, which is a title.
    paragraphs = [operation["summary"], operation.get("description")]
    if method.server_streaming:
        paragraphs.append(STREAM)
    operation["summary"] = method.name
    operation["description"] = "\n\n".join(filter(None, paragraphs))


def describe(generator: str, files: Files) -> Json:
    paths, tags, schemas = Json(), list[Json](), dict(ERROR_SCHEMAS)
    for document in generate(generator, files):
        paths |= document["paths"]
        tags += document["tags"]
        schemas |= document["components"]["schemas"]
    methods = methods_by_path(files)
    for path, item in paths.items():
        adapt(item["post"], methods[path], schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Fanfold", "version": version("fanfold"), "description": INTRODUCTION},
        "servers": [{"url": "http://127.0.0.1:8051"}],
        "security": [{"bearer": []}, {}],
        "tags": tags,
        "paths": paths,
        "components": {
            "securitySchemes": {"bearer": BEARER},
            "responses": {"Error": FAILURE},
            "schemas": dict(sorted(schemas.items())),
        },
    }


if __name__ == "__main__":
    generator, descriptor_set = sys.argv[1:]
    files = FileDescriptorSet.FromString(Path(descriptor_set).read_bytes()).file
    print(json.dumps(describe(generator, files), indent=2))
