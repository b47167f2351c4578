-- Each query takes a cursor, the last user to read and a limit. Its rows start with the cursor, and
-- then two IDs. A null ID marks a row to skip, so that no page scans more than its limit.

-- name: allow_pauses
SELECT set_config('idle_in_transaction_session_timeout', $1::integer::text, true)

-- name: users
SELECT number, 0, CASE WHEN user_id NOT IN ('', $5) AND NOT fanfold.is_feed(user_id) THEN user_id END, '',
       private, deleted, payload
FROM fanfold.users
WHERE number >= $1 AND (number, 0) > ($1, $2::bigint) AND number <= $3 ORDER BY number LIMIT $4

-- name: feeds
SELECT number, 0, CASE WHEN $3 = 2147483647 OR NOT deleted THEN feed_id END, owner_id,
       kind, private, post_policy, payload, create_time, deleted
FROM fanfold.named_feeds
WHERE number >= $1 AND (number, 0) > ($1, $2::bigint) AND ($3 = 2147483647 OR owner = $3 AND owner <> 0)
ORDER BY number LIMIT $4

-- name: list_authors
SELECT number, followee, feed_id,
       (SELECT user_id FROM fanfold.users WHERE users.number = followee AND NOT users.deleted), item.create_time
FROM fanfold.named_feeds AS feed, LATERAL (
    SELECT followee, create_time FROM fanfold.follows
    WHERE follower = feed.number AND followee > CASE feed.number WHEN $1 THEN $2::integer ELSE -1 END
    ORDER BY followee LIMIT $4
) AS item
WHERE number >= $1 AND NOT deleted AND coalesce(kind, 'list') = 'list'
  AND ($3 = 2147483647 OR owner = $3 AND owner <> 0)
ORDER BY number, followee LIMIT $4

-- name: collected_posts
-- A deleted post that may be restored keeps its place, in a full export.
SELECT number, post, feed_id, (
           SELECT post_id FROM fanfold.posts
           WHERE posts.position = item.post AND (NOT posts.deleted OR restorable AND $3 = 2147483647)
             AND coalesce(expire_ms > fanfold.wall_ms(), true)
       ), position
FROM fanfold.named_feeds AS named, LATERAL (
    SELECT post, position FROM fanfold.collected_posts
    WHERE feed = named.number AND post > CASE named.number WHEN $1 THEN $2::bigint ELSE -1 END
    ORDER BY post LIMIT $4
) AS item
WHERE number >= $1 AND NOT deleted AND coalesce(kind, 'collection') = 'collection'
  AND ($3 = 2147483647 OR owner = $3 AND owner <> 0)
ORDER BY number, post LIMIT $4

-- name: muted_keywords
SELECT owner, digest, (SELECT user_id FROM fanfold.users WHERE number = owner AND NOT deleted),
       CASE WHEN coalesce(expire_time > now(), true) THEN keyword END, create_time, expire_time
FROM fanfold.muted_keywords WHERE (owner, digest) > ($1, $2) AND owner <= $3 ORDER BY owner, digest LIMIT $4

-- name: moderations
-- Only a full export has them. Those of a deleted account and its posts are about to be erased.
SELECT subject, kind, CASE WHEN kind = ANY ($5::text[]) AND $3 = 2147483647 THEN subject END,
       CASE WHEN (SELECT deleted FROM fanfold.users WHERE number = account) IS NOT true THEN kind END,
       state, reason, update_time, expire_ms, version, is_imported
FROM fanfold.moderations WHERE (subject, kind) > ($1, $2) ORDER BY subject, kind LIMIT $4

-- name: follows
-- What a list follows are its items.
SELECT follower, followee,
       (SELECT user_id FROM fanfold.users WHERE number = follower AND NOT deleted AND NOT fanfold.is_feed(user_id)),
       (SELECT user_id FROM fanfold.users WHERE number = followee AND NOT deleted),
       create_time, affinity, close_friend, fanfold.decayed(earned, earn_time, $5), hide_reposts
FROM fanfold.follows WHERE (follower, followee) > ($1, $2) AND follower <= $3
ORDER BY follower, followee LIMIT $4

-- name: requests
SELECT follower, followee,
       (SELECT user_id FROM fanfold.users WHERE number = follower AND NOT deleted),
       (SELECT user_id FROM fanfold.users WHERE number = followee AND NOT deleted),
       create_time
FROM fanfold.follow_requests WHERE (follower, followee) > ($1, $2) AND follower <= $3
ORDER BY follower, followee LIMIT $4

-- name: hides
-- The cursor's second part is the target, and then a bit that is set for a mute.
SELECT owner, target::bigint * 2 + (kind = 'mute')::integer,
       (SELECT user_id FROM fanfold.users WHERE number = owner AND NOT deleted AND kind = $5),
       (SELECT user_id FROM fanfold.users WHERE number = target AND NOT deleted
                                            AND coalesce(expire_time > now(), true)),
       create_time, expire_time
FROM fanfold.hides
WHERE (owner, target, kind) > ($1, ($2::bigint / 2)::integer, (ARRAY['block', 'mute'])[$2 % 2 + 1])
  AND owner <= $3
ORDER BY owner, target, kind LIMIT $4

-- name: reactions
SELECT actor, post,
       (SELECT user_id FROM fanfold.users WHERE number = actor AND NOT deleted),
       (SELECT post_id FROM fanfold.posts WHERE position = post),
       create_time, kind
