-- Each lookup is a scalar subquery, which is always one probe for each record. A join would be
-- planned from statistics that an import outgrows in seconds.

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
    ON CONFLICT DO NOTHING RETURNING user_id
)
SELECT ARRAY(SELECT user_id FROM added)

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

-- name: unused_feeds
SELECT ARRAY(
    SELECT number FROM unnest($1::integer[]) AS number
    WHERE (SELECT true FROM fanfold.group_posts WHERE feed = number LIMIT 1) IS NULL
      AND (SELECT true FROM fanfold.follows WHERE followee = number LIMIT 1) IS NULL
)

-- name: flip_privacy
UPDATE fanfold.users SET private = NOT private WHERE number = ANY ($1::integer[])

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

-- name: in_use
SELECT EXISTS (SELECT FROM fanfold.source_versions) OR EXISTS (SELECT FROM fanfold.follow_changes)
           OR EXISTS (SELECT FROM fanfold.privacy_changes),
       EXISTS (SELECT FROM fanfold.live_writes),
       EXISTS (SELECT FROM fanfold.import_restrictions WHERE import_id = $1),
       EXISTS (SELECT FROM fanfold.held_writes)
