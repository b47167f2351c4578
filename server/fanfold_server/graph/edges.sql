-- Each list skips deleted users, whose rows stay until they are erased. Lists of followers and follows
-- skip feeds too. Their $5 is the viewer, 0 for a stranger, or null for the app. They skip the accounts
-- that have a block with the viewer, and moderated ones. In state 2, an account still sees itself.

-- name: viewer
-- The number of viewer $2, or 0 for a stranger, and whether user $1's follows are hidden from them.
SELECT viewer, EXISTS (
    SELECT FROM fanfold.users WHERE user_id = $1 AND NOT deleted AND number <> viewer AND (
        private AND NOT EXISTS (SELECT FROM fanfold.follows WHERE follower = viewer AND followee = number)
        OR EXISTS (SELECT FROM fanfold.hidden WHERE reader = viewer AND author = number AND code % 2 = 1)
        OR EXISTS (SELECT FROM fanfold.moderated WHERE account = number AND kind = 'user')
    )
)
FROM coalesce((SELECT number FROM fanfold.users WHERE user_id = $2 AND NOT deleted), 0) AS viewer

-- name: followers
SELECT follower_id, $1::text, create_time, follower FROM fanfold.follows
WHERE followee = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
  AND (create_time, follower) < ($2, $3)
  AND NOT fanfold.is_feed(follower_id) AND NOT (SELECT deleted FROM fanfold.users WHERE number = follower)
  AND ($5::integer IS NULL OR coalesce(
      (SELECT false FROM fanfold.hidden WHERE reader = $5 AND author = follower AND code % 2 = 1 LIMIT 1),
      (SELECT account = $5 AND state = 2 FROM fanfold.moderated WHERE account = follower AND kind = 'user' LIMIT 1),
      true
  ))
ORDER BY create_time DESC, follower DESC LIMIT $4

-- name: follows
SELECT $1::text, (SELECT user_id FROM fanfold.users WHERE number = followee), create_time, followee
FROM fanfold.follows
WHERE follower = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
  AND (create_time, followee) < ($2, $3)
  AND NOT (SELECT deleted OR fanfold.is_feed(user_id) FROM fanfold.users WHERE number = followee)
  AND ($5::integer IS NULL OR coalesce(
      (SELECT false FROM fanfold.hidden WHERE reader = $5 AND author = followee AND code % 2 = 1 LIMIT 1),
      (SELECT account = $5 AND state = 2 FROM fanfold.moderated WHERE account = followee AND kind = 'user' LIMIT 1),
      true
  ))
ORDER BY create_time DESC, followee DESC LIMIT $4

-- name: requests
SELECT (SELECT user_id FROM fanfold.users WHERE number = follower), $1::text, create_time, follower
FROM fanfold.follow_requests
WHERE followee = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
  AND (create_time, follower) < ($2, $3)
  AND NOT (SELECT deleted FROM fanfold.users WHERE number = follower)
  AND (SELECT true FROM fanfold.moderated WHERE account = follower AND kind = 'user' LIMIT 1) IS NULL
ORDER BY create_time DESC, follower DESC LIMIT $4

-- name: hides
SELECT $1::text, (SELECT user_id FROM fanfold.users WHERE number = target), create_time, target, expire_time
FROM fanfold.hides
WHERE owner = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted) AND kind = $5
  AND (create_time, target) < ($2, $3) AND coalesce(expire_time > now(), true)
  AND NOT (SELECT deleted FROM fanfold.users WHERE number = target)
ORDER BY create_time DESC, target DESC LIMIT $4
