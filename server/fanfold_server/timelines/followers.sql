-- name: chunks
SELECT chunk.*
FROM unnest($1::integer[], $2::timestamptz[], $3::integer[])
     WITH ORDINALITY AS starts (author, after_time, after_follower, ordinal),
LATERAL (
    SELECT array_agg(follower_id), min(create_time), (array_agg(follower))[count(*)]
    FROM (
        SELECT follower_id, create_time, follower FROM fanfold.follows
        WHERE followee = author AND (create_time, follower) < (after_time, after_follower)
        ORDER BY create_time DESC, follower DESC LIMIT $4
    ) AS newest_first
) AS chunk
ORDER BY ordinal
