-- name: newest
-- A source is one author's posts of one route, and its head is its newest post in range. A plain
-- join over many sources can read every post that they have. So find the heads first: only the
-- sources with the newest $7 heads can contribute, and nothing below the last of those heads.
WITH sources (author, pulled, own) AS MATERIALIZED (
    SELECT number, route, true
    FROM fanfold.users, (VALUES (false), (true)) AS routes (route)
    WHERE user_id = $1 AND NOT deleted
    UNION ALL
    SELECT followee, false, false FROM fanfold.follows
    WHERE follower = (SELECT number FROM fanfold.users WHERE user_id = $2 AND NOT deleted)
      AND NOT EXISTS (
          SELECT FROM fanfold.hides WHERE owner = follower AND target = followee AND expire_time IS NULL
      )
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
), group_heads AS (
    -- Groups are read in the same way, except that one post can head several of them.
    SELECT *, dense_rank() OVER (ORDER BY head DESC) AS place FROM (
        SELECT author AS source, pulled AS route, (
            SELECT post FROM fanfold.group_posts
            WHERE feed = sources.author AND pulled = sources.pulled AND NOT deleted
              AND post + 0 < $5 AND post + 0 >= $6
            ORDER BY post + 0 DESC LIMIT 1
        ) AS head
        FROM sources WHERE NOT own AND (SELECT true FROM fanfold.group_posts LIMIT 1)
        OFFSET 0
    ) AS heads WHERE head IS NOT NULL
), in_groups AS (
    SELECT DISTINCT post FROM group_heads, LATERAL (
        SELECT post FROM fanfold.group_posts
        WHERE feed = source AND pulled = route AND NOT deleted AND post + 0 <= head
          AND post + 0 >= coalesce((SELECT min(head) FROM group_heads WHERE place = $7), $6)
        ORDER BY post + 0 DESC LIMIT $7
    ) AS entry
    WHERE place <= $7 ORDER BY post DESC LIMIT $7
)
SELECT (
    SELECT string_agg(int8send(position) || int4send(author) || int4send(flags), '' ORDER BY position DESC)
    FROM entries
), (
    -- A post must have the same entry whichever way it comes, so a reader's own has its flag here too.
    SELECT string_agg((
        SELECT int8send(post) || int4send(author) || int4send(CASE
            WHEN author = (SELECT number FROM fanfold.users WHERE user_id = coalesce($9, $1)) THEN 1
            ELSE answers << 1
        END)
        FROM fanfold.posts WHERE position = post
    ), '' ORDER BY post DESC)
    FROM in_groups
)

-- name: outboxes
SELECT authors.author, (
    SELECT string_agg(int8send(position) || int4send(author) || int4send(answers << 1), ''
                      ORDER BY position DESC)
    FROM (
        (
            SELECT position, author, answers FROM fanfold.posts
            WHERE author = authors.author AND pulled AND NOT deleted
            ORDER BY position + 0 DESC LIMIT $2
        ) UNION ALL (
            SELECT post, author, answers FROM (
                SELECT post FROM fanfold.group_posts WHERE feed = authors.author AND pulled AND NOT deleted
                ORDER BY post + 0 DESC LIMIT $2
            ) AS in_group, LATERAL (
                SELECT author, answers FROM fanfold.posts WHERE position = post LIMIT 1
            ) AS its_post
        )
    ) AS entries
)
FROM unnest($1::integer[]) AS authors (author)

-- name: replies
SELECT (
    SELECT string_agg(int8send(position) || int4send(author) || int4send(0), '' ORDER BY position DESC)
    FROM (
        SELECT position, author FROM fanfold.posts
        WHERE reply_to = parent AND NOT deleted AND position + 0 < $2
        ORDER BY position + 0 DESC LIMIT $3
    ) AS entries
)
FROM unnest($1::bigint[]) WITH ORDINALITY AS parents (parent, ordinal) ORDER BY ordinal

-- name: feed
SELECT number, kind FROM fanfold.named_feeds WHERE account_id = fanfold.feed_account($1)

-- name: collection
-- The entries are as membership.pyx describes. A deleted post keeps its own, in case it comes back.
SELECT string_agg(int8send(position) || int8send(post + (1::bigint << 32)), '' ORDER BY position DESC)
FROM (
    SELECT position, post FROM fanfold.collected_posts
    WHERE feed = $1 AND position < $2 AND position >= $3 ORDER BY position DESC LIMIT $4
) AS entries

-- name: collected
SELECT ARRAY(
    SELECT place FROM unnest($2::bigint[]) AS place, LATERAL (
        SELECT FROM fanfold.collected_posts WHERE position = place AND feed = (
            SELECT number FROM fanfold.named_feeds WHERE account_id = fanfold.feed_account($1)
        ) LIMIT 1
    ) AS entry
)

-- name: public
-- It looks at $3 posts, however few are public, and gives the position of the last of those.
SELECT string_agg(int8send(position) || int4send(author) || int4send(0), '' ORDER BY position DESC) FILTER (
           WHERE audience = 1 AND NOT deleted AND author <> ALL ($4::integer[])
             AND NOT (SELECT private FROM fanfold.users WHERE number = author)
       ),
       CASE WHEN count(*) = $3 THEN min(position) ELSE $2 END
FROM (
    SELECT position, author, audience, deleted FROM fanfold.posts
    WHERE position < $1 AND position >= $2 ORDER BY position DESC LIMIT $3
) AS newest
