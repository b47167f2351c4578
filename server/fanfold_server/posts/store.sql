-- `position + 0` and `deleted IS NOT true` keep the planner from an index that it would read whole.

-- name: places
-- Counting followers, up to the threshold, needs no counter row for follows to contend on.
-- One reading of the clock serves all the positions.
SELECT ARRAY(SELECT post_id FROM fanfold.posts WHERE post_id = ANY ($1::text[])),
       ARRAY(
           SELECT (SELECT count(*) FROM (
               SELECT FROM fanfold.follows WHERE followee = author ORDER BY create_time LIMIT threshold
           ) AS some_followers)
           FROM unnest($2::integer[]) WITH ORDINALITY AS authors (author, ordinal) ORDER BY ordinal
       ),
       threshold,
       ARRAY(SELECT subject FROM fanfold.moderations WHERE subject = ANY ($1) AND kind <> 'user'),
       ARRAY(
           SELECT CASE place WHEN 1 THEN first ELSE first >> 20 << 20 | nextval('fanfold.position_sequence') END
           FROM (SELECT fanfold.next_position() WHERE $4 > 0) AS clock (first), generate_series(1, $4) AS place
           ORDER BY 1
       )
FROM (
    SELECT least(coalesce(celebrity_threshold, $3), relief_threshold) AS threshold FROM fanfold.flags LIMIT 1
) AS flags

-- name: insert
WITH batch AS (
    SELECT * FROM unnest(
        $1::bigint[], $2::integer[], $3::text[], $4::text[], $5::bytea[], $6::text[], $7::text[],
        $8::text[], $9::bigint[], $10::bigint[], $11::boolean[], $12::boolean[], $13::boolean[],
        $14::boolean[], $15::bigint[], $16::bigint[], $17::smallint[], $18::text[], $19::bigint[]
    ) AS batch (
        position, author, post_id, text, payload, attachments, labels, mentions, reply_to, repost_of,
        is_repost, deleted, restorable, placeholder, edited, arrival, audience, feeds, expire_ms
    )
), added AS (
    INSERT INTO fanfold.posts (
        position, author, post_id, text, payload, attachments, reply_to, repost_of, is_repost,
        deleted, restorable, placeholder, pulled, edit_time, labels, mentions, audience, feeds, expire_ms
    )
    SELECT position, author, post_id, coalesce(text, ''), coalesce(payload, ''), attachments::jsonb,
           reply_to, repost_of, is_repost IS true, deleted IS true, restorable IS true,
           placeholder IS true, author = ANY ($20::integer[]),
           timestamptz 'epoch' + edited / 1000 * interval '1 millisecond',
           labels::jsonb, mentions::jsonb, coalesce(audience, 1), feeds::integer[], expire_ms
    FROM batch ORDER BY position
    RETURNING position, author, reply_to, repost_of, is_repost, deleted, pulled, answers, root, feeds
), grouped AS (
    INSERT INTO fanfold.group_posts (feed, pulled, post, deleted)
    SELECT feed, feed = ANY ($20), position, deleted FROM added, unnest(feeds) AS feed WHERE feeds IS NOT NULL
    RETURNING feed, pulled
), late AS (
    INSERT INTO fanfold.arrivals (post, arrival) SELECT position, arrival FROM batch WHERE arrival <> 0
), counted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
    SELECT post, counter, 1, author FROM added, fanfold.counted_in(reply_to, repost_of, is_repost)
    WHERE NOT deleted AND coalesce(reply_to, repost_of) IS NOT NULL
    RETURNING post
)
SELECT ARRAY(SELECT (position, answers, coalesce(root, 0)) FROM added WHERE reply_to IS NOT NULL),
       ARRAY(SELECT DISTINCT post FROM counted),
       -- Last, since the pull set's lock comes after those of users and posts.
       (SELECT count(fanfold.join_pull_set(author)) FROM (
           SELECT author FROM added WHERE pulled UNION SELECT feed FROM grouped WHERE pulled
       ) AS stars)

