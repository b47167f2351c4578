-- name: create
-- Posting is the busiest write, so it is one statement: the position, the request ID, the route,
-- the post and its job. Counting followers, with a bound, needs no counter row to contend on.
WITH writer AS MATERIALIZED (
    SELECT number FROM fanfold.users WHERE user_id = $1 AND ($14 OR NOT deleted) FOR KEY SHARE
), write AS MATERIALIZED (
    SELECT number AS author, fanfold.next_position() AS position, threshold, (
        SELECT count(*) FROM (
            SELECT FROM fanfold.follows WHERE followee = number ORDER BY create_time LIMIT threshold
        ) AS some_followers
    ) AS followers
    FROM writer, (
        SELECT least(coalesce(celebrity_threshold, $5), relief_threshold) AS threshold
        FROM fanfold.flags LIMIT 1
    ) AS flags
), request AS (
    INSERT INTO fanfold.requests (position, actor, request_id, fingerprint, outcome)
    SELECT position, author, $3, $4, CASE WHEN $13::bigint < position THEN $13::text END
    FROM write WHERE $3 <> ''
    ON CONFLICT DO NOTHING
    RETURNING true
), post AS (
    INSERT INTO fanfold.posts (
        position, author, pulled, post_id, text, payload, attachments,
        reply_to, repost_of, is_repost, deleted, restorable
    )
    SELECT least($13, position), author, followers >= threshold, $2, $7, $8, $9,
           $10, $11, $12, $14, $14
    FROM write WHERE $3 = '' OR EXISTS (SELECT FROM request)
    RETURNING position, author, pulled, answers
), late AS (
    INSERT INTO fanfold.arrivals (post, arrival)
    SELECT post.position, write.position FROM post, write WHERE post.position < write.position
    RETURNING arrival
), job AS (
    INSERT INTO fanfold.jobs (position, lane, kind, subject)
    SELECT write.position, CASE WHEN pulled OR followers <= $6 THEN 'small' ELSE 'large' END,
           'post', jsonb_build_object('position', post.position)
    FROM post, write
)
SELECT write.author, post.position, post.pulled, post.answers, (SELECT arrival FROM late) AS arrival,
       CASE WHEN post.pulled THEN fanfold.join_pull_set(post.author) END
FROM write LEFT JOIN post ON true

-- name: count_in
INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
SELECT post, counter, 1, $4::integer FROM fanfold.counted_in($1, $2, $3)

-- name: at_positions
SELECT post.position, post.post_id, post.author, user_id, text, payload, attachments, pulled,
       post.deleted OR writer.deleted AS deleted, private, is_repost, counts, revision, edit_time,
       post.features, restorable AND NOT writer.deleted AS restorable, answers,
       closed_by IS NOT NULL AS author_only, thread.root_author,
       thread.root_author <> 0 AND (SELECT private FROM fanfold.users WHERE number = thread.root_author)
           AS root_is_private,
       (SELECT arrival FROM fanfold.arrivals WHERE arrivals.post = post.position) AS arrival,
       (SELECT (position, post_id, author) FROM fanfold.posts WHERE position = post.reply_to)
           AS reply_to,
       (SELECT (position, post_id, author) FROM fanfold.posts WHERE position = post.repost_of)
           AS repost_of
FROM fanfold.posts AS post, LATERAL (
    SELECT user_id, private, deleted FROM fanfold.users WHERE number = post.author LIMIT 1
) AS writer, fanfold.thread_under(post.closed_by, post.root, post.root_author) AS thread
WHERE post.position = ANY ($1::bigint[])

-- name: late_since
-- Past the limit, the lowest position is not known.
SELECT max(arrival), CASE WHEN count(*) < $3 THEN min(post) FILTER (WHERE post >= arrival - $2) ELSE 0 END
FROM (SELECT post, arrival FROM fanfold.arrivals WHERE arrival >= $1 ORDER BY arrival DESC LIMIT $3) AS newest

-- name: in_threads_of
SELECT ARRAY(
    SELECT position FROM fanfold.posts
    WHERE root_author = $1 AND root_author <> 0 AND NOT deleted AND position + 0 < $2
    ORDER BY position + 0 DESC LIMIT $3
)

