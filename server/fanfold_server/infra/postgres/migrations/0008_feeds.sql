-- A named feed has a row in `users`, its account, so that it is followed, muted, fanned out and erased
-- as an author is. The account's ID is this prefix and then the feed's, which no call can name as a
-- user's. A list's authors are the accounts that it follows.
CREATE FUNCTION fanfold.is_feed(account_id text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT octet_length(account_id) > 128 AND starts_with(account_id, rpad('feed', 128, ':'))
$$;
CREATE FUNCTION fanfold.feed_account(feed_id text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT rpad('feed', 128, ':') || feed_id
$$;

CREATE TABLE fanfold.feeds (
    number integer PRIMARY KEY,
    -- 0 for a topic.
    owner integer NOT NULL DEFAULT 0,
    create_time timestamptz NOT NULL DEFAULT statement_timestamp(),
    -- A collection's rows. Those of deleted posts are left out only when it is counted again.
    size integer NOT NULL DEFAULT 0,
    -- Null until it is created: a write with a version can name it first.
    kind text CHECK (kind IN ('group', 'list', 'collection')),
    post_policy text NOT NULL DEFAULT 'members' CHECK (post_policy IN ('members', 'owner', 'anyone')),
    payload bytea NOT NULL DEFAULT ''
);
CREATE INDEX feeds_by_owner ON fanfold.feeds (owner, create_time, number) WHERE owner <> 0;

-- Until it is created, a feed is private, so that asking to follow it grants nothing.
CREATE FUNCTION fanfold.open_feed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF substr(NEW.user_id, 129, 1) = '#' THEN
        INSERT INTO fanfold.feeds (number, kind, post_policy) VALUES (NEW.number, 'group', 'anyone');
    ELSE
        INSERT INTO fanfold.feeds (number) VALUES (NEW.number);
        UPDATE fanfold.users SET private = true WHERE number = NEW.number;
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER users_open_feed AFTER INSERT ON fanfold.users
    FOR EACH ROW WHEN (octet_length(NEW.user_id) > 128 AND starts_with(NEW.user_id, 'feed:'))
    EXECUTE FUNCTION fanfold.open_feed();

-- A list or a collection goes with its owner. A group stays, for its members.
CREATE VIEW fanfold.named_feeds AS
SELECT feeds.number, account.user_id AS account_id, substr(account.user_id, 129) AS feed_id, owner,
       coalesce((SELECT user_id FROM fanfold.users WHERE number = owner), '') AS owner_id,
       kind, account.private, post_policy, payload, create_time, size,
       account.deleted OR (
           kind <> 'group' AND (SELECT deleted FROM fanfold.users WHERE number = owner)
       ) IS true AS deleted
FROM fanfold.feeds JOIN fanfold.users AS account ON account.number = feeds.number;

-- Whether a user may read a feed's own fields and lists. Reads of its posts ask feeds.pyx.
CREATE FUNCTION fanfold.may_read(feed fanfold.named_feeds, person integer) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (NOT feed.private OR (feed.owner = person AND person <> 0)
            OR EXISTS (SELECT FROM fanfold.follows WHERE follower = person AND followee = feed.number))
       AND (feed.kind = 'group' OR NOT EXISTS (
           SELECT FROM fanfold.hidden WHERE reader = person AND author = feed.owner AND code % 2 = 1
       ))
$$;

-- The audience has the numbers of feed.proto's Audience. Labels and mentions are arrays of strings.
ALTER TABLE fanfold.posts
    ADD audience smallint NOT NULL DEFAULT 1, ADD feeds integer[], ADD labels jsonb, ADD mentions jsonb;

-- The posts of each group. Like an author's, each has a route that never changes. A deleted post
-- keeps its rows, since its replies are still only for the group.
CREATE TABLE fanfold.group_posts (
    post bigint NOT NULL,
    feed integer NOT NULL,
    pulled boolean NOT NULL,
    -- A copy, so that no read has to step over a run of deleted posts.
    deleted boolean NOT NULL DEFAULT false,
    PRIMARY KEY (feed, post)
);
CREATE INDEX group_posts_by_route ON fanfold.group_posts (feed, pulled, (post + 0)) INCLUDE (post)
    WHERE NOT deleted;

CREATE FUNCTION fanfold.copy_deleted_to_groups() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE fanfold.group_posts SET deleted = NEW.deleted WHERE feed = ANY (NEW.feeds) AND post = NEW.position;
    RETURN NULL;
END
$$;
CREATE TRIGGER posts_copy_deleted_to_groups AFTER UPDATE OF deleted ON fanfold.posts
    FOR EACH ROW WHEN (NEW.feeds IS NOT NULL) EXECUTE FUNCTION fanfold.copy_deleted_to_groups();

CREATE TABLE fanfold.collected_posts (
    post bigint NOT NULL,
    -- When it was added, which is its place in the collection.
    position bigint NOT NULL,
    feed integer NOT NULL,
    PRIMARY KEY (feed, post),
    UNIQUE (feed, position) INCLUDE (post)
);

CREATE FUNCTION fanfold.is_plain(audience smallint, feeds integer[], mentions jsonb)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT audience = 1 AND feeds IS NULL AND mentions IS NULL
$$;

-- [audience, [[feed, its ID, its owner if it is private, is pulled, is deleted], ...], [mentioned user, ...]]
CREATE FUNCTION fanfold.readers_of(subject bigint) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_array(audience, (
            SELECT coalesce(jsonb_agg(jsonb_build_array(
                number, feed_id, CASE WHEN private THEN owner ELSE 0 END, EXISTS (
                    SELECT FROM fanfold.group_posts WHERE feed = number AND pulled AND post = subject
                ), feed.deleted
            ) ORDER BY place), '[]')
            FROM unnest(feeds) WITH ORDINALITY AS given (feed_number, place), LATERAL (
                SELECT * FROM fanfold.named_feeds WHERE number = feed_number LIMIT 1
            ) AS feed
        ), ARRAY(
            SELECT (SELECT number FROM fanfold.users WHERE user_id = mentioned)
            FROM jsonb_array_elements_text(mentions) AS mentioned
            WHERE NOT (SELECT deleted FROM fanfold.users WHERE number = author) ORDER BY 1
        ))
        FROM fanfold.posts WHERE position = subject
    );
END
$$;

-- Whether a user is in a post's audience. Writes ask this, and reads ask the page builder's rules. The
-- author of a post for feeds is in it only while they may read one of those.
CREATE FUNCTION fanfold.admits(subject bigint, person integer) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT (author = person AND audience <> 3) OR (audience = 1 AND NOT writer.private) OR (
            author <> person AND NOT writer.deleted
            AND mentions ? (SELECT user_id FROM fanfold.users WHERE number = person)
        ) IS true OR CASE audience
            WHEN 3 THEN EXISTS (
                SELECT FROM fanfold.named_feeds AS feed
                WHERE feed.number = ANY (feeds) AND NOT feed.deleted AND fanfold.may_read(feed, person)
                  -- A topic does not open a private group's post.
                  AND (feed.owner <> 0 OR NOT EXISTS (
                      SELECT FROM fanfold.users WHERE number = ANY (feeds) AND private
                  ))
            )
            ELSE EXISTS (SELECT FROM fanfold.follows WHERE follower = person AND followee = author)
        END
        FROM fanfold.posts, LATERAL (
            SELECT private, deleted FROM fanfold.users WHERE number = author LIMIT 1
        ) AS writer
        WHERE position = subject
    );