FROM fanfold.reactions WHERE (actor, post) > ($1, $2) AND actor <= $3 ORDER BY actor, post LIMIT $4

-- name: user_features
SELECT number, 0, CASE WHEN features IS NOT NULL AND NOT deleted THEN user_id END, '', features
FROM fanfold.users
WHERE number >= $1 AND (number, 0) > ($1, $2::bigint) AND number <= $3 ORDER BY number LIMIT $4

-- name: post_features
-- Takes the positions of a page of posts.
SELECT 0, position, CASE WHEN features IS NOT NULL AND coalesce(expire_ms > fanfold.wall_ms(), true) THEN
           (SELECT '' FROM fanfold.users WHERE number = author AND NOT deleted)
       END, post_id, features
FROM fanfold.posts WHERE position = ANY ($1::bigint[]) ORDER BY position

-- name: seen_posts
SELECT reader, post,
       (SELECT user_id FROM fanfold.users WHERE number = reader AND NOT deleted),
       (SELECT post_id FROM fanfold.posts WHERE position = post),
       (SELECT post_id FROM fanfold.posts WHERE position = repost), seen_time, dwell_ms, features
FROM fanfold.impressions WHERE (reader, post) > ($1, $2) AND reader <= $3
ORDER BY reader, post LIMIT $4

-- name: source_versions
SELECT owner, kind, subject,
       (SELECT user_id FROM fanfold.users WHERE number = owner AND NOT deleted),
       CASE
           WHEN kind IN ('block', 'mute') THEN
               (SELECT user_id FROM fanfold.users WHERE number = subject::integer AND NOT deleted)
           WHEN kind IN ('features', 'user_payload', 'feed_payload', 'post_policy') AND subject = '0' THEN ''
           WHEN kind IN ('reposted', 'unreposted', 'reaction', 'features', 'item') THEN
               (SELECT post_id FROM fanfold.posts WHERE position = subject::bigint)
           ELSE subject
       END AS subject_id,
       kind, fanfold.state_of(owner, kind, subject), ARRAY[(version, ''::text, NULL::real)]
FROM fanfold.source_versions WHERE (owner, kind, subject) > ($1, $2, $3) AND owner <= $4
ORDER BY owner, kind, subject LIMIT $5

-- name: follow_changes
SELECT follower, followee,
       (SELECT user_id FROM fanfold.users WHERE number = follower AND NOT deleted),
       (SELECT user_id FROM fanfold.users WHERE number = followee AND NOT deleted),
       'follow', fanfold.state_of(follower, 'follow', followee::text), array_agg((version, kind, value))
FROM fanfold.follow_changes WHERE (follower, followee) > ($1, $2) AND follower <= $3
GROUP BY follower, followee ORDER BY follower, followee LIMIT $4

-- name: privacy_changes
SELECT account, 0, (SELECT user_id FROM fanfold.users WHERE number = account AND NOT deleted), '',
       'privacy', fanfold.state_of(account, 'privacy', '0'),
       array_agg((version, ''::text, private::integer::real))
FROM fanfold.privacy_changes WHERE account >= $1 AND (account, 0) > ($1, $2::bigint) AND account <= $3
GROUP BY account ORDER BY account LIMIT $4

-- name: live_writes
SELECT owner, kind, subject,
       (SELECT user_id FROM fanfold.users WHERE number = owner AND NOT deleted),
       CASE
           WHEN kind IN ('privacy', 'user_payload', 'feed_payload') THEN ''
           WHEN kind = 'keyword' THEN subject::text
           WHEN kind IN ('reaction', 'item') THEN (SELECT post_id FROM fanfold.posts WHERE position = subject)
           ELSE (SELECT user_id FROM fanfold.users WHERE number = subject AND NOT deleted)
       END,
       kind, write_time
FROM fanfold.live_writes WHERE (owner, kind, subject) > ($1, $2, $3) AND owner <= $4
ORDER BY owner, kind, subject LIMIT $5

-- name: deferred_writes
SELECT awaited, actor, kind, post_id, version,
       coalesce((SELECT user_id FROM fanfold.users WHERE number = actor), ''), post_id,
       awaited, kind, version, arguments, hold_ms
FROM fanfold.held_writes
WHERE (awaited, actor, kind, post_id, version) > ($1, $2, $3, $4, $5) AND actor <= $6
ORDER BY awaited, actor, kind, post_id, version LIMIT $7

-- name: posts_in_doubt
-- They belong to no user, so only a full export has them.
SELECT post_id, CASE WHEN (
           SELECT true FROM fanfold.posts WHERE post_id = doubt.post_id AND NOT placeholder
       ) IS NULL THEN '' END, post_id
FROM fanfold.posts_in_doubt AS doubt WHERE post_id > $1 AND $2 = 2147483647 ORDER BY post_id LIMIT $3

-- name: positions
SELECT ARRAY(SELECT position FROM fanfold.posts WHERE position > $1 ORDER BY position LIMIT $2)

-- name: positions_by
SELECT ARRAY(
    SELECT position FROM unnest(ARRAY[false, true]) AS route, LATERAL (
        SELECT position FROM fanfold.posts
        WHERE author = $3 AND pulled = route AND NOT deleted AND position + 0 > $1
        ORDER BY position + 0 LIMIT $2
    ) AS oldest_first
    ORDER BY position LIMIT $2
)
