-- name: newest
-- A source is one author's posts of one route, and its head is its newest post in range. A plain
-- join over many sources can read every post that they have. So find the heads first: only the
-- sources with the newest $7 heads can contribute, and nothing below the last of those heads.
WITH sources (author, pulled, own) AS (
    SELECT number, route, true
    FROM fanfold.users, (VALUES (false), (true)) AS routes (route)
    WHERE user_id = $1 AND NOT deleted
    UNION ALL
    SELECT followee, false, false FROM fanfold.follows
    WHERE follower = (SELECT number FROM fanfold.users WHERE user_id = $2 AND NOT deleted)
      AND NOT EXISTS (SELECT FROM fanfold.hides WHERE owner = follower AND target = followee)
    UNION ALL
    SELECT unnest($3::integer[]), false, false
    UNION ALL
    SELECT unnest($4::integer[]), true, false
), heads AS (
    SELECT sources.*, head.position
    FROM sources, LATERAL (
        SELECT position FROM fanfold.posts
        WHERE author = sources.author AND pulled = sources.pulled AND NOT deleted
          AND position + 0 < $5 AND position + 0 >= $6
        ORDER BY position + 0 DESC LIMIT 1
    ) AS head
    WHERE sources.author <> ALL ($8::integer[])
    ORDER BY head.position DESC LIMIT $7
), entries AS (
    SELECT post.position, heads.author, CASE WHEN own THEN 1 ELSE answers << 1 END AS flags
    FROM heads, LATERAL (
        SELECT position, answers FROM fanfold.posts
        WHERE author = heads.author AND pulled = heads.pulled AND NOT deleted
          AND position + 0 <= heads.position
          AND position + 0 >= (
              SELECT CASE WHEN count(*) = $7 THEN min(position) ELSE $6 END FROM heads
          )
        ORDER BY position + 0 DESC LIMIT $7
    ) AS post
    ORDER BY post.position DESC LIMIT $7
)
SELECT string_agg(int8send(position) || int4send(author) || int4send(flags), ''
                  ORDER BY position DESC)
FROM entries

-- name: outboxes
SELECT authors.author, (
    SELECT string_agg(int8send(position) || int4send(author) || int4send(answers << 1), ''
                      ORDER BY position DESC)
    FROM (
        SELECT position, author, answers FROM fanfold.posts
        WHERE author = authors.author AND pulled AND NOT deleted
        ORDER BY position + 0 DESC LIMIT $2
    ) AS entries
)
FROM unnest($1::integer[]) AS authors (author)

-- name: replies
SELECT string_agg(int8send(position) || int4send(author) || int4send(0), '' ORDER BY position DESC)
FROM (
    SELECT position, author FROM fanfold.posts
    WHERE reply_to = $1 AND NOT deleted AND position + 0 < $2
    ORDER BY position + 0 DESC LIMIT $3
) AS entries
