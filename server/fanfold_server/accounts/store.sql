-- name: change
WITH batch AS (
    SELECT * FROM unnest($1::integer[], $2::boolean[], $3::boolean[], $4::bigint[])
        AS batch (who, is_private, is_deleted, position)
), changed AS (
    UPDATE fanfold.users SET private = is_private, deleted = is_deleted FROM batch
    WHERE number = ANY ($1) AND number = who
)
INSERT INTO fanfold.changed_accounts (author, position) SELECT who, position FROM batch
ON CONFLICT (author) DO UPDATE SET position = excluded.position, forget_time = 'infinity'

-- name: payloads
SELECT number, payload FROM fanfold.users WHERE number = ANY ($1::integer[])

-- name: set_payloads
UPDATE fanfold.users SET payload = new FROM unnest($1::integer[], $2::bytea[]) AS batch (who, new)
WHERE number = ANY ($1) AND number = who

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

-- name: feeds_of
SELECT ARRAY(SELECT feed_id FROM fanfold.named_feeds WHERE owner = $1 AND owner <> 0)
