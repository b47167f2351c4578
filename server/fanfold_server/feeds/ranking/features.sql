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

-- name: of_owners
SELECT who, post, CASE
    WHEN post = 0 THEN (SELECT coalesce(features, '{}') FROM fanfold.users WHERE number = who)
    ELSE (SELECT coalesce(features, '{}') FROM fanfold.posts WHERE position = post AND NOT deleted)
END
FROM unnest($1::integer[], $2::bigint[]) AS batch (who, post)

-- name: store
WITH batch AS (
    SELECT * FROM unnest($1::integer[], $2::bigint[], $3::text[]) AS batch (who, post, given)
), of_users AS (
    UPDATE fanfold.users SET features = given::jsonb FROM batch
    WHERE number = ANY ($1) AND number = who AND post = 0
)
UPDATE fanfold.posts SET features = given::jsonb, revision = revision + 1 FROM batch
WHERE position = ANY ($2) AND position = post AND deleted IS NOT true
