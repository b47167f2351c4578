-- The owner's row is locked throughout.

-- name: times
SELECT one, other, (extract(epoch FROM write_time) * 1e6)::bigint
FROM unnest($1::integer[], $2::bigint[]) AS batch (one, other), LATERAL (
    SELECT write_time FROM fanfold.live_writes WHERE (owner, kind, subject) = (one, $3, other) LIMIT 1
) AS stored

-- name: add
WITH added AS (
    INSERT INTO fanfold.live_writes AS stored (owner, kind, subject, write_time)
    SELECT owner, kind, subject, coalesce(
        timestamptz 'epoch' + max(microseconds) * interval '1 microsecond', statement_timestamp()
    )
    FROM unnest($1::integer[], $2::text[], $3::bigint[], $4::bigint[])
         AS batch (owner, kind, subject, microseconds)
    GROUP BY owner, kind, subject
    ON CONFLICT (owner, kind, subject) DO UPDATE SET write_time = excluded.write_time
    WHERE stored.write_time < excluded.write_time
    RETURNING true
)
SELECT count(*) FROM added
