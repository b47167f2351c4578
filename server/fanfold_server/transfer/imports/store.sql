-- Each lookup is a scalar subquery, which is always one probe for each record. A join would be
-- planned from statistics that an import outgrows in seconds.

-- name: plan_for_growth
SET LOCAL enable_seqscan = off

-- name: numbers
-- Negative for a deleted user.
SELECT ARRAY(
    SELECT (SELECT CASE WHEN deleted THEN -number ELSE number END FROM fanfold.users WHERE user_id = asked)
    FROM unnest($1::text[]) WITH ORDINALITY AS batch (asked, ordinal) ORDER BY ordinal
)

-- name: lock_users
SELECT count(*) FROM (
    SELECT FROM fanfold.users WHERE number = ANY ($1::integer[]) ORDER BY number FOR NO KEY UPDATE
) AS locked

-- name: add_users
WITH added AS (
    INSERT INTO fanfold.users (user_id, private, deleted, erased)
    SELECT user_id, private, deleted, deleted
    FROM unnest($1::text[], $2::boolean[], $3::boolean[]) AS batch (user_id, private, deleted)
    ORDER BY user_id COLLATE "C"
    ON CONFLICT DO NOTHING RETURNING true
)
SELECT count(*) FROM added

-- name: stop_posting
-- Unlike the usual lock, this one holds up a user's new posts. It must not wait for a write that
-- names the user, since that write may hold another user whom this transaction has to lock.
SELECT ARRAY(SELECT number FROM fanfold.users WHERE number = ANY ($1::integer[]) FOR UPDATE SKIP LOCKED)

-- name: without_posts
SELECT ARRAY(
    SELECT number FROM unnest($1::integer[]) AS number
    WHERE (SELECT true FROM fanfold.posts WHERE author = number AND NOT deleted LIMIT 1) IS NULL AND (
        SELECT true FROM fanfold.posts
        WHERE root_author = number AND root_author <> 0 AND NOT deleted LIMIT 1
    ) IS NULL
)

-- name: flip_privacy
UPDATE fanfold.users SET private = NOT private WHERE number = ANY ($1::integer[])

-- name: blocked
SELECT ARRAY(
    SELECT ordinal - 1
    FROM unnest($1::integer[], $2::integer[]) WITH ORDINALITY AS batch (one, other, ordinal)
    WHERE (SELECT true FROM fanfold.hides LIMIT 1) AND coalesce(
        (SELECT true FROM fanfold.hides WHERE (owner, target, kind) = (one, other, 'block')),
        (SELECT true FROM fanfold.hides WHERE (owner, target, kind) = (other, one, 'block'))
    )
)

-- name: stored_follows
-- The uncorrelated subquery runs once, and spares the probes of a table that is empty.
SELECT one, other, requested, (extract(epoch FROM create_time) * 1e6)::bigint, affinity, close_friend
FROM unnest($1::integer[], $2::integer[]) AS batch (one, other), LATERAL (
    SELECT false, create_time, affinity, close_friend FROM fanfold.follows
    WHERE follower = one AND followee = other
    UNION ALL
    SELECT true, create_time, 0, false FROM fanfold.follow_requests
    WHERE follower = one AND followee = other AND (SELECT true FROM fanfold.follow_requests LIMIT 1)
    LIMIT 1
) AS stored (requested, create_time, affinity, close_friend)

