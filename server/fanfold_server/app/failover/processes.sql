-- name: report
INSERT INTO fanfold.processes (process, expire_time, feed_histories, post_histories, has_joined)
VALUES ($1, now() + make_interval(secs => $2), $3, $4, $5)
ON CONFLICT (process) DO UPDATE SET
    expire_time = excluded.expire_time, report_time = now(),
    feed_histories = excluded.feed_histories, post_histories = excluded.post_histories
RETURNING set_config('synchronous_commit', 'off', true)

-- name: note_heartbeats
UPDATE fanfold.redis_histories AS known
SET seen_time = now(), heartbeat = greatest(known.heartbeat, found.heartbeat)
FROM unnest($1::text[], $2::bigint[]) AS found (history, heartbeat)
WHERE known.history = found.history AND known.history = ANY (ARRAY(
    SELECT history FROM fanfold.redis_histories
    WHERE history = ANY ($1) AND seen_time <= now() - make_interval(secs => $3)
    FOR UPDATE SKIP LOCKED
))
RETURNING set_config('synchronous_commit', 'off', true)

-- name: heartbeats
SELECT history, heartbeat FROM fanfold.redis_histories

-- name: leave
DELETE FROM fanfold.processes WHERE process = $1

-- name: strangers
-- A process that reaches no primary is ignored, since it writes to none.
SELECT extract(epoch FROM max(expire_time) - now())::float FROM fanfold.processes
WHERE expire_time > now()
  AND start_time < (SELECT start_time FROM fanfold.processes WHERE process = $1)
  AND (cardinality(feed_histories) > 0 AND NOT feed_histories && $2::text[]
    OR cardinality(post_histories) > 0 AND NOT post_histories && $3::text[])

-- name: one_at_a_time
SELECT FROM fanfold.installation FOR UPDATE

-- name: begin_empty
INSERT INTO fanfold.redis_histories (history)
SELECT DISTINCT unnest($1::text[]) WHERE NOT EXISTS (SELECT FROM fanfold.redis_histories)
RETURNING true

-- name: join
-- Returns whether this process is alone. A process that reaches no primary does not count, since it
-- has kept none up to date. Nor does one that has not reported since Postgres started: its row may
-- only have come with a copied data folder.
WITH joined AS (UPDATE fanfold.processes SET has_joined = true WHERE process = $1)
SELECT NOT EXISTS (
    SELECT FROM fanfold.processes
    WHERE has_joined AND expire_time > now() AND report_time > pg_postmaster_start_time()
      AND cardinality(feed_histories) > 0 AND cardinality(post_histories) > 0
)

-- name: contested
SELECT ARRAY(
    SELECT DISTINCT mine FROM fanfold.processes, unnest($1::text[]) AS mine
    WHERE has_joined AND expire_time > now()
      AND NOT (feed_histories || post_histories) <@ $1::text[]
      AND mine <> ALL (feed_histories || post_histories)
)

-- name: purge
WITH ended AS (DELETE FROM fanfold.processes WHERE expire_time < now() - interval '1 min')
DELETE FROM fanfold.redis_histories WHERE history = ANY (ARRAY(
    SELECT history FROM fanfold.redis_histories
    WHERE seen_time < (SELECT max(seen_time) FROM fanfold.redis_histories) - interval '1 hour'
    LIMIT $1
))

-- name: doubts
SELECT history, behind_since IS NOT NULL, replayed_below, behind_since = '-infinity',
       (fanfold.wall_ms() - (replayed_below >> 20)) / 1000.0::float
FROM fanfold.redis_histories WHERE history = ANY ($1::text[])

-- name: begin_doubt
INSERT INTO fanfold.redis_histories AS known (history, behind_since)
VALUES ($1, coalesce(to_timestamp($2::bigint / 1000.0), '-infinity'))
ON CONFLICT (history) DO UPDATE
SET behind_since = least(known.behind_since, excluded.behind_since), replayed_below = NULL

-- name: begin_healing
-- '-infinity' means that the keys must be dropped. That is so if a job that is needed is no longer
-- kept, or was dead-lettered.
UPDATE fanfold.redis_histories
SET replayed_below = fanfold.next_position(), behind_since = CASE
    WHEN behind_since < now() - make_interval(secs => $2) THEN '-infinity'
    WHEN EXISTS (
        SELECT FROM fanfold.jobs
        WHERE state = 'set_aside' AND kind <> 'rebuild' AND lane <> ALL ($3::text[])
          AND to_timestamp((position >> 20) / 1000.0) >= behind_since
    ) THEN '-infinity'
    ELSE behind_since
END
WHERE history = $1 AND behind_since IS NOT NULL AND replayed_below IS NULL
RETURNING nullif(behind_since, '-infinity') AS since

-- name: end_doubt
UPDATE fanfold.redis_histories SET behind_since = NULL, replayed_below = NULL
WHERE history = $1 AND replayed_below = $2

-- name: forget
DELETE FROM fanfold.redis_histories WHERE history = ANY ($1::text[])

-- name: forget_all_but
DELETE FROM fanfold.redis_histories WHERE history <> ALL ($1::text[])
