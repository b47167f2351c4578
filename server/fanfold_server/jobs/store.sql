-- A job may run twice, so a worker's bookkeeping does not wait for the disk.

-- name: add_rebuilds
INSERT INTO fanfold.jobs (position, lane, kind, subject)
SELECT fanfold.next_position(), 'rebuild', 'rebuild', jsonb_build_object('user_id', user_id)
FROM (SELECT user_id FROM unnest($1::text[]) AS user_id ORDER BY user_id) AS readers
ON CONFLICT DO NOTHING

-- name: claim
UPDATE fanfold.jobs
SET run_at = now() + make_interval(secs => $3), attempts = attempts + 1, relay_at = '-infinity'
WHERE position = ANY (ARRAY(
    SELECT due.position
    FROM unnest($1::text[], $2::integer[]) AS wanted (lane, room), LATERAL (
        SELECT position FROM fanfold.jobs
        WHERE state = 'pending' AND lane = wanted.lane AND run_at <= now()
        ORDER BY position + 0 LIMIT wanted.room
        FOR UPDATE SKIP LOCKED
    ) AS due
))
RETURNING position, lane, kind, subject, progress, attempts,
          set_config('synchronous_commit', 'off', true)

-- name: claim_at
UPDATE fanfold.jobs
SET run_at = now() + make_interval(secs => $2), attempts = attempts + 1, relay_at = '-infinity'
WHERE position = ANY ($1::bigint[]) AND state || '' = 'pending' AND run_at <= now()
RETURNING position, lane, kind, subject, progress, attempts,
          set_config('synchronous_commit', 'off', true)

-- name: take_to_relay
-- The older a job, the longer until it is sent again, so a backlog does not multiply.
UPDATE fanfold.jobs
SET relay_at = now() + make_interval(
    secs => $2 + least(greatest(fanfold.wall_ms() - (position >> 20), 0) / 1000.0, 10 * $2::float)
)
WHERE position = ANY (ARRAY(
    SELECT position FROM fanfold.jobs
    WHERE state = 'pending' AND relay_at < 'infinity' AND relay_at <= now() AND run_at <= now()
    ORDER BY relay_at, position LIMIT $1
    FOR UPDATE SKIP LOCKED
))
RETURNING position, lane, set_config('synchronous_commit', 'off', true)

-- name: renew
-- A message that was sent while the claim had expired will now be dropped, so reset `relay_at`.
UPDATE fanfold.jobs SET run_at = now() + make_interval(secs => $2), relay_at = '-infinity'
WHERE position = ANY ($1::bigint[]) AND state = 'pending'
RETURNING set_config('synchronous_commit', 'off', true)

-- name: checkpoint
UPDATE fanfold.jobs SET progress = $2, attempts = 1
WHERE position = $1 AND state = 'pending' AND attempts > 0
RETURNING set_config('synchronous_commit', 'off', true)

-- name: finish
-- One with no attempts was replayed while it ran, and must run again.
UPDATE fanfold.jobs
SET state = CASE attempts WHEN 0 THEN state ELSE 'done' END,
    finish_time = now(), progress = NULL, run_at = '-infinity'
WHERE position = ANY ($1::bigint[])
  AND (SELECT $2::text IS NULL OR fanfold.require_incarnation($2) IS NOT NULL)
RETURNING set_config('synchronous_commit', 'off', true)

-- name: postpone
UPDATE fanfold.jobs
SET run_at = now() + make_interval(secs => $2), attempts = greatest(attempts - $3, 0),
    last_error = coalesce($4, last_error), relay_at = '-infinity'
WHERE position = $1 AND state = 'pending'
RETURNING set_config('synchronous_commit', 'off', true)

-- name: dead_letter
UPDATE fanfold.jobs SET state = 'set_aside', last_error = $2
WHERE position = $1 AND state = 'pending'

-- name: list_dead_letters
SELECT position, kind, left(subject::text, 200), coalesce(last_error, '') FROM fanfold.jobs
WHERE state = 'set_aside' AND position > $1 ORDER BY position LIMIT $2

-- name: retry
-- A reader's next read asks for a rebuild again, and may have queued one already.
UPDATE fanfold.jobs
SET state = CASE kind WHEN 'rebuild' THEN 'done' ELSE 'pending' END,
    finish_time = CASE kind WHEN 'rebuild' THEN now() END, attempts = 0, run_at = '-infinity'
WHERE state = 'set_aside' AND ($1::bigint[] IS NULL OR position = ANY ($1))

