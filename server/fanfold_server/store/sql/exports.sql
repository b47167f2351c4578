-- Each takes a cursor ($1, $2), the last user to read ($3) and a limit, and gives the cursor first.
-- A null ID marks a row to pass over, so that no page scans more than its limit.

-- name: users
SELECT number, 0, user_id, private, deleted FROM fanfold.users
WHERE number >= $1 AND (number, 0) > ($1, $2::bigint) AND number <= $3 ORDER BY number LIMIT $4

-- name: follows
SELECT follower, followee,
       (SELECT user_id FROM fanfold.users WHERE number = follower AND NOT deleted),
       (SELECT user_id FROM fanfold.users WHERE number = followee AND NOT deleted),
       create_time, affinity, close_friend, fanfold.decayed(earned, earn_time, $5)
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
       (SELECT user_id FROM fanfold.users WHERE number = target AND NOT deleted),
       create_time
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
