import json
import random
from contextlib import closing

import pytest

from fanfold.v1.admin_pb2 import ImportedPost
from fanfold_server.cli.importing.kinds import POSTS
from fanfold_server.cli.importing.orphans import Orphans

TIME = "2024-03-04T10:00:00Z"


@pytest.fixture
def load(fanfold):
    def run(kind, rows, *options, exits=0):
        done = fanfold("import", kind, "-", "--json", *options, stdin=rows, exits=exits)
        return json.loads(done.stdout)

    return run


def test_every_kind_reaches_a_live_feed_and_loads_only_once(load, client, named):
    reader, choir, heckler, loud = map(named, ("reader", "choir", "heckler", "loud"))
    authors = choir, heckler, loud
    files = {
        "users": f"id,is_private\n{choir},t\n",
        "follows": "".join(f"{reader} {author}\n" for author in authors),
        "blocks": f"blocker_id,blocked_id\n{heckler},{reader}\n",
        "mutes": json.dumps({"muter_id": reader, "muted_id": loud}),
        "posts": "id,user,time,text\n" + "".join(f"{it},{it},{TIME},Hello\n" for it in authors),
        "reactions": f"user_id,post_id,kind\n{reader},{choir},wow\n",
    }
    assert not client.get_home_feed(reader).items

    assert [load(kind, rows)["loaded"] for kind, rows in files.items()] == [1, 3, 1, 1, 3, 1]
    assert [load(kind, rows)["loaded"] for kind, rows in files.items()] == [0] * 6

    client.wait_for_fanout()
    assert [item.post.post_id for item in client.get_home_feed(reader).items] == [choir]
    assert not client.get_profile_feed(choir).items


def test_a_dry_run_names_the_bad_rows_and_stores_nothing(fanfold, client, named):
    author = named("bakery")
    rows = f"id,user,time,text\n{author},{author},{TIME},Rye\nblank,{author},{TIME},\n"
    done = fanfold("import", "posts", "-", "--dry-run", stdin=rows, exits=1)

    assert done.stdout.startswith("Stored nothing. Checked 1 post. Skipped 1 bad row")
    assert done.stderr.startswith("line 3: text is required")
    assert not client.get_profile_feed(author).items


def test_the_options_name_the_columns_and_settle_the_dates(load, client, named):
    reader, author = named("reader"), named("bakery")
    options = "--timezone", "europe/paris", "--date-order", "DMY", "--columns"
    load("posts", f"Rye|7|{author}|{author}|04/03/2024 11:00", *options, "text,-,id,author,time")
    load("follows", f"# Old\n{author} {reader} 04/03/2024\n", *options, "followee,follower,since")

    assert client.get_post(author).post.create_time.ToJsonString() == TIME
    (follow,) = client.iter_follows(reader)
    assert (follow.target_id, follow.create_time.ToJsonString()) == (author, "2024-03-03T23:00:00Z")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("posts", "--columns", "id,user"), "needs create_time"),
        (("users", "--columns", "id,privat"), "privat is no field of a user"),
        (("all", "--columns", "id"), "name their own fields"),
        (("users", "--timezone", "Mars"), "such as UTC"),
    ],
)
def test_a_wrong_option_says_what_it_takes(fanfold, arguments, cause):
    assert cause in fanfold("import", *arguments, "-", exits=2).stderr


def test_follows_with_local_dates_load_with_a_note_that_is_only_text(fanfold, named):
    row = f"{named('reader')},{named('bakery')},2024-03-04 10:00,\x1b[2J,x\n"
    done = fanfold("import", "follows", "-", stdin=f"user,target,since,affinity,[b]\x07\n{row}")

    assert done.stdout.startswith("Loaded 1 follow. Skipped 0 duplicates, 0 self-follows, 0 bad")
    dates, affinities, unread = done.stderr.splitlines()
    assert "give --timezone; the row is taken without its since (1 such row in all)" in dates
    assert r'affinity "\x1b[2J"' in affinities
    assert unread == r"These columns were not read: [b]\x07"


def test_rows_may_name_a_post_from_a_later_batch(load, client, named):
    def post(name, parent=None):
        fields = {"id": named(name), "author": named("bakery"), "time": TIME, "text": name}
        return {"record": "post", "reply_to": parent and named(parent)} | fields

    # A change of kind starts a new batch.
    like = {"record": "reaction", "user": named("reader"), "post": named("third")}
    rows = [post("third", "second"), post("lost", "absent"), post("ring", "ring"), like]
    rows += [post("second", "first"), {"record": "user", "id": named("choir")}, post("first")]
    report = load("all", "\n".join(map(json.dumps, rows)), exits=1)

    assert (report["loaded"], report["bad_rows"], report["complete"]) == (5, 2, True)
    assert [row["line"] for row in report["first_bad_rows"]] == [2, 3]
    assert client.get_post(named("third")).post.reply_to_post_id == named("second")


def test_waiting_posts_come_out_once_and_after_all_that_they_name():
    numbers = random.Random(1).sample(range(1, 501), 500)
    with closing(Orphans()) as orphans:
        for line, number in enumerate(numbers):
            links = {"reply_to_post_id": str(number - 1), "repost_of_post_id": str(number // 2)}
            orphans.add(line, POSTS, ImportedPost(post_id=str(number), **links), "missing")

        assert [numbers[line] for line, _ in orphans.take(POSTS)] == sorted(numbers)
        assert not list(orphans.left())


def test_an_empty_file_loads_with_a_note(fanfold):
    assert fanfold("import", "posts", "-").stderr == "The file holds no rows.\n"
