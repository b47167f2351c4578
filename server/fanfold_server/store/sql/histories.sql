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

-- name: asked_from
SELECT number, user_id, private, deleted, erased,
       ARRAY(SELECT (version, kind, value) FROM fanfold.follow_changes
             WHERE follower = number AND followee = $1)
FROM fanfold.users
WHERE NOT deleted AND number = ANY (ARRAY(
    SELECT follower FROM fanfold.follow_changes WHERE followee = $1 AND kind = 'ask' AND version >= $2
))

-- name: of_privacy
SELECT version, private FROM fanfold.privacy_changes WHERE account = $1 ORDER BY version

-- name: add_privacy
INSERT INTO fanfold.privacy_changes (account, version, private) VALUES ($1, $2, $3)