-- name: set_follows
-- A microsecond a row keeps the batch's order as the order of the follows that have no time.
WITH batch AS MATERIALIZED (
    SELECT one, other, one_id, requested, affinity, close_friend, earned, coalesce(
        timestamptz 'epoch' + microseconds * interval '1 microsecond',
        statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
    ) AS began
    FROM unnest(
        $1::integer[], $2::integer[], $3::text[], $4::boolean[], $5::bigint[], $6::real[],
        $7::boolean[], $8::real[]
    ) WITH ORDINALITY AS given (
        one, other, one_id, requested, microseconds, affinity, close_friend, earned, ordinal
    )
), granted AS (
    DELETE FROM fanfold.follow_requests WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follow_requests WHERE follower = one AND followee = other)
        FROM batch WHERE NOT requested AND (SELECT true FROM fanfold.follow_requests LIMIT 1)
    ))
), ended AS (
    DELETE FROM fanfold.follows WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follows WHERE follower = one AND followee = other)
        FROM batch WHERE requested
    ))
), asked AS (
    INSERT INTO fanfold.follow_requests (follower, followee, create_time)
    SELECT one, other, began FROM batch WHERE requested
    ON CONFLICT (follower, followee) DO UPDATE SET create_time = excluded.create_time
)
INSERT INTO fanfold.follows (
    follower, followee, follower_id, create_time, affinity, close_friend, earned, earn_time
)
SELECT one, other, one_id, began, affinity, close_friend, nullif(earned, 0),
       CASE WHEN earned > 0 THEN now() END
FROM batch WHERE NOT requested ORDER BY one, other
ON CONFLICT (follower, followee) DO UPDATE
SET create_time = excluded.create_time, affinity = excluded.affinity, close_friend = excluded.close_friend

-- name: stored_hides
SELECT one, other FROM unnest($1::integer[], $2::integer[]) AS batch (one, other)
WHERE (SELECT true FROM fanfold.hides WHERE (owner, target, kind) = (one, other, $3))

-- name: hides
WITH added AS (
    INSERT INTO fanfold.hides (owner, target, kind, create_time)
    SELECT one, other, $4, coalesce(
        timestamptz 'epoch' + microseconds * interval '1 microsecond',
        statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
    )
    FROM unnest($1::integer[], $2::integer[], $3::bigint[])
         WITH ORDINALITY AS batch (one, other, microseconds, ordinal)
    ORDER BY one, other
    ON CONFLICT DO NOTHING RETURNING owner, target, kind
), parted AS MATERIALIZED (
    SELECT one, other FROM added, LATERAL (VALUES (owner, target), (target, owner)) AS ways (one, other)
    WHERE kind = 'block'
), unfollowed AS (
    DELETE FROM fanfold.follows WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follows WHERE follower = one AND followee = other) FROM parted
    ))
), withdrawn AS (
    DELETE FROM fanfold.follow_requests WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follow_requests WHERE follower = one AND followee = other)
        FROM parted
    ))
)
SELECT count(*) FROM added

-- name: stored_reactions
SELECT who, what, kind FROM unnest($1::integer[], $2::bigint[]) AS batch (who, what), LATERAL (
    SELECT kind FROM fanfold.reactions WHERE actor = who AND post = what LIMIT 1
) AS stored

-- name: reactions
WITH added AS (
    INSERT INTO fanfold.reactions (actor, post, kind, create_time)
    SELECT actor, post, kind,
           coalesce(timestamptz 'epoch' + microseconds * interval '1 microsecond', statement_timestamp())
    FROM unnest($1::integer[], $2::bigint[], $3::text[], $4::bigint[])
         AS batch (actor, post, kind, microseconds)
    ORDER BY actor, post
    RETURNING post, kind, actor
)
INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
SELECT post, 'reaction:' || kind, 1, actor FROM added

-- name: left_to_later_jobs
SELECT ARRAY(
    SELECT DISTINCT jsonb_array_elements(subject -> 'pushed_by')::integer FROM (
        SELECT subject FROM fanfold.jobs
        WHERE state = 'pending' AND lane = 'import' AND kind = 'imported_posts' AND attempts = 0
          AND position + 0 > $1
        ORDER BY position + 0 LIMIT $2
    ) AS later
)

-- name: following_any
SELECT ARRAY(
    SELECT user_id FROM fanfold.users WHERE user_id = ANY ($1::text[]) AND (
        SELECT true FROM fanfold.follows WHERE follower = number AND followee + 0 = ANY ($2::integer[])
        LIMIT 1
    )
)
