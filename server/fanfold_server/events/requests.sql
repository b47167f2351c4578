-- name: purge
DELETE FROM fanfold.requests WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.requests
    WHERE position < (SELECT (fanfold.wall_ms() - $1::bigint * 1000) << 20)
    ORDER BY position LIMIT $2
    FOR UPDATE SKIP LOCKED
))
