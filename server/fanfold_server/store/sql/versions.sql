-- The owner's row is locked throughout.

-- name: claim
INSERT INTO fanfold.source_versions AS stored (owner, kind, subject, version) VALUES ($1, $2, $3, $4)
ON CONFLICT (owner, kind, subject) DO UPDATE SET version = $4 WHERE stored.version < $4
RETURNING true

-- name: highest
SELECT version FROM fanfold.source_versions WHERE (owner, kind, subject) = ($1, $2, $3)

-- name: forget
DELETE FROM fanfold.source_versions WHERE (owner, kind, subject) = ($1, $2, $3) RETURNING version

-- name: claimed
SELECT ARRAY(
    SELECT ordinal - 1
    FROM unnest($1::integer[], $2::text[], $3::text[]) WITH ORDINALITY AS asked (who, what, which, ordinal)
    WHERE EXISTS (SELECT FROM fanfold.source_versions WHERE (owner, kind, subject) = (who, what, which))
)
