import re
import string

import pytest
from fanfold_server.read.scroll import Mark, RankedScroll, Scroll
from fanfold_server.read.tokens import Signer
from hypothesis import given
from hypothesis import strategies as st

from fanfold_server.config import Settings
from fanfold_server.errors import InvalidArgument

SIGNER = Signer(bytes(range(32)))


@given(st.binary(max_size=300), st.text())
def test_a_token_is_url_safe_and_gives_back_its_payload(payload, reader):
    token = SIGNER.sign(payload, "purpose", reader)

    assert re.fullmatch(r"[\w-]+", token, flags=re.ASCII)
    assert SIGNER.verify("field", token, "purpose", reader) == payload


@given(st.text() | st.text(string.ascii_letters + "-_=+/"))
def test_any_other_string_is_an_invalid_argument(token):
    with pytest.raises(InvalidArgument):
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
        with pytest.raises(InvalidArgument):
            SIGNER.verify("field", edited, "purpose")


def test_the_longest_token_that_the_settings_allow_is_accepted():
    limits = Settings.model_json_schema()["properties"]
    delivered, reposted, outboxes, page = (
        range(limits[name]["maximum"])
        for name in ("refresh_memory", "repost_memory", "max_outboxes", "max_page_size")
    )
    scroll = Scroll(Mark(0, 0, delivered, reposted), 0, named=outboxes)
    payload = RankedScroll(scroll, taken_early=page).encode()

    assert SIGNER.verify("field", SIGNER.sign(payload)) == payload


def test_tokens_of_version_1_stay_readable():
    refresh = "ARAAAAAAAAAAKAAAAAAAAAABHAAAAAAAAAAwAAAAAAAAAACP5K-jbL87Fw7Lb16ulnI"
    page = (
        "AQAAAAAAAAADAAAAAAAAAAcAAAAAAAAACQAAAAIxMjM0NTY3OAEBAAIAAAAEAAAABhAAAAAAAAAAKAAA"
        "AAAAAAABHAAAAAAAAAAwAAAAAAAAACwfSZgHY1Cl0nzFIrpVB9g"
    )
    mark = Mark(1 << 60, 5 << 59, [3 << 60], [7 << 58])

    assert Mark.decode(SIGNER.verify("", refresh, "mark", "reader")) == mark
    assert Scroll.decode(SIGNER.verify("", page, "scroll", "reader", "")) == Scroll(
        mark, 3, 7, 9, 2, b"12345678", True, (4, 6)
    )


def test_a_ranked_token_of_version_1_stays_readable():
    page = (
        "ATEyMzQ1Njc4ABQB9AYAAgAAAAAAAAAJAAAAAAAAAAgAAAAAAAAAA3__________f_________8AAAAA"
        "AAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAACTP5prE30EH8pNE_ocD0sf"
    )

    place = RankedScroll.decode(SIGNER.verify("", page, "ranked", "reader", ""))

    assert place.scroll == Scroll(Mark(1, 0, [], []), 3)
    assert place == RankedScroll(place.scroll, b"12345678", 20, 500, 6, (9, 8))
