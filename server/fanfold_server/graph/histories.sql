-- The followee's row is locked throughout.

-- name: of_follows
SELECT one, other, ARRAY(
    SELECT (version, kind, value) FROM fanfold.follow_changes WHERE follower = one AND followee = other
)
FROM unnest($1::integer[], $2::integer[]) AS batch (one, other)

-- name: clear_follows
DELETE FROM fanfold.follow_changes WHERE ctid = ANY (ARRAY(
    SELECT unnest(ARRAY(SELECT ctid FROM fanfold.follow_changes WHERE follower = one AND followee = other))
    FROM unnest($1::integer[], $2::integer[]) AS batch (one, other)
))

-- name: add_steps
INSERT INTO fanfold.follow_changes (follower, followee, version, kind, value)
SELECT * FROM unnest($1::integer[], $2::integer[], $3::bigint[], $4::text[], $5::real[])

-- name: askers
SELECT number, user_id FROM fanfold.users
WHERE NOT deleted AND number = ANY (ARRAY(
    SELECT follower FROM fanfold.follow_changes
    WHERE followee = $1 AND kind = 'ask' AND version BETWEEN $2 AND $3
))

-- name: of_privacy
SELECT number, ARRAY(
    SELECT (version, private) FROM fanfold.privacy_changes WHERE account = number ORDER BY version
)
FROM unnest($1::integer[]) AS number

-- name: add_privacy
INSERT INTO fanfold.privacy_changes (account, version, private)
SELECT * FROM unnest($1::integer[], $2::bigint[], $3::boolean[])
