-- Both users' rows are locked throughout.

-- name: of_follow
SELECT version, kind, value FROM fanfold.follow_changes WHERE follower = $1 AND followee = $2

-- name: store_follow
WITH steps AS (
    SELECT * FROM unnest($3::bigint[], $4::text[], $5::real[]) AS steps (version, kind, value)
), dropped AS (
    DELETE FROM fanfold.follow_changes
    WHERE follower = $1 AND followee = $2 AND (version, kind) NOT IN (SELECT version, kind FROM steps)
)
INSERT INTO fanfold.follow_changes AS stored (follower, followee, version, kind, value)
SELECT $1, $2, * FROM steps
ON CONFLICT (follower, followee, kind, version) DO UPDATE SET value = excluded.value
WHERE stored.value IS DISTINCT FROM excluded.value

-- name: asked_between
SELECT number, user_id, CASE
           WHEN (SELECT true FROM fanfold.follows WHERE follower = number AND followee = $1) THEN 2
           WHEN (SELECT true FROM fanfold.follow_requests WHERE follower = number AND followee = $1) THEN 1
           ELSE 0
       END,
       ARRAY(SELECT (version, kind, value) FROM fanfold.follow_changes
             WHERE follower = number AND followee = $1)
FROM fanfold.users
WHERE NOT deleted AND number = ANY (ARRAY(
    SELECT follower FROM fanfold.follow_changes
    WHERE followee = $1 AND kind = 'ask' AND version BETWEEN $2 AND $3
))

-- name: move_askers
-- Each had another standing before.
WITH moved AS (
    SELECT * FROM unnest($2::integer[], $3::text[], $4::integer[], $5::real[], $6::boolean[])
        AS moved (asker, asker_id, standing, affinity, close_friend)
), unfollowed AS (
    DELETE FROM fanfold.follows WHERE follower = ANY ($2) AND followee = $1
), withdrawn AS (
    DELETE FROM fanfold.follow_requests WHERE follower = ANY ($2) AND followee = $1
), requested AS (
    INSERT INTO fanfold.follow_requests (follower, followee) SELECT asker, $1 FROM moved WHERE standing = 1
)
INSERT INTO fanfold.follows (follower, followee, follower_id, create_time, affinity, close_friend)
SELECT asker, $1, asker_id, statement_timestamp(), coalesce(affinity, 0), coalesce(close_friend, false)
FROM moved WHERE standing = 2

-- name: of_privacy
SELECT version, private FROM fanfold.privacy_changes WHERE account = $1 ORDER BY version

-- name: add_privacy
INSERT INTO fanfold.privacy_changes (account, version, private) VALUES ($1, $2, $3)
