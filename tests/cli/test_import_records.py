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
        (("users", "--columns", "id,colour"), "colour is no field of a user"),
        (("all", "--columns", "id"), "name their own fields"),
        (("users", "--rename", "a=privat"), "expected NAME=FIELD"),
        (("users", "--value", "status:2=skip"), "one of live, public"),
        (("follows", "--user", ""), "expected a user's ID"),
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

    assert (report["loaded"], report["missing_parents"], report["complete"]) == (6, 1, True)
    assert [row["line"] for row in report["first_bad_rows"]] == [3]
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


@pytest.fixture
def shown(client):
    """The IDs of the posts on an author's profile, as a stranger or a viewer sees it."""

    def run(author, viewer=""):
        client.wait_for_fanout()
        return [it.post.post_id for it in client.get_profile_feed(author, viewer_id=viewer).items]

    return run


def one_post(author, text="Rye", deleted_at=""):
    return f"id,user,time,text,deleted_at\n{author},{author},{TIME},{text},{deleted_at}\n"


@pytest.mark.parametrize(
    ("column", "corrected", "is_public"),
    [("is_private", "false", True), ("is_private", "true", False), ("deleted_at", "", True)],
)
def test_a_user_whose_state_is_unreadable_is_private_until_the_file_is_corrected(
    load, shown, named, column, corrected, is_public
):
    choir = named("choir")
    report = load("users", f"id,{column}\n{choir},maybe\n", exits=1)
    load("posts", one_post(choir))

    assert (report["loaded"], report["bad_rows"], report["precautions"]) == (0, 1, 1)
    assert (shown(choir), shown(choir, choir)) == ([], [choir])
    load("users", f"id,{column}\n{choir},{corrected}\n")
    assert shown(choir) == [choir] * is_public


@pytest.mark.parametrize(
    ("column", "cell", "exits", "is_hidden"),
    [
        ("visibility", "private", 1, True),
        ("status", "draft", 0, True),
        ("removed_at", TIME, 1, True),
        ("is_hidden", "true", 1, True),
        ("status", "7", 1, False),
    ],
)
def test_a_stored_post_whose_row_is_no_longer_public_is_shown_only_to_its_author(
    load, shown, named, column, cell, exits, is_hidden
):
    choir = named("choir")
    load("posts", one_post(choir))
    again = f"id,user,time,text,{column}\n{choir},{choir},{TIME},Hello,{cell}\n"

    assert load("posts", again, "--dry-run", exits=exits)["hidden_posts"] == 0
    assert shown(choir) == [choir]
    assert load("posts", again, exits=exits)["hidden_posts"] == is_hidden
    assert (shown(choir), shown(choir, choir)) == ([] if is_hidden else [choir], [choir])
    load("posts", one_post(choir))
    assert shown(choir) == [choir]


def test_skipping_a_stored_post_hides_it_and_says_so_if_it_cannot(load, shown, named):
    choir, bakery = named("choir"), named("bakery")
    load("posts", one_post(choir))
    load("posts", one_post(bakery))
    rows = f"id,user,time,text,status\n{choir},{choir},{TIME},Hi,2\n{bakery},{choir},{TIME},Hi,2\n"

    report = load("posts", rows, "--value", "status:2=skip")

    assert (report["hidden_posts"], shown(choir), shown(bakery)) == (1, [], [bakery])
    (doubt,) = report["doubts"]
    assert doubt["line"] == 3 and doubt["problem"].endswith("the stored post is not hidden")


def test_a_corrected_row_does_not_make_public_one_who_is_private_for_another_reason(
    load, shown, client, named
):
    before, after = named("before"), named("after")
    load("users", f"id,private\n{before},true\n")
    load("users", f"id,deleted_at\n{before},soon\n{after},soon\n", exits=1)
    client.update_user(after, private=True)
    for author in (before, after):
        load("posts", one_post(author))

    load("users", f"id,deleted_at\n{before},\n{after},\n", "--overwrite")
    assert (shown(before), shown(after), shown(after, after)) == ([], [], [after])


def test_a_follow_whose_state_is_unreadable_shows_nothing_and_corrects_to_a_request(
    load, shown, client, named
):
    reader, choir = named("reader"), named("choir")
    client.update_user(choir, private=True)
    client.create_post(choir, "Tonight.")
    load("follows", f"follower,followee,pending\n{reader},{choir},maybe\n", exits=1)
    assert not shown(choir, reader)

    load("follows", f"follower,followee,status\n{reader},{choir},pending\n")
    assert not shown(choir, reader)
    assert [it.user_id for it in client.iter_follow_requests(choir)] == [reader]


