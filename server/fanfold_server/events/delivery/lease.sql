-- name: take
UPDATE fanfold.destinations
SET holder = $2, free_time = clock_timestamp() + make_interval(secs => $3)
WHERE name = $1 AND free_time <= clock_timestamp()
RETURNING delivered, failures, failed_size

-- name: renew
UPDATE fanfold.destinations SET free_time = clock_timestamp() + make_interval(secs => $3)
WHERE name = $1 AND holder = $2 RETURNING true

-- name: release
UPDATE fanfold.destinations SET holder = NULL, free_time = '-infinity'
WHERE name = $1 AND holder = $2 RETURNING true

-- name: advance
-- A reset of the database may have moved the cursor further meanwhile.
UPDATE fanfold.destinations
SET delivered = greatest(delivered, $3), failures = 0, failed_size = NULL
WHERE name = $1 AND holder = $2 RETURNING delivered

-- name: skip_purged
UPDATE fanfold.destinations AS destination SET delivered = greatest(destination.delivered, purged)
FROM fanfold.event_log, fanfold.destinations AS before
WHERE destination.name = $1 AND destination.holder = $2 AND before.name = $1
RETURNING destination.delivered, before.delivered < purged

-- name: fail
UPDATE fanfold.destinations
SET holder = NULL, free_time = clock_timestamp() + make_interval(secs => $4),
    failures = failures + 1, failed_size = $3
WHERE name = $1 AND holder = $2 RETURNING true
