-- The actor's row is locked, so that a read and the write after it cannot be split.

-- name: get
SELECT kind, create_time FROM fanfold.reactions WHERE actor = $1 AND post = $2

-- name: set
WITH counted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
    SELECT $2::bigint, 'reaction:' || kind, delta, $1::integer
    FROM (VALUES ($3::text, 1), ($4::text, -1)) AS changes (kind, delta) WHERE kind IS NOT NULL
), removed AS (
    DELETE FROM fanfold.reactions WHERE actor = $1 AND post = $2 AND $3 IS NULL
)
INSERT INTO fanfold.reactions (actor, post, kind) SELECT $1, $2, $3 WHERE $3 IS NOT NULL
ON CONFLICT (actor, post) DO UPDATE SET kind = $3

-- name: earn
-- What was done before a follow began earned nothing. A remainder under 1e-5 is rounding.
UPDATE fanfold.follows
SET earn_time = now(), earned = (
    SELECT CASE WHEN total < 1e-5 THEN 0 ELSE total END FROM (
        SELECT fanfold.decayed(earned, earn_time, $5) + fanfold.decayed($3, coalesce($4, now()), $5)
    ) AS sum (total)
)
WHERE follower = $1 AND followee = ANY ($2::integer[]) AND create_time <= coalesce($4::timestamptz, 'infinity')

-- name: newest
SELECT post, kind FROM fanfold.reactions
WHERE actor = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
ORDER BY post DESC LIMIT $2

-- name: among
SELECT post, kind FROM fanfold.reactions
WHERE actor = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
  AND post = ANY ($2::bigint[])
