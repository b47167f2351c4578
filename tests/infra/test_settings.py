import re

import pytest

from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings, load_settings
from tests.client.manuals import text_of


def test_flags_beat_variables_and_variables_beat_the_file(tmp_path, monkeypatch):
    path = tmp_path / "fanfold.toml"
    path.write_bytes(b"\xef\xbb\xbftimeline_cap = 11\r\nmax_outboxes = 12\r\noutbox_cap = 13\r\n")
    monkeypatch.setenv("FANFOLD_MAX_OUTBOXES", "22")
    monkeypatch.setenv("FANFOLD_OUTBOX_CAP", "23")

    settings = load_settings(path, outbox_cap=33, timeline_cap=None)

    assert (settings.timeline_cap, settings.max_outboxes, settings.outbox_cap) == (11, 22, 33)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("timeline_cap = 0", "timeline_cap"),
        ("timline_cap = 5", "timline_cap"),
        ("listen = '50051'", "HOST:PORT"),
        ("timeline_cap 5", "line 1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, named):
    (tmp_path / "fanfold.toml").write_text(text)

    with pytest.raises(SetupError, match=named):
        load_settings(tmp_path / "fanfold.toml")


def test_the_docs_list_every_setting_with_its_default():
    page = text_of("reference.md#settings")
    documented = dict(re.findall(r"^\| `(\w+)` \| ([^|]*?) \|", page, flags=re.MULTILINE))

    assert documented.keys() == Settings.model_fields.keys()
    for name, field in Settings.model_fields.items():
        if type(field.default) in (int, float):
            assert float(documented[name].replace(",", "")) == field.default, name
