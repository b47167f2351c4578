-- name: now
SELECT fanfold.wall_ms()

-- name: latest
-- The index orders the decisions within each state, so this takes the latest of each and merges them.
SELECT (extract(epoch FROM update_time) * 1e6)::bigint, subject, kind
FROM unnest($1::smallint[]) AS each, LATERAL (
    SELECT update_time, subject, kind FROM fanfold.moderations
    WHERE state = each AND state > 1 AND kind <> 'reply'
      AND (update_time, subject, kind) < (timestamptz 'epoch' + $2::bigint * interval '1 microsecond', $3, $4)
    ORDER BY update_time DESC, subject DESC, kind DESC LIMIT $5
) AS latest
ORDER BY update_time DESC, subject DESC, kind DESC LIMIT $5
