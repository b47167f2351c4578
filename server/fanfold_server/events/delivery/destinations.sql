-- name: still_configured
UPDATE fanfold.destinations SET configured_until = clock_timestamp() + make_interval(secs => $2)
WHERE name = $1 RETURNING true

-- name: add
INSERT INTO fanfold.destinations (name, configured_until, delivered)
VALUES ($1, clock_timestamp() + make_interval(secs => $2), $3) ON CONFLICT DO NOTHING

-- name: least_delivered
SELECT min(delivered) FROM fanfold.destinations
WHERE configured_until > clock_timestamp() - $1::float8 * interval '24 hours'

-- name: lags
-- While nothing reads the log, the waiting events may not have been given their numbers yet.
SELECT name, greatest(0, fanfold.wall_ms() - coalesce(
    (SELECT time_ms FROM fanfold.events WHERE number > delivered ORDER BY number LIMIT 1),
    (SELECT time_ms FROM fanfold.new_events ORDER BY id LIMIT 1)
)) / 1000::float8
FROM fanfold.destinations
WHERE configured_until > clock_timestamp() - $1::float8 * interval '24 hours'
