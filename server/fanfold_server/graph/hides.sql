-- name: insert
INSERT INTO fanfold.hides (owner, target, kind, create_time, expire_time)
SELECT one, other, what, coalesce(
    timestamptz 'epoch' + microseconds * interval '1 microsecond',
    statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
), timestamptz 'epoch' + ends * interval '1 microsecond'
FROM unnest($1::integer[], $2::integer[], $3::text[], $4::bigint[], $5::bigint[])
     WITH ORDINALITY AS batch (one, other, what, microseconds, ends, ordinal)
ORDER BY one, other

-- name: delete
DELETE FROM fanfold.hides WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM fanfold.hides WHERE (owner, target, kind) = (one, other, what))
    FROM unnest($1::integer[], $2::integer[], $3::text[]) AS batch (one, other, what)
))

-- name: purge
WITH ended AS (
    DELETE FROM fanfold.hides WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM fanfold.hides WHERE expire_time <= now() LIMIT $1 FOR UPDATE SKIP LOCKED
    ))
    RETURNING owner
)
SELECT ARRAY(SELECT (SELECT user_id FROM fanfold.users WHERE number = owner) FROM ended)

-- name: among
SELECT ARRAY(SELECT code FROM fanfold.hidden WHERE reader = $1 AND author = ANY ($2::integer[]))

-- name: packed
SELECT coalesce(string_agg(substr(int8send(code), 5), '' ORDER BY code), '')
FROM (SELECT code FROM fanfold.hidden WHERE reader = $1 LIMIT $2) AS some_codes
