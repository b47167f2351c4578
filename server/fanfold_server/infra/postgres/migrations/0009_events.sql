-- A write stores its events here, as a JSON array with an array for each. `id` is taken after the
-- write's locks, so a write that waited for another has a higher one.
CREATE TABLE fanfold.new_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time_ms bigint NOT NULL DEFAULT fanfold.wall_ms(),
    batch uuid NOT NULL DEFAULT gen_random_uuid(),
    size integer NOT NULL,
    events text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE fanfold.new_events ALTER events SET STORAGE EXTERNAL;

-- The types have the numbers of the protos' EventType and NotificationType. An event's ID is its
-- batch and its ordinal, which stay the same if a failover has it numbered again.
CREATE TABLE fanfold.events (
    number bigint PRIMARY KEY,
    time_ms bigint NOT NULL,
    batch uuid NOT NULL,
    ordinal smallint NOT NULL,
    type smallint NOT NULL,
    notification_type smallint NOT NULL,
    user_id text NOT NULL,
    target_id text NOT NULL,
    post_id text NOT NULL,
    feed_id text NOT NULL,
    upload_id text NOT NULL
);

-- One row: the highest number that an event has been given, and the highest that has been purged.
CREATE TABLE fanfold.event_log (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    newest bigint NOT NULL DEFAULT 0,
    purged bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO fanfold.event_log DEFAULT VALUES;

-- Moves about `most` committed events into the log, and says whether that may have left some. Callers
-- take turns, so events become visible in the order of their numbers, however late they committed.
-- Numbers begin with the time, as positions do, so a database that has gone back does not reuse any.
CREATE FUNCTION fanfold.number_events(most integer) RETURNS boolean LANGUAGE plpgsql VOLATILE
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    base bigint;
    moved bigint;
BEGIN
    PERFORM FROM fanfold.new_events ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    SELECT newest INTO base FROM fanfold.event_log FOR NO KEY UPDATE;
    SELECT greatest(base, greatest(fanfold.wall_ms(), floor_ms) << 20) INTO base FROM fanfold.clock;
    WITH taken AS (
        DELETE FROM fanfold.new_events WHERE id = ANY (ARRAY(
            SELECT id FROM (
                SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier
                FROM (SELECT id, size FROM fanfold.new_events ORDER BY id LIMIT most) AS oldest
            ) AS sized WHERE earlier < most
        ))
        RETURNING id, time_ms, batch, events
    )
    INSERT INTO fanfold.events (
        number, time_ms, batch, ordinal, type, user_id, target_id, post_id, feed_id, upload_id,
        notification_type
    )
    SELECT base + row_number() OVER (ORDER BY id, ordinal), time_ms, batch, ordinal,
           (event -> 0)::smallint, event ->> 1, event ->> 2, event ->> 3, event ->> 4, event ->> 5,
           (event -> 6)::smallint
    FROM taken, jsonb_array_elements(events::jsonb) WITH ORDINALITY AS listed (event, ordinal);
    GET DIAGNOSTICS moved = ROW_COUNT;
    IF moved > 0 THEN
        UPDATE fanfold.event_log SET newest = base + moved;
    END IF;
    RETURN moved >= most;
END
$$;

-- The acts that writes have made or undone, in the same form, until they become notifications.
CREATE TABLE fanfold.new_acts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time_ms bigint NOT NULL DEFAULT fanfold.wall_ms(),
    size integer NOT NULL,
    acts text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE fanfold.new_acts ALTER acts SET STORAGE EXTERNAL;

-- One row for each act. One that is undone keeps its row, so that doing it again notifies nobody and
-- an open scroll keeps its order. One process at a time writes here, so numbers commit in order.
CREATE TABLE fanfold.notifications (
    -- It begins with the time of the act, as a position does.
    number bigint PRIMARY KEY,
    -- A post's position. For the types of follow, a feed's number or 0.
    subject bigint NOT NULL,
    -- The post that the recipient must be able to see, or 0: the subject, or a repost of it.
    post bigint NOT NULL,
    recipient integer NOT NULL,
    -- Null once the actor or the feed is deleted.
    actor integer,
    -- For the types of follow, the days since 1970. Otherwise 0.
    day integer NOT NULL,
    type smallint NOT NULL,
    undone boolean NOT NULL DEFAULT false,
    UNIQUE (actor, recipient, type, subject)
);
-- Queries say `number + 0`, so that the planner cannot get their order from the primary key. The condition
-- is always true. It keeps the planner from reading a whole group to find one row.
CREATE INDEX notifications_by_group ON fanfold.notifications (recipient, type, subject, day, undone, (number + 0))
    WHERE day >= 0;
CREATE INDEX notifications_by_feed ON fanfold.notifications (subject)
    WHERE day <> 0 AND subject <> 0 AND actor IS NOT NULL;

CREATE TABLE fanfold.notification_groups (
    subject bigint NOT NULL,
    -- The numbers of its first and its latest notification, undone or not.
    earliest bigint NOT NULL,
    latest bigint NOT NULL,
    recipient integer NOT NULL,
    day integer NOT NULL,
    -- Its notifications that are not undone.
    size integer NOT NULL,
    type smallint NOT NULL,
    PRIMARY KEY (recipient, type, subject, day)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX notification_groups_by_latest ON fanfold.notification_groups (recipient, type, latest) WHERE size > 0;

-- The user has read their notifications of this type up to this number.
CREATE TABLE fanfold.read_marks (
    number bigint NOT NULL,
    reader integer NOT NULL,
    type smallint NOT NULL,
    PRIMARY KEY (reader, type)
);

-- A group's latest acts between two numbers, without those of hidden or deleted accounts. Reposts
-- (type 6) come with up to 5 earlier public ones, in case the person may see none of the latest.
CREATE FUNCTION fanfold.latest_acts(
    person integer, what smallint, about bigint, on_day integer, above bigint, up_to bigint, most integer
) RETURNS TABLE (number bigint, actor integer, post bigint) LANGUAGE sql STABLE AS $$
    SELECT number, actor, post FROM (
        SELECT number, actor, post, row_number() OVER (ORDER BY number + 0 DESC ROWS UNBOUNDED PRECEDING) AS place
        FROM fanfold.notifications
        WHERE (recipient, type, subject, day, undone) = (person, what, about, on_day, false) AND day >= 0
          AND number + 0 > above AND number + 0 <= up_to
          AND NOT (SELECT deleted FROM fanfold.users WHERE users.number = actor)
          AND (SELECT true FROM fanfold.hidden WHERE reader = person AND author = actor LIMIT 1) IS NULL
        ORDER BY number + 0 DESC
    ) AS acts
    WHERE place <= most OR (
        SELECT audience = 1 AND NOT (SELECT private FROM fanfold.users WHERE users.number = actor)
        FROM fanfold.posts WHERE position = post
    )
    LIMIT most + CASE what WHEN 6 THEN 5 ELSE 0 END
$$;
