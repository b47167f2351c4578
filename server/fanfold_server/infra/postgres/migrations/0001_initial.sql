-- One row: what all the servers of this installation share.
CREATE TABLE fanfold.installation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Part of every Redis key, so that a cache left by another database is never read.
    cache_namespace text NOT NULL DEFAULT left(gen_random_uuid()::text, 8),
    token_key bytea NOT NULL
        DEFAULT sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()))
);
INSERT INTO fanfold.installation DEFAULT VALUES;

-- One row. A null flag leaves each server's setting in force.
CREATE TABLE fanfold.flags (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    celebrity_threshold integer CHECK (celebrity_threshold > 0),
    active_window_days double precision CHECK (active_window_days > 0)
);
INSERT INTO fanfold.flags DEFAULT VALUES;

-- A deleted user keeps their row, so that a late write cannot bring them back.
CREATE TABLE fanfold.users (
    number integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    private boolean NOT NULL DEFAULT false,
    deleted boolean NOT NULL DEFAULT false,
    erased boolean NOT NULL DEFAULT false,
    user_id text COLLATE "C" NOT NULL UNIQUE,
    -- The app's own numbers by name, for the ranker. Posts have them too.
    features jsonb
);

-- The users whose cached posts may not know of their latest change. Servers poll the whole table.
CREATE TABLE fanfold.changed_accounts (
    author integer PRIMARY KEY,
    position bigint NOT NULL,
    -- When the last of those posts will have left every cache, once that is known.
    forget_time timestamptz NOT NULL DEFAULT 'infinity'
);

-- No foreign keys: they double the cost of an import.
CREATE TABLE fanfold.follows (
    follower integer NOT NULL,
    followee integer NOT NULL,
    create_time timestamptz NOT NULL,
    -- The app's own. To it is added `earned`, which has been decaying since `earn_time`.
    affinity real NOT NULL DEFAULT 0,
    close_friend boolean NOT NULL DEFAULT false,
    earned real,
    earn_time timestamptz,
    -- A copy, so that fan-out gets its Redis keys from one index.
    follower_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (follower, followee)
);
CREATE INDEX follows_by_followee ON fanfold.follows (followee, create_time, follower)
    INCLUDE (follower_id);

-- What is left of an amount, or 0 of a null one. The bounds keep it from underflowing.
CREATE FUNCTION fanfold.decayed(amount double precision, since timestamptz, half_life_days double precision)
RETURNS double precision LANGUAGE sql STABLE AS $$
    SELECT coalesce(round((amount * power(0.5, least(greatest(
        date_part('epoch', now() - since) / 86400 / half_life_days, 0), 60))) * 1e9) / 1e9, 0)
$$;

CREATE TABLE fanfold.follow_requests (
    follower integer NOT NULL,
    followee integer NOT NULL,
    create_time timestamptz NOT NULL DEFAULT statement_timestamp(),
    PRIMARY KEY (follower, followee)
);
CREATE INDEX follow_requests_by_followee ON fanfold.follow_requests (followee, create_time, follower);

CREATE TABLE fanfold.hides (
    owner integer NOT NULL,
    target integer NOT NULL,
    create_time timestamptz NOT NULL DEFAULT statement_timestamp(),
    kind text NOT NULL CHECK (kind IN ('block', 'mute')),
    PRIMARY KEY (owner, target, kind)
);
CREATE INDEX hides_by_target ON fanfold.hides (target, owner, kind);
CREATE INDEX hides_by_age ON fanfold.hides (owner, kind, create_time, target);

-- Who is hidden from each reader. A code is the author, and then a bit that is set for a block.
CREATE VIEW fanfold.hidden (reader, author, code) AS
    SELECT owner, target, target::bigint * 2 + (kind = 'block')::integer FROM fanfold.hides
    UNION ALL
    SELECT target, owner, owner::bigint * 2 + 1 FROM fanfold.hides WHERE kind = 'block';

-- A deleted post keeps its row, without its content, so that its ID stays taken.
CREATE TABLE fanfold.posts (
    position bigint PRIMARY KEY,
    author integer NOT NULL REFERENCES fanfold.users,
    pulled boolean NOT NULL,
    deleted boolean NOT NULL DEFAULT false,
    -- With `repost_of`, false makes it a quote.
    is_repost boolean NOT NULL DEFAULT false,
    -- The author of `reply_to` unless that is its own, or 0: a copy, for its entry.
    answers integer NOT NULL DEFAULT 0,
    revision integer NOT NULL DEFAULT 0,
    reply_to bigint,
    repost_of bigint,
    edit_time timestamptz,
    post_id text COLLATE "C" NOT NULL UNIQUE,
    text text NOT NULL,
    payload bytea NOT NULL DEFAULT '',
    attachments jsonb,
    -- Only workers write it, from `count_deltas`.
    counts jsonb,
    features jsonb
);
-- Queries say `position + 0`, here and on jobs, so that the planner cannot get their order from
-- the primary key. It would when a few values dominate, and then scan the table for a rare one.
CREATE INDEX posts_by_source ON fanfold.posts (author, pulled, (position + 0))
    INCLUDE (position, answers) WHERE NOT deleted;
CREATE INDEX posts_by_parent ON fanfold.posts (reply_to, (position + 0)) INCLUDE (position, author)
    WHERE reply_to IS NOT NULL AND NOT deleted;