-- name: at_positions
-- The subquery hides the array from the planner. It would otherwise plan each call anew, which costs
-- five times as much as reading one post.
SELECT post.position, post.post_id, post.author, user_id, text, payload, attachments, pulled,
       post.deleted OR is_over AS deleted, private, is_repost, counts, revision, edit_time,
       post.features, restorable AND NOT is_over AS restorable, answers, post.root, expire_ms,
       CASE WHEN (SELECT true FROM fanfold.moderations LIMIT 1) THEN ARRAY(
           SELECT (kind, fanfold.moderation_code(state, decision.expire_ms)) FROM fanfold.moderations AS decision
           WHERE subject = ANY (ARRAY[post.post_id, user_id]) AND state + 0 > 1
             AND subject = CASE kind WHEN 'user' THEN user_id ELSE post.post_id END
       ) END AS moderation,
       closed_by IS NOT NULL AS author_only, thread.root_author,
       thread.root_author <> 0 AND (SELECT private FROM fanfold.users WHERE number = thread.root_author)
           AS root_is_private,
       labels, mentions, feeds IS NOT NULL AS has_been_in_a_group,
       CASE WHEN NOT fanfold.is_plain(audience, feeds, mentions) THEN fanfold.readers_of(post.position) END
           AS readers,
       -- A thread that an import has closed has another `root_author`, and its own readers do not count.
       (SELECT fanfold.readers_of(top.position) FROM fanfold.posts AS top
        WHERE top.position = post.root AND top.author = coalesce(nullif(thread.root_author, 0), post.author)
          AND NOT (fanfold.is_plain(top.audience, top.feeds, top.mentions)
                   AND fanfold.is_plain(post.audience, post.feeds, post.mentions))) AS thread_readers,
       (SELECT arrival FROM fanfold.arrivals WHERE arrivals.post = post.position) AS arrival,
       (SELECT (position, post_id, author) FROM fanfold.posts WHERE position = post.reply_to)
           AS reply_to,
       (SELECT (position, post_id, author) FROM fanfold.posts WHERE position = post.repost_of)
           AS repost_of
FROM fanfold.posts AS post, LATERAL (
    SELECT user_id, private, deleted OR coalesce(post.expire_ms <= (SELECT fanfold.wall_ms()), false) AS is_over
    FROM fanfold.users WHERE number = post.author LIMIT 1
) AS writer, fanfold.thread_under(post.closed_by, post.root, post.root_author) AS thread
WHERE post.position = ANY ((SELECT $1::bigint[])::bigint[])

-- name: in_threads_of
SELECT ARRAY(
    SELECT position FROM fanfold.posts
    WHERE root_author = $1 AND root_author <> 0 AND NOT deleted AND position + 0 < $2
    ORDER BY position + 0 DESC LIMIT $3
)

-- name: positions_of
SELECT post_id, position FROM fanfold.posts
WHERE post_id = ANY ((SELECT $1::text[])::text[]) AND NOT placeholder

-- name: lock
SELECT ARRAY(
    SELECT position FROM fanfold.posts WHERE post_id = ANY ($1::text[]) AND NOT placeholder
    ORDER BY position + 0 FOR NO KEY UPDATE
)

