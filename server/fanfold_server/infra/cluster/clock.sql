-- name: tick
-- Returns nothing if another server has just ticked. Losing a tick in a crash is harmless, so
-- neither this nor `advance` waits for the disk.
UPDATE fanfold.clock
SET floor_ms = greatest(floor_ms + 1, fanfold.wall_ms()), ticked_ms = fanfold.wall_ms()
WHERE abs(fanfold.wall_ms() - ticked_ms) >= $1
RETURNING floor_ms, set_config('synchronous_commit', 'off', true)

-- name: advance
SELECT fanfold.advance_watermark($1, $2)

-- name: read
SELECT watermark, ARRAY(SELECT author FROM fanfold.pull_set WHERE ordinal > $1 ORDER BY ordinal),
       (SELECT active_window_days FROM fanfold.flags),
       ARRAY(
           SELECT (SELECT (number, private, deleted, coalesce((
               SELECT fanfold.moderation_code(state, expire_ms) FROM fanfold.moderations
               WHERE account = number AND kind = 'user'
           ), 0)) FROM fanfold.users WHERE number = author)
           FROM fanfold.changed_accounts WHERE forget_time > now() ORDER BY author
       ),
       lapses, (extract(epoch FROM statement_timestamp()) * 1e6)::bigint,
       (SELECT coalesce(max(arrival), 0) FROM fanfold.arrivals), fanfold.wall_ms()
FROM fanfold.clock

-- name: lock
SELECT floor_ms, lapses FROM fanfold.clock FOR UPDATE

-- name: set_failover_gaps
UPDATE fanfold.clock SET lapses = $1

-- name: next_positions
SELECT ARRAY(SELECT fanfold.next_position() FROM generate_series(1, $1))

-- name: late_since
-- If there are more arrivals than the limit, the lowest position is unknown, so it is given as 0.
SELECT max(arrival), CASE WHEN count(*) < $3 THEN min(post) FILTER (WHERE post >= arrival - $2) ELSE 0 END
FROM (SELECT post, arrival FROM fanfold.arrivals WHERE arrival >= $1 ORDER BY arrival DESC LIMIT $3) AS newest