CREATE UNIQUE INDEX posts_one_repost_each ON fanfold.posts (repost_of, author)
    WHERE is_repost AND NOT deleted;

CREATE TABLE fanfold.reactions (
    post bigint NOT NULL,
    create_time timestamptz NOT NULL DEFAULT statement_timestamp(),
    actor integer NOT NULL,
    kind text COLLATE "C" NOT NULL,
    PRIMARY KEY (actor, post)
);

CREATE TABLE fanfold.impressions (
    post bigint NOT NULL,
    -- The latest that it was seen through. An entry does not say what it reposts.
    repost bigint,
    seen_time timestamptz NOT NULL DEFAULT statement_timestamp(),
    reader integer NOT NULL,
    dwell_ms integer NOT NULL,
    -- A serialised fanfold.v1.RankingFeatures, as of the first sight.
    features bytea NOT NULL,
    PRIMARY KEY (reader, post)
);

-- Writers only append here, so that those of a viral post never wait for one row.
CREATE TABLE fanfold.count_deltas (
    post bigint NOT NULL,
    -- When the thing that it counts, or takes back, was made.
    made_ms bigint NOT NULL,
    delta integer NOT NULL,
    counter text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX count_deltas_by_post ON fanfold.count_deltas (post);

-- The counters of other posts to which a post adds 1.
CREATE FUNCTION fanfold.counted_in(reply_to bigint, repost_of bigint, is_repost boolean)
RETURNS TABLE (post bigint, counter text) LANGUAGE sql IMMUTABLE AS $$
    SELECT * FROM (
        VALUES (reply_to, 'reply'), (repost_of, CASE WHEN is_repost THEN 'repost' ELSE 'quote' END)
    ) AS counters (post, counter) WHERE post IS NOT NULL
$$;

-- Everyone who has ever had a post pulled. Ordinals count from 1 in commit order, with no gaps.
CREATE TABLE fanfold.pull_set (
    ordinal integer PRIMARY KEY,
    author integer NOT NULL UNIQUE
);

-- The lock lasts until the commit, so a server that polls for higher ordinals skips none.
CREATE FUNCTION fanfold.join_pull_set(newcomer integer) RETURNS void LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM fanfold.pull_set WHERE author = newcomer) THEN
        PERFORM pg_advisory_xact_lock(x'46460003'::integer, 0);
        INSERT INTO fanfold.pull_set (ordinal, author)
        SELECT coalesce(max(ordinal), 0) + 1, newcomer FROM fanfold.pull_set
        ON CONFLICT (author) DO NOTHING;
    END IF;
END
$$;

CREATE TABLE fanfold.requests (
    position bigint NOT NULL,
    actor integer NOT NULL,
    request_id text COLLATE "C" NOT NULL,
    fingerprint bytea NOT NULL,
    -- What the write led to, where a retry could not tell.
    outcome text,
    PRIMARY KEY (actor, request_id)
);
CREATE INDEX requests_by_age ON fanfold.requests (position);

-- A job has the position of the write that made it.
CREATE TABLE fanfold.jobs (
    position bigint PRIMARY KEY,
    -- Not to be taken before this: the end of a worker's claim, or of a pause after a failure.
    run_at timestamptz NOT NULL DEFAULT '-infinity',
    finish_time timestamptz,
    attempts integer NOT NULL DEFAULT 0,
    state text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'done', 'set_aside')),
    lane text NOT NULL,
    kind text NOT NULL,
    subject jsonb NOT NULL,
    progress jsonb,
    last_error text
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX jobs_pending ON fanfold.jobs (lane, (position + 0)) WHERE state = 'pending';
CREATE INDEX jobs_set_aside ON fanfold.jobs (position) WHERE state = 'set_aside';
CREATE UNIQUE INDEX jobs_one_rebuild_each ON fanfold.jobs (subject)
    WHERE state = 'pending' AND kind = 'rebuild';

-- One row. No new position is older than `floor_ms`, even if the machine's clock steps back.
-- Every write below `watermark` is committed and fanned out.
CREATE TABLE fanfold.clock (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    floor_ms bigint NOT NULL DEFAULT 0,
    ticked_ms bigint NOT NULL DEFAULT 0,
    watermark bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO fanfold.clock DEFAULT VALUES;

CREATE FUNCTION fanfold.wall_ms() RETURNS bigint LANGUAGE sql VOLATILE AS $$
    SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint
$$;

-- A wrap can swap two writes of one millisecond, which overlap and so have no true order.
CREATE SEQUENCE fanfold.position_sequence AS integer MINVALUE 0 MAXVALUE 1048575 CYCLE;

-- The lock shows the watermark's poller, through pg_locks, that a write no older than its key is
-- uncommitted. A writer that the poller misses reads the floor after the poller raised it.
CREATE FUNCTION fanfold.next_position() RETURNS bigint LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    ms bigint;
BEGIN
    SELECT greatest(fanfold.wall_ms(), floor_ms) INTO ms FROM fanfold.clock;
    PERFORM pg_advisory_xact_lock_shared(x'4646'::bigint << 48 | ms);
    -- The floor trails the newest post by up to a poll, which a step back must not reorder.
    SELECT greatest(fanfold.wall_ms(), floor_ms, ms, (SELECT max(position) >> 20 FROM fanfold.posts))
    INTO ms FROM fanfold.clock;
    RETURN ms << 20 | nextval('fanfold.position_sequence');
END
$$;