END
$$;

ALTER TABLE fanfold.follows ADD hide_reposts boolean NOT NULL DEFAULT false;

-- A timed mute ends at its time. The janitor removes its row afterwards.
ALTER TABLE fanfold.hides ADD expire_time timestamptz;
CREATE INDEX hides_timed ON fanfold.hides (owner, expire_time) WHERE expire_time IS NOT NULL;
CREATE INDEX hides_ending ON fanfold.hides (expire_time) WHERE expire_time IS NOT NULL;
CREATE OR REPLACE VIEW fanfold.hidden (reader, author, code) AS
    SELECT owner, target, target::bigint * 2 + (kind = 'block')::integer FROM fanfold.hides
    WHERE coalesce(expire_time > now(), true)
    UNION ALL
    SELECT target, owner, owner::bigint * 2 + 1 FROM fanfold.hides WHERE kind = 'block';

CREATE TABLE fanfold.muted_keywords (
    -- Of the keyword in lower case. Its versions go by this too, so none keeps the word itself.
    digest bigint NOT NULL,
    create_time timestamptz NOT NULL,
    expire_time timestamptz,
    owner integer NOT NULL,
    keyword text NOT NULL,
    PRIMARY KEY (owner, digest)
);
CREATE INDEX muted_keywords_timed ON fanfold.muted_keywords (expire_time) WHERE expire_time IS NOT NULL;

