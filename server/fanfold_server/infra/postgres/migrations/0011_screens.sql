-- The latest decision about an account, a post, or a reply's place in its thread. It goes by ID, so
-- that it can come before its post does, and then holds from the post's first moment. One that makes
-- its subject visible keeps its row, so that an older write or file cannot undo it.
CREATE TABLE fanfold.moderations (
    update_time timestamptz NOT NULL,
    -- When its state ends by itself.
    expire_ms bigint,
    -- The highest `source_version` that has been applied.
    version bigint,
    -- The account, or the post's author. 0 if that was not stored yet.
    account integer NOT NULL,
    -- The numbers of feed.proto's ModerationState. A hidden reply has 3.
    state smallint NOT NULL CHECK (state BETWEEN 1 AND 3),
    is_imported boolean NOT NULL,
    kind text COLLATE "C" NOT NULL CHECK (kind IN ('user', 'post', 'reply')),
    subject text COLLATE "C" NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (subject, kind)
);
CREATE INDEX moderations_by_account ON fanfold.moderations (account, kind);
CREATE INDEX moderations_by_age ON fanfold.moderations (state, update_time, subject, kind)
    WHERE state > 1 AND kind <> 'reply';
CREATE INDEX moderations_of_users ON fanfold.moderations (account) WHERE kind = 'user' AND state + 0 > 1;
CREATE INDEX moderations_ending ON fanfold.moderations (expire_ms) WHERE expire_ms IS NOT NULL;
-- Finds the author of a moderated post that is still deferred.
CREATE INDEX held_creates_by_post ON fanfold.held_writes (post_id) WHERE kind = 'create';

-- The decisions that hide something at this moment.
CREATE VIEW fanfold.moderated AS
SELECT kind, subject, account, state FROM fanfold.moderations
WHERE state + 0 > 1 AND coalesce(expire_ms > fanfold.wall_ms(), true);

-- A state and its end as one number, which the page builder's moderation.pxd reads.
CREATE FUNCTION fanfold.moderation_code(state smallint, expire_ms bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN state > 1 THEN coalesce(expire_ms, 1::bigint << 60) << 2 | state ELSE 0 END
$$;

ALTER TABLE fanfold.posts ADD expire_ms bigint;
CREATE INDEX posts_expiring ON fanfold.posts (expire_ms) WHERE expire_ms IS NOT NULL AND (restorable OR NOT deleted);

-- With posts_by_parent, it has every post's replies in order.
DROP INDEX fanfold.posts_deleted_replies;
CREATE INDEX posts_deleted_replies ON fanfold.posts (reply_to, (position + 0)) INCLUDE (position)
    WHERE reply_to IS NOT NULL AND deleted;

-- The oldest reply to a post that is newer than a position, deleted or not. It has one row.
CREATE FUNCTION fanfold.next_reply(parent bigint, after bigint) RETURNS TABLE (reply bigint) LANGUAGE sql STABLE AS $$
    SELECT least((
        SELECT position FROM fanfold.posts WHERE reply_to = parent AND NOT deleted AND position + 0 > after
        ORDER BY position + 0 LIMIT 1
    ), (
        SELECT position FROM fanfold.posts WHERE reply_to = parent AND deleted AND position + 0 > after
        ORDER BY position + 0 LIMIT 1
    ))
$$;

-- Goes on with a walk through a thread, depth first and oldest first, for at most `steps` steps. The page
-- builder's walks.pyx describes the walk, and the bytes that this returns.
CREATE FUNCTION fanfold.walk_thread(below bigint, depth integer, forks bigint[], depths integer[], climbs boolean, steps integer)
RETURNS bytea LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    nodes bytea[] := '{}';
    height integer := cardinality(forks);
    -- The later sibling of each fork that this call has met.
    siblings bigint[] := array_fill(NULL::bigint, ARRAY[height]);
    node bigint;
    sibling bigint;
    parent bigint;
    is_deleted boolean;
    climbed_to bigint;
BEGIN
    IF below <> 0 THEN
        SELECT reply INTO node FROM fanfold.next_reply(below, 0);
        depth := depth + 1;
    END IF;
    WHILE steps > 0 AND (node IS NOT NULL OR height > 0) LOOP
        steps := steps - 1;
        IF node IS NULL THEN
            depth := depths[height];
            node := siblings[height];
            IF node IS NULL THEN
                SELECT reply_to, reply INTO parent, node
                FROM fanfold.posts, fanfold.next_reply(reply_to, position) WHERE position = forks[height];
            END IF;
            climbed_to := NULL;
            IF node IS NULL AND height = 1 AND climbs AND depth > 1 AND parent IS NOT NULL THEN
                forks[1] := parent;
                depths[1] := depth - 1;
                climbed_to := parent;
            ELSE
                height := height - 1;
            END IF;
            CONTINUE WHEN node IS NULL;
        END IF;
        below := node;
        SELECT deleted, later.reply, inner_one.reply INTO is_deleted, sibling, node
        FROM fanfold.posts, fanfold.next_reply(reply_to, position) AS later, fanfold.next_reply(position, 0) AS inner_one
        WHERE position = below;
        nodes := array_append(
            nodes, int8send(below) || int4send(depth) || int4send((sibling IS NOT NULL)::integer + 2 * is_deleted::integer)
        );
        IF sibling IS NOT NULL OR (climbs AND height = 0) THEN
            height := height + 1;
            forks[height] := below;
            depths[height] := depth;
            siblings[height] := sibling;
        END IF;
        depth := depth + 1;
    END LOOP;
    IF climbed_to IS NOT NULL THEN
        nodes := array_append(nodes, int8send(climbed_to) || int4send(depths[1]) || int4send(4));
    END IF;
    RETURN int8send((node IS NULL AND height = 0)::integer::bigint)
           || coalesce((SELECT string_agg(each, '' ORDER BY place) FROM unnest(nodes) WITH ORDINALITY AS walked (each, place)), '');
END
$$;

CREATE INDEX reactions_by_post ON fanfold.reactions (post, kind, create_time, actor);

ALTER TABLE fanfold.users ADD payload bytea NOT NULL DEFAULT '';

-- Only workers write it, from `new_user_counts`.
CREATE TABLE fanfold.user_counts (
    followers bigint NOT NULL,
    follows bigint NOT NULL,
    posts bigint NOT NULL,
    account integer PRIMARY KEY
) WITH (fillfactor = 80);

-- Writers only append here, a row for each statement, so that a celebrity's followers wait for no row.
-- Each of `accounts` gains `delta` posts or, where there are followees, follows of those.
CREATE TABLE fanfold.new_user_counts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    delta integer NOT NULL,
    accounts integer[] NOT NULL,
    followees integer[]
) WITH (autovacuum_vacuum_scale_factor = 0.02);

