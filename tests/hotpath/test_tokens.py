import re
import string

import pytest
from fanfold_hotpath.cursors import RankedCursor
from hypothesis import given
from hypothesis import strategies as st

from fanfold_hotpath.tokens import ForgedToken, Signer
from fanfold_server.infra.settings import Settings

SIGNER = Signer(bytes(range(32)))


@given(st.binary(max_size=300), st.text())
def test_a_token_is_url_safe_and_gives_back_its_payload(payload, reader):
    token = SIGNER.sign(payload, "purpose", reader)

    assert re.fullmatch(r"[\w-]+", token, flags=re.ASCII)
    assert SIGNER.verify("field", token, "purpose", reader) == payload


@given(st.text() | st.text(string.ascii_letters + "-_=+/"))
def test_any_other_string_is_forged(token):
    with pytest.raises(ForgedToken):
        SIGNER.verify("field", token, "purpose")


@pytest.mark.parametrize("payload", [b"1", b"12", b"123"])
def test_no_edit_of_a_token_is_accepted(payload):
    token = SIGNER.sign(payload, "purpose")
    edits = {
        token[:at] + new + token[at + 1 :]
        for at in range(len(token) + 1)
        for new in ["", *string.printable]
    }

    for edited in [*edits - {token}, Signer(b"another key").sign(payload, "purpose")]:
        with pytest.raises(ForgedToken):
            SIGNER.verify("field", edited, "purpose")


def test_a_token_serves_no_other_request_and_the_error_names_its_field():
    with pytest.raises(ForgedToken) as refusal:
        SIGNER.verify("page_token", SIGNER.sign(b"1", "purpose", "reader"), "purpose", "another")

    assert refusal.value.field == "page_token"


def test_the_longest_token_that_the_settings_allow_is_accepted():
    limits = Settings.model_json_schema()["properties"]
    delivered, reposted, outboxes, page = (
        list(range(limits[name]["maximum"]))
        for name in ("refresh_memory", "repost_memory", "max_outboxes", "max_page_size")
    )
    cursor = RankedCursor()
    cursor.taken_early, cursor.by_age.named = page, outboxes
    cursor.by_age.refresh.delivered, cursor.by_age.refresh.reposted = delivered, reposted
    payload = cursor.encode()

    assert SIGNER.verify("field", SIGNER.sign(payload)) == payload
