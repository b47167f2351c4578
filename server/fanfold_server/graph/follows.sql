-- name: of_pairs
-- In the index's order, so that each probe finds its pages where the last one left them. Each
-- uncorrelated subquery runs once, and spares the probes of a table that is empty.
WITH batch AS MATERIALIZED (
    SELECT * FROM unnest($1::integer[], $2::integer[]) AS batch (one, other) ORDER BY one, other
)
SELECT one, other, '', requested, (extract(epoch FROM create_time) * 1e6)::bigint, affinity, close_friend,
       hide_reposts
FROM batch, LATERAL (
    SELECT false, create_time, affinity, close_friend, hide_reposts FROM fanfold.follows
    WHERE follower = one AND followee = other
    UNION ALL
    SELECT true, create_time, 0, false, false FROM fanfold.follow_requests
    WHERE follower = one AND followee = other AND (SELECT true FROM fanfold.follow_requests LIMIT 1)
    LIMIT 1
) AS stored (requested, create_time, affinity, close_friend, hide_reposts)
UNION ALL
SELECT owner, target, kind, NULL, (extract(epoch FROM expire_time) * 1e6)::bigint, NULL, NULL, NULL
FROM batch, LATERAL (
    SELECT owner, target, kind, expire_time FROM fanfold.hides WHERE owner = one AND target = other
    UNION ALL
    SELECT owner, target, kind, expire_time FROM fanfold.hides WHERE owner = other AND target = one
    OFFSET 0
) AS stored
WHERE (SELECT true FROM fanfold.hides LIMIT 1)

-- name: counts
SELECT who, (
    SELECT count(*) FROM (
        (SELECT FROM fanfold.follows WHERE follower = who ORDER BY followee LIMIT $2)
        UNION ALL
        (SELECT FROM fanfold.follow_requests WHERE follower = who ORDER BY followee LIMIT $2)
    ) AS some_follows
) AS follows
FROM unnest($1::integer[]) AS who

-- name: insert
-- A microsecond a row keeps the batch's order as the order of the follows that have no time.
WITH batch AS MATERIALIZED (
    SELECT one, other, one_id, requested, affinity, close_friend, hide_reposts, earned, coalesce(
        timestamptz 'epoch' + microseconds * interval '1 microsecond',
        statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
    ) AS began
    FROM unnest(
        $1::integer[], $2::integer[], $3::text[], $4::boolean[], $5::bigint[], $6::real[],
        $7::boolean[], $8::boolean[], $9::real[]
    ) WITH ORDINALITY AS given (
        one, other, one_id, requested, microseconds, affinity, close_friend, hide_reposts, earned, ordinal
    )
), asked AS (
    INSERT INTO fanfold.follow_requests (follower, followee, create_time)
    SELECT one, other, began FROM batch WHERE requested
)
INSERT INTO fanfold.follows (
    follower, followee, follower_id, create_time, affinity, close_friend, hide_reposts, earned, earn_time
)
SELECT one, other, one_id, began, coalesce(affinity, 0), close_friend IS true, hide_reposts IS true,
       nullif(earned, 0), CASE WHEN earned > 0 THEN now() END
FROM batch WHERE requested IS NOT true ORDER BY one, other

-- name: update
WITH batch AS MATERIALIZED (
    SELECT timestamptz 'epoch' + microseconds * interval '1 microsecond' AS began, new_affinity, is_close_friend,
           hides_reposts,
           (SELECT ctid FROM fanfold.follows WHERE follower = one AND followee = other) AS follow,
           (SELECT ctid FROM fanfold.follow_requests WHERE follower = one AND followee = other) AS request
    FROM unnest($1::integer[], $2::integer[], $3::bigint[], $4::real[], $5::boolean[], $6::boolean[])
         AS given (one, other, microseconds, new_affinity, is_close_friend, hides_reposts)
), requests AS (
    UPDATE fanfold.follow_requests SET create_time = began FROM batch WHERE ctid = request
)
UPDATE fanfold.follows
SET create_time = began, affinity = new_affinity, close_friend = is_close_friend, hide_reposts = hides_reposts
FROM batch WHERE ctid = follow

-- name: delete
WITH batch AS MATERIALIZED (
    SELECT * FROM unnest($1::integer[], $2::integer[]) AS batch (one, other)
), withdrawn AS (
    DELETE FROM fanfold.follow_requests WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follow_requests WHERE follower = one AND followee = other)
        FROM batch
    ))
)
DELETE FROM fanfold.follows WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM fanfold.follows WHERE follower = one AND followee = other FOR UPDATE)
    FROM batch
))

-- name: following
WITH reader AS (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted),
timed AS (
    SELECT target, expire_time FROM fanfold.hides WHERE owner = (SELECT number FROM reader) AND expire_time > now()
), keywords AS (
    SELECT keyword, expire_time FROM fanfold.muted_keywords
    WHERE owner = (SELECT number FROM reader) AND coalesce(expire_time > now(), true)
)
SELECT coalesce((SELECT number FROM reader), 0),
       coalesce(array_agg(followee ORDER BY followee), '{}'),
       coalesce(array_agg(followee ORDER BY
           close_friend DESC, affinity + fanfold.decayed(earned, earn_time, $2) DESC,
           create_time DESC, followee
       ) FILTER (WHERE EXISTS (SELECT FROM fanfold.pull_set WHERE author = followee)), '{}'),
       (SELECT coalesce(max(ordinal), 0) FROM fanfold.pull_set),
       ARRAY(SELECT code FROM fanfold.hidden WHERE reader = (SELECT number FROM reader) LIMIT $3),
       coalesce(array_agg(followee ORDER BY followee) FILTER (WHERE hide_reposts), '{}'),
       ARRAY(SELECT keyword FROM keywords),
       -- A feed that is not created yet may turn out to be a group.
       EXISTS (
           SELECT FROM fanfold.feeds WHERE number = ANY (array_agg(followee)) AND coalesce(kind, 'group') = 'group'
       ),
       coalesce(bool_or(followee IN (SELECT target FROM timed)), false),
       ceil(1000 * extract(epoch FROM least(
           (SELECT min(expire_time) FROM timed), (SELECT min(expire_time) FROM keywords)
       ) - now()))::bigint,
       ARRAY(SELECT followee FROM fanfold.follow_requests WHERE follower = (SELECT number FROM reader) ORDER BY followee)
FROM fanfold.follows WHERE follower = (SELECT number FROM reader)

-- name: relationship
WITH pair (one, other) AS (
    SELECT (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted),
           (SELECT number FROM fanfold.users WHERE user_id = $2 AND NOT deleted)
)
SELECT follower IS NOT NULL,
       EXISTS (SELECT FROM fanfold.follow_requests WHERE follower = one AND followee = other),
       EXISTS (SELECT FROM fanfold.follows WHERE follower = other AND followee = one),
       EXISTS (SELECT FROM fanfold.follow_requests WHERE follower = other AND followee = one),
       EXISTS (SELECT FROM fanfold.hides WHERE (owner, target, kind) = (one, other, 'block')),
       EXISTS (SELECT FROM fanfold.hides WHERE (owner, target, kind) = (other, one, 'block')),
       EXISTS (SELECT FROM fanfold.hides WHERE (owner, target, kind) = (one, other, 'mute')
               AND coalesce(expire_time > now(), true)),
       coalesce(affinity, 0) + fanfold.decayed(earned, earn_time, $3), coalesce(close_friend, false),
       coalesce(hide_reposts, false)
FROM pair LEFT JOIN fanfold.follows ON follower = one AND followee = other
