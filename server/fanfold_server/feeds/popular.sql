-- name: ranked
-- The most popular of the posts in $1. The hottest posts of all join them, with their entries, if they
-- are in the group $2 or, when that is empty, are public.
WITH candidates AS (
    SELECT post, score FROM fanfold.popularity WHERE post = ANY ($1::bigint[])
    UNION
    SELECT * FROM (
        SELECT post, score FROM fanfold.popularity WHERE $2::text IS NOT NULL ORDER BY score DESC LIMIT $3
    ) AS hottest
    WHERE CASE $2 WHEN '' THEN (
        SELECT audience = 1 AND NOT (SELECT private FROM fanfold.users WHERE number = author)
        FROM fanfold.posts WHERE position = post
    ) ELSE EXISTS (
        SELECT FROM fanfold.group_posts AS member
        WHERE feed = (SELECT number FROM fanfold.users WHERE user_id = fanfold.feed_account($2))
          AND member.post = hottest.post
    ) END
)
SELECT post, int8send(post) || int4send(author) || int4send(0)
FROM (SELECT * FROM candidates WHERE score > fanfold.coldest() ORDER BY score DESC, post DESC) AS best, LATERAL (
    SELECT author FROM fanfold.posts WHERE position = post AND NOT deleted LIMIT 1
) AS standing
ORDER BY score DESC, post DESC LIMIT $4

-- name: purge
DELETE FROM fanfold.popularity WHERE post = ANY (ARRAY(
    SELECT post FROM fanfold.popularity WHERE score < fanfold.coldest() LIMIT $1 FOR UPDATE SKIP LOCKED
))