-- When each person first responded, which sets how much they still add to a post's popularity.
ALTER TABLE fanfold.engagements ADD made_ms bigint NOT NULL DEFAULT 0;

DROP FUNCTION fanfold.engagement_of;
-- A person counts for the most that they did: a reply, then a repost or quote, then a reaction. They
-- are early if they did anything in the post's first hour. It is null for the post's own author.
CREATE FUNCTION fanfold.engagement_of(subject bigint, person integer)
RETURNS TABLE (counter text, made_ms bigint) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN min(act_ms) - (subject >> 20) < 3600 * 1000 THEN 'early:' ELSE 'late:' END
           || (ARRAY['reaction', 'repost', 'reply'])[max(strength)],
           min(act_ms)
    FROM (
        SELECT 1, (1000 * extract(epoch FROM create_time))::bigint
        FROM fanfold.reactions WHERE actor = person AND post = subject
        UNION ALL
        SELECT 2, position >> 20 FROM fanfold.posts
        WHERE author = person AND repost_of = subject AND NOT deleted
        UNION ALL
        SELECT 3, position >> 20 FROM fanfold.posts
        WHERE author = person AND reply_to = subject AND NOT deleted
    ) AS acts (strength, act_ms)
    WHERE person <> (SELECT author FROM fanfold.posts WHERE position = subject)
$$;

-- What is left of an amount that halves every 6 hours. The bounds keep it from underflowing.
CREATE FUNCTION fanfold.cooled(amount double precision, age_ms bigint)
RETURNS double precision LANGUAGE sql IMMUTABLE AS $$
    SELECT amount * power(0.5::double precision, least(greatest(age_ms / 21600000::double precision, -1), 60))
$$;

-- What one person adds to a post's popularity at a time: 1 for a reaction, 2 for a repost or quote
-- and 3 for a reply, when it is new.
CREATE FUNCTION fanfold.heat_of(counter text, made_ms bigint, at_ms bigint)
RETURNS double precision LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(fanfold.cooled(
        array_position(ARRAY['reaction', 'repost', 'reply'], split_part(counter, ':', 2)), at_ms - made_ms
    ), 0)
$$;

