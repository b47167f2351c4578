"""Events as JSON."""

import json
from typing import Any

from google.protobuf.json_format import MessageToDict

from fanfold.v1 import admin_pb2 as pb


def fields_of(event: pb.Event) -> dict[str, Any]:
    """Protobuf's JSON form, with the field names of the proto. Empty fields are left out."""
    return MessageToDict(event, preserving_proto_field_name=True)


def compact_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
