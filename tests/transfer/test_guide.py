"""Runs the steps of docs/moving.md, for an app that goes on writing meanwhile."""

import json
import os
import subprocess
import sys
import uuid
from urllib.parse import urlsplit

import pytest
from redis import Redis

from fanfold import Client
from fanfold.testing import ephemeral_server
from fanfold_server.infra.embedded.binaries import ensure_binaries
from tests.client.manuals import examples
from tests.support.processes import FANFOLD, environment, running

READER, BAKERY, CHOIR, HECKLER, LOUD, GONE, LIBRARY = USERS = [
    str(uuid.UUID(int=number)) for number in range(1, 8)
]
RYE, STALE, SONG, HECKLE, NOISE, GHOST, MAPS, REPLY, BUNS, BURNT = (
    str(uuid.UUID(int=number)) for number in range(101, 111)
)
CAPTION = 'Rye, "dark"\nand warm \\ 🍞'

BEFORE_THE_LOG = f"""
INSERT INTO users VALUES
    ('{READER}', false, NULL), ('{BAKERY}', false, NULL), ('{CHOIR}', true, NULL),
    ('{HECKLER}', false, NULL), ('{LOUD}', false, NULL), ('{GONE}', false, now()),
    ('{LIBRARY}', false, NULL);
INSERT INTO follows SELECT '{READER}', id, false, now() FROM users WHERE id <> '{READER}';
INSERT INTO follows VALUES
    ('{LOUD}', '{CHOIR}', true, now()), ('{HECKLER}', '{BAKERY}', false, now());
INSERT INTO blocks VALUES ('{READER}', '{HECKLER}', now());
INSERT INTO mutes VALUES ('{READER}', '{LOUD}', now());
INSERT INTO posts VALUES
    ('{RYE}', '{BAKERY}', '{CAPTION}', 'rye.jpg', 800, 600, NULL, '2024-03-01 10:00Z', NULL),
    ('{STALE}', '{BAKERY}', 'Stale.', NULL, NULL, NULL, NULL, '2024-03-02 10:00Z', now()),
    ('{SONG}', '{CHOIR}', NULL, 'song.png', 640, 480, NULL, '2024-03-03 10:00Z', NULL),
    ('{HECKLE}', '{HECKLER}', 'Boo.', NULL, NULL, NULL, NULL, '2024-03-04 10:00Z', NULL),
    ('{NOISE}', '{LOUD}', 'Noise.', NULL, NULL, NULL, NULL, '2024-03-05 10:00Z', NULL),
    ('{GHOST}', '{GONE}', 'Gone.', NULL, NULL, NULL, NULL, '2024-03-06 10:00Z', NULL),
    ('{MAPS}', '{LIBRARY}', 'Maps.', NULL, NULL, NULL, NULL, '2024-03-07 10:00Z', NULL),
    ('{REPLY}', '{LOUD}', 'Pity.', NULL, NULL, NULL, '{STALE}', '2024-03-08 10:00Z', NULL);
INSERT INTO likes VALUES ('{READER}', '{RYE}', now());
"""


def logged(**change):
    return f"INSERT INTO feed_changes (change) VALUES ('{json.dumps(change)}');"


def posted(post_id, day):
    time = f"2024-03-{day}T10:00:00Z"
    photo = {"url": "https://cdn.example/buns.jpg", "content_type": "image/jpeg"}
    post = {"author_id": BAKERY, "post_id": post_id, "create_time": time, "attachments": [photo]}
    return logged(create_post=post)


IN_BOTH = (
    f"INSERT INTO likes VALUES ('{LIBRARY}', '{RYE}', now());",
    logged(react={"user_id": LIBRARY, "post_id": RYE}),
)
AFTER_THE_SNAPSHOT = (
    posted(BUNS, 10),
    posted(BURNT, 11),
    logged(delete_post={"author_id": BAKERY, "post_id": BURNT}),
    logged(unfollow={"user_id": READER, "target_id": LIBRARY}),
    logged(follow={"user_id": LIBRARY, "target_id": CHOIR, "approved": True}),
    logged(block={"user_id": BAKERY, "target_id": HECKLER}),
    logged(update_user={"user_id": LIBRARY, "private": True}),
    logged(react={"user_id": READER, "post_id": BUNS, "kind": "no such kind"}),
)


