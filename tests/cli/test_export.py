import json
import re
import socket
from functools import partial
from pathlib import Path

import pytest

from fanfold import Client
from fanfold.testing import ephemeral_server
from fanfold.v1.feed_pb2 import (
    FEED_KIND_GROUP,
    Attachment,
    FollowRequest,
    ReactRequest,
    UnfollowRequest,
)
from fanfold_server.cli.render import printable
from tests.support.histories import write


def test_impressions_are_lines_of_json_in_a_private_file_or_on_stdout(
    fanfold, client, named, tmp_path
):
    reader = named("reader\n\x1b[2J")
    post_id = client.create_post(named("bakery"), "Rye.").post.post_id
    client.record_impressions(reader, [post_id])
    client.react(reader, post_id)

    printed = fanfold("export", "impressions").stdout
    done = fanfold("export", "impressions", file := tmp_path / "seen.jsonl")

    (ours,) = (row for row in map(json.loads, printed.splitlines()) if row["user_id"] == reader)
    assert (ours["candidate"]["post_id"], ours["liked"], ours["replied"]) == (post_id, True, False)
    assert "\x1b" not in printed
    assert file.read_text() == printed and file.stat().st_mode & 0o777 == 0o600
    assert not done.stdout and done.stderr.startswith("Exported ")


