import gzip
import json
import os
import pty
import subprocess
from contextlib import suppress

from fanfold_server.cli.importing.kinds import FOLLOWS
from tests.support.processes import FANFOLD


def test_a_file_of_several_batches_loads_once_and_in_order(fanfold, client, named, tmp_path):
    reader, bakery, observatory = map(named, ("reader", "bakery", "observatory"))
    rows = (
        f"{reader} {bakery}\n" * FOLLOWS.batch_rows + f"{reader} {reader}\n{reader} {observatory}\n"
    )
    file = tmp_path / "follows"
    file.write_bytes(gzip.compress(rows.encode()))

    first = fanfold("import", "follows", file)
    again = json.loads(fanfold("import", "follows", file, "--json").stdout)

    assert first.stdout.startswith("Loaded 2 follows. Skipped 19,999 duplicates, 1 self-follow,")
    assert not first.stderr
    assert (again["loaded"], again["duplicates"], again["complete"]) == (
        0,
        FOLLOWS.batch_rows + 1,
        True,
    )
    assert [edge.target_id for edge in client.iter_follows(reader)] == [observatory, bakery]


def test_follows_that_a_block_forbids_are_counted_as_refused(fanfold, client, named):
    client.block(named("bakery"), named("reader"))
    rows = f"{named('reader')} {named('bakery')}\n"

    assert "1 refused" in fanfold("import", "follows", "-", stdin=rows).stdout
    report = json.loads(fanfold("import", "follows", "-", "--json", stdin=rows).stdout)
    assert (report["loaded"], report["refused"]) == (0, 1)


def test_bad_rows_are_named_and_counted_and_good_rows_load(fanfold, named):
    rows = "follower,followee\n" + "alone\n" * 25 + f"{named('reader')},{named('bakery')}\n"
    done = fanfold("import", "follows", "-", "--json", stdin=rows, exits=1)

    report = json.loads(done.stdout)
    assert (report["loaded"], report["bad_rows"], report["header_line"]) == (1, 25, 1)
    assert report["first_bad_rows"][0] == {"line": 2, "problem": "followee is missing"}
    assert done.stderr.splitlines()[19:] == [
        "line 21: followee is missing",
        "... and 5 more bad rows",
    ]


def test_a_truncated_file_loads_what_it_has_and_fails(fanfold, named, tmp_path):
    file = tmp_path / "follows.gz"
    file.write_bytes(gzip.compress(f"{named('reader')} {named('bakery')}\n".encode())[:-4])
    done = fanfold("import", "follows", file, "--json", exits=1)

    report = json.loads(done.stdout)
    assert (report["loaded"], report["complete"]) == (1, False)
    assert "cut short after line 1" in done.stderr


def test_a_missing_file_is_named(fanfold, tmp_path):
    assert "cannot read" in fanfold("import", "follows", tmp_path / "absent", exits=1).stderr


def test_a_terminal_gets_a_progress_bar(served, named, tmp_path):
    file = tmp_path / "follows"
    file.write_text(f"{named('reader')} {named('bakery')}\n")
    screen, terminal = pty.openpty()
    command = [FANFOLD, "import", "follows", file]
    with subprocess.Popen(command, stderr=terminal, env={**served.env, "TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert b"Importing" in shown
