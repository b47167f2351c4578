-- name: note
INSERT INTO fanfold.readers (reader, read_time)
SELECT number, now() FROM fanfold.users WHERE user_id = ANY ($1::text[]) AND NOT deleted
ORDER BY number
ON CONFLICT (reader) DO UPDATE SET read_time = excluded.read_time
RETURNING set_config('synchronous_commit', 'off', true)

-- name: named
SELECT user_id, extract(epoch FROM now() - read_time)::float
FROM fanfold.users LEFT JOIN fanfold.readers ON reader = number
WHERE user_id = ANY ($1::text[]) AND NOT deleted

-- name: active
SELECT (SELECT user_id FROM fanfold.users WHERE number = reader AND NOT deleted),
       extract(epoch FROM now() - read_time)::float, reader
FROM fanfold.readers
WHERE reader > $1 AND reader <= $2::bigint
  AND read_time > now() - make_interval(secs => $3) - interval '1 hour'
ORDER BY reader LIMIT $4

-- name: last
SELECT coalesce(max(reader), 0) FROM fanfold.readers
