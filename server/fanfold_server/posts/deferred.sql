-- An edit that awaits no post waits for other edits.

-- name: add
INSERT INTO fanfold.held_writes AS waiting (awaited, actor, kind, post_id, version, arguments)
VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (awaited, actor, kind, post_id, version) DO UPDATE
SET turn = waiting.turn + 1, arguments = excluded.arguments || waiting.arguments

-- name: awaited_among
SELECT ARRAY(
    SELECT arrived FROM unnest((SELECT $1::text[])) AS arrived
    WHERE (SELECT true FROM fanfold.held_writes LIMIT 1) AND (
        SELECT true FROM fanfold.held_writes
        WHERE awaited = arrived AND (SELECT fanfold.has_come(arrived, ''))
          AND (kind <> 'edit' OR (SELECT fanfold.has_come(arrived, 'edit')))
        LIMIT 1
    )
)

-- name: ready
SELECT awaited, actor, kind, post_id, version, arguments,
       (SELECT user_id FROM fanfold.users WHERE number = actor), turn
FROM fanfold.held_writes
WHERE awaited = $1 AND (SELECT fanfold.has_come($1, ''))
  AND (kind <> 'edit' OR (SELECT fanfold.has_come($1, 'edit')))
LIMIT $2

-- name: remove
DELETE FROM fanfold.held_writes
WHERE (awaited, actor, kind, post_id, version, turn) = ($1, $2, $3, $4, $5, $6)

-- name: empty
SELECT fanfold.empty_held_writes($1, $2, $3)

-- name: erase_reasons
UPDATE fanfold.moderations SET reason = ''
WHERE subject = ANY ($1::text[]) AND kind = 'post' AND account + 0 = 0 AND reason <> '' AND (
    SELECT true FROM fanfold.held_writes AS deferred
    WHERE post_id = subject AND deferred.kind = 'create' AND (SELECT deleted FROM fanfold.users WHERE number = actor)
    LIMIT 1
)

-- name: take_unfit_edits
DELETE FROM fanfold.held_writes WHERE ctid = ANY (ARRAY(
    SELECT unnest(ARRAY(
        SELECT ctid FROM fanfold.held_writes
        WHERE awaited = '' AND actor = author AND kind = 'edit' AND post_id = edited
    ))
    FROM unnest($1::integer[], $2::text[]) AS batch (author, edited)
))
RETURNING post_id, version, arguments

-- name: sample
-- The awaited posts that have no job, from all of a small table or 2 MB of a large one.
SELECT ARRAY(
    SELECT awaited FROM fanfold.held_writes
    TABLESAMPLE SYSTEM (least(100, 2e8 / greatest(1, pg_relation_size('fanfold.held_writes'))))
    EXCEPT
    SELECT subject ->> 'post_id' FROM fanfold.jobs
    WHERE state = 'pending' AND lane = 'reaction' AND kind = 'release'
    EXCEPT
    SELECT subject ->> 'post_id' FROM fanfold.jobs WHERE state = 'set_aside' AND kind = 'release'
)

-- name: any_being_released
SELECT true FROM fanfold.jobs
WHERE state = 'pending' AND lane = 'reaction' AND kind = 'release' AND (
    SELECT true FROM fanfold.held_writes
    WHERE awaited = subject ->> 'post_id' AND hold_ms <= $1 LIMIT 1
)
LIMIT 1

-- name: count
SELECT count(*) FROM (SELECT FROM fanfold.held_writes LIMIT $1) AS some_writes

-- name: is_waiting
SELECT true FROM fanfold.held_writes
WHERE actor = coalesce((SELECT number FROM fanfold.users WHERE user_id = $1 AND $1 <> ''), 0)
  AND post_id = $2 AND version = $3
LIMIT 1

-- name: expire
-- A write whose post has come waits only for its job, and stays. A user's lower versions are
-- dropped with the write, or a dropped undo would let the repost before it through.
WITH old AS MATERIALIZED (
    SELECT awaited, actor, version FROM fanfold.held_writes AS waiting
    WHERE hold_ms < (SELECT fanfold.wall_ms() - $1::bigint) AND NOT fanfold.has_come(awaited, kind)
    LIMIT $2
)
DELETE FROM fanfold.held_writes WHERE ctid = ANY (ARRAY(
    SELECT waiting.ctid FROM old JOIN fanfold.held_writes AS waiting USING (awaited, actor)
    WHERE waiting.version = old.version OR waiting.version < old.version AND actor <> 0 AND awaited <> ''
    FOR UPDATE OF waiting SKIP LOCKED
))
RETURNING kind, post_id, awaited, version
