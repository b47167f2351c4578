-- name: features
SELECT who, post, CASE
    WHEN post = 0 THEN (SELECT coalesce(features, '{}') FROM fanfold.users WHERE number = who)
    ELSE (SELECT coalesce(features, '{}') FROM fanfold.posts WHERE position = post AND NOT deleted)
END
FROM unnest($1::integer[], $2::bigint[]) AS batch (who, post)

-- name: set_features
WITH batch AS (
    SELECT * FROM unnest($1::integer[], $2::bigint[], $3::text[]) AS batch (who, post, given)
), of_users AS (
    UPDATE fanfold.users SET features = given::jsonb FROM batch
    WHERE number = ANY ($1) AND number = who AND post = 0
)
UPDATE fanfold.posts SET features = given::jsonb, revision = revision + 1 FROM batch
WHERE position = ANY ($2) AND position = post

-- name: add_impressions
INSERT INTO fanfold.impressions (reader, post, repost, seen_time, dwell_ms, features)
SELECT reader, post, repost, timestamptz 'epoch' + seen * interval '1 microsecond', dwell_ms, features
FROM unnest($1::integer[], $2::bigint[], $3::bigint[], $4::bigint[], $5::integer[], $6::bytea[])
     AS batch (reader, post, repost, seen, dwell_ms, features)
ON CONFLICT DO NOTHING