def test_a_failed_export_leaves_the_earlier_file(fanfold, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    (file := folder / "seen.jsonl").write_text("earlier")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        fanfold("export", "impressions", file, "--address", address, exits=1)

    assert list(folder.iterdir()) == [file] and file.read_text() == "earlier"


def test_a_place_that_cannot_be_written_is_named(fanfold, tmp_path):
    for place in (tmp_path, tmp_path / "missing/seen.jsonl"):
        assert f"cannot write {place}" in fanfold("export", "impressions", place, exits=1).stderr


def test_one_users_export_holds_what_they_made_and_loads_as_duplicates(fanfold, client, named):
    reader, bakery = named("reader\x1b[2J"), named("bakery")
    client.follow(reader, bakery)
    client.follow(bakery, reader)
    client.mute(reader, named("loud"))
    client.block(reader, named("heckler"))
    client.react(reader, client.create_post(bakery, "Rye.").post.post_id)
    client.create_post(reader, "Kept \u202e")
    client.delete_post(reader, client.create_post(reader, "Deleted.").post.post_id)

    printed = fanfold("export", "all", "--user", reader).stdout
    records = [json.loads(line) for line in printed.splitlines()]

    assert " ".join(it["record"] for it in records) == "user follow block mute post reaction"
    assert {it.get("user_id") or it["author_id"] for it in records} == {reader}
    assert printed.isascii() and "\x1b" not in printed
    assert json.loads(fanfold("export", "posts", "--user", reader).stdout)["text"] == "Kept \u202e"
    assert "Skipped 6 duplicates" in fanfold("import", "all", "-", stdin=printed).stdout


def test_a_row_of_moderations_that_the_server_refuses_still_hides_its_account(
    fanfold, client, named
):
    troll = named("troll")
    post_id = client.create_post(troll, "Boo.").post.post_id

    rows = f"user_id,state,reason\n{troll},banned,{'x' * 1025}\n"
    done = fanfold("import", "moderations", "-", stdin=rows, exits=1)

    assert "line 2: reason" in done.stderr and "1 bad row loaded in part" in done.stderr
    assert client.batch_get_posts([post_id]).results[0].HasField("error")
    assert "moderat" not in fanfold("export", "all", "--user", troll).stdout


def test_an_empty_or_unknown_user_exports_nobody(fanfold, named):
    assert not fanfold("export", "all", "--user", "", exits=2).stdout
    assert "names no user" in fanfold("export", "all", "--user", named("nobody"), exits=1).stderr


def a_small_network(client):
    photo = Attachment(url="https://cdn.example/rye", content_type="image/png", alt_text="A loaf")
    client.update_user("choir", private=True)
    for author in ("bakery", "choir", "heckler", "loud", "gone"):
        client.follow("reader", author, approved=True)
        client.create_post(author, f"From {author}.", post_id=author)
    client.follow("heckler", "choir")
    client.follow("heckler", "bakery")
    client.update_follow("reader", "bakery", affinity=2.5, close_friend=True)
    client.create_post("bakery", "Café\n", post_id="null", payload=b"{\xff", attachments=[photo])
    client.create_post("heckler", "Boo.", post_id="boo", reply_to_post_id="null")
    client.create_post("choir", post_id="shared", repost_of_post_id="loud")
    client.create_post("bakery", "Look.", post_id="quote", repost_of_post_id="heckler")
    client.create_post("reader", "Pity.", post_id="pity", reply_to_post_id="bakery")
    client.edit_post("choir", "choir", text="Edited.")
    client.react("reader", "null", "wow")
    client.delete_post("bakery", "bakery")
    client.block("reader", "heckler")
    client.mute("reader", "loud")
    client.delete_user("gone")


def what_is_seen(client):
    client.wait_for_fanout()
    users = "reader", "bakery", "choir", "heckler", "loud"
    seen = {user: [item.post for item in client.iter_home_feed(user)] for user in users}
    for viewer in users:
        seen[viewer, "choir"] = [
            it.post for it in client.iter_profile_feed("choir", viewer_id=viewer)
        ]
    return seen


@pytest.mark.extended
def test_an_export_gives_an_empty_server_the_same_feeds(fanfold, tmp_path):
    with ephemeral_server() as address, Client(address) as client:
        a_small_network(client)
        before = what_is_seen(client)
        fanfold("export", "all", file := tmp_path / "all.jsonl", "--address", address)
    with ephemeral_server() as address, Client(address) as client:
        fanfold("import", "all", file, "--address", address)

        assert what_is_seen(client) == before
        assert [it.user_id for it in client.iter_follow_requests("choir")] == ["heckler"]

    shown = {post.post_id for post in before["reader"]}
    assert {"choir", "null"} <= shown and not shown & {"heckler", "loud", "gone", "bakery"}
    assert before["reader", "choir"] and not before["heckler", "choir"]


@pytest.mark.extended
def test_a_file_carries_feeds_and_their_versions_to_an_empty_server(fanfold, tmp_path):
    club, saved = ({"user_id": "ann", "feed_id": it} for it in ("club", "saved"))
    post = {"author_id": "ann", "text": "Rye", "labels": ["private"], "mentioned_user_ids": ["0"]}
    forever = {"expire_time": {"seconds": 253402300799}}
    log = [
        write("create_feed", 1, owner_id="ann", feed_id="club", kind="FEED_KIND_GROUP"),
        write("update_feed", 2, **club, payload=b"{\xff"),
        write("follow", 3, user_id="bo", feed_id="club"),
        write("create_post", 4, **post, post_id="rye", feed_ids=["club", "#rye"]),
        write("create_post", 5, **post, post_id="waits", feed_ids=["late"]),
        write("add_to_feed", 6, **saved, post_id="rye"),
        write("add_to_feed", 7, user_id="ann", feed_id="friends", author_id="bo"),
        write("delete_feed", 8, user_id="ann", feed_id="gone"),
        write("mute", 9, user_id="bo", feed_id="#rye", **forever),
        write("mute_keyword", 10, user_id="bo", keyword=" Sour dough"),
        write("unmute_keyword", 11, user_id="bo", keyword="oats"),
        write("update_user", 12, user_id="ann", payload=b"{\xff"),
        write("create_post", 13, **post, post_id="story", reply_to_post_id="rye", **forever),
        write("hide_reply", 14, user_id="ann", post_id="story", hidden=False),
        write("moderate", 2**63 - 1, user_id="bo", state=2, reason=" NULL\n", **forever),
        write("moderate", 15, post_id="waits", state=3),
        write("create_post", 16, **post, post_id="later", feed_ids=["late"], **forever),
    ]
    with ephemeral_server() as address, Client(address) as client:
        assert not any(it.HasField("error") for it in client.batch_write(log).results)
        fanfold("export", "all", file := tmp_path / "all.jsonl", "--address", address)
        waiting = fanfold("deferred", "--address", address).stdout
    with ephemeral_server() as address:
        fanfold("import", "all", file, "--address", address)
        again = fanfold("export", "all", "--address", address).stdout

    def records(lines):
        return sorted(str(json.loads(it) | {"defer_time": None}) for it in lines.splitlines())

    assert records(again) == records(file.read_text())
    kinds = [json.loads(it)["record"] for it in again.splitlines()]
    assert kinds.index("moderation") < kinds.index("reply_hide") < kinds.index("post")
    assert again.count("9999-12-31T23:59:59Z") == 4
    assert "waits for the feed late" in waiting and "::" not in again


@pytest.mark.extended
def test_a_later_export_takes_away_what_has_been_cleared(fanfold, tmp_path):
    def settings(payload, is_on):
        follow = {"affinity": 5 * is_on, "close_friend": is_on, "hide_reposts": is_on}
        client.update_user("ann", payload=payload)
        client.update_feed("ann", "club", payload=payload)
        client.update_follow("bo", "ann", **follow)

    file = tmp_path / "all.jsonl"
    with ephemeral_server() as first, ephemeral_server() as second, Client(first) as client:
        client.create_feed("ann", "club", FEED_KIND_GROUP)
        client.follow("bo", "ann")
        for payload, is_on in (b"first", True), (b"", False):
            settings(payload, is_on)
            fanfold("export", "all", file, "--address", first)
            fanfold("import", "all", file, "--overwrite", "--address", second)
            moved = fanfold("export", "all", "--address", second).stdout
            assert kept(moved) == kept(file.read_text())

        client.update_user("ann", payload=b"kept")
        file.write_text('{"user_id": "ann", "payload": null}\n')
        fanfold("import", "users", file, "--overwrite", "--address", first)
        assert client.get_user("ann").user.payload == b"kept"


def test_deferred_writes_are_listed_with_the_post_that_they_wait_for(fanfold, client, named):
    # It sorts first, so that other tests' writes cannot push it off the page.
    post_id = named("\x01\x1b[2J")
    client.batch_write([ReactRequest(user_id="fan", post_id=post_id, source_version=7)])

    line = fanfold("deferred").stdout.splitlines()[0]
    first = json.loads(fanfold("deferred", "--json").stdout)["writes"][0]

    shown = printable(post_id)
    assert line.endswith(f"version 7  react {shown} by fan  waits for the post {shown}")
    assert (first["awaited_post_id"], first["write"]["react"]["source_version"]) == (post_id, 7)


@pytest.mark.extended
def test_the_commands_carry_versions_and_undo_no_later_write(fanfold, tmp_path):
    with ephemeral_server() as address, Client(address) as client:
        run, old, new = (
            partial(fanfold, FANFOLD_ADDRESS=address),
            tmp_path / "old",
            tmp_path / "new",
        )
        client.follow("removed", "diarist")
        client.create_post("diarist", "Secret", post_id="secret")
        client.set_features({"mood": 0.1}, post_id="secret")
        client.record_impressions("removed", ["secret"])
        unfollow = UnfollowRequest(user_id="reader", target_id="diarist", source_version=6)
        client.batch_write(
            [unfollow, ReactRequest(user_id="fan", post_id="late", source_version=7)]
        )
        run("export", "all", old)
        client.update_user("diarist", private=True)
        client.remove_follower("diarist", "removed")
        run("export", "all", new)

        for is_moved in (False, True):
            if is_moved:
                client.reset()
                run("import", "all", new)
            run("import", "all", old)
            follow = FollowRequest(user_id="reader", target_id="diarist", source_version=5)
            client.batch_write([follow])
            assert client.get_user("diarist").user.private and not run("export", "follows").stdout
        assert kept(run("export", "all").stdout) == kept(new.read_text())
        assert {json.loads(it)["record"] for it in kept(new.read_text())} >= {
            *("feature", "seen_post", "version", "deferred_write")
        }

        run("import", "all", old, "--overwrite")
        client.wait_for_fanout()
        assert [it.post.post_id for it in client.iter_home_feed("removed")] == ["secret"]


def kept(export):
    """Its lines but for the order, and for when deferred writes began to wait."""
    return sorted(re.sub(r', "defer_time": "[^"]*"', "", export).splitlines())


@pytest.mark.extended
def test_an_export_of_the_last_release_imports_whole(fanfold):
    """Release 9af8ffe wrote the file, from `a_small_network`."""
    file = Path(__file__).with_name("released_export.jsonl")
    with ephemeral_server() as address:
        fanfold("import", "all", file, "--address", address)
        again = fanfold("export", "all", "--address", address).stdout

    def records(lines):
        # Earned affinity decays.
        return sorted(re.sub(r', "earned_affinity": [^,}]*', "", lines).splitlines())

    # That release had no payloads for users, and left out a follow's defaults.
    again = re.sub(r', "(affinity": 0.0\b|(close_friend|hide_reposts)": false)', "", again)
    again = re.sub(r'("record": "user".*), "payload": ""', r"\1", again)
    assert records(again) == records(file.read_text())
