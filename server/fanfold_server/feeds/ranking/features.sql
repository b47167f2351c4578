-- name: of
SELECT number, features,
       ARRAY(
           SELECT (followee, strength, close_friend) FROM (
               SELECT followee, close_friend,
                      affinity + fanfold.decayed(earned, earn_time, $2) AS strength
               FROM fanfold.follows
               WHERE follower = number AND (close_friend OR affinity <> 0 OR earned > 0)
               ORDER BY close_friend DESC, abs(affinity + fanfold.decayed(earned, earn_time, $2)) DESC
               LIMIT $3
           ) AS strongest ORDER BY followee
       ),
       (SELECT string_agg(int8send(seen), '' ORDER BY seen)
        FROM fanfold.impressions, LATERAL (VALUES (post), (repost)) AS copies (seen)
        WHERE reader = number AND seen IS NOT NULL)
FROM fanfold.users WHERE user_id = $1 AND NOT deleted

-- name: set_user_features
UPDATE fanfold.users SET features = $2 WHERE number = $1

-- name: set_post_features
UPDATE fanfold.posts SET features = $2, revision = revision + 1
WHERE position = $1 AND NOT deleted RETURNING true
