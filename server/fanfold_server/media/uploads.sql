-- name: create
-- The first sweep is at twice the URL's lifetime, so that a PUT which began just in time can
-- finish.
INSERT INTO fanfold.uploads (
    upload_id, owner, content_type, size_bytes, expire_time, sweep_time, due_time
)
VALUES (
    $1, $2, $3, $4, now() + make_interval(secs => $5), now() + 2 * make_interval(secs => $5),
    now() + make_interval(secs => $6)
)

-- name: count_unattached
SELECT count(*) FROM fanfold.uploads
WHERE owner = $1 AND post IS NULL AND state <> 'deleted' AND state <> 'failed'

-- name: find
SELECT upload_id, owner, (SELECT user_id FROM fanfold.users WHERE number = owner) AS owner_id,
       content_type, size_bytes, expire_time, state, failure, post, sha256, rendition,
       due_time <= now() AS is_overdue
FROM fanfold.uploads WHERE upload_id = ANY ($1::text[])

-- name: lock
SELECT FROM fanfold.uploads
WHERE upload_id = ANY ($1::text[]) AND owner = $2 ORDER BY upload_id FOR NO KEY UPDATE

-- name: attach
UPDATE fanfold.uploads SET post = $2 WHERE upload_id = ANY ($1::text[]) AND post IS NULL

-- name: advance
WITH moved AS (
    UPDATE fanfold.uploads
    SET state = $3, failure = $4, sha256 = $5, rendition = $6, content_type = $9
    WHERE upload_id = $1 AND state = $2
    RETURNING upload_id, post
), queued AS (
    INSERT INTO fanfold.jobs (position, lane, kind, subject)
    SELECT fanfold.next_position(), $7, $8, jsonb_build_object('upload_id', upload_id)
    FROM moved WHERE $7::text IS NOT NULL
)
SELECT coalesce((SELECT post_id FROM fanfold.posts WHERE position = post), '') FROM moved

-- name: discard_if_unattached
SELECT fanfold.discard_upload(upload_id) FROM (
    SELECT upload_id FROM fanfold.uploads WHERE upload_id = $1 AND post IS NULL FOR NO KEY UPDATE
) AS unattached

-- name: forget
DELETE FROM fanfold.uploads WHERE upload_id = $1 AND state = 'deleted'

-- name: queue_sweeps
WITH due AS (
    UPDATE fanfold.uploads SET sweep_time = CASE WHEN due_time > now() THEN due_time END
    WHERE upload_id = ANY (ARRAY(
        SELECT upload_id FROM fanfold.uploads WHERE sweep_time <= now()
        ORDER BY sweep_time LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED
    ))
    RETURNING upload_id
)
INSERT INTO fanfold.jobs (position, lane, kind, subject)
SELECT fanfold.next_position(), 'sweep', 'sweep', jsonb_build_object('upload_id', upload_id) FROM due
