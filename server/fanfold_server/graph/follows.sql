-- name: insert
WITH granted AS (DELETE FROM fanfold.follow_requests WHERE follower = $1 AND followee = $2)
INSERT INTO fanfold.follows (follower, followee, follower_id, create_time)
VALUES ($1, $2, $3, statement_timestamp())
ON CONFLICT DO NOTHING RETURNING true

-- name: delete
WITH withdrawn AS (DELETE FROM fanfold.follow_requests WHERE follower = $1 AND followee = $2)
DELETE FROM fanfold.follows WHERE follower = $1 AND followee = $2 RETURNING true

-- name: exists
SELECT true FROM fanfold.follows WHERE follower = $1 AND followee = $2

-- name: standing
SELECT CASE
    WHEN EXISTS (SELECT FROM fanfold.follows WHERE follower = $1 AND followee = $2) THEN 2
    WHEN EXISTS (SELECT FROM fanfold.follow_requests WHERE follower = $1 AND followee = $2) THEN 1
    ELSE 0
END

-- name: request
INSERT INTO fanfold.follow_requests (follower, followee) VALUES ($1, $2) ON CONFLICT DO NOTHING

-- name: drop_request
DELETE FROM fanfold.follow_requests WHERE follower = $1 AND followee = $2

-- name: update
UPDATE fanfold.follows
SET affinity = coalesce($3, affinity), close_friend = coalesce($4, close_friend)
WHERE follower = $1 AND followee = $2 RETURNING true

-- name: count_follows
SELECT count(*) FROM (
    (SELECT FROM fanfold.follows WHERE follower = $1 ORDER BY followee LIMIT $2)
    UNION ALL
    (SELECT FROM fanfold.follow_requests WHERE follower = $1 ORDER BY followee LIMIT $2)
) AS some_follows

-- name: following
WITH reader AS (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
SELECT coalesce((SELECT number FROM reader), 0),
       coalesce(array_agg(followee ORDER BY followee), '{}'),
       coalesce(array_agg(followee ORDER BY
           close_friend DESC, affinity + fanfold.decayed(earned, earn_time, $2) DESC,
           create_time DESC, followee
       ) FILTER (WHERE EXISTS (SELECT FROM fanfold.pull_set WHERE author = followee)), '{}'),
       (SELECT coalesce(max(ordinal), 0) FROM fanfold.pull_set),
       ARRAY(SELECT code FROM fanfold.hidden WHERE reader = (SELECT number FROM reader) LIMIT $3)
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
       EXISTS (SELECT FROM fanfold.hides WHERE (owner, target, kind) = (one, other, 'mute')),
       coalesce(affinity, 0) + fanfold.decayed(earned, earn_time, $3), coalesce(close_friend, false)
FROM pair LEFT JOIN fanfold.follows ON follower = one AND followee = other

-- name: follower_chunks
SELECT chunk.*
FROM unnest($1::integer[], $2::timestamptz[], $3::integer[])
     WITH ORDINALITY AS starts (author, after_time, after_follower, ordinal),
LATERAL (
    SELECT array_agg(follower_id), min(create_time), (array_agg(follower))[count(*)]
    FROM (
        SELECT follower_id, create_time, follower FROM fanfold.follows
        WHERE followee = author AND (create_time, follower) < (after_time, after_follower)
        ORDER BY create_time DESC, follower DESC LIMIT $4
    ) AS newest_first
) AS chunk
ORDER BY ordinal
