-- name: known
SELECT named.post_id, named.position, subject.*
FROM fanfold.posts AS named, LATERAL (
    SELECT position, author, coalesce(root, position) FROM fanfold.posts
    WHERE position = CASE WHEN named.is_repost THEN named.repost_of ELSE named.position END LIMIT 1
) AS subject
WHERE named.post_id = ANY ($1::text[]) AND NOT named.placeholder

-- name: expired
SELECT ARRAY(SELECT post_id FROM fanfold.posts WHERE post_id = ANY ($1::text[]) AND expire_ms <= fanfold.wall_ms())

-- name: shorten
UPDATE fanfold.posts SET expire_ms = least(expire_ms, sooner), revision = revision + 1
FROM unnest($1::bigint[], $2::bigint[]) AS batch (post, sooner) WHERE position = ANY ($1) AND position = post

-- name: set_author_only
UPDATE fanfold.posts
SET closed_by = (SELECT number FROM fanfold.users WHERE user_id = $3 AND author_only), revision = revision + 1
FROM unnest($1::bigint[], $2::boolean[]) AS wanted (post, author_only) WHERE position = wanted.post
