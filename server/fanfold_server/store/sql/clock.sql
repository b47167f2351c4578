-- name: tick
-- Returns nothing if another server has just ticked. Losing a tick in a crash is harmless, so
-- neither this nor `advance` waits for the disk.
UPDATE fanfold.clock
SET floor_ms = greatest(floor_ms + 1, fanfold.wall_ms()), ticked_ms = fanfold.wall_ms()
WHERE abs(fanfold.wall_ms() - ticked_ms) >= $1
RETURNING floor_ms, set_config('synchronous_commit', 'off', true)

-- name: oldest_uncommitted
SELECT min((classid::bigint & x'ffff'::bigint) << 32 | objid::bigint)
FROM pg_locks
WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ShareLock'
  AND classid::bigint >> 16 = x'4646'::bigint
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())

-- name: advance
UPDATE fanfold.clock
SET watermark = greatest(watermark, least($1, (
    SELECT min(oldest.position)
    FROM unnest($2::text[]) AS lanes (lane), LATERAL (
        SELECT position FROM fanfold.jobs
        WHERE state = 'pending' AND lane = lanes.lane
        ORDER BY position + 0 LIMIT 1
    ) AS oldest
)))
RETURNING set_config('synchronous_commit', 'off', true)

-- name: read
SELECT watermark, ARRAY(SELECT author FROM fanfold.pull_set WHERE ordinal > $1 ORDER BY ordinal),
       (SELECT active_window_days FROM fanfold.flags),
       ARRAY(
           SELECT (SELECT (number, private, deleted) FROM fanfold.users WHERE number = author)
           FROM fanfold.changed_accounts WHERE forget_time > now()
       ),
       lapses
FROM fanfold.clock

-- name: lock
SELECT floor_ms, lapses FROM fanfold.clock FOR UPDATE

-- name: set_lapses
UPDATE fanfold.clock SET lapses = $1
