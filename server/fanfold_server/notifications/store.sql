-- Types 1 to 3 are those of follows: the follow, the request and the approval. 4 is a reaction.

-- name: try_lock
SELECT pg_try_advisory_xact_lock(x'46460005'::integer, 0)

-- name: lock
SELECT pg_advisory_xact_lock(x'46460005'::integer, 0)

-- name: take
WITH taken AS (
    DELETE FROM fanfold.new_acts WHERE id = ANY (ARRAY(
        SELECT id FROM (
            SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier
            FROM (SELECT id, size FROM fanfold.new_acts ORDER BY id LIMIT $1) AS oldest
        ) AS sized WHERE earlier < $1
    ))
    RETURNING id, time_ms, acts
)
SELECT (SELECT coalesce(max(number), 0) FROM fanfold.notifications),
       ARRAY(SELECT (time_ms, acts) FROM taken ORDER BY id)

-- name: apply
WITH resolved AS MATERIALIZED (
    SELECT batch.number, type, post, stands, coalesce(feed.number, subject) AS subject, feed_id,
           who.number AS actor, who.user_id AS actor_id, whom.number AS recipient, whom.user_id AS recipient_id
    FROM unnest(
        $1::bigint[], $2::smallint[], $3::integer[], $4::integer[], $5::bigint[], $6::bigint[], $7::boolean[]
    ) AS batch (number, type, actor, recipient, subject, post, stands)
    LEFT JOIN LATERAL (
        SELECT number, owner, feed_id, deleted FROM fanfold.named_feeds
        WHERE type IN (2, 3) AND number = CASE type WHEN 2 THEN recipient ELSE actor END LIMIT 1
    ) AS feed ON true, LATERAL (
        SELECT number, user_id FROM fanfold.users
        WHERE number = CASE actor WHEN feed.number THEN feed.owner ELSE actor END AND NOT deleted LIMIT 1
    ) AS who, LATERAL (
        SELECT number, user_id FROM fanfold.users
        WHERE number = CASE recipient WHEN feed.number THEN feed.owner ELSE recipient END AND NOT deleted LIMIT 1
    ) AS whom
    WHERE feed.deleted IS NOT true AND who.number <> whom.number
), known AS MATERIALIZED (
    SELECT resolved.*, stored.number AS stored_number, NOT stored.undone AS stood, stored.post AS stored_post,
           coalesce(stored.day, CASE WHEN type <= 3 THEN (resolved.number >> 20) / 86400000 ELSE 0 END) AS day
    FROM resolved LEFT JOIN LATERAL (
        SELECT number, undone, post, day FROM fanfold.notifications
        WHERE (actor, recipient, type, subject)
            = (resolved.actor, resolved.recipient, resolved.type, resolved.subject) LIMIT 1
    ) AS stored ON true
), new AS (
    SELECT * FROM known WHERE stored_number IS NULL AND stands
), changed AS (
    SELECT * FROM known WHERE stood <> stands OR (stood AND stored_post <> post)
), added AS (
    INSERT INTO fanfold.notifications (number, subject, post, recipient, actor, day, type)
    SELECT number, subject, post, recipient, actor, day, type FROM new
), updated AS (
    INSERT INTO fanfold.notifications AS stored (number, subject, post, recipient, actor, day, type, undone)
    SELECT stored_number, subject, post, recipient, actor, day, type, NOT stands FROM changed
    ON CONFLICT (number) DO UPDATE SET undone = excluded.undone, post = excluded.post
), grouped AS (
    INSERT INTO fanfold.notification_groups AS stored (recipient, type, subject, day, earliest, latest, size)
    SELECT recipient, type, subject, day, min(number), max(number), sum(delta)
    FROM (
        SELECT recipient, type, subject, day, number, 1 FROM new
        UNION ALL
        SELECT recipient, type, subject, day, stored_number, stands::integer - stood::integer FROM changed
    ) AS deltas (recipient, type, subject, day, number, delta)
    GROUP BY recipient, type, subject, day
    ON CONFLICT (recipient, type, subject, day) DO UPDATE
    SET latest = greatest(stored.latest, excluded.latest), size = stored.size + excluded.size
)
SELECT ARRAY(SELECT recipient_id FROM new UNION SELECT recipient_id FROM changed), (
    SELECT coalesce(json_agg(json_build_array(
        type, recipient_id, actor_id, coalesce(post_id, ''), coalesce(feed_id, ''), post,
        edit_time IS NOT NULL
    ) ORDER BY number), '[]')
    FROM new LEFT JOIN LATERAL (
        SELECT post_id, deleted OR expire_ms <= fanfold.wall_ms() AS deleted, edit_time FROM fanfold.posts
        WHERE type > 3 AND position = subject LIMIT 1
    ) AS about ON true
    WHERE about.deleted IS NOT true
      AND (SELECT true FROM fanfold.hidden WHERE reader = recipient AND author = actor LIMIT 1) IS NULL
      AND (SELECT true FROM fanfold.moderated WHERE account = actor AND kind = 'user' LIMIT 1) IS NULL
      -- The page builder does not judge a reaction's post. Only state 3 hides it from its own author.
      AND (type <> 4 OR coalesce(
          (SELECT false FROM fanfold.moderated WHERE subject = post_id AND kind = 'post' AND state = 3 LIMIT 1),
          (SELECT false FROM fanfold.moderated WHERE account = recipient AND kind = 'user' AND state = 3 LIMIT 1),
          true
      ))
)

