-- The collections' accounts are locked throughout.

-- name: positions
SELECT one, other, position FROM unnest($1::integer[], $2::bigint[]) AS batch (one, other), LATERAL (
    SELECT position FROM fanfold.collected_posts WHERE feed = one AND post = other LIMIT 1
) AS stored

-- name: are_taken
SELECT ARRAY(
    SELECT (SELECT true FROM fanfold.collected_posts WHERE feed = one AND position = place) IS NOT NULL
    FROM unnest($1::integer[], $2::bigint[]) WITH ORDINALITY AS batch (one, place, ordinal) ORDER BY ordinal
)

-- name: delete
DELETE FROM fanfold.collected_posts WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM fanfold.collected_posts WHERE feed = one AND post = other)
    FROM unnest($1::integer[], $2::bigint[]) AS batch (one, other)
))

-- name: insert
INSERT INTO fanfold.collected_posts (feed, post, position)
SELECT * FROM unnest($1::integer[], $2::bigint[], $3::bigint[])

-- name: resize
UPDATE fanfold.feeds SET size = greatest(new_size, 0)
FROM unnest($1::integer[], $2::integer[]) AS batch (which, new_size)
WHERE number = ANY ($1) AND number = which

-- name: recount
-- A post that may be restored keeps its row, but takes up no room meanwhile.
WITH items AS (
    SELECT item.post, gone, restorable FROM fanfold.collected_posts AS item, LATERAL (
        SELECT deleted OR (SELECT deleted FROM fanfold.users WHERE number = author) AS gone, restorable
        FROM fanfold.posts WHERE position = item.post LIMIT 1
    ) AS its_post
    WHERE feed = $1
), dropped AS (
    DELETE FROM fanfold.collected_posts
    WHERE feed = $1 AND post = ANY (ARRAY(SELECT post FROM items WHERE gone AND NOT restorable))
)
SELECT count(*) FROM items WHERE NOT gone