-- name: position_of
SELECT position FROM fanfold.posts WHERE post_id = $1 AND NOT placeholder

-- name: lock
SELECT position FROM fanfold.posts WHERE post_id = $1 AND NOT placeholder FOR NO KEY UPDATE

-- name: subject
-- A repost is visible only if both it and its original are.
SELECT post.position, post.post_id, post.author, private AND post.author <> reader.number, (
    SELECT bool_and(NOT (judged.deleted OR owner.deleted) AND (
        owner.number = reader.number OR NOT EXISTS (
            SELECT FROM fanfold.hidden
            WHERE hidden.reader = reader.number AND code % 2 = 1 AND hidden.author = ANY (ARRAY[
                judged.author, judged.answers, thread.root_author,
                (SELECT author FROM fanfold.posts WHERE position = judged.repost_of)
            ])
        ) AND NOT EXISTS (
            SELECT FROM fanfold.users AS closed
            WHERE closed.number = ANY (ARRAY[judged.author, thread.root_author])
              AND closed.private AND closed.number <> reader.number AND NOT EXISTS (
                  SELECT FROM fanfold.follows WHERE follower = reader.number AND followee = closed.number
              )
        )
    ))
    FROM fanfold.posts AS judged, LATERAL (
        SELECT number, deleted FROM fanfold.users WHERE number = judged.author LIMIT 1
    ) AS owner, fanfold.thread_under(judged.closed_by, judged.root, judged.root_author) AS thread
    WHERE judged.position IN (named.position, post.position)
)
FROM (SELECT $2::integer) AS reader (number), fanfold.posts AS named
JOIN fanfold.posts AS post
    ON post.position = CASE WHEN named.is_repost THEN named.repost_of ELSE named.position END
JOIN fanfold.users AS writer ON writer.number = post.author
WHERE named.post_id = $1 AND NOT named.placeholder

-- name: repost_by
SELECT position FROM fanfold.posts WHERE repost_of = $2 AND author = $1 AND is_repost AND NOT deleted

-- name: edit
UPDATE fanfold.posts
SET text = $2, payload = $3, attachments = $4, revision = revision + 1,
    edit_time = date_trunc('milliseconds', clock_timestamp())
WHERE position = $1

-- name: restore
UPDATE fanfold.posts
SET deleted = false, restorable = false, text = $2, payload = $3, attachments = $4,
    revision = revision + 1, edit_time = NULL
WHERE position = $1

-- name: delete
WITH made_final AS (
    UPDATE fanfold.posts SET restorable = false
    WHERE position = ANY ($1::bigint[]) AND restorable AND NOT $2
), gone AS (
    UPDATE fanfold.posts SET deleted = true, restorable = $2, text = '', payload = '',
        attachments = NULL, features = NULL
    WHERE position = ANY ($1::bigint[]) AND NOT deleted
    RETURNING author, reply_to, repost_of, is_repost
), uncounted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
    SELECT post, counter, -1, author FROM gone, fanfold.counted_in(reply_to, repost_of, is_repost)
    RETURNING post
)
SELECT (SELECT count(*) FROM gone), ARRAY(SELECT DISTINCT post FROM uncounted)

-- name: lock_to_compact
-- In one order, so that two workers cannot deadlock.
SELECT FROM fanfold.posts
WHERE position = ANY ($1::bigint[]) ORDER BY position FOR NO KEY UPDATE

-- name: compact_counts
WITH taken AS (
    DELETE FROM fanfold.count_deltas WHERE post = ANY ($1::bigint[]) RETURNING *
), people AS MATERIALIZED (
    SELECT post, actor, (SELECT counter FROM fanfold.engagement_of(post, actor)) AS counter, (
        SELECT counter FROM fanfold.engagements WHERE (post, actor) = (named.post, named.actor)
    ) AS old_counter
    FROM (SELECT DISTINCT post, actor FROM taken) AS named
), moved AS (
    INSERT INTO fanfold.engagements (post, actor, counter)
    SELECT post, actor, counter FROM people WHERE counter <> coalesce(old_counter, '')
    ON CONFLICT (post, actor) DO UPDATE SET counter = excluded.counter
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