-- name: subjects
-- A repost is visible only if both it and its original are.
SELECT asked, reader.number, post.position, post.post_id, post.author,
       post.author <> reader.number AND (
           private OR post.audience <> 1 OR (SELECT audience <> 1 FROM fanfold.posts WHERE position = post.root)
       ) IS true,
       reader.number = 0 OR (
    SELECT bool_and(NOT (judged.deleted OR owner.deleted) AND coalesce(judged.expire_ms > (SELECT fanfold.wall_ms()), true)
    AND CASE WHEN (SELECT true FROM fanfold.moderations LIMIT 1) THEN (
        SELECT true FROM fanfold.moderated
        WHERE subject = ANY (ARRAY[judged.post_id, owner.user_id]) AND (state = 3 OR owner.number <> reader.number)
          AND subject = CASE kind WHEN 'user' THEN owner.user_id WHEN 'post' THEN judged.post_id END
        LIMIT 1
    ) END IS NULL AND (
        owner.number = reader.number OR NOT EXISTS (
            SELECT FROM fanfold.hidden
            WHERE hidden.reader = reader.number AND code % 2 = 1 AND hidden.author = ANY (ARRAY[
                judged.author, judged.answers, thread.root_author,
                (SELECT author FROM fanfold.posts WHERE position = judged.repost_of)
            ])
        ) AND CASE
            WHEN judged.audience = 1 AND NOT owner.private THEN true
            ELSE fanfold.admits(judged.position, reader.number)
        END AND CASE
            WHEN judged.root IS NULL AND thread.root_author = 0 THEN true
            WHEN coalesce(nullif(thread.root_author, 0), judged.author)
                 = (SELECT author FROM fanfold.posts WHERE position = judged.root)
                THEN fanfold.admits(judged.root, reader.number)
            -- An import has closed the thread, by giving it to a private account.
            ELSE NOT EXISTS (SELECT FROM fanfold.users WHERE number = thread.root_author AND private)
        END
    ))
    FROM fanfold.posts AS judged, LATERAL (
        SELECT number, user_id, deleted, private FROM fanfold.users WHERE number = judged.author LIMIT 1
    ) AS owner, fanfold.thread_under(judged.closed_by, judged.root, judged.root_author) AS thread
    WHERE judged.position IN (named.position, post.position)
), CASE WHEN post.author = reader.number THEN EXISTS (
    SELECT FROM fanfold.posts WHERE position = coalesce(post.root, post.position)
       AND CASE WHEN audience = 3 THEN NOT fanfold.admits(position, reader.number) END
) ELSE false END
FROM unnest($1::text[], $2::integer[]) AS reader (asked, number), LATERAL (
    SELECT position, CASE WHEN is_repost THEN repost_of ELSE position END AS subject
    FROM fanfold.posts WHERE post_id = asked AND NOT placeholder LIMIT 1
) AS named, LATERAL (
    SELECT position, post_id, author, audience, root FROM fanfold.posts WHERE position = named.subject LIMIT 1
) AS post, LATERAL (
    SELECT private FROM fanfold.users WHERE number = post.author LIMIT 1
) AS writer

-- name: admits
SELECT fanfold.admits($1, $2)

-- name: set_contents
UPDATE fanfold.posts
SET text = new_text, payload = new_payload, attachments = new_attachments::jsonb, revision = revision + 1,
    labels = new_labels::jsonb, mentions = new_mentions::jsonb,
    edit_time = CASE WHEN $8 THEN date_trunc('milliseconds', clock_timestamp())
                     ELSE timestamptz 'epoch' + edited / 1000 * interval '1 millisecond' END
FROM unnest($1::bigint[], $2::text[], $3::bytea[], $4::text[], $5::text[], $6::text[], $7::bigint[])
     AS batch (post, new_text, new_payload, new_attachments, new_labels, new_mentions, edited)
WHERE position = ANY ($1) AND position = post

-- name: set_attachments
UPDATE fanfold.posts SET attachments = $2, revision = revision + 1 WHERE position = $1

-- name: restore
WITH restored AS (
    UPDATE fanfold.posts
    SET deleted = false, restorable = false, text = $2, payload = $3, attachments = $4,
        labels = $5, mentions = $6, revision = revision + 1, edit_time = NULL
    WHERE position = $1
    RETURNING author, reply_to, repost_of, is_repost
)
INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
SELECT post, counter, 1, author FROM restored, fanfold.counted_in(reply_to, repost_of, is_repost)

