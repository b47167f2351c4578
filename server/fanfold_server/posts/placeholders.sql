-- name: author
SELECT number FROM fanfold.users WHERE user_id = $1

-- name: add_author
INSERT INTO fanfold.users (user_id, private, deleted, erased) VALUES ($1, $1 <> '', true, true)
ON CONFLICT DO NOTHING

-- name: find
SELECT post_id, position, (SELECT min(post) FROM fanfold.linking_to(position))
FROM fanfold.posts WHERE post_id = ANY ($1::text[]) AND placeholder

-- name: lock
WITH arriving AS (
    SELECT position, placeholder FROM fanfold.posts WHERE post_id = ANY ($2::text[])
)
SELECT count(*) FROM (
    SELECT FROM fanfold.posts WHERE position = ANY (ARRAY(
        SELECT position FROM arriving
        UNION ALL
        SELECT unnest(fanfold.with_posts_below(ARRAY(SELECT position FROM arriving WHERE placeholder)))
        UNION ALL
        SELECT fanfold.placeholders_over(coalesce(root, position)) FROM fanfold.posts
        WHERE post_id = ANY ($1::text[]) AND (placeholder OR coalesce(root, repost_of) IS NOT NULL)
    ))
    ORDER BY position FOR NO KEY UPDATE
) AS locked

-- name: is_above
SELECT root = $1 FROM fanfold.posts WHERE position = $2

-- name: remove
WITH deltas AS (
    DELETE FROM fanfold.count_deltas WHERE post = ANY ($1::bigint[])
), people AS (
    DELETE FROM fanfold.engagements WHERE post = ANY ($1)
)
DELETE FROM fanfold.posts WHERE position = ANY ($1)

-- name: moving_reposts
SELECT position, author, new FROM unnest($1::bigint[], $2::bigint[]) AS moves (old, new)
JOIN fanfold.posts ON repost_of = old AND is_repost AND NOT deleted
ORDER BY position

-- name: leave_threads
WITH rootless AS (
    UPDATE fanfold.posts SET root = NULL, root_author = 0, revision = revision + 1
    WHERE position = ANY (ARRAY(SELECT unnest(fanfold.with_posts_below($1::bigint[])))) RETURNING position
)
SELECT ARRAY(SELECT position FROM rootless)

-- name: move_replies
WITH moved AS (
    UPDATE fanfold.posts SET reply_to = new
    FROM unnest($1::bigint[], $2::bigint[]) AS moves (old, new), fanfold.linking_to(old) AS link
    WHERE position = link.post AND link.is_reply
    RETURNING position, author, deleted, new
), counted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
    SELECT post, counter, 1, author FROM moved, fanfold.counted_in(new, NULL, false) WHERE NOT deleted
)
SELECT ARRAY(SELECT position FROM moved)

-- name: move_reposts
WITH moved AS (
    UPDATE fanfold.posts SET repost_of = new, revision = revision + 1
    FROM unnest($1::bigint[], $2::bigint[]) AS moves (old, new), fanfold.linking_to(old) AS link
    WHERE position = link.post AND NOT link.is_reply
    RETURNING position, author, deleted, is_repost, new
), counted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
    SELECT post, counter, 1, author FROM moved, fanfold.counted_in(NULL, new, is_repost) WHERE NOT deleted
)
SELECT ARRAY(SELECT position FROM moved)

-- name: find_roots
SELECT count(fanfold.find_root(post)) FROM unnest($1::bigint[]) AS post

-- name: add_doubts
WITH added AS (
    INSERT INTO fanfold.posts_in_doubt SELECT unnest($1::text[]) ON CONFLICT DO NOTHING RETURNING true
)
SELECT count(*) FROM added

-- name: newly_in_doubt
-- The lock waits for the replies that are being added to their threads.
SELECT ARRAY(
    SELECT position FROM fanfold.posts AS post
    WHERE post_id = ANY ($1::text[]) AND placeholder AND root_author = 0
      AND (SELECT true FROM fanfold.posts_in_doubt WHERE post_id = post.post_id)
    ORDER BY position FOR UPDATE
)

-- name: close_threads
-- Hides the posts below the placeholders in $1, and the quotes in $2 whose original is in doubt.
WITH RECURSIVE below (post) AS (
    SELECT unnest(fanfold.with_posts_below($1::bigint[]))
    UNION
    SELECT position FROM fanfold.posts AS quote WHERE position = ANY ($2::bigint[])
      AND (SELECT placeholder AND root_author <> 0 FROM fanfold.posts WHERE position = quote.repost_of)
    UNION
    SELECT link.post FROM below, fanfold.linking_to(below.post) AS link WHERE link.is_reply
), closed AS (
    UPDATE fanfold.posts
    SET root_author = (SELECT number FROM fanfold.users WHERE user_id = $3), revision = revision + 1
    WHERE position = ANY (ARRAY(SELECT post FROM below)) AND NOT is_repost RETURNING position
)
SELECT ARRAY(SELECT position FROM closed)
