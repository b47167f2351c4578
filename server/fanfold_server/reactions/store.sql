-- name: of_pairs
SELECT who, what, kind, (extract(epoch FROM create_time) * 1e6)::bigint
FROM unnest($1::integer[], $2::bigint[]) AS batch (who, what), LATERAL (
    SELECT kind, create_time FROM fanfold.reactions WHERE actor = who AND post = what LIMIT 1
) AS stored

-- name: delete
WITH gone AS (
    DELETE FROM fanfold.reactions WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.reactions WHERE actor = who AND post = what)
        FROM unnest($1::integer[], $2::bigint[]) AS batch (who, what)
    ))
    RETURNING post, kind, actor
)
INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
SELECT post, 'reaction:' || kind, -1, actor FROM gone

-- name: insert
WITH added AS (
    INSERT INTO fanfold.reactions (actor, post, kind, create_time)
    SELECT actor, post, kind, coalesce(timestamptz 'epoch' + made * interval '1 microsecond', statement_timestamp())
    FROM unnest($1::integer[], $2::bigint[], $3::text[], $4::bigint[]) AS batch (actor, post, kind, made)
    ORDER BY actor, post
    RETURNING post, kind, actor
)
INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
SELECT post, 'reaction:' || kind, 1, actor FROM added

-- name: newest
SELECT ARRAY(
    SELECT (post, kind) FROM fanfold.reactions
    WHERE actor = (SELECT number FROM fanfold.users WHERE user_id = asked AND NOT deleted)
    ORDER BY post DESC LIMIT $2
)
FROM unnest($1::text[]) WITH ORDINALITY AS batch (asked, ordinal) ORDER BY ordinal

-- name: among
SELECT post, kind FROM fanfold.reactions
WHERE actor = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
  AND post = ANY ($2::bigint[])