-- name: replay
-- A running job keeps its claim. A rebuild needs no replay: the next read asks for one.
UPDATE fanfold.jobs SET state = 'pending', attempts = 0, progress = NULL, relay_at = '-infinity'
WHERE kind <> 'rebuild' AND CASE state
    WHEN 'done' THEN finish_time >= $1
    WHEN 'pending' THEN attempts > 0 OR progress IS NOT NULL
END

-- name: strain
SELECT count(*), coalesce(greatest(fanfold.wall_ms() - (min(position) >> 20), 0) / 1000.0::float, 0),
       (SELECT relief_threshold IS NOT NULL FROM fanfold.flags)
FROM unnest($2::text[]) AS lanes (lane), LATERAL (
    SELECT position FROM fanfold.jobs WHERE state = 'pending' AND lane = lanes.lane
    ORDER BY position + 0 LIMIT $1
) AS waiting

-- name: backlog_by_queue
SELECT lane, count(*), greatest(fanfold.wall_ms() - (min(position) >> 20), 0) / 1000.0::float
FROM fanfold.jobs WHERE state = 'pending' GROUP BY lane

-- name: count_dead_letters
SELECT count(*) FROM fanfold.jobs WHERE state = 'set_aside'

-- name: is_unfinished
SELECT true FROM fanfold.jobs
WHERE state = 'pending' AND lane = ANY ($2::text[]) AND position + 0 < $1 LIMIT 1

-- name: touched
SELECT count(*),
       ARRAY(
           SELECT DISTINCT source::integer
           FROM jsonb_path_query(jsonb_agg(sources), 'lax $[*][*] ? (@ != null)') AS source ORDER BY 1
       ),
       jsonb_path_query_array(jsonb_agg(user_ids), 'lax $[*][*] ? (@ != null)'),
       coalesce(array_agg(deleted_post) FILTER (WHERE deleted_post IS NOT NULL), '{}'),
       array_agg(edited_post) FILTER (WHERE edited_post IS NOT NULL)
           || fanfold.with_posts_below(array_agg(changed_thread) FILTER (WHERE changed_thread IS NOT NULL))
FROM (
    SELECT CASE kind WHEN 'account' THEN subject -> 'author' ELSE to_jsonb(poster.number || feeds) END
               AS sources,
           -- A user's own post must wake their other devices, even if it is their first write.
           CASE WHEN lane <> 'reaction'
               THEN coalesce(subject -> 'user_ids', subject -> 'user_id', to_jsonb(poster.user_id))
           END AS user_ids,
           deleted_post, CASE kind WHEN 'edit' THEN (subject ->> 'position')::bigint END AS edited_post,
           CASE WHEN kind = 'audience' AND (subject -> 'is_restricted')::boolean
               THEN (subject ->> 'position')::bigint
           END AS changed_thread
    FROM fanfold.jobs LEFT JOIN LATERAL (
        SELECT number, user_id, feeds, CASE WHEN posts.deleted THEN posts.position END AS deleted_post
        FROM fanfold.posts JOIN fanfold.users ON number = author
        WHERE kind IN ('post', 'restore', 'edit', 'audience')
          AND posts.position = (subject ->> 'position')::bigint LIMIT 1
    ) AS poster ON true
    WHERE position >= $1 AND position < $2 ORDER BY position LIMIT $3
) AS writes

-- name: backlog
SELECT (SELECT count(*) FROM fanfold.jobs WHERE state = 'pending')
     + (SELECT count(*) FROM fanfold.jobs WHERE state = 'done' AND position >= $1)
     + (SELECT count(*) FROM fanfold.new_acts) + (SELECT count(*) FROM fanfold.new_user_counts),
       (SELECT count(*) FROM fanfold.jobs WHERE state = 'set_aside'),
       (SELECT greatest(fanfold.wall_ms() - (min(position) >> 20), 0) / 1000.0::float
        FROM fanfold.jobs WHERE state = 'pending' AND lane = ANY ($2::text[]))

-- name: purge
DELETE FROM fanfold.jobs WHERE position = ANY (ARRAY(
    SELECT position FROM fanfold.jobs
    WHERE position < (SELECT (fanfold.wall_ms() - $1::bigint * 1000) << 20)
      AND state = 'done' AND finish_time < now() - make_interval(secs => $1)
    ORDER BY position LIMIT $2
    FOR UPDATE SKIP LOCKED
))
