-- name: lock
SELECT pg_advisory_xact_lock(x'46460007'::integer, 0)

-- name: now
SELECT fanfold.wall_ms()

-- name: find
SELECT what, which, state, reason, expire_ms, version, account, is_imported,
       (extract(epoch FROM update_time) * 1e6)::bigint
FROM unnest($1::text[], $2::text[]) AS asked (what, which), LATERAL (
    SELECT * FROM fanfold.moderations WHERE subject = which AND kind = what LIMIT 1
) AS stored

-- name: put
-- A microsecond a row keeps the batch's order as the order of the decisions that have no time.
INSERT INTO fanfold.moderations (kind, subject, state, reason, expire_ms, version, account, is_imported, update_time)
SELECT kind, subject, state, reason, expire_ms, version, account, is_imported, coalesce(
    timestamptz 'epoch' + microseconds * interval '1 microsecond',
    statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
)
FROM unnest(
    $1::text[], $2::text[], $3::smallint[], $4::text[], $5::bigint[], $6::bigint[], $7::integer[], $8::boolean[], $9::bigint[]
) WITH ORDINALITY AS batch (kind, subject, state, reason, expire_ms, version, account, is_imported, microseconds, ordinal)
ON CONFLICT (subject, kind) DO UPDATE
SET (state, reason, expire_ms, version, account, is_imported, update_time) = (
    excluded.state, excluded.reason, excluded.expire_ms, excluded.version, excluded.account, excluded.is_imported,
    excluded.update_time
)

-- name: ended
SELECT kind, subject FROM fanfold.moderations WHERE expire_ms <= (SELECT fanfold.wall_ms()) ORDER BY expire_ms LIMIT $1
