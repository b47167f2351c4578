-- name: number
SELECT fanfold.number_events($1)

-- name: newest
SELECT newest FROM fanfold.event_log

-- name: read
-- The last column is where it stopped looking for the types, if that was before the end.
SELECT newest, purged, ARRAY(
    SELECT (
        number, replace(batch::text, '-', '') || '-' || ordinal, time_ms, type, user_id, target_id,
        post_id, feed_id, upload_id, notification_type
    )
    FROM (SELECT * FROM fanfold.events WHERE number > $1 ORDER BY number LIMIT $4) AS looked_at
    WHERE cardinality($3::smallint[]) = 0 OR type = ANY ($3) ORDER BY number LIMIT $2
), CASE WHEN cardinality($3) > 0 THEN (
    SELECT number FROM fanfold.events WHERE number > $1 ORDER BY number OFFSET $4 - 1 LIMIT 1
) END
FROM fanfold.event_log

-- name: purge
WITH gone AS (
    DELETE FROM fanfold.events WHERE number = ANY (ARRAY(
        SELECT number FROM fanfold.events
        WHERE number <= (SELECT least((fanfold.wall_ms() - $1::bigint) << 20, $2::bigint))
        ORDER BY number LIMIT $3 FOR UPDATE SKIP LOCKED
    ))
    RETURNING number
), noted AS (
    UPDATE fanfold.event_log SET purged = greatest(purged, (SELECT max(number) FROM gone))
    WHERE EXISTS (SELECT FROM gone)
)
SELECT count(*) FROM gone
