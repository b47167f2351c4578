-- name: recall
SELECT refusals FROM fanfold.import_batches WHERE import_id = $1 AND digest = $2

-- name: remember
INSERT INTO fanfold.import_batches (import_id, digest, refusals) VALUES ($1, $2, $3)
ON CONFLICT DO NOTHING

-- name: restricted
SELECT one, other FROM unnest($3::integer[], $4::bigint[]) AS batch (one, other)
WHERE (
    SELECT true FROM fanfold.import_restrictions
    WHERE (import_id, owner, kind, subject) = ($1, one, $2, other)
)

-- name: restrict
INSERT INTO fanfold.import_restrictions (import_id, kind, owner, subject)
SELECT $1, $2, * FROM unnest($3::integer[], $4::bigint[]) ON CONFLICT DO NOTHING

-- name: add_doubts
-- An account stays in doubt after its import ends, so the row has no import ID.
INSERT INTO fanfold.import_restrictions (import_id, kind, owner, subject)
SELECT '', 'doubt', unnest($1::integer[]), 0 ON CONFLICT DO NOTHING

-- name: end_doubts
DELETE FROM fanfold.import_restrictions WHERE import_id = '' AND owner = ANY ($1) RETURNING owner

-- name: forget
WITH batches AS (DELETE FROM fanfold.import_batches WHERE import_id = $1)
DELETE FROM fanfold.import_restrictions WHERE import_id = $1 AND kind <> 'doubt'

-- name: purge_batches
DELETE FROM fanfold.import_batches WHERE (import_id, digest) IN (
    SELECT import_id, digest FROM fanfold.import_batches
    WHERE store_time < now() - interval '7 days' LIMIT $1 FOR UPDATE SKIP LOCKED
)

-- name: purge_restrictions
DELETE FROM fanfold.import_restrictions WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM fanfold.import_restrictions
    WHERE store_time < now() - interval '7 days' LIMIT $1 FOR UPDATE SKIP LOCKED
))
