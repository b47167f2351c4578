-- name: add
INSERT INTO fanfold.hides (owner, target, kind) VALUES ($1, $2, $3)
ON CONFLICT DO NOTHING RETURNING true

-- name: remove
DELETE FROM fanfold.hides WHERE (owner, target, kind) = ($1, $2, $3) RETURNING true

-- name: among
SELECT ARRAY(SELECT code FROM fanfold.hidden WHERE reader = $1 AND author = ANY ($2::integer[]))

-- name: packed
SELECT coalesce(string_agg(substr(int8send(code), 5), '' ORDER BY code), '')
FROM (SELECT code FROM fanfold.hidden WHERE reader = $1 LIMIT $2) AS some_codes
