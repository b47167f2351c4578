-- Each step erases up to $2 rows of user $1, and returns a row for each.

-- name: claim
-- Every write that found the user alive holds a lock on their row. Imports use `put_off` instead.
SELECT FROM fanfold.users WHERE number = $1 FOR UPDATE NOWAIT

-- name: put_off
-- One lock for an import's whole batch: a lock on each of its users would write to all their rows.
SELECT pg_advisory_xact_lock_shared(x'46460004'::integer, 0)

-- name: wait_for_imports
SELECT pg_advisory_xact_lock(x'46460004'::integer, 0)

-- name: posts
SELECT position FROM fanfold.posts WHERE author = $1 AND NOT deleted LIMIT $2

-- name: reactions
WITH gone AS (
    DELETE FROM fanfold.reactions WHERE actor = $1 AND post = ANY (ARRAY(
        SELECT post FROM fanfold.reactions WHERE actor = $1 LIMIT $2 FOR UPDATE
    ))
    RETURNING post, kind
)
INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
SELECT post, 'reaction:' || kind, -1, $1 FROM gone
RETURNING post

-- name: impressions
DELETE FROM fanfold.impressions WHERE reader = $1 AND post = ANY (ARRAY(
    SELECT post FROM fanfold.impressions WHERE reader = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: muted_keywords
DELETE FROM fanfold.muted_keywords WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.muted_keywords WHERE owner = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: notifications
DELETE FROM fanfold.notifications WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.notifications WHERE recipient = $1 AND day >= 0 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: notification_groups
DELETE FROM fanfold.notification_groups WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.notification_groups WHERE recipient = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: read_marks
DELETE FROM fanfold.read_marks WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.read_marks WHERE reader = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: feeds
-- A group stays, for its members.
UPDATE fanfold.users SET deleted = true WHERE number = ANY (ARRAY(
    SELECT number FROM fanfold.feeds
    WHERE owner = $1 AND owner <> 0 AND kind <> 'group'
      AND NOT (SELECT deleted FROM fanfold.users WHERE users.number = feeds.number)
    LIMIT $2
))
RETURNING user_id, number

-- name: group_posts
DELETE FROM fanfold.group_posts WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.group_posts WHERE feed = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: collected_posts
DELETE FROM fanfold.collected_posts WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.collected_posts WHERE feed = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: followers
DELETE FROM fanfold.follows WHERE followee = $1 AND follower = ANY (ARRAY(
    SELECT follower FROM fanfold.follows WHERE followee = $1 LIMIT $2 FOR UPDATE
))
RETURNING follower_id

-- name: follows
DELETE FROM fanfold.follows WHERE follower = $1 AND followee = ANY (ARRAY(
    SELECT followee FROM fanfold.follows WHERE follower = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: follow_requests
DELETE FROM fanfold.follow_requests WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.follow_requests WHERE follower = $1 OR followee = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: hides
DELETE FROM fanfold.hides WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.hides WHERE owner = $1 OR target = $1 LIMIT $2 FOR UPDATE
))
RETURNING (SELECT user_id FROM fanfold.users WHERE number = CASE owner WHEN $1 THEN target ELSE owner END)

-- name: uploads
SELECT fanfold.discard_upload(upload_id) FROM (
    SELECT upload_id FROM fanfold.uploads WHERE owner = $1 AND state <> 'deleted' LIMIT $2
) AS kept

-- name: requests
DELETE FROM fanfold.requests WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.requests WHERE actor = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: readers
DELETE FROM fanfold.readers WHERE reader = $1 AND $2::integer > 0 RETURNING true

-- name: source_versions
DELETE FROM fanfold.source_versions WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.source_versions WHERE owner = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: follow_changes
DELETE FROM fanfold.follow_changes WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.follow_changes WHERE follower = $1 OR followee = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: live_writes
DELETE FROM fanfold.live_writes WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.live_writes WHERE owner = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: moderations
DELETE FROM fanfold.moderations WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.moderations WHERE account = $1 LIMIT $2 FOR UPDATE
))
RETURNING true

-- name: reasons_of_deferred_posts
UPDATE fanfold.moderations SET reason = '' WHERE ctid = ANY (ARRAY(
    SELECT decision.ctid FROM fanfold.held_writes AS deferred, LATERAL (
        SELECT ctid FROM fanfold.moderations
        WHERE subject = deferred.post_id AND kind = 'post' AND account + 0 = 0 AND reason <> ''
        FOR UPDATE
    ) AS decision
    WHERE actor = $1 AND deferred.kind = 'create' LIMIT $2
))
RETURNING true

-- name: finish
-- `private` stays, since it still hides the replies in their threads.
WITH forgotten AS (DELETE FROM fanfold.privacy_changes WHERE account = $1),
emptied AS (UPDATE fanfold.feeds SET payload = '', size = 0 WHERE number = $1)
UPDATE fanfold.users SET erased = true, features = NULL, payload = '' WHERE number = $1
RETURNING fanfold.empty_held_writes($1, NULL, NULL)
