"""Threads and counts that were stored at schema version 4, with no roots and no engagements."""

import time

from fanfold_server.infra.postgres.migrate import migrations
from tests.infra.postgres.test_upgrade import store_as_released
from tests.support.ranking import RANKED

_ROWS = """
INSERT INTO fanfold.users (number, user_id, private) OVERRIDING SYSTEM VALUE
VALUES (101, 'owl', true), (102, 'pal', false), (103, 'reader', false), (104, 'liker', false);
INSERT INTO fanfold.follows (follower, followee, create_time, follower_id)
VALUES (103, 102, now(), 'reader'), (102, 101, now(), 'pal');
INSERT INTO fanfold.posts
    (position, author, pulled, post_id, text, deleted, reply_to, answers, counts)
SELECT {now} + at, author, false, post_id, 'text', deleted, {now} + parent, answers, counts::jsonb
FROM (VALUES
    (3, 101, 'hoot', true, NULL, 0, '{{"reply": 1, "early:reply": 1}}'),
    (2, 102, 'part-1', false, 3, 101, '{{"reply": 1, "early:reply": 1}}'),
    (1, 102, 'part-2', false, 2, 0, NULL),
    (4, 102, 'own', false, NULL, 0, '{{"reply": 3, "early:reply": 3}}'),
    (5, 102, 'own-2', false, 4, 0, NULL),
    (6, 104, 'once', false, 4, 102, NULL),
    (7, 104, 'twice', false, 4, 102, NULL)
) AS posts (at, author, post_id, deleted, parent, answers, counts);
INSERT INTO fanfold.reactions (post, actor, kind) VALUES ({now} + 4, 103, 'like');
INSERT INTO fanfold.count_deltas (post, made_ms, delta, counter)
VALUES ({now} + 4, {now} >> 20, 1, 'reaction:like');
INSERT INTO fanfold.migrations VALUES (4)
"""


async def test_its_replies_get_their_roots_and_its_people_count_once_each(site):
    await store_as_released(site.sql)
    await site.sql.execute(migrations()[4])
    await site.sql.execute(_ROWS.format(now=int(time.time() - 60) * 1000 << 20))

    api = await site.start()

    assert await api.scroll("reader") == ["own-2", "own"]
    assert await api.profile("pal") == ["own-2", "own"]
    assert await api.profile("pal", viewer_id="owl") == ["own-2", "own", "part-1", "part-2"]

    async def worth():
        await api.call("WaitForFanout")
        best = (await api.home("reader", explain=True, **RANKED)).items[0]
        return best.post.post_id, round(2 ** (2 * best.explanation.engagement) - 1, 6)

    assert await worth() == ("own", 4)
    await api.delete("liker", "once")
    assert await worth() == ("own", 4)
    await api.delete("liker", "twice")
    assert await worth() == ("own", 1)
    counts = await api.counts("own")
    assert (counts.replies, counts.reactions) == (1, 1)
