-- Types 1 to 3 are those of follows, and 6 is a repost.
-- `day >= 0` lets a query use the index that orders a group's acts.

-- name: inbox
-- By type: the latest number of the groups that are not empty, and their read mark.
SELECT users.number, array_agg((
    SELECT coalesce(max(latest), 0) FROM fanfold.notification_groups
    WHERE recipient = users.number AND type = each AND size > 0
) ORDER BY each), array_agg(coalesce((
    SELECT number FROM fanfold.read_marks WHERE reader = users.number AND type = each
), 0) ORDER BY each)
FROM fanfold.users, generate_series(1, $2::integer) AS each
WHERE user_id = $1 AND NOT deleted GROUP BY users.number

-- name: page
-- A group's `top` is its highest number as of the scroll's start, $3. It never changes.
WITH found AS (
    (
        SELECT unmoved.* FROM unnest($2::smallint[]) AS each, LATERAL (
            SELECT type, subject, day, size, latest AS top FROM fanfold.notification_groups
            WHERE recipient = $1 AND type = each AND latest < $4 AND size > 0 ORDER BY latest DESC LIMIT $5
        ) AS unmoved
        UNION ALL
        SELECT type, subject, day, size, top FROM unnest($2) AS each, LATERAL (
            SELECT type, subject, day, size FROM fanfold.notification_groups
            WHERE recipient = $1 AND type = each AND latest > $3 AND earliest <= $3 AND size > 0
            ORDER BY latest
        ) AS moved, LATERAL (
            SELECT max((
                SELECT max(number + 0) FROM fanfold.notifications
                WHERE (recipient, type, subject, day, undone) = ($1, moved.type, moved.subject, moved.day, state)
                  AND number + 0 <= $3 AND day >= 0
            )) AS top
            FROM unnest(ARRAY[false, true]) AS state
        ) AS earlier
        WHERE top < $4
        ORDER BY top DESC LIMIT $5
    )
    UNION ALL
    SELECT type, subject, day, (
        SELECT size FROM fanfold.notification_groups
        WHERE (recipient, type, subject, day) = ($1, passed.type, passed.subject, passed.day)
    ), number
    FROM fanfold.notifications AS passed WHERE number = ANY ($6::bigint[]) AND recipient + 0 = $1
), large AS MATERIALIZED (
    SELECT type, subject, day, size FROM found WHERE size >= $7::integer
), all_moderated AS MATERIALIZED (
    -- Every moderated account, or null if looking each of them up would cost more than reading these groups.
    SELECT CASE WHEN cardinality(accounts) < most THEN accounts END AS accounts
    FROM (SELECT sum(size) / count(DISTINCT type) AS most FROM large HAVING count(*) > 0) AS budget, LATERAL (
        SELECT ARRAY(SELECT account FROM fanfold.moderated WHERE kind = 'user' LIMIT most) AS accounts OFFSET 0
    ) AS first_ones
), uncounted AS MATERIALIZED (
    -- This goes by the accounts that are hidden, so its cost does not grow with a group. It runs only
    -- if a group has more acts than are listed. A deleted account is withdrawn before it is forgotten.
    SELECT type, subject, day, count(*) AS acts FROM (
        SELECT author FROM fanfold.hidden WHERE reader = $1
        UNION
        SELECT author FROM fanfold.changed_accounts WHERE (SELECT deleted FROM fanfold.users WHERE number = author)
        UNION
        SELECT unnest(accounts) FROM all_moderated
        UNION
        SELECT actor FROM large, LATERAL (
            SELECT actor FROM fanfold.notifications
            WHERE (recipient, type, subject, day, undone) = ($1, large.type, large.subject, large.day, false)
              AND day >= 0 OFFSET 0
        ) AS in_group
        WHERE (SELECT accounts IS NULL FROM all_moderated)
          AND (SELECT true FROM fanfold.moderated WHERE account = actor AND kind = 'user' LIMIT 1)
    ) AS accounts, (SELECT DISTINCT type AS each FROM large) AS types, LATERAL (
        SELECT type, subject, day FROM fanfold.notifications
        WHERE actor = author AND recipient = $1 AND type = each AND NOT undone AND number + 0 <= $3 OFFSET 0
    ) AS theirs
    GROUP BY type, subject, day
)
SELECT top, type, subject, day, acts, CASE WHEN cardinality(acts) < most THEN cardinality(acts) ELSE size - (
    SELECT count(*) FROM fanfold.notifications
    WHERE (recipient, type, subject, day, undone) = ($1, found.type, found.subject, found.day, false)
      AND number + 0 > $3 AND day >= 0
) - coalesce((
    SELECT acts FROM uncounted WHERE (type, subject, day) = (found.type, found.subject, found.day)
), 0) END, CASE WHEN type <= 3 AND subject <> 0 THEN (
    SELECT feed_id FROM fanfold.named_feeds WHERE number = subject AND NOT deleted
) ELSE '' END
FROM found, LATERAL (VALUES (CASE type WHEN 6 THEN $8::integer ELSE $7::integer END)) AS limits (most), LATERAL (
    SELECT ARRAY(
        SELECT (number, (SELECT user_id FROM fanfold.users WHERE users.number = actor), post)
        FROM fanfold.latest_acts($1, type, subject, day, 0, top, most)
    ) AS acts OFFSET 0
) AS listed
ORDER BY top DESC

-- name: unread
-- The acts of each type's newest unread groups. Only reposts differ in their posts, so one act will do
-- for any other group. It also gives the time until a mute ends.
SELECT ARRAY(
    SELECT (type, feed, acts)
    FROM unnest($2::smallint[], $3::bigint[]) AS marks (each, mark), LATERAL (
        SELECT type, feed, acts FROM (
            SELECT type, subject, day, CASE WHEN type <= 3 THEN subject ELSE 0 END AS feed
            FROM fanfold.notification_groups
            WHERE recipient = $1 AND type = each AND latest > mark AND size > 0 ORDER BY latest DESC LIMIT $5
        ) AS newest, LATERAL (
            SELECT ARRAY(
                SELECT (post, actor) FROM fanfold.latest_acts(
                    $1, type, subject, day, mark, $4, CASE type WHEN 6 THEN $7::integer ELSE 1 END
                )
            ) AS acts OFFSET 0
        ) AS listed
        WHERE cardinality(acts) > 0 AND (feed = 0 OR NOT (SELECT deleted FROM fanfold.users WHERE number = feed))
        LIMIT $6
    ) AS groups
), (
    SELECT min(date_part('epoch', expire_time - clock_timestamp())) FROM fanfold.hides
    WHERE owner = $1 AND expire_time > now()
)
