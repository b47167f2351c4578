-- What release 9af8ffe stored. record.py wrote this file. Its key signs nothing else.
SET check_function_bodies = false;
CREATE SCHEMA fanfold;
CREATE FUNCTION fanfold.counted_in(reply_to bigint, repost_of bigint, is_repost boolean) RETURNS TABLE(post bigint, counter text)
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT * FROM (
        VALUES (reply_to, 'reply'), (repost_of, CASE WHEN is_repost THEN 'repost' ELSE 'quote' END)
    ) AS counters (post, counter) WHERE post IS NOT NULL
$$;
CREATE FUNCTION fanfold.decayed(amount double precision, since timestamp with time zone, half_life_days double precision) RETURNS double precision
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(round((amount * power(0.5, least(greatest(
        date_part('epoch', now() - since) / 86400 / half_life_days, 0), 60))) * 1e9) / 1e9, 0)
$$;
CREATE FUNCTION fanfold.discard_dropped_uploads() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM fanfold.discard_upload(upload_id) FROM (
        SELECT attachment ->> 'upload_id' FROM jsonb_array_elements(OLD.attachments) AS attachment
        EXCEPT
        SELECT attachment ->> 'upload_id' FROM jsonb_array_elements(NEW.attachments) AS attachment
    ) AS dropped (upload_id) WHERE upload_id IS NOT NULL;
    RETURN NULL;
END
$$;
CREATE FUNCTION fanfold.discard_upload(id text) RETURNS void
    LANGUAGE sql
    AS $$
    WITH gone AS (
        UPDATE fanfold.uploads
        SET state = 'deleted', sha256 = '', rendition = '{}',
            due_time = greatest(now(), expire_time) + interval '1 hour',
            sweep_time = greatest(now(), expire_time) + interval '1 hour'
        WHERE upload_id = id AND state <> 'deleted'
        RETURNING upload_id
    )
    INSERT INTO fanfold.jobs (position, lane, kind, subject)
    SELECT fanfold.next_position(), 'sweep', 'sweep', jsonb_build_object('upload_id', upload_id)
    FROM gone
$$;
CREATE FUNCTION fanfold.empty_held_writes(author integer, id text, up_to bigint) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM fanfold.held_writes
    WHERE actor = author AND (id IS NULL AND kind <> 'create'
                              OR post_id = id AND kind = 'edit' AND version <= up_to);
    UPDATE fanfold.held_writes
    SET arguments = arguments || '{"text": "-", "payload": "", "attachments": []}'
    WHERE actor = author AND kind = 'create' AND (id IS NULL OR post_id = id AND version <= up_to)
      AND (arguments ->> 'text', arguments ->> 'payload', arguments ->> 'attachments') <> ('', '', '[]');
$$;
CREATE FUNCTION fanfold.join_pull_set(newcomer integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM fanfold.pull_set WHERE author = newcomer) THEN
        PERFORM pg_advisory_xact_lock(x'46460003'::integer, 0);
        INSERT INTO fanfold.pull_set (ordinal, author)
        SELECT coalesce(max(ordinal), 0) + 1, newcomer FROM fanfold.pull_set
        ON CONFLICT (author) DO NOTHING;
    END IF;
END
$$;
CREATE FUNCTION fanfold.next_position() RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION fanfold.wall_ms() RETURNS bigint
    LANGUAGE sql
    AS $$
    SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint
$$;
CREATE TABLE fanfold.changed_accounts (
    author integer NOT NULL,
    "position" bigint NOT NULL,
    forget_time timestamp with time zone DEFAULT 'infinity'::timestamp with time zone NOT NULL
);
CREATE TABLE fanfold.clock (
    only_row boolean DEFAULT true NOT NULL,
    floor_ms bigint DEFAULT 0 NOT NULL,
    ticked_ms bigint DEFAULT 0 NOT NULL,
    watermark bigint DEFAULT 0 NOT NULL,
    lapses bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    CONSTRAINT clock_only_row_check CHECK (only_row)
)
WITH (fillfactor='10');
CREATE TABLE fanfold.count_deltas (
    post bigint NOT NULL,
    made_ms bigint NOT NULL,
    delta integer NOT NULL,
    counter text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE fanfold.flags (
    only_row boolean DEFAULT true NOT NULL,
    celebrity_threshold integer,
    active_window_days double precision,
    relief_threshold integer,
    relief_time timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    CONSTRAINT flags_active_window_days_check CHECK ((active_window_days > (0)::double precision)),
    CONSTRAINT flags_celebrity_threshold_check CHECK ((celebrity_threshold > 0)),
    CONSTRAINT flags_only_row_check CHECK (only_row)
);
CREATE TABLE fanfold.follow_changes (
    version bigint NOT NULL,
    follower integer NOT NULL,
    followee integer NOT NULL,
    value real,
    kind text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fanfold.follow_requests (
    follower integer NOT NULL,
    followee integer NOT NULL,
    create_time timestamp with time zone DEFAULT statement_timestamp() NOT NULL
);
CREATE TABLE fanfold.follows (
    follower integer NOT NULL,
    followee integer NOT NULL,
    create_time timestamp with time zone NOT NULL,
    affinity real DEFAULT 0 NOT NULL,
    close_friend boolean DEFAULT false NOT NULL,
    earned real,
    earn_time timestamp with time zone,
    follower_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fanfold.held_writes (
    version bigint NOT NULL,
    hold_ms bigint DEFAULT fanfold.wall_ms() NOT NULL,
    actor integer NOT NULL,
    turn integer DEFAULT 0 NOT NULL,
    awaited text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    post_id text NOT NULL COLLATE pg_catalog."C",
    arguments jsonb NOT NULL
);
CREATE TABLE fanfold.hides (
    owner integer NOT NULL,
    target integer NOT NULL,
    create_time timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    kind text NOT NULL,
    CONSTRAINT hides_kind_check CHECK ((kind = ANY (ARRAY['block'::text, 'mute'::text])))
);
CREATE VIEW fanfold.hidden AS
 SELECT hides.owner AS reader,
    hides.target AS author,
    (((hides.target)::bigint * 2) + ((hides.kind = 'block'::text))::integer) AS code
   FROM fanfold.hides
UNION ALL
 SELECT hides.target AS reader,
    hides.owner AS author,
    (((hides.owner)::bigint * 2) + 1) AS code
   FROM fanfold.hides
  WHERE (hides.kind = 'block'::text);
CREATE TABLE fanfold.import_batches (
    store_time timestamp with time zone DEFAULT now() NOT NULL,
    import_id text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    refusals jsonb NOT NULL
);
CREATE TABLE fanfold.impressions (
    post bigint NOT NULL,
    repost bigint,
    seen_time timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    reader integer NOT NULL,
    dwell_ms integer NOT NULL,
    features bytea NOT NULL
);
CREATE TABLE fanfold.installation (
    only_row boolean DEFAULT true NOT NULL,
    cache_namespace text DEFAULT "left"((gen_random_uuid())::text, 8) NOT NULL,
    token_key bytea DEFAULT sha256((uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()))) NOT NULL,
    CONSTRAINT installation_only_row_check CHECK (only_row)
);
CREATE TABLE fanfold.jobs (
    "position" bigint NOT NULL,
    run_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    finish_time timestamp with time zone,
    attempts integer DEFAULT 0 NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    lane text NOT NULL,
    kind text NOT NULL,
    subject jsonb NOT NULL,
    progress jsonb,
    last_error text,
    relay_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    CONSTRAINT jobs_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'done'::text, 'set_aside'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE fanfold.migrations (
    version integer NOT NULL,
    apply_time timestamp with time zone DEFAULT now() NOT NULL
);
CREATE SEQUENCE fanfold.position_sequence
    AS integer
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    MAXVALUE 1048575
    CACHE 1
    CYCLE;
CREATE TABLE fanfold.posts (
    "position" bigint NOT NULL,
    author integer NOT NULL,
    pulled boolean NOT NULL,
    deleted boolean DEFAULT false NOT NULL,
    is_repost boolean DEFAULT false NOT NULL,
    answers integer DEFAULT 0 NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    reply_to bigint,
    repost_of bigint,
    edit_time timestamp with time zone,
    post_id text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL,
    payload bytea DEFAULT '\x'::bytea NOT NULL,
    attachments jsonb,
    counts jsonb,
    features jsonb,
    restorable boolean DEFAULT false NOT NULL
);
CREATE TABLE fanfold.privacy_changes (
    version bigint NOT NULL,
    account integer NOT NULL,
    private boolean NOT NULL
);
CREATE TABLE fanfold.processes (
    process uuid NOT NULL,
    start_time timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    expire_time timestamp with time zone NOT NULL,
    feed_histories text[] NOT NULL,
    post_histories text[] NOT NULL
)
WITH (fillfactor='10');
CREATE TABLE fanfold.pull_set (
    ordinal integer NOT NULL,
    author integer NOT NULL
);
CREATE TABLE fanfold.reactions (
    post bigint NOT NULL,
    create_time timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    actor integer NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fanfold.readers (
    reader integer NOT NULL,
    read_time timestamp with time zone NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE fanfold.redis_histories (
    history text NOT NULL,
    behind_since timestamp with time zone,
    drop_from bigint,
    seen_time timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE fanfold.requests (
    "position" bigint NOT NULL,
    actor integer NOT NULL,
    request_id text NOT NULL COLLATE pg_catalog."C",
    fingerprint bytea NOT NULL,
    outcome text
);
CREATE TABLE fanfold.source_versions (
    version bigint NOT NULL,
    owner integer NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fanfold.uploads (
    upload_id text NOT NULL COLLATE pg_catalog."C",
    owner integer NOT NULL,
    post bigint,
    size_bytes bigint NOT NULL,
    expire_time timestamp with time zone NOT NULL,
    due_time timestamp with time zone NOT NULL,
    sweep_time timestamp with time zone,
    content_type text NOT NULL,
    state text DEFAULT 'waiting'::text NOT NULL,
    failure text DEFAULT ''::text NOT NULL,
    sha256 text DEFAULT ''::text NOT NULL,
    rendition jsonb DEFAULT '{}'::jsonb NOT NULL
);
CREATE TABLE fanfold.users (
    number integer NOT NULL,
    private boolean DEFAULT false NOT NULL,
    deleted boolean DEFAULT false NOT NULL,
    erased boolean DEFAULT false NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C",
    features jsonb
);
ALTER TABLE fanfold.users ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME fanfold.users_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO fanfold.changed_accounts (author, "position", forget_time) VALUES
	(5, 1886168122058080260, '2027-01-01 07:55:21.743579+00'),
	(7, 1886168122499530767, '2027-01-01 07:55:21.91763+00'),
	(17, 1886168123290157096, '2027-01-01 07:55:22.760077+00'),
	(12, 1886168124682666031, '2027-01-01 07:55:30.652078+00'),
	(6, 1886168144582541383, 'infinity');
INSERT INTO fanfold.clock (only_row, floor_ms, ticked_ms, watermark, lapses) VALUES
	(true, 1798790117177, 1798790117177, 1886168134260359220, '{}');
INSERT INTO fanfold.count_deltas (post, made_ms, delta, counter) VALUES
	(1886168122847658011, 1798790095224, -1, 'reply'),
	(1886168122847658011, 1798790095258, -1, 'reaction:like'),
	(1886168122089537542, 1798790115702, 1, 'reply'),
	(1886168122098974727, 1798790115737, 1, 'repost'),
	(1886168122098974727, 1798790115829, 1, 'reaction:wow'),
	(1886168122731266071, 1798790115956, 1, 'reaction:like'),
	(1782579209437785961, 1798790116177, 1, 'reaction:like');
INSERT INTO fanfold.flags (only_row, celebrity_threshold, active_window_days, relief_threshold, relief_time) VALUES
	(true, NULL, NULL, NULL, '-infinity');
INSERT INTO fanfold.follow_changes (version, follower, followee, value, kind) VALUES
	(1, 13, 14, NULL, 'ask'),
	(32, 15, 14, NULL, 'end'),
	(41, 13, 16, NULL, 'end'),
	(41, 16, 13, NULL, 'end');
INSERT INTO fanfold.follow_requests (follower, followee, create_time) VALUES
	(4, 5, '2027-01-01 07:54:54.451282+00');
INSERT INTO fanfold.follows (follower, followee, create_time, affinity, close_friend, earned, earn_time, follower_id) VALUES
	(1, 3, '2027-01-01 07:54:54.344561+00', 0, false, NULL, NULL, 'ann'),
	(1, 2, '2027-01-01 07:54:54.296171+00', 3, true, 1, '2027-01-01 07:54:54.500171+00', 'ann'),
	(8, 7, '2027-01-01 07:54:54.897078+00', 0, false, 1, '2027-01-01 07:54:54.98536+00', 'pal'),
	(13, 14, '2027-01-01 07:54:55.335123+00', 0, false, 1, '2027-01-01 07:54:55.683512+00', 'dee'),
	(4, 3, '2027-01-01 07:54:54.387526+00', 0, false, 2, '2027-01-01 07:55:15.821064+00', 'bob'),
	(9, 8, '2027-01-01 07:54:54.939604+00', 0, false, 1, '2027-01-01 07:55:15.952454+00', 'reader'),
	(21, 20, '2027-01-01 07:55:16.084996+00', 0, false, NULL, NULL, 'fay');
INSERT INTO fanfold.held_writes (version, hold_ms, actor, turn, awaited, kind, post_id, arguments) VALUES
	(71, 1798790095720, 13, 0, 'late', 'react', 'late', '{"kind": "like"}'),
	(81, 1798790095757, 13, 0, 'awaited', 'create', 'too-soon', '{"text": "too-soon", "links": ["awaited", ""], "payload": "", "attachments": [], "microseconds": null}'),
	(82, 1798790095792, 14, 0, 'awaited', 'edit', 'awaited', '{"text": "Worth the wait"}'),
	(83, 1798790095823, 13, 0, 'awaited', 'react', 'awaited', '{"kind": "wow"}'),
	(84, 1798790095845, 0, 0, 'awaited', 'features', 'awaited', '{"features": {"quality": 1.0}}'),
	(86, 1798790095864, 15, 0, 'awaited', 'undo_repost', 'awaited', '{}');
INSERT INTO fanfold.hides (owner, target, create_time, kind) VALUES
	(4, 2, '2027-01-01 07:54:54.547368+00', 'mute'),
	(13, 16, '2027-01-01 07:54:55.531136+00', 'block'),
	(3, 19, '2027-01-01 07:55:15.886501+00', 'block');
INSERT INTO fanfold.impressions (post, repost, seen_time, reader, dwell_ms, features) VALUES
	(1886168122089537542, NULL, '2027-01-01 07:54:54.813217+00', 1, 4000, '\x0d293fbd3845ffff7f404d0000803f');
INSERT INTO fanfold.installation (only_row, cache_namespace, token_key) VALUES
	(true, '50e49a53', '\x19fd636d29041f7d6219ecbad40ff2b53ca1f3b0eb2562269cd21b5585f55d5c');
INSERT INTO fanfold.jobs ("position", run_at, finish_time, attempts, state, lane, kind, subject, progress, last_error, relay_at) VALUES
	(1886168121897648128, '-infinity', '2027-01-01 07:54:54.552506+00', 1, 'done', 'follow', 'follow', '{"target": 2, "user_id": "ann"}', NULL, NULL, '-infinity'),
	(1886168121954271233, '-infinity', '2027-01-01 07:54:54.552506+00', 1, 'done', 'follow', 'follow', '{"target": 3, "user_id": "ann"}', NULL, NULL, '-infinity'),
	(1886168122540425233, '-infinity', '2027-01-01 07:54:55.22887+00', 1, 'done', 'follow', 'follow', '{"target": 7, "user_id": "pal"}', NULL, NULL, '-infinity'),
	(1886168122585514002, '-infinity', '2027-01-01 07:54:55.22887+00', 1, 'done', 'follow', 'follow', '{"target": 8, "user_id": "reader"}', NULL, NULL, '-infinity'),
	(1886168122621165587, '-infinity', '2027-01-01 07:54:55.22887+00', 1, 'done', 'small', 'post', '{"position": 1782579203146370729}', NULL, NULL, '-infinity'),
	(1886168122645282836, '-infinity', '2027-01-01 07:54:55.22887+00', 1, 'done', 'small', 'post', '{"position": 1782579202097375183}', NULL, NULL, '-infinity'),
	(1886168122683031573, '-infinity', '2027-01-01 07:54:55.22887+00', 1, 'done', 'small', 'post', '{"position": 1782579201049240246}', NULL, NULL, '-infinity'),
	(1886168122001457154, '-infinity', '2027-01-01 07:54:54.724693+00', 1, 'done', 'follow', 'follow', '{"target": 3, "user_id": "bob"}', NULL, NULL, '-infinity'),
	(1886168122037108739, '-infinity', '2027-01-01 07:54:54.724693+00', 1, 'done', 'follow', 'viewers', '{"user_ids": ["ann"]}', NULL, NULL, '-infinity'),
	(1886168122132529162, '-infinity', '2027-01-01 07:54:54.724693+00', 1, 'done', 'reaction', 'reaction', '{"target": 2, "user_id": "ann", "position": 1886168122089537542}', NULL, NULL, '-infinity'),
	(1886168122176569355, '-infinity', '2027-01-01 07:54:54.724693+00', 1, 'done', 'follow', 'hides', '{"user_ids": ["bob"]}', NULL, NULL, '-infinity'),
	(1886168122916864029, '-infinity', '2027-01-01 07:54:55.555819+00', 1, 'done', 'reaction', 'reaction', '{"target": 11, "user_id": "gone", "position": 1886168122847658011}', NULL, NULL, '-infinity'),
	(1886168122058080260, '-infinity', '2027-01-01 07:54:54.885656+00', 1, 'done', 'account', 'account', '{"author": 5, "user_id": "diary"}', NULL, NULL, '-infinity'),
	(1886168122089537542, '-infinity', '2027-01-01 07:54:54.885656+00', 1, 'done', 'small', 'post', '{"position": 1886168122089537542}', NULL, NULL, '-infinity'),
	(1886168122098974727, '-infinity', '2027-01-01 07:54:54.885656+00', 1, 'done', 'small', 'post', '{"position": 1886168122098974727}', NULL, NULL, '-infinity'),
	(1886168122112606216, '-infinity', '2027-01-01 07:54:54.885656+00', 1, 'done', 'small', 'post', '{"position": 1886168122112606216}', NULL, NULL, '-infinity'),
	(1886168122123091977, '-infinity', '2027-01-01 07:54:54.885656+00', 1, 'done', 'small', 'post', '{"position": 1886168122123091977}', NULL, NULL, '-infinity'),
	(1886168122242629644, '-infinity', '2027-01-01 07:54:54.885656+00', 1, 'done', 'small', 'post', '{"position": 1886168122242629644}', NULL, NULL, '-infinity'),
	(1886168122266746893, '-infinity', '2027-01-01 07:54:54.885656+00', 1, 'done', 'reaction', 'edit', '{"position": 1886168122089537542}', NULL, NULL, '-infinity'),
	(1886168122982924318, '-infinity', '2027-01-01 07:54:55.555819+00', 1, 'done', 'follow', 'follow', '{"target": 14, "user_id": "dee"}', NULL, NULL, '-infinity'),
	(1886168123029061664, '-infinity', '2027-01-01 07:54:55.555819+00', 1, 'done', 'small', 'post', '{"position": 1886168123029061664}', NULL, NULL, '-infinity'),
	(1886168122439761934, '-infinity', '2027-01-01 07:54:55.04634+00', 1, 'done', 'reaction', 'signals', '{"user_id": "ann"}', NULL, NULL, '-infinity'),
	(1886168122499530767, '-infinity', '2027-01-01 07:54:55.04634+00', 1, 'done', 'account', 'account', '{"author": 7, "user_id": "owl"}', NULL, NULL, '-infinity'),
	(1886168123044790305, '-infinity', '2027-01-01 07:54:55.555819+00', 1, 'done', 'small', 'edit', '{"position": 1886168123029061664}', NULL, NULL, '-infinity'),
	(1886168123290157096, '-infinity', '2027-01-01 07:54:55.880504+00', 1, 'done', 'account', 'account', '{"author": 17, "user_id": "vault"}', NULL, NULL, '-infinity'),
	(1886168123380334633, '-infinity', '2027-01-01 07:54:55.880504+00', 1, 'done', 'reaction', 'reaction', '{"target": 14, "user_id": "dee", "position": 1886168123029061664}', NULL, NULL, '-infinity'),
	(1886168144240705595, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168144240705595}', NULL, NULL, '-infinity'),
	(1886168131784671280, '-infinity', NULL, 0, 'pending', 'import', 'counts', '{"erased": [1886168122889601052], "positions": [1886168122847658011]}', NULL, NULL, '-infinity'),
	(1886168122749091864, '-infinity', '2027-01-01 07:54:55.394768+00', 1, 'done', 'small', 'post', '{"position": 1886168122749091864}', NULL, NULL, '-infinity'),
	(1886168122797326361, '-infinity', '2027-01-01 07:54:55.394768+00', 1, 'done', 'small', 'post', '{"position": 1886168122797326361}', NULL, NULL, '-infinity'),
	(1886168122828783642, '-infinity', '2027-01-01 07:54:55.394768+00', 1, 'done', 'small', 'post', '{"position": 1886168122828783642}', NULL, NULL, '-infinity'),
	(1886168122847658011, '-infinity', '2027-01-01 07:54:55.394768+00', 1, 'done', 'small', 'post', '{"position": 1886168122847658011}', NULL, NULL, '-infinity'),
	(1886168122889601052, '-infinity', '2027-01-01 07:54:55.394768+00', 1, 'done', 'small', 'post', '{"position": 1886168122889601052}', NULL, NULL, '-infinity'),
	(1886168122716586006, '-infinity', '2027-01-01 07:54:55.394768+00', 1, 'done', 'small', 'post', '{"position": 1782579203146370729}', NULL, NULL, '-infinity'),
	(1886168122731266071, '-infinity', '2027-01-01 07:54:55.394768+00', 1, 'done', 'small', 'post', '{"position": 1886168122731266071}', NULL, NULL, '-infinity'),
	(1886168131806691377, '-infinity', NULL, 0, 'pending', 'import', 'counts', '{"positions": [1886168122847658011]}', NULL, NULL, '-infinity'),
	(1886168124682666031, '-infinity', '2027-01-01 07:55:04.00202+00', 1, 'done', 'account', 'account', '{"author": 12, "user_id": "gone"}', NULL, NULL, '-infinity'),
	(1886168134260359220, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168134260359220}', NULL, NULL, '-infinity'),
	(1886168123172716582, '-infinity', '2027-01-01 07:54:55.720716+00', 1, 'done', 'follow', 'viewers', '{"user_ids": ["eve"]}', NULL, NULL, '-infinity'),
	(1886168123198930983, '-infinity', '2027-01-01 07:54:55.720716+00', 1, 'done', 'follow', 'hides', '{"user_ids": ["dee", "troll"]}', NULL, NULL, '-infinity'),
	(1886168123080441891, '-infinity', '2027-01-01 07:54:55.720716+00', 1, 'done', 'small', 'post', '{"position": 1886168123080441891}', NULL, NULL, '-infinity'),
	(1886168123096170532, '-infinity', '2027-01-01 07:54:55.720716+00', 1, 'done', 'small', 'post', '{"position": 1886168123080441891}', NULL, NULL, '-infinity'),
	(1886168123146502181, '-infinity', '2027-01-01 07:54:55.720716+00', 1, 'done', 'follow', 'follow', '{"target": 14, "user_id": "eve"}', NULL, NULL, '-infinity'),
	(1886168144308863037, '-infinity', NULL, 0, 'pending', 'sweep', 'sweep', '{"upload_id": "681e172f-45f1-4c86-abbd-cfbe118931e4"}', NULL, NULL, '-infinity'),
	(1886168144295231548, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168144240705595}', NULL, NULL, '-infinity'),
	(1886168144343466046, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168144343466046}', NULL, NULL, '-infinity'),
	(1886168143320055861, '-infinity', NULL, 0, 'pending', 'transcode', 'transcode', '{"upload_id": "301981ae-eebb-44b6-9c25-968734958ff9"}', NULL, NULL, '-infinity'),
	(1886168134193250355, '-infinity', '2027-01-01 07:55:14.856931+00', 1, 'done', 'check', 'check', '{"upload_id": "301981ae-eebb-44b6-9c25-968734958ff9"}', NULL, NULL, '-infinity'),
	(1886168144037281847, '-infinity', NULL, 0, 'pending', 'check', 'check', '{"upload_id": "daa24eae-ca28-4fc8-854b-2e64412acbad"}', NULL, NULL, '-infinity'),
	(1886168144073982008, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168144073982008}', NULL, NULL, '-infinity'),
	(1886168144190373946, '-infinity', NULL, 0, 'pending', 'check', 'check', '{"upload_id": "681e172f-45f1-4c86-abbd-cfbe118931e4"}', NULL, NULL, '-infinity'),
	(1886168144362340415, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168144362340415}', NULL, NULL, '-infinity'),
	(1886168144399040576, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168144399040576}', NULL, NULL, '-infinity'),
	(1886168144450420801, '-infinity', NULL, 0, 'pending', 'small', 'edit', '{"position": 1886168122089537542}', NULL, NULL, '-infinity'),
	(1886168144469295170, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168122123091977}', NULL, NULL, '-infinity'),
	(1886168144493412419, '-infinity', NULL, 0, 'pending', 'reaction', 'reaction', '{"target": 3, "user_id": "bob", "position": 1886168122098974727}', NULL, NULL, '-infinity'),
	(1886168144510189636, '-infinity', NULL, 0, 'pending', 'follow', 'follow', '{"target": 2, "user_id": "cat"}', NULL, NULL, '-infinity'),
	(1886168144535355461, '-infinity', NULL, 0, 'pending', 'follow', 'viewers', '{"user_ids": ["cat"]}', NULL, NULL, '-infinity'),
	(1886168144552132678, '-infinity', NULL, 0, 'pending', 'follow', 'hides', '{"user_ids": ["star", "cat"]}', NULL, NULL, '-infinity'),
	(1886168144582541383, '-infinity', NULL, 0, 'pending', 'account', 'account', '{"author": 6, "user_id": "leaver"}', NULL, NULL, '-infinity'),
	(1886168144610852936, '-infinity', NULL, 0, 'pending', 'reaction', 'signals', '{"user_id": "ann"}', NULL, NULL, '-infinity'),
	(1886168144626581577, '-infinity', NULL, 0, 'pending', 'reaction', 'reaction', '{"target": 8, "user_id": "reader", "position": 1886168122731266071}', NULL, NULL, '-infinity'),
	(1886168144651747402, '-infinity', NULL, 0, 'pending', 'large', 'restore', '{"position": 1886168123080441891}', NULL, NULL, '-infinity'),
	(1886168144696836172, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1886168144696836172}', NULL, NULL, '-infinity'),
	(1886168144694739019, '-infinity', NULL, 0, 'pending', 'reaction', 'release', '{"post_id": "late"}', NULL, NULL, '-infinity'),
	(1886168144770236493, '-infinity', NULL, 0, 'pending', 'import', 'reset', '{"user_ids": ["fay"]}', NULL, NULL, '-infinity'),
	(1886168144820568142, '-infinity', NULL, 0, 'pending', 'import', 'imported_posts', '{"parents": [], "user_ids": ["archive"], "pushed_by": [20], "pulled_from": []}', NULL, NULL, '-infinity'),
	(1886168144860414031, '-infinity', NULL, 0, 'pending', 'import', 'imported_counts', '{"user_ids": ["fay"], "positions": [1782579209437785961]}', NULL, NULL, '-infinity'),
	(1886168145990778960, '-infinity', NULL, 0, 'pending', 'rebuild', 'rebuild', '{"user_id": "bob"}', NULL, NULL, '-infinity');
INSERT INTO fanfold.migrations (version, apply_time) VALUES
	(1, '2027-01-01 07:54:48.598696+00'),
	(2, '2027-01-01 07:54:48.598696+00'),
	(3, '2027-01-01 07:54:48.598696+00'),
	(4, '2027-01-01 07:54:48.598696+00');
INSERT INTO fanfold.posts ("position", author, pulled, deleted, is_repost, answers, revision, reply_to, repost_of, edit_time, post_id, text, payload, attachments, counts, features, restorable) VALUES
	(1886168122112606216, 5, false, false, false, 0, 0, NULL, NULL, NULL, 'secret', 'secret', '\x', NULL, NULL, NULL, false),
	(1886168122242629644, 6, false, false, false, 0, 0, NULL, NULL, NULL, 'farewell', 'farewell', '\x', NULL, NULL, NULL, false),
	(1782579201049240246, 8, false, false, false, 0, 0, 1782579202097375183, NULL, NULL, 'part-2', 'part-2', '\x', NULL, NULL, NULL, false),
	(1886168122749091864, 8, false, false, false, 0, 0, 1886168122731266071, NULL, NULL, 'own-2', 'own-2', '\x', NULL, NULL, NULL, false),
	(1886168122797326361, 10, false, false, false, 8, 0, 1886168122731266071, NULL, NULL, 'once', 'once', '\x', NULL, NULL, NULL, false),
	(1782579202097375183, 8, false, false, false, 7, 1, 1782579203146370729, NULL, NULL, 'part-1', 'part-1', '\x', NULL, '{"reply": 1, "early:reply": 1}', NULL, false),
	(1782579203146370729, 7, false, true, false, 0, 1, NULL, NULL, NULL, 'hoot', '', '\x', NULL, '{"reply": 1, "early:reply": 1}', NULL, false),
	(1886168122828783642, 10, false, false, false, 8, 0, 1886168122731266071, NULL, NULL, 'twice', 'twice', '\x', NULL, NULL, NULL, false),
	(1886168122098974727, 3, true, false, false, 0, 1, NULL, NULL, NULL, 'tour', 'tour', '\x01', NULL, '{"quote": 1, "early:quote": 1}', NULL, false),
	(1886168122731266071, 8, false, false, false, 0, 1, NULL, NULL, NULL, 'own', 'own', '\x', NULL, '{"reply": 3, "early:reply": 3}', NULL, false),
	(1886168122847658011, 11, false, false, false, 0, 1, NULL, 1886168122098974727, NULL, 'review', 'review', '\x', NULL, '{"reply": 1, "early:reply": 1, "reaction:like": 1, "early:reaction": 1}', NULL, false),
	(1886168123029061664, 14, false, false, false, 0, 2, NULL, NULL, '2027-01-01 07:54:55.382+00', 'kept', 'Edited', '\x', NULL, '{"reaction:love": 1, "early:reaction": 1}', NULL, false),
	(1886168122889601052, 12, false, true, false, 11, 0, 1886168122847658011, NULL, NULL, 'heckle', '', '\x', NULL, NULL, NULL, false),
	(1886168134260359220, 18, false, false, false, 0, 2, NULL, NULL, NULL, 'video', 'text', '\x', '[{"state": "transcoding", "width": 64, "height": 48, "upload_id": "301981ae-eebb-44b6-9c25-968734958ff9", "duration_ms": 1000, "content_type": "video/mp4", "thumbnail_url": "https://cdn.example/media/301981ae-eebb-44b6-9c25-968734958ff9/thumbnail.jpg"}]', NULL, NULL, false),
	(1886168144073982008, 18, false, false, false, 0, 1, NULL, NULL, NULL, 'photo', 'text', '\x', '[{"state": "checking", "upload_id": "daa24eae-ca28-4fc8-854b-2e64412acbad", "content_type": "image/jpeg"}]', NULL, NULL, false),
	(1886168144240705595, 18, false, true, false, 0, 1, NULL, NULL, NULL, 'discarded', '', '\x', NULL, NULL, NULL, false),
	(1886168144343466046, 2, false, false, false, 0, 0, NULL, NULL, NULL, 'spelt', 'spelt', '\x', NULL, NULL, NULL, false),
	(1886168144362340415, 2, false, false, false, 0, 0, 1886168122089537542, NULL, NULL, 'eef71cbc-85f1-4395-98da-6e5e3b7ed6a6', 'Unnamed', '\x', NULL, NULL, NULL, false),
	(1886168144399040576, 4, false, false, true, 0, 0, NULL, 1886168122098974727, NULL, 'again', '', '\x', NULL, NULL, NULL, false),
	(1886168122089537542, 2, false, false, false, 0, 3, NULL, NULL, '2027-01-01 07:55:15.792+00', 'rye', 'Dark rye', '\x', '[{"url": "https://cdn.example/rye.jpg", "content_type": "image/jpeg"}]', '{"reaction:like": 1, "early:reaction": 1}', '{"quality": 0.5}', false),
	(1886168122123091977, 2, false, true, false, 0, 0, NULL, NULL, NULL, 'typo', '', '\x', NULL, NULL, NULL, false),
	(1886168123080441891, 14, false, false, false, 0, 1, NULL, NULL, NULL, 'phoenix', 'Risen', '\x', NULL, NULL, NULL, false),
	(1886168144696836172, 14, false, false, false, 0, 0, NULL, NULL, NULL, 'late', 'late', '\x', NULL, NULL, NULL, false),
	(1782579209437785961, 20, false, false, false, 0, 0, NULL, NULL, NULL, 'old', 'old', '\x', NULL, NULL, NULL, false);
INSERT INTO fanfold.privacy_changes (version, account, private) VALUES
	(-1, 17, false),
	(51, 17, true);
INSERT INTO fanfold.pull_set (ordinal, author) VALUES
	(1, 3);
INSERT INTO fanfold.reactions (post, create_time, actor, kind) VALUES
	(1886168122089537542, '2027-01-01 07:54:54.50865+00', 1, 'like'),
	(1886168123029061664, '2027-01-01 07:54:55.695321+00', 13, 'love'),
	(1886168122098974727, '2027-01-01 07:55:15.828638+00', 4, 'wow'),
	(1886168122731266071, '2027-01-01 07:55:15.956488+00', 9, 'like'),
	(1782579209437785961, '2027-01-01 07:55:16.176756+00', 21, 'like');
INSERT INTO fanfold.readers (reader, read_time) VALUES
	(1, '2027-01-01 07:54:57.060682+00'),
	(4, '2027-01-01 07:55:16.663909+00');
INSERT INTO fanfold.redis_histories (history, behind_since, drop_from, seen_time) VALUES
	('8e21062a449e1f2e08696fe56ff3fd8f471f972e', NULL, NULL, '2027-01-01 07:55:09.911535+00');
INSERT INTO fanfold.requests ("position", actor, request_id, fingerprint, outcome) VALUES
	(1886168121897648128, 1, '0', '\x343f24174c7a2129f47eaef3a13952fb', NULL),
	(1886168121954271233, 1, '1', '\x35c6ce0b1850932ed9931402fb188101', NULL),
	(1886168122001457154, 4, '2', '\x35c6ce0b1850932ed9931402fb188101', NULL),
	(1886168122037108739, 1, '3', '\xc3f697376c7b6e626e4f7a273191a4ec', NULL),
	(1886168122058080260, 5, '4', '\x6fcc05986f819e48f6a3d9fceedd4d8a', NULL),
	(1886168122075906053, 4, '5', '\xc0918528c029039a941361978d60d098', 'requested'),
	(1886168122089537542, 2, '6', '\x17e86aa6174e51de84c24119de830f56', NULL),
	(1886168122098974727, 3, '7', '\xea738529576c74b21369f6e7ca578086', NULL),
	(1886168122112606216, 5, '8', '\x57eaf901ab7aa19215b850f974009dec', NULL),
	(1886168122123091977, 2, '9', '\x96c847077af5ca06dc73ffccdc1a8535', NULL),
	(1886168122132529162, 1, '10', '\x221d60cb983fa78cea690a01ee7745fa', NULL),
	(1886168122176569355, 4, '11', '\x63d744869a4c8e1d2569be42b6408cca', NULL),
	(1886168122242629644, 6, '12', '\x44b029386ada2c3c01974bf31ab2027c', NULL),
	(1886168122266746893, 2, '13', '\xd2a4de6650a1cc049c6d52ad9af14698', NULL),
	(1886168122499530767, 7, '15', '\x6fcc05986f819e48f6a3d9fceedd4d8a', NULL),
	(1886168122513162256, 8, '16', '\x5bf5bbffe897421746dd256a9b24eef0', 'requested'),
	(1886168122540425233, 7, '17', '\x3daa32825b85c13a7c2bc086ca15e4f3', NULL),
	(1886168122585514002, 9, '18', '\xe1d40bfea2681cdd6bedbaa3e70dc5fd', NULL),
	(1886168122621165587, 7, '19', '\xe7faafb2b4886c67eac177994843bcc8', '1782579203146370729'),
	(1886168122645282836, 8, '20', '\xecba4a19ee02c4769c407c95624f2af3', '1782579202097375183'),
	(1886168122683031573, 8, '21', '\x6a884747323a71b59c02a7f1b1199117', '1782579201049240246'),
	(1886168122716586006, 7, '22', '\x5e799cbad9011cacb3b8443ab31e0cfb', NULL),
	(1886168122731266071, 8, '23', '\x1e0eca51f2724ede896709e8f8a9147c', NULL),
	(1886168122749091864, 8, '24', '\xbab14582a8b301542fc2bf0fd5344542', NULL),
	(1886168122797326361, 10, '25', '\xa5789b29c963eb110b0c03e97c724741', NULL),
	(1886168122828783642, 10, '26', '\x805a4213ba730f56addea758b9a4bf50', NULL),
	(1886168122847658011, 11, '27', '\x808f0e14fd837ddcd9526d0f6062d04a', NULL),
	(1886168134001360946, 18, 'a068acab-4f5c-43f5-9e75-bb47c670bc81', '\xc818434ef97420c665d56486ad9a1913', '301981ae-eebb-44b6-9c25-968734958ff9'),
	(1886168143963881526, 18, 'e0164115-f17a-448e-afdf-9d9b7729712e', '\xdd09114849045b6d398924fec7437456', 'daa24eae-ca28-4fc8-854b-2e64412acbad'),
	(1886168144092856377, 18, '3179499c-8e62-4c1b-924a-846847f14dce', '\xdd09114849045b6d398924fec7437456', '681e172f-45f1-4c86-abbd-cfbe118931e4'),
	(1886168144343466046, 2, '47', '\x36adeee4016338a5e642dca05d8f0dfb', NULL),
	(1886168144362340415, 2, '48', '\x788aa7bea08b62f96b5aff95b057fda1', NULL),
	(1886168144399040576, 4, '49', '\xf4eefde572fe4648293c235b2dea0f18', NULL),
	(1886168144450420801, 2, '50', '\x42c869856486e12052bdc64c0f9d6d5c', NULL),
	(1886168144469295170, 2, '51', '\xd3c9613abc05dea184f922caeeb63b8e', NULL),
	(1886168144493412419, 4, '52', '\x8a714e8e859dee7705a24afa7755018a', NULL),
	(1886168144510189636, 19, '53', '\x343f24174c7a2129f47eaef3a13952fb', NULL),
	(1886168144535355461, 19, '54', '\x33d52fad6a310105fc0f53e359f35139', NULL),
	(1886168144552132678, 3, '55', '\x79d09f4ce669c86b7504c111711429d1', NULL),
	(1886168144582541383, 6, '56', '\xe287d1707aae56669efdcec32117f4d6', NULL),
	(1886168144610852936, 1, '57', '\x041f5b90175a585ec6ce2e27987ea7e2', NULL),
	(1886168144626581577, 9, '58', '\x3eb4b1e06818e9da771d5cff097dd9cc', NULL);
INSERT INTO fanfold.source_versions (version, owner, kind, subject) VALUES
	(10, 14, 'created', 'kept'),
	(10, 14, 'payload', 'kept'),
	(10, 14, 'attachments', 'kept'),
	(12, 14, 'text', 'kept'),
	(21, 14, 'deleted', 'phoenix'),
	(41, 13, 'block', '16'),
	(61, 13, 'reaction', '1886168123029061664'),
	(22, 14, 'created', 'phoenix'),
	(22, 14, 'text', 'phoenix'),
	(22, 14, 'payload', 'phoenix'),
	(22, 14, 'attachments', 'phoenix'),
	(70, 14, 'created', 'late'),
	(70, 14, 'text', 'late'),
	(70, 14, 'payload', 'late'),
	(70, 14, 'attachments', 'late');
INSERT INTO fanfold.uploads (upload_id, owner, post, size_bytes, expire_time, due_time, sweep_time, content_type, state, failure, sha256, rendition) VALUES
	('301981ae-eebb-44b6-9c25-968734958ff9', 18, 1886168134260359220, 1713, '2027-01-01 08:10:05.808889+00', '2027-01-02 07:55:05.808889+00', '2027-01-01 08:25:05.808889+00', 'video/mp4', 'transcoding', '', 'c1f5d012e16dd45347c7a0cd974f5adc4e41cf0f197f2296bec4e64882f81e46', '{"url": "", "width": 64, "height": 48, "duration_ms": 1000, "thumbnail_url": "https://cdn.example/media/301981ae-eebb-44b6-9c25-968734958ff9/thumbnail.jpg"}'),
	('daa24eae-ca28-4fc8-854b-2e64412acbad', 18, 1886168144073982008, 677, '2027-01-01 08:10:15.320716+00', '2027-01-02 07:55:15.320716+00', '2027-01-01 08:25:15.320716+00', 'image/jpeg', 'checking', '', '', '{"url": "", "width": 0, "height": 0, "duration_ms": 0, "thumbnail_url": ""}'),
	('681e172f-45f1-4c86-abbd-cfbe118931e4', 18, 1886168144240705595, 677, '2027-01-01 08:10:15.444907+00', '2027-01-01 09:10:15.444907+00', '2027-01-01 09:10:15.444907+00', 'image/jpeg', 'deleted', '', '', '{}');
INSERT INTO fanfold.users (number, private, deleted, erased, user_id, features) OVERRIDING SYSTEM VALUE VALUES
	(2, false, false, false, 'bakery', NULL),
	(3, false, false, false, 'star', NULL),
	(4, false, false, false, 'bob', NULL),
	(5, true, false, false, 'diary', NULL),
	(7, true, false, false, 'owl', NULL),
	(8, false, false, false, 'pal', NULL),
	(9, false, false, false, 'reader', NULL),
	(10, false, false, false, 'liker', NULL),
	(11, false, false, false, 'critic', NULL),
	(13, false, false, false, 'dee', NULL),
	(14, false, false, false, 'log', NULL),
	(15, false, false, false, 'eve', NULL),
	(16, false, false, false, 'troll', NULL),
	(17, true, false, false, 'vault', NULL),
	(12, false, true, true, 'gone', NULL),
	(18, false, false, false, 'studio', NULL),
	(19, false, false, false, 'cat', NULL),
	(6, false, true, false, 'leaver', NULL),
	(1, false, false, false, 'ann', '{"age": 30.0}'),
	(20, false, false, false, 'archive', NULL),
	(21, false, false, false, 'fay', NULL);
SELECT pg_catalog.setval('fanfold.position_sequence', 80, true);
SELECT pg_catalog.setval('fanfold.users_number_seq', 21, true);
ALTER TABLE ONLY fanfold.changed_accounts
    ADD CONSTRAINT changed_accounts_pkey PRIMARY KEY (author);
ALTER TABLE ONLY fanfold.clock
    ADD CONSTRAINT clock_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY fanfold.flags
    ADD CONSTRAINT flags_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY fanfold.follow_changes
    ADD CONSTRAINT follow_changes_pkey PRIMARY KEY (follower, followee, kind, version);
ALTER TABLE ONLY fanfold.follow_requests
    ADD CONSTRAINT follow_requests_pkey PRIMARY KEY (follower, followee);
ALTER TABLE ONLY fanfold.follows
    ADD CONSTRAINT follows_pkey PRIMARY KEY (follower, followee);
ALTER TABLE ONLY fanfold.held_writes
    ADD CONSTRAINT held_writes_pkey PRIMARY KEY (awaited, actor, kind, post_id, version);
ALTER TABLE ONLY fanfold.hides
    ADD CONSTRAINT hides_pkey PRIMARY KEY (owner, target, kind);
ALTER TABLE ONLY fanfold.import_batches
    ADD CONSTRAINT import_batches_pkey PRIMARY KEY (import_id, digest);
ALTER TABLE ONLY fanfold.impressions
    ADD CONSTRAINT impressions_pkey PRIMARY KEY (reader, post);
ALTER TABLE ONLY fanfold.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY fanfold.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY fanfold.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY fanfold.posts
    ADD CONSTRAINT posts_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY fanfold.posts
    ADD CONSTRAINT posts_post_id_key UNIQUE (post_id);
ALTER TABLE ONLY fanfold.privacy_changes
    ADD CONSTRAINT privacy_changes_pkey PRIMARY KEY (account, version);
ALTER TABLE ONLY fanfold.processes
    ADD CONSTRAINT processes_pkey PRIMARY KEY (process);
ALTER TABLE ONLY fanfold.pull_set
    ADD CONSTRAINT pull_set_author_key UNIQUE (author);
ALTER TABLE ONLY fanfold.pull_set
    ADD CONSTRAINT pull_set_pkey PRIMARY KEY (ordinal);
ALTER TABLE ONLY fanfold.reactions
    ADD CONSTRAINT reactions_pkey PRIMARY KEY (actor, post);
ALTER TABLE ONLY fanfold.readers
    ADD CONSTRAINT readers_pkey PRIMARY KEY (reader);
ALTER TABLE ONLY fanfold.redis_histories
    ADD CONSTRAINT redis_histories_pkey PRIMARY KEY (history);
ALTER TABLE ONLY fanfold.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (actor, request_id);
ALTER TABLE ONLY fanfold.source_versions
    ADD CONSTRAINT source_versions_pkey PRIMARY KEY (owner, kind, subject);
ALTER TABLE ONLY fanfold.uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (upload_id);
ALTER TABLE ONLY fanfold.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (number);
ALTER TABLE ONLY fanfold.users
    ADD CONSTRAINT users_user_id_key UNIQUE (user_id);
CREATE INDEX count_deltas_by_post ON fanfold.count_deltas USING btree (post);
CREATE INDEX follow_changes_by_followee ON fanfold.follow_changes USING btree (followee, kind, version);
CREATE INDEX follow_requests_by_followee ON fanfold.follow_requests USING btree (followee, create_time, follower);
CREATE INDEX follows_by_followee ON fanfold.follows USING btree (followee, create_time, follower) INCLUDE (follower_id);
CREATE INDEX held_writes_by_actor ON fanfold.held_writes USING btree (actor, post_id);
CREATE INDEX hides_by_age ON fanfold.hides USING btree (owner, kind, create_time, target);
CREATE INDEX hides_by_target ON fanfold.hides USING btree (target, owner, kind);
CREATE UNIQUE INDEX jobs_one_rebuild_each ON fanfold.jobs USING btree (subject) WHERE ((state = 'pending'::text) AND (kind = 'rebuild'::text));
CREATE INDEX jobs_pending ON fanfold.jobs USING btree (lane, (("position" + 0))) WHERE (state = 'pending'::text);
CREATE INDEX jobs_set_aside ON fanfold.jobs USING btree ("position") WHERE (state = 'set_aside'::text);
CREATE INDEX jobs_to_relay ON fanfold.jobs USING btree (relay_at, "position") WHERE ((state = 'pending'::text) AND (relay_at < 'infinity'::timestamp with time zone));
CREATE INDEX posts_by_parent ON fanfold.posts USING btree (reply_to, (("position" + 0))) INCLUDE ("position", author) WHERE ((reply_to IS NOT NULL) AND (NOT deleted));
CREATE INDEX posts_by_source ON fanfold.posts USING btree (author, pulled, (("position" + 0))) INCLUDE ("position", answers) WHERE (NOT deleted);
CREATE UNIQUE INDEX posts_one_repost_each ON fanfold.posts USING btree (repost_of, author) WHERE (is_repost AND (NOT deleted));
CREATE INDEX requests_by_age ON fanfold.requests USING btree ("position");
CREATE INDEX uploads_by_owner ON fanfold.uploads USING btree (owner, post) WHERE (state <> 'deleted'::text);
CREATE INDEX uploads_to_sweep ON fanfold.uploads USING btree (sweep_time) WHERE (sweep_time IS NOT NULL);
CREATE TRIGGER posts_discard_dropped_uploads AFTER UPDATE OF attachments ON fanfold.posts FOR EACH ROW WHEN ((old.attachments @? '$[*]."upload_id"'::jsonpath)) EXECUTE FUNCTION fanfold.discard_dropped_uploads();
ALTER TABLE ONLY fanfold.posts
    ADD CONSTRAINT posts_author_fkey FOREIGN KEY (author) REFERENCES fanfold.users(number);
RESET check_function_bodies;