-- name: delete
-- Those in $2 may be restored.
WITH made_final AS (
    UPDATE fanfold.posts SET restorable = false
    WHERE position = ANY ($1::bigint[]) AND restorable AND position <> ALL ($2::bigint[])
), gone AS (
    UPDATE fanfold.posts SET deleted = true, restorable = position = ANY ($2), text = '', payload = '',
        attachments = NULL, labels = NULL, mentions = NULL, features = NULL
    WHERE position = ANY ($1) AND deleted IS NOT true
    RETURNING position, author, reply_to, repost_of, is_repost
), uncounted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
    SELECT post, counter, -1, author FROM gone, fanfold.counted_in(reply_to, repost_of, is_repost)
    RETURNING post
)
SELECT ARRAY(SELECT position FROM gone), ARRAY(SELECT DISTINCT post FROM uncounted)

-- name: leave_groups
WITH batch AS (
    SELECT * FROM unnest($1::integer[], $2::bigint[]) AS batch (left_feed, left_post)
), unlisted AS (
    DELETE FROM fanfold.group_posts USING batch
    WHERE feed = left_feed AND post = left_post
)
UPDATE fanfold.posts SET revision = revision + 1, feeds = ARRAY(
    SELECT feed FROM unnest(feeds) WITH ORDINALITY AS kept (feed, place)
    WHERE (feed, position) NOT IN (SELECT * FROM batch) ORDER BY place
)
WHERE position = ANY ($2)

-- name: in_group
SELECT ARRAY(SELECT post FROM fanfold.group_posts WHERE feed = $1 AND post < $2 ORDER BY post DESC LIMIT $3)

-- name: with_posts_below
SELECT fanfold.with_posts_below($1::bigint[])

-- name: as_imported
WITH shown AS (
    SELECT position, author, pulled, reply_to, feeds FROM fanfold.posts
    WHERE position = ANY ($1::bigint[]) AND deleted IS NOT true
), groups AS (
    SELECT DISTINCT number, EXISTS (
        SELECT FROM fanfold.group_posts WHERE feed = number AND pulled AND post = position
    ) AS pulled
    FROM shown, unnest(feeds) AS number WHERE feeds IS NOT NULL
), sources AS (
    SELECT author, pulled FROM shown UNION SELECT * FROM groups
)
SELECT ARRAY(SELECT author FROM sources WHERE NOT pulled ORDER BY author),
       ARRAY(SELECT author FROM sources WHERE pulled),
       ARRAY(SELECT user_id FROM fanfold.users WHERE number = ANY (ARRAY(SELECT DISTINCT author FROM shown))),
       ARRAY(SELECT DISTINCT reply_to FROM shown WHERE reply_to IS NOT NULL),
       ARRAY(SELECT feed_id FROM fanfold.named_feeds WHERE number = ANY (ARRAY(SELECT number FROM groups)))

-- name: latest_counts
SELECT position, (
    SELECT coalesce(jsonb_object_agg(counter, total), '{}') FROM (
        SELECT counter, sum(amount) AS total FROM (
            SELECT key, value::bigint FROM jsonb_each_text(counts)
            UNION ALL
            (SELECT counter, delta FROM fanfold.count_deltas WHERE post = position LIMIT $2)
        ) AS amounts (counter, amount) GROUP BY counter
    ) AS totals WHERE total > 0
)
FROM fanfold.posts WHERE position = ANY ((SELECT $1::bigint[])::bigint[]) AND deleted IS NOT true

-- name: adopt_moderations
WITH adopted AS (
    UPDATE fanfold.moderations SET (account, reason) = (
        SELECT author, CASE
            WHEN deleted AND NOT restorable OR (SELECT deleted FROM fanfold.users WHERE number = author) THEN ''
            ELSE reason
        END
        FROM fanfold.posts WHERE post_id = subject
    )
    WHERE subject = ANY ($1::text[]) AND kind <> 'user' RETURNING account
)
SELECT ARRAY(SELECT DISTINCT (SELECT user_id FROM fanfold.users WHERE number = account) FROM adopted)