-- All posts cool at one rate, so `score` keeps them in order however long ago each was written. A
-- post whose score is below fanfold.coldest() has had no response for about a week.
CREATE TABLE fanfold.popularity (
    post bigint PRIMARY KEY,
    heat double precision NOT NULL,
    heat_ms bigint NOT NULL,
    score double precision NOT NULL GENERATED ALWAYS AS (
        ln(greatest(heat, 1e-18)) / ln(2::double precision) + heat_ms / 21600000::double precision
    ) STORED
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX popularity_by_score ON fanfold.popularity (score);
CREATE FUNCTION fanfold.coldest() RETURNS double precision LANGUAGE sql STABLE AS $$
    SELECT date_part('epoch', now()) / 21600 - 28
$$;

WITH clock AS MATERIALIZED (SELECT fanfold.wall_ms() AS now_ms), recent AS (
    UPDATE fanfold.engagements
    SET made_ms = coalesce((SELECT made_ms FROM fanfold.engagement_of(post, actor)), 0)
    WHERE post > (SELECT (now_ms - 7 * 86400000::bigint) << 20 FROM clock)
    RETURNING post, counter, made_ms
)
INSERT INTO fanfold.popularity (post, heat, heat_ms)
SELECT post, sum(fanfold.heat_of(counter, made_ms, now_ms)), now_ms FROM recent, clock GROUP BY post, now_ms;

-- Whether the post or the feed that a deferred write waits for has come. An edit also waits for a
-- deleted post that may come back.
CREATE FUNCTION fanfold.has_come(awaited text, write_kind text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF fanfold.is_feed(awaited) THEN
        RETURN EXISTS (SELECT FROM fanfold.named_feeds WHERE account_id = awaited AND kind IS NOT NULL);
    END IF;
    RETURN EXISTS (
        SELECT FROM fanfold.posts
        WHERE post_id = awaited AND NOT placeholder AND NOT (write_kind = 'edit' AND restorable)
    );
END
$$;

CREATE OR REPLACE FUNCTION fanfold.empty_held_writes(author integer, id text, up_to bigint)
RETURNS void LANGUAGE sql VOLATILE AS $$
    DELETE FROM fanfold.held_writes
    WHERE actor = author AND (id IS NULL AND kind <> 'create'
                              OR post_id = id AND kind = 'edit' AND version <= up_to);
    UPDATE fanfold.held_writes
    SET arguments = arguments - '{labels,mentioned_user_ids}'::text[]
                    || '{"text": "-", "payload": "", "attachments": []}'
    WHERE actor = author AND kind = 'create' AND (id IS NULL OR post_id = id AND version <= up_to)
      AND (arguments ->> 'text', arguments ->> 'payload', arguments ->> 'attachments') <> ('', '', '[]');
$$;

-- Export files hold these digests too, so they must never change.
ALTER FUNCTION fanfold.state_of RENAME TO state_of_post_or_relation;
CREATE FUNCTION fanfold.state_of(who integer, what text, which text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- A timed mute counts as none, as a timed keyword does, since it may end while it is being moved.
    IF what = 'mute' THEN
        IF EXISTS (
            SELECT FROM fanfold.hides
            WHERE (owner, target, kind) = (who, which::integer, what) AND expire_time IS NOT NULL
        ) THEN
            RETURN left(encode(sha256(''), 'hex'), 16);
        END IF;
    ELSIF what = 'follow' THEN
        IF (SELECT hide_reposts FROM fanfold.follows WHERE follower = who AND followee = which::integer) THEN
            RETURN fanfold.state_of_post_or_relation(who, what, which) || ' hide_reposts';
        END IF;
    END IF;
    IF what NOT IN ('labels', 'mentioned_user_ids', 'keyword', 'feed_payload', 'post_policy', 'item') THEN
        RETURN fanfold.state_of_post_or_relation(who, what, which);
    END IF;
    RETURN left(encode(sha256(convert_to(coalesce(CASE what
        WHEN 'labels' THEN (SELECT labels::text FROM fanfold.posts WHERE post_id = which)
        WHEN 'mentioned_user_ids' THEN (SELECT mentions::text FROM fanfold.posts WHERE post_id = which)
        WHEN 'keyword' THEN (
            SELECT keyword FROM fanfold.muted_keywords
            WHERE owner = who AND digest = which::bigint AND expire_time IS NULL
        )
        WHEN 'feed_payload' THEN (SELECT encode(payload, 'hex') FROM fanfold.feeds WHERE number = who)
        WHEN 'post_policy' THEN (SELECT post_policy FROM fanfold.feeds WHERE number = who)
        WHEN 'item' THEN (
            SELECT 'added' FROM fanfold.collected_posts JOIN fanfold.posts ON posts.position = post
            WHERE feed = who AND post = which::bigint AND (restorable OR NOT deleted)
        )
    END, ''), 'UTF8')), 'hex'), 16);
END
$$;
