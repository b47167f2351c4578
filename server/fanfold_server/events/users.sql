-- name: get
SELECT number, user_id, private, deleted, erased FROM fanfold.users WHERE user_id = $1

-- name: add
-- Sorted, so that two writers that name the same new users cannot deadlock. It looks first, since
-- an insert that conflicts would use up a number.
WITH added AS (
    INSERT INTO fanfold.users (user_id)
    SELECT named FROM unnest($1::text[]) AS named
    WHERE (SELECT true FROM fanfold.users WHERE user_id = named) IS NULL
    ORDER BY named COLLATE "C"
    ON CONFLICT DO NOTHING RETURNING user_id
)
SELECT ARRAY(SELECT user_id FROM added)

-- name: pin
SELECT FROM fanfold.users WHERE user_id = ANY ($1::text[]) FOR KEY SHARE

-- name: lock
SELECT number, user_id, private, deleted, erased FROM fanfold.users
WHERE user_id = ANY ($1::text[]) ORDER BY number + 0 FOR NO KEY UPDATE
