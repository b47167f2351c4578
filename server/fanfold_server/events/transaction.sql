-- name: open
-- A pin only makes the user's erasure wait. It takes no turn, so that what it reads is current.
-- Nobody is locked unless all are pinned, since new users must be stored first.
WITH pinned AS MATERIALIZED (
    SELECT number, user_id, private, deleted, erased FROM fanfold.users
    WHERE user_id = ANY ($1::text[]) FOR KEY SHARE SKIP LOCKED
), locked AS MATERIALIZED (
    SELECT number, user_id, private, deleted, erased FROM fanfold.users
    WHERE user_id = ANY ($2::text[]) AND (SELECT count(*) FROM pinned) = cardinality($1)
    ORDER BY number + 0 FOR NO KEY UPDATE
)
SELECT ARRAY(SELECT pinned FROM pinned), ARRAY(SELECT locked FROM locked), ARRAY(
    SELECT (who, name, position, fingerprint, outcome)
    FROM unnest($3::text[], $4::text[]) AS asked (who, name), LATERAL (
        SELECT position, fingerprint, outcome FROM fanfold.requests
        WHERE actor = (SELECT number FROM fanfold.users WHERE user_id = who) AND request_id = name
        LIMIT 1
    ) AS earlier
)

-- name: record
-- One reading of the clock serves all the jobs that need a position.
WITH queued AS (
    INSERT INTO fanfold.jobs (position, lane, kind, subject)
    SELECT coalesce(
               given,
               (SELECT fanfold.next_position() >> 20 << 20) | nextval('fanfold.position_sequence')
           ),
           lane, kind, subject::jsonb
    FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[]) AS batch (given, lane, kind, subject)
), logged AS (
    INSERT INTO fanfold.new_events (size, events) SELECT * FROM unnest($10::integer[], $11::text[])
), acted AS (
    INSERT INTO fanfold.new_acts (size, acts) SELECT * FROM unnest($12::integer[], $13::text[])
), claimed AS (
    -- It waits for a concurrent use of the same ID to commit or roll back.
    INSERT INTO fanfold.requests (actor, request_id, position, fingerprint, outcome)
    SELECT actor, name, coalesce(given, (SELECT fanfold.wall_ms() << 20)), fingerprint, outcome
    FROM unnest($5::integer[], $6::text[], $7::bigint[], $8::bytea[], $9::text[])
         AS batch (actor, name, given, fingerprint, outcome)
    ON CONFLICT DO NOTHING RETURNING true
)
SELECT count(*) FROM claimed
