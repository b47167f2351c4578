-- An edit also waits for a deleted post that may come back.

-- name: lock
SELECT pg_advisory_xact_lock($1, hashtext($2))

-- name: add
INSERT INTO fanfold.held_writes AS held (awaited, actor, kind, post_id, version, arguments)
VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (awaited, actor, kind, post_id, version) DO UPDATE
SET turn = held.turn + 1, arguments = excluded.arguments || held.arguments

-- name: exists
SELECT true FROM fanfold.held_writes WHERE awaited = $1 LIMIT 1

-- name: ready
SELECT awaited, actor, kind, held.post_id, version, arguments,
       (SELECT user_id FROM fanfold.users WHERE number = actor), turn
FROM fanfold.held_writes AS held JOIN fanfold.posts ON posts.post_id = awaited
WHERE awaited = $1 AND NOT (kind = 'edit' AND restorable)
LIMIT $2

-- name: remove
DELETE FROM fanfold.held_writes
WHERE (awaited, actor, kind, post_id, version, turn) = ($1, $2, $3, $4, $5, $6)

-- name: empty
SELECT fanfold.empty_held_writes($1, $2, $3)

-- name: queue_releases
INSERT INTO fanfold.jobs (position, lane, kind, subject)
SELECT fanfold.next_position(), 'follow', 'release', jsonb_build_object('post_id', awaited)
FROM (
    SELECT DISTINCT awaited FROM fanfold.held_writes
    WHERE ($2::text[] IS NULL OR awaited = ANY ($2)) AND (
        SELECT NOT (kind = 'edit' AND restorable) FROM fanfold.posts WHERE post_id = awaited
    ) AND awaited NOT IN (
        SELECT subject ->> 'post_id' FROM fanfold.jobs
        WHERE state = 'pending' AND lane = 'follow' AND jobs.kind = 'release'
        UNION ALL
        SELECT subject ->> 'post_id' FROM fanfold.jobs WHERE state = 'set_aside' AND jobs.kind = 'release'
    )
    LIMIT $1
) AS arrived

-- name: count
SELECT count(*) FROM (SELECT FROM fanfold.held_writes LIMIT $1) AS some_writes
