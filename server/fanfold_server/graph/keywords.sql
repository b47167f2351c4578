-- name: load
SELECT who, (
    SELECT count(*) FROM fanfold.muted_keywords WHERE owner = who AND coalesce(expire_time > now(), true)
), ARRAY(
    SELECT (digest, keyword, (extract(epoch FROM create_time) * 1e6)::bigint,
            (extract(epoch FROM expire_time) * 1e6)::bigint)
    FROM fanfold.muted_keywords
    WHERE owner = who AND digest = ANY (digests) AND coalesce(expire_time > now(), true)
)
FROM (
    SELECT who, array_agg(which) AS digests FROM unnest($1::integer[], $2::bigint[]) AS batch (who, which)
    GROUP BY who
) AS users

-- name: store
WITH batch AS (
    SELECT * FROM unnest($1::integer[], $2::bigint[], $3::text[], $4::bigint[], $5::bigint[])
        WITH ORDINALITY AS batch (who, which, word, starts, ends, ordinal)
), lifted AS (
    DELETE FROM fanfold.muted_keywords WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.muted_keywords WHERE owner = who AND digest = which)
        FROM batch WHERE word IS NULL
    ))
)
INSERT INTO fanfold.muted_keywords (owner, digest, keyword, create_time, expire_time)
SELECT who, which, word, coalesce(
    timestamptz 'epoch' + starts * interval '1 microsecond',
    statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
), timestamptz 'epoch' + ends * interval '1 microsecond'
FROM batch WHERE word IS NOT NULL
ON CONFLICT (owner, digest) DO UPDATE
SET keyword = excluded.keyword, create_time = excluded.create_time, expire_time = excluded.expire_time

-- name: page
SELECT keyword, create_time, (digest >> 32)::integer AS tiebreak, expire_time FROM fanfold.muted_keywords
WHERE owner = (SELECT number FROM fanfold.users WHERE user_id = $1 AND NOT deleted)
  AND (create_time, (digest >> 32)::integer) < ($2, $3) AND coalesce(expire_time > now(), true)
ORDER BY create_time DESC, tiebreak DESC LIMIT $4

-- name: purge
WITH ended AS (
    DELETE FROM fanfold.muted_keywords WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM fanfold.muted_keywords WHERE expire_time <= now() LIMIT $1 FOR UPDATE SKIP LOCKED
    ))
    RETURNING owner
)
SELECT ARRAY(SELECT (SELECT user_id FROM fanfold.users WHERE number = owner) FROM ended)
