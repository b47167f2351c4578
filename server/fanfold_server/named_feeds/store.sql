-- name: owned_counts
SELECT who, (
    SELECT count(*) FROM (
        SELECT FROM fanfold.feeds WHERE owner = who AND owner <> 0
           AND NOT (SELECT deleted FROM fanfold.users WHERE users.number = feeds.number)
        LIMIT $2
    ) AS some_feeds
)
FROM unnest($1::integer[]) AS who

-- name: save
WITH batch AS (
    SELECT * FROM unnest(
        $1::integer[], $2::integer[], $3::text[], $4::boolean[], $5::text[], $6::bytea[], $7::timestamptz[]
    ) WITH ORDINALITY AS batch (which, new_owner, new_kind, is_private, policy, new_payload, created, ordinal)
), accounts AS (
    UPDATE fanfold.users SET private = is_private FROM batch
    WHERE number = ANY ($1) AND number = which AND private <> is_private
)
UPDATE fanfold.feeds
SET owner = new_owner, kind = new_kind, post_policy = policy, payload = new_payload,
    create_time = coalesce(created, statement_timestamp() + (ordinal - 1) * interval '1 microsecond')
FROM batch WHERE number = ANY ($1) AND number = which

-- name: asked_early
SELECT ARRAY(
    SELECT feed FROM unnest($1::integer[]) AS feed
    WHERE (SELECT true FROM fanfold.follow_changes WHERE followee = feed LIMIT 1)
)

-- name: of_user
SELECT * FROM fanfold.named_feeds WHERE kind IS NOT NULL AND NOT deleted AND number = ANY (ARRAY(
    SELECT number FROM fanfold.feeds WHERE owner = $1 AND owner <> 0
    UNION
    SELECT followee FROM fanfold.follows WHERE follower = $1
))

-- name: readable
SELECT viewer, EXISTS (SELECT FROM fanfold.follows WHERE follower = viewer AND followee = $1),
       EXISTS (SELECT FROM fanfold.follow_requests WHERE follower = viewer AND followee = $1),
       EXISTS (SELECT FROM fanfold.named_feeds AS feed WHERE number = $1 AND fanfold.may_read(feed, viewer))
FROM coalesce((SELECT number FROM fanfold.users WHERE user_id = $2 AND NOT deleted), 0) AS viewer

-- name: owned
-- $5 is the viewer, or null for the app.
SELECT create_time, number, feed.* FROM fanfold.named_feeds AS feed
WHERE owner = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted) AND owner <> 0
  AND (create_time, number) < ($2, $3) AND NOT deleted AND kind = coalesce($6, kind)
  AND ($5::integer IS NULL OR fanfold.may_read(feed, $5))
ORDER BY feed.create_time DESC, feed.number DESC LIMIT $4

-- name: followed
SELECT follows.create_time, followee, feed.* FROM fanfold.follows JOIN fanfold.named_feeds AS feed ON number = followee
WHERE follower = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
  AND (follows.create_time, followee) < ($2, $3) AND NOT deleted AND kind = coalesce($6, kind)
  AND ($5::integer IS NULL OR fanfold.may_read(feed, $5))
ORDER BY follows.create_time DESC, followee DESC LIMIT $4
