-- name: record
-- Only a live impression, which is dated now, changes a stored one.
WITH written AS (
    INSERT INTO fanfold.impressions AS logged (reader, post, dwell_ms, features, repost, seen_time)
    SELECT reader, post, dwell_ms, features, repost,
           coalesce(timestamptz 'epoch' + seen * interval '1 microsecond', statement_timestamp())
    FROM unnest($1::integer[], $2::bigint[], $3::integer[], $4::bytea[], $5::bigint[], $6::bigint[])
         AS batch (reader, post, dwell_ms, features, repost, seen)
    ON CONFLICT (reader, post) DO UPDATE
    SET seen_time = excluded.seen_time, dwell_ms = greatest(logged.dwell_ms, excluded.dwell_ms),
        repost = coalesce(excluded.repost, logged.repost)
    WHERE excluded.seen_time = statement_timestamp()
    RETURNING reader, post, dwell_ms
)
-- This reads the rows as they were before.
SELECT count(*), coalesce(array_agg(DISTINCT reader) FILTER (WHERE dwell_ms > coalesce((
    SELECT dwell_ms FROM fanfold.impressions WHERE (reader, post) = (written.reader, written.post)
), -1)), '{}')
FROM written

-- name: trim
DELETE FROM fanfold.impressions WHERE reader = $1 AND post = ANY (ARRAY(
    SELECT post FROM (
        SELECT post, row_number() OVER (ORDER BY seen_time DESC, post DESC) AS place
        FROM fanfold.impressions WHERE reader = $1
    ) AS latest_first WHERE place > $2
))

-- name: page
SELECT reader, logged.post, viewer.deleted OR shown.deleted OR writer.deleted,
       viewer.user_id, viewer.features, post_id, writer.user_id, shown.features,
       logged.features, seen_time, dwell_ms,
       EXISTS (SELECT FROM fanfold.reactions WHERE actor = reader AND post = logged.post),
       EXISTS (
           SELECT FROM fanfold.posts WHERE reply_to = logged.post AND author = reader AND NOT deleted
       )
FROM (
    SELECT * FROM fanfold.impressions WHERE (reader, post) > ($1, $2) ORDER BY reader, post LIMIT $3
) AS logged
JOIN fanfold.users AS viewer ON viewer.number = reader
JOIN fanfold.posts AS shown ON position = logged.post
JOIN fanfold.users AS writer ON writer.number = shown.author
ORDER BY reader, logged.post
