-- name: find
SELECT user_id, number FROM fanfold.users WHERE user_id = ANY ($1::text[])

-- name: insert
-- Sorted, so that two writers that name the same new users cannot deadlock.
INSERT INTO fanfold.users (user_id)
SELECT user_id FROM unnest($1::text[]) AS user_id ORDER BY user_id COLLATE "C"
ON CONFLICT DO NOTHING

-- name: get
SELECT number, user_id, private, deleted, erased FROM fanfold.users WHERE user_id = $1

-- name: lock
SELECT number, user_id, private, deleted, erased FROM fanfold.users
WHERE user_id = ANY ($1::text[]) ORDER BY number FOR NO KEY UPDATE

-- name: pin
SELECT number, user_id, private, deleted, erased FROM fanfold.users
WHERE user_id = $1 FOR KEY SHARE

-- name: change
WITH account AS (UPDATE fanfold.users SET private = $2, deleted = $3 WHERE number = $1)
INSERT INTO fanfold.changed_accounts (author, position) VALUES ($1, $4)
ON CONFLICT (author) DO UPDATE SET position = $4, forget_time = 'infinity'

-- name: count_changed
SELECT count(*) FROM fanfold.changed_accounts WHERE forget_time > now()

-- name: forget_change
UPDATE fanfold.changed_accounts SET forget_time = clock_timestamp() + make_interval(secs => $3)
WHERE author = $1 AND position = $2

-- name: purge
DELETE FROM fanfold.changed_accounts WHERE author = ANY (ARRAY(
    SELECT author FROM fanfold.changed_accounts WHERE forget_time < now() LIMIT $1
    FOR UPDATE SKIP LOCKED
))