-- name: is_hidden_from_author
SELECT EXISTS (
    SELECT FROM fanfold.moderated
    WHERE subject = ANY (ARRAY[$1::text, $2::text]) AND state = 3
      AND subject = CASE kind WHEN 'post' THEN $1 WHEN 'user' THEN $2 END
)

-- name: set_expiry
UPDATE fanfold.posts SET expire_ms = $2, revision = revision + 1 WHERE position = $1

-- name: raise_revisions
UPDATE fanfold.posts SET revision = revision + 1 WHERE post_id = ANY ($1::text[]) AND NOT placeholder

-- name: expired
-- With those that a versioned write has deleted, since they can now never come back.
SELECT ARRAY(
    SELECT post_id FROM fanfold.posts WHERE expire_ms <= (SELECT fanfold.wall_ms()) AND (restorable OR NOT deleted)
    ORDER BY expire_ms LIMIT $1
)

-- name: lock_positions
-- In one order, so that two transactions cannot deadlock.
SELECT count(*) FROM (
    SELECT FROM fanfold.posts WHERE position = ANY ($1::bigint[]) ORDER BY position FOR NO KEY UPDATE
) AS locked

-- name: compact_counts
WITH taken AS (
    DELETE FROM fanfold.count_deltas WHERE post = ANY ($1::bigint[]) RETURNING *
), clock (now_ms) AS MATERIALIZED (
    -- Read once. A joined subquery can run again for each row, and so give one post two times.
    SELECT fanfold.wall_ms()
), people AS MATERIALIZED (
    SELECT post, actor, counter, made_ms, old_counter, old_ms
    FROM (SELECT DISTINCT post, actor FROM taken) AS named
    CROSS JOIN fanfold.engagement_of(post, actor)
    LEFT JOIN LATERAL (
        SELECT counter, made_ms FROM fanfold.engagements WHERE (post, actor) = (named.post, named.actor) LIMIT 1
    ) AS old (old_counter, old_ms) ON true
), moved AS (
    INSERT INTO fanfold.engagements (post, actor, counter, made_ms)
    SELECT post, actor, counter, made_ms FROM people
    WHERE counter <> coalesce(old_counter, '') OR made_ms <> old_ms
    ON CONFLICT (post, actor) DO UPDATE SET counter = excluded.counter, made_ms = excluded.made_ms
), warmed AS (
    INSERT INTO fanfold.popularity AS stored (post, heat, heat_ms)
    SELECT * FROM (
        SELECT post, sum(fanfold.heat_of(counter, made_ms, now_ms) - fanfold.heat_of(old_counter, old_ms, now_ms))
                   AS heat, now_ms
        FROM people, clock GROUP BY post, now_ms
    ) AS change
    -- Less than this is from long ago, as most of an import is.
    WHERE abs(heat) > 1e-12
    ON CONFLICT (post) DO UPDATE SET heat_ms = excluded.heat_ms,
        heat = greatest(0, fanfold.cooled(stored.heat, excluded.heat_ms - stored.heat_ms) + excluded.heat)
), gone AS (
    DELETE FROM fanfold.engagements WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.engagements WHERE (post, actor) = (people.post, people.actor))
        FROM people WHERE counter IS NULL AND old_counter IS NOT NULL
    ))
), sums AS (
    SELECT post, counter, sum(delta) AS delta
    FROM (
        SELECT post, counter, delta FROM taken
        UNION ALL
        SELECT post, counter, 1 FROM people
        UNION ALL
        SELECT post, old_counter, -1 FROM people
    ) AS deltas
    WHERE counter IS NOT NULL GROUP BY post, counter
)
UPDATE fanfold.posts
SET revision = revision + 1, counts = coalesce(counts, '{}') || (
    SELECT jsonb_object_agg(key, coalesce((counts ->> key)::bigint, 0) + value::bigint)
    FROM jsonb_each_text(deltas)
)
FROM (SELECT post, jsonb_object_agg(counter, delta) AS deltas FROM sums GROUP BY post) AS by_post
WHERE position = post AND position = ANY ($1)
