-- name: known
SELECT named.post_id, named.position, subject.*
FROM fanfold.posts AS named, LATERAL (
    SELECT position, author, coalesce(root, position) FROM fanfold.posts
    WHERE position = CASE WHEN named.is_repost THEN named.repost_of ELSE named.position END LIMIT 1
) AS subject
WHERE named.post_id = ANY ($1::text[]) AND NOT named.placeholder

-- name: lock
SELECT count(*) FROM (
    SELECT FROM fanfold.posts WHERE position = ANY ($1::bigint[]) ORDER BY position FOR NO KEY UPDATE
) AS locked

-- name: set_author_only
UPDATE fanfold.posts
SET closed_by = (SELECT number FROM fanfold.users WHERE user_id = $3 AND author_only), revision = revision + 1
FROM unnest($1::bigint[], $2::boolean[]) AS wanted (post, author_only) WHERE position = wanted.post

-- name: with_posts_below
SELECT fanfold.with_posts_below($1::bigint[])

-- name: reposted
SELECT one, original FROM unnest($1::integer[], $2::bigint[]) AS batch (one, original) WHERE (
    SELECT true FROM fanfold.posts WHERE repost_of = original AND author = one AND is_repost AND NOT deleted
)

-- name: celebrities
SELECT ARRAY(
    SELECT author FROM unnest($1::integer[]) AS author, (
        SELECT least(coalesce(celebrity_threshold, $2), relief_threshold) AS threshold
        FROM fanfold.flags LIMIT 1
    ) AS flags
    WHERE (
        SELECT true FROM fanfold.follows WHERE followee = author
        ORDER BY create_time OFFSET threshold - 1 LIMIT 1
    )
)

-- name: join_pull_set
SELECT fanfold.join_pull_set(author) FROM unnest($1::integer[]) AS author

-- name: add
WITH added AS (
    INSERT INTO fanfold.posts (
        position, author, post_id, text, payload, attachments, reply_to, repost_of, is_repost,
        deleted, restorable, placeholder, pulled, edit_time
    )
    SELECT position, author, post_id, text, payload, attachments::jsonb, reply_to, repost_of, is_repost,
           deleted, restorable, placeholder, pulled,
           timestamptz 'epoch' + edited / 1000 * interval '1 millisecond'
    FROM unnest(
        $1::bigint[], $2::integer[], $3::text[], $4::text[], $5::bytea[], $6::text[], $7::bigint[],
        $8::bigint[], $9::boolean[], $10::boolean[], $11::boolean[], $12::boolean[], $13::boolean[],
        $14::bigint[]
    ) AS batch (
        position, author, post_id, text, payload, attachments, reply_to, repost_of, is_repost,
        deleted, restorable, placeholder, pulled, edited
    )
    ORDER BY position
    RETURNING author, reply_to, repost_of, is_repost, deleted
), counted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
    SELECT post, counter, 1, author
    FROM added, fanfold.counted_in(reply_to, repost_of, is_repost) WHERE NOT deleted
    RETURNING post
)
SELECT ARRAY(SELECT DISTINCT post FROM counted)

-- name: rewrite
UPDATE fanfold.posts
SET text = $2, payload = $3, attachments = $4, revision = revision + 1,
    edit_time = timestamptz 'epoch' + $5::bigint / 1000 * interval '1 millisecond'
WHERE position = $1

-- name: audience
WITH shown AS (
    SELECT author, pulled, reply_to FROM fanfold.posts WHERE position = ANY ($1::bigint[]) AND NOT deleted
)
SELECT ARRAY(SELECT DISTINCT author FROM shown WHERE NOT pulled ORDER BY author) AS pushed_by,
       ARRAY(SELECT DISTINCT author FROM shown WHERE pulled) AS pulled_from,
       ARRAY(SELECT user_id FROM fanfold.users WHERE number = ANY (ARRAY(SELECT author FROM shown)))
           AS user_ids,
       ARRAY(SELECT DISTINCT reply_to FROM shown WHERE reply_to IS NOT NULL) AS parents
