-- name: standing
SELECT who, original, position, post_id
FROM unnest($1::integer[], $2::bigint[]) AS batch (who, original), LATERAL (
    SELECT position, post_id FROM fanfold.posts
    WHERE repost_of = original AND author = who AND is_repost AND NOT deleted LIMIT 1
) AS repost