-- Triggers, so that no way for a follow or a post to come or go can forget its counts.
CREATE FUNCTION fanfold.count_follows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fanfold.new_user_counts (delta, accounts, followees)
    SELECT TG_ARGV[0]::integer, array_agg(follower), array_agg(followee) FROM changed HAVING count(*) > 0;
    RETURN NULL;
END
$$;
CREATE TRIGGER follows_count_added AFTER INSERT ON fanfold.follows REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION fanfold.count_follows('1');
CREATE TRIGGER follows_count_removed AFTER DELETE ON fanfold.follows REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION fanfold.count_follows('-1');

CREATE FUNCTION fanfold.count_new_posts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fanfold.new_user_counts (delta, accounts)
    SELECT 1, array_agg(author) FROM added WHERE NOT deleted HAVING count(*) > 0;
    RETURN NULL;
END
$$;
CREATE TRIGGER posts_count_added AFTER INSERT ON fanfold.posts REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION fanfold.count_new_posts();

-- What moderators wrote of a post goes with it, once it cannot come back.
CREATE FUNCTION fanfold.note_deletion() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.deleted <> OLD.deleted THEN
        INSERT INTO fanfold.new_user_counts (delta, accounts)
        VALUES (OLD.deleted::integer - NEW.deleted::integer, ARRAY[NEW.author]);
    END IF;
    IF NEW.deleted AND NOT NEW.restorable THEN
        DELETE FROM fanfold.moderations WHERE subject = NEW.post_id AND kind <> 'user';
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER posts_note_deletion AFTER UPDATE OF deleted, restorable ON fanfold.posts
    FOR EACH ROW EXECUTE FUNCTION fanfold.note_deletion();

INSERT INTO fanfold.user_counts (account, followers, follows, posts)
SELECT account, sum(followers), sum(follows), sum(posts) FROM (
    SELECT side.* FROM fanfold.follows, LATERAL (VALUES (followee, 1, 0, 0), (follower, 0, 1, 0)) AS side
    WHERE NOT EXISTS (SELECT FROM fanfold.feeds WHERE number = follower)
      AND NOT EXISTS (SELECT FROM fanfold.feeds WHERE number = followee)
    UNION ALL
    SELECT author, 0, 0, 1 FROM fanfold.posts WHERE NOT deleted
) AS ones (account, followers, follows, posts)
GROUP BY account;

-- As before, and without the acts of moderated accounts.
CREATE OR REPLACE FUNCTION fanfold.latest_acts(
    person integer, what smallint, about bigint, on_day integer, above bigint, up_to bigint, most integer
) RETURNS TABLE (number bigint, actor integer, post bigint) LANGUAGE sql STABLE AS $$
    SELECT number, actor, post FROM (
        SELECT number, actor, post, row_number() OVER (ORDER BY number + 0 DESC ROWS UNBOUNDED PRECEDING) AS place
        FROM fanfold.notifications
        WHERE (recipient, type, subject, day, undone) = (person, what, about, on_day, false) AND day >= 0
          AND number + 0 > above AND number + 0 <= up_to
          AND NOT (SELECT deleted FROM fanfold.users WHERE users.number = actor)
          AND (SELECT true FROM fanfold.hidden WHERE reader = person AND author = actor LIMIT 1) IS NULL
          AND (SELECT true FROM fanfold.moderated WHERE account = actor AND kind = 'user' LIMIT 1) IS NULL
        ORDER BY number + 0 DESC
    ) AS acts
    WHERE place <= most OR (
        SELECT audience = 1 AND NOT (SELECT private FROM fanfold.users WHERE users.number = actor)
        FROM fanfold.posts WHERE position = post
    )
    LIMIT most + CASE what WHEN 6 THEN 5 ELSE 0 END
$$;

-- Export files hold this digest too, so it must never change.
ALTER FUNCTION fanfold.state_of RENAME TO state_of_content_or_feed;
CREATE FUNCTION fanfold.state_of(who integer, what text, which text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF what <> 'user_payload' THEN
        RETURN fanfold.state_of_content_or_feed(who, what, which);
    END IF;
    RETURN (SELECT left(encode(sha256(payload), 'hex'), 16) FROM fanfold.users WHERE number = who);
END
$$;