def test_only_overwrite_lets_a_file_undo_a_later_write(load, shown, client, named):
    load("users", rows := f"id,private\n{(choir := named('choir'))},false\n")
    load("posts", one_post(choir))
    client.update_user(choir, private=True)

    assert (load("users", rows)["out_of_date"], shown(choir)) == (1, [])
    assert (load("users", rows, "--overwrite")["loaded"], shown(choir)) == (1, [choir])


def test_a_post_with_other_text_is_a_conflict(load, named):
    load("posts", one_post(named("bakery")))
    report = load("posts", one_post(named("bakery"), "Spelt"), exits=1)

    assert (report["conflicts"], report["duplicates"]) == (1, 0)
    assert [row["line"] for row in report["first_bad_rows"]] == [2]


def test_replies_load_without_a_missing_parent_but_not_without_a_private_one(load, shown, named):
    author = named("bakery")
    posts = [
        ("top", "0", "public"),
        ("stray", named("absent"), "public"),
        ("under stray", named("stray"), "public"),
        ("under reply", named("reply"), "public"),
        ("reply", named("secret"), "public"),
        ("secret", "", "private"),
    ]
    rows = "id,user,time,text,parent_id,visibility\n" + "".join(
        f"{named(name)},{author},{TIME},Rye,{parent},{who}\n" for name, parent, who in posts
    )
    report = load("posts", rows, exits=1)

    assert (report["loaded"], report["missing_parents"], report["doubts"][0]["rows"]) == (3, 1, 1)
    assert [row["line"] for row in report["first_bad_rows"]] == [5, 6, 7]
    assert set(shown(author)) == {named("top"), named("stray"), named("under stray")}


def test_no_parent_counts_as_missing_while_a_posts_id_cannot_be_read(load, named):
    rows = f"id,user,time,text,parent_id\n1.2E+17,a,{TIME},Rye,\n"
    report = load("posts", f"{rows}{named('reply')},b,{TIME},Rye,{named('absent')}\n", exits=1)
    assert (report["loaded"], report["bad_rows"]) == (0, 2)


def test_comments_on_a_refused_post_stay_hidden_until_it_is_corrected(fanfold, load, shown, named):
    author, fan, comment = named("bakery"), named("fan"), named("comment")
    posts = f"id,user,time,text,visibility\n{author},{author},{TIME},Rye,"
    load("posts", posts + "private\n", exits=1)
    load("posts", f"comment_id,post_id,user,time,text\n{comment},{author},{fan},{TIME},Yum\n")
    assert (shown(fan), shown(fan, fan)) == ([], [comment])

    (line,) = [
        it for it in fanfold("export", "posts").stdout.splitlines() if author + '", "in' in it
    ]
    assert load("all", line.replace(author, named("moved")))["loaded"] == 1

    load("posts", posts + "public\n")
    assert shown(fan) == [comment]


def test_a_stored_post_goes_if_its_bad_row_plainly_says_deleted(load, shown, named):
    author = named("bakery")
    again = {
        "bad time": f"{author},soon,{TIME},public",
        "no time": f"{author},,{TIME},public",
        "private": f"{author},{TIME},{TIME},private",
        "draft": f"{author},{TIME},{TIME},draft",
        "kept: unknown state": f"{author},soon,{TIME},7",
        "kept: another's": f"other,soon,{TIME},public",
        "kept: not deleted": f"{author},soon,,public",
    }
    header = "text,id,user,time,deleted_at,status\n"
    load("posts", header + "".join(f"Rye,{named(it)},{author},{TIME},,public\n" for it in again))

    rows = "".join(f"Rye,{named(it)},{rest}\n" for it, rest in again.items())
    assert load("posts", header + rows, exits=1)["bad_rows"] == 6

    assert set(shown(author)) == {named(it) for it in again if it.startswith("kept")}


def test_a_file_of_posts_that_stops_says_what_must_wait_for_it(fanfold):
    rows = f"id,user,time,text,shared_with\nrye,bakery,{TIME},Rye,family\n"
    done = fanfold("import", "posts", "-", stdin=rows, exits=1)

    assert "Import no other file of replies" in done.stderr
