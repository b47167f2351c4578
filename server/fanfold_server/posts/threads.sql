-- name: walk
SELECT fanfold.walk_thread($1, $2, $3, $4, $5, $6)

-- name: ancestors
-- Without the thread's first post.
WITH RECURSIVE above (post, parent, height) AS (
    SELECT position, reply_to, 1 FROM fanfold.posts WHERE position = $1
    UNION ALL
    SELECT parent, (SELECT reply_to FROM fanfold.posts WHERE position = parent), height + 1
    FROM above WHERE parent IS NOT NULL AND height < $2
)
SELECT ARRAY(SELECT post FROM above WHERE parent IS NOT NULL ORDER BY height)

-- name: roots
SELECT ARRAY(SELECT DISTINCT coalesce(root, position) FROM fanfold.posts WHERE position = ANY ($1::bigint[]))
