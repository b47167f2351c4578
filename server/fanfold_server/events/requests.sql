-- name: claim
-- Waits for a concurrent claim of the same ID to commit or roll back.
INSERT INTO fanfold.requests (position, actor, request_id, fingerprint)
VALUES (fanfold.next_position(), $1, $2, $3)
ON CONFLICT DO NOTHING
RETURNING position

-- name: recall
SELECT position, fingerprint, outcome FROM fanfold.requests WHERE actor = $1 AND request_id = $2

-- name: set_outcome
UPDATE fanfold.requests SET outcome = $3 WHERE actor = $1 AND request_id = $2

-- name: purge
DELETE FROM fanfold.requests WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.requests
    WHERE position < (SELECT (fanfold.wall_ms() - $1::bigint * 1000) << 20)
    ORDER BY position LIMIT $2
    FOR UPDATE SKIP LOCKED
))