-- name: notified_by
SELECT number, user_id FROM fanfold.users WHERE number = ANY (ARRAY(
    SELECT recipient FROM fanfold.notifications WHERE actor = $1 AND recipient > $2 ORDER BY recipient LIMIT $3
))

-- name: withdraw
WITH chosen AS MATERIALIZED (
    (SELECT number, recipient, type, subject, day, undone FROM fanfold.notifications WHERE actor = $1 LIMIT $2)
    UNION
    (SELECT number, recipient, type, subject, day, undone FROM fanfold.notifications
     WHERE subject = $1 AND day <> 0 AND subject <> 0 AND actor IS NOT NULL LIMIT $2)
), emptied AS (
    UPDATE fanfold.notifications SET actor = NULL, post = 0, undone = true
    WHERE number = ANY (ARRAY(SELECT number FROM chosen))
), shrunk AS (
    UPDATE fanfold.notification_groups AS stored SET size = size - lost
    FROM (
        SELECT recipient, type, subject, day, count(*) AS lost FROM chosen WHERE NOT undone
        GROUP BY recipient, type, subject, day
    ) AS losses
    WHERE (stored.recipient, stored.type, stored.subject, stored.day)
        = (losses.recipient, losses.type, losses.subject, losses.day)
)
SELECT ARRAY(SELECT user_id FROM fanfold.users WHERE number = ANY (ARRAY(SELECT recipient FROM chosen)))

-- name: any_old
SELECT min(number) < (fanfold.wall_ms() - $1::bigint) << 20 FROM fanfold.notifications

-- name: purge
WITH gone AS (
    DELETE FROM fanfold.notifications WHERE number = ANY (ARRAY(
        SELECT number FROM fanfold.notifications
        WHERE number < (SELECT (fanfold.wall_ms() - $1::bigint) << 20) ORDER BY number LIMIT $2
    ))
    RETURNING number, recipient, type, subject, day, undone
), losses AS (
    SELECT recipient, type, subject, day, count(*) FILTER (WHERE NOT undone) AS lost, max(number) AS newest
    FROM gone GROUP BY recipient, type, subject, day
), shrunk AS (
    UPDATE fanfold.notification_groups AS stored SET size = size - lost FROM losses
    WHERE (stored.recipient, stored.type, stored.subject, stored.day)
        = (losses.recipient, losses.type, losses.subject, losses.day) AND latest > newest
), emptied AS (
    DELETE FROM fanfold.notification_groups AS stored USING losses
    WHERE (stored.recipient, stored.type, stored.subject, stored.day)
        = (losses.recipient, losses.type, losses.subject, losses.day) AND latest <= newest
)
SELECT (SELECT count(*) FROM gone),
       ARRAY(SELECT user_id FROM fanfold.users WHERE number = ANY (ARRAY(SELECT recipient FROM losses)))