class App:
    """A shell on the app's machine."""

    def __init__(self, folder, postgres_url, redis_url):
        psql = ensure_binaries(None, ["psql"])
        path = os.pathsep.join([str(FANFOLD.parent), str(psql), os.environ["PATH"]])
        self.folder = folder
        self.env = environment(listen="127.0.0.1:0") | {
            "PATH": path,
            "APP_DB": postgres_url,
            "APP_REDIS": redis_url,
            "PGTZ": "Asia/Kolkata",
        }

    def run(self, *command, stdin=None):
        done = subprocess.run(
            command, input=stdin, env=self.env, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    def sh(self, script):
        return self.run("bash", "-euo", "pipefail", "-c", script)

    def sql(self, *statements):
        command = "psql", self.env["APP_DB"], "-XAtq", "-v", "ON_ERROR_STOP=1"
        return self.run(*command, stdin="\n".join(statements)).stdout


@pytest.fixture
def app(urls, tmp_path):
    server = App(tmp_path, urls["postgres_url"], urls["redis_url"])
    server.sql("CREATE DATABASE photos;")
    address = urlsplit(urls["postgres_url"])
    url = f"{address.scheme}://{address.netloc}/photos?{address.query}"
    yield App(tmp_path, url, urls["redis_url"])
    server.sql("DROP DATABASE photos WITH (FORCE);")
    with Redis.from_url(urls["redis_url"]) as redis:
        for key in redis.scan_iter("feed:*"):
            redis.delete(key)


def feeds(address):
    with Client(address) as client:
        client.wait_for_fanout()
        return {
            user: [item.post.post_id for item in client.iter_home_feed(user)]
            for user in USERS
            if user != GONE
        }


@pytest.mark.extended
def test_the_guide_moves_a_photo_app_in_and_out_again(app):
    tables, change_log, drop = examples("moving.md#the-move-step-by-step", "sql")
    start, copy, load, check, leave = examples("moving.md#the-move-step-by-step", "sh")
    (replay,) = examples("moving.md#the-move-step-by-step", "python")
    app.sql(tables, BEFORE_THE_LOG)

    # With exec, stopping the shell stops the server.
    start = start.replace("\nfanfold serve", "\nexec fanfold serve")
    with running("bash", "-euc", start, env=app.env, cwd=app.folder) as (server, migrated):
        assert migrated.startswith("Migrated the schema feed from version 0")
        address = app.env["FANFOLD_ADDRESS"] = server.stdout.readline().split()[-1]
        app.sql(change_log, *IN_BOTH)
        app.sh(copy)
        app.sql(*AFTER_THE_SNAPSHOT)

        assert app.sh(load).stderr == ""
        assert feeds(address)[READER] == [MAPS, SONG, RYE]

        assert "kind must be one of" in app.run(sys.executable, "-W", "error", "-c", replay).stderr
        assert app.sql("SELECT change -> 'react' ->> 'kind' FROM feed_changes;") == "no such kind\n"
        checked = app.sh(check).stdout
        assert "Differences: 0" in checked and "Readers checked: 0" not in checked
        assert "Dead-lettered jobs: 0" in checked and "deferred" not in checked

        moved = feeds(address)
        assert moved[READER] == [BUNS, SONG, RYE]
        assert moved[LIBRARY] == [MAPS, SONG]
        assert moved[HECKLER] == [HECKLE]
        assert SONG not in moved[LOUD]
        with Client(address) as client:
            rye = client.get_post(RYE).post
        (photo,) = rye.attachments
        assert (rye.text, rye.create_time.ToJsonString()) == (CAPTION, "2024-03-01T10:00:00Z")
        assert (photo.url, photo.content_type) == ("https://cdn.example/rye.jpg", "image/jpeg")
        assert (photo.width, photo.height) == (800, 600)

        app.sh(leave)

    texts = (
        f"SELECT line ->> 'text' FROM feed_export WHERE line ->> 'post_id' = '{RYE}' ORDER BY 1;"
    )
    # The post, its two likes, and the version of the one that was logged.
    assert app.sql(texts) == f"{CAPTION}\n\n\n\n"
    assert app.sql(drop, "SELECT count(*) FROM posts;") == "8\n"
    with ephemeral_server() as elsewhere:
        app.sh(f"fanfold import all fanfold.jsonl --address {elsewhere}")
        assert feeds(elsewhere) == moved
