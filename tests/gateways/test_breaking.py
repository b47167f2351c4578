"""scripts/breaking, on a copy of the API that has no git history."""

import shutil
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

pytestmark = pytest.mark.extended

FIELD = "bool skip_ads = 8;"


@pytest.fixture
def copy(tmp_path):
    for folder in ["proto", "scripts"]:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    return tmp_path


def edit(copy, old, new):
    (proto,) = (path for path in copy.glob("proto/fanfold/v1/*.proto") if old in path.read_text())
    proto.write_text(proto.read_text().replace(old, new))


def breaking(copy, *flags):
    return subprocess.run([copy / "scripts/breaking", *flags], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (FIELD, "", "was deleted"),
        (FIELD, "string skip_ads = 8;", "changed type"),
        (FIELD, "bool no_ads = 8;", "changed name"),
        ("rpc Unmute(", "rpc LiftMute(", 'RPC "Unmute"'),
        ("rpc ImportRecords(", "rpc LoadRecords(", 'RPC "ImportRecords"'),
    ],
)
def test_a_breaking_change_fails_and_cannot_be_renewed_away(copy, old, new, complaint):
    edit(copy, old, new)

    assert breaking(copy, "--renew").returncode != 0
    checked = breaking(copy)
    assert checked.returncode != 0 and complaint in checked.stdout


def test_a_new_field_passes_and_is_guarded_once_released(copy):
    added = "bool added = 999;"
    edit(copy, FIELD, FIELD + added)
    assert breaking(copy).returncode == 0

    assert breaking(copy, "--renew").returncode == 0
    edit(copy, added, "")
    assert '"added"' in breaking(copy).stdout


def test_a_missing_image_fails_until_it_is_renewed(copy):
    (copy / "scripts/released-api.binpb").unlink()

    assert breaking(copy).returncode != 0
    assert breaking(copy, "--renew").returncode == 0
    assert breaking(copy).returncode == 0
