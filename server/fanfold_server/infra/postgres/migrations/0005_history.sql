-- A publication of all tables refuses deletes from a table that has no replica identity.
ALTER TABLE fanfold.count_deltas REPLICA IDENTITY FULL;

-- Servers add one as they poll, and remember the latest, in memory and in Redis. A database that
-- lacks one that is remembered has gone back in time.
CREATE TABLE fanfold.heartbeats (
    number bigint PRIMARY KEY,
    time_ms bigint NOT NULL
);

-- Cache namespaces that are out of use, and when a process should next delete their keys.
CREATE TABLE fanfold.former_namespaces (
    namespace text PRIMARY KEY,
    sweep_time timestamptz NOT NULL DEFAULT now() + interval '5 s'
);

-- Differs in a restored dump and on a promoted standby. A standby can lack commits that came after
-- the last heartbeat, so its promotion always counts as going back.
CREATE FUNCTION fanfold.origin() RETURNS text LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    table_oid oid := 'fanfold.installation'::regclass;
BEGIN
    RETURN concat_ws('/', table_oid, (pg_control_system()).system_identifier,
                     left(pg_walfile_name(pg_current_wal_lsn()), 8));
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_function
        OR object_not_in_prerequisite_state THEN
    -- Some managed services hide these. The heartbeats still tell.
    RETURN table_oid;
END
$$;

-- What is cached already comes with no heartbeat, so nothing shows that it matches this database.
INSERT INTO fanfold.former_namespaces (namespace)
SELECT cache_namespace FROM fanfold.installation WHERE EXISTS (SELECT FROM fanfold.users);
ALTER TABLE fanfold.installation ADD origin text;
UPDATE fanfold.installation SET cache_namespace = DEFAULT, origin = fanfold.origin();

-- Names this run of this server, with these tables and this cache namespace.
CREATE FUNCTION fanfold.incarnation() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT md5(concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), tableoid,
                             cache_namespace))
        FROM fanfold.installation
    );
END
$$;

-- Keeps a process's queries off a server whose history it has not checked.
CREATE FUNCTION fanfold.require_incarnation(checked text) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF fanfold.incarnation() IS DISTINCT FROM checked THEN
        RAISE cannot_connect_now USING MESSAGE = 'this server has not been checked yet';
    END IF;
END
$$;

CREATE FUNCTION fanfold.renew_cache_namespace(stale text, latest_ms bigint)
RETURNS void LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    UPDATE fanfold.installation SET cache_namespace = DEFAULT, origin = fanfold.origin()
    WHERE cache_namespace = stale;
    -- Otherwise another process has just done it.
    IF FOUND THEN
        INSERT INTO fanfold.former_namespaces (namespace) VALUES (stale) ON CONFLICT DO NOTHING;
        DELETE FROM fanfold.redis_histories;
        DELETE FROM fanfold.processes;
        -- No worker holds these any more. A poll must be quick, so any others wait out their time.
        UPDATE fanfold.jobs SET run_at = '-infinity', relay_at = '-infinity'
        WHERE position = ANY (ARRAY(
            SELECT position FROM fanfold.jobs
            WHERE state = 'pending' AND greatest(run_at, relay_at) > now()
            ORDER BY position + 0 LIMIT 5000
        ));
        -- New posts must be above the refresh tokens that are out, even if this clock is behind.
        UPDATE fanfold.clock SET floor_ms = greatest(floor_ms, latest_ms);
    END IF;
END
$$;

-- Takes the namespace that a process uses, the incarnation that it last checked, and the heartbeats
-- that it remembers. If this database has gone back, it gives the cache a new namespace.
CREATE FUNCTION fanfold.check_history(
    in_use text, checked text, numbers bigint[], times_ms bigint[], interval_ms integer,
    OUT cache_namespace text, OUT incarnation text, OUT heartbeat bigint, OUT heartbeat_ms bigint
) LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    kept CONSTANT integer := 20000;
    stored fanfold.installation;
    is_new boolean := fanfold.incarnation() IS DISTINCT FROM checked;
    has_gone_back boolean;
BEGIN
    SELECT * INTO stored FROM fanfold.installation;
    IF NOT FOUND OR pg_is_in_recovery() THEN
        RAISE cannot_connect_now USING MESSAGE = 'this is a standby, or is being restored';
    END IF;
    SELECT number, time_ms INTO heartbeat, heartbeat_ms
    FROM fanfold.heartbeats ORDER BY number DESC LIMIT 1;
    has_gone_back := stored.cache_namespace = in_use AND EXISTS (
        SELECT FROM unnest(numbers, times_ms) AS seen (number, time_ms)
        WHERE seen.number > coalesce(heartbeat, 0) - kept AND seen.time_ms IS DISTINCT FROM (
            SELECT time_ms FROM fanfold.heartbeats WHERE number = seen.number
        )
    );
    IF is_new THEN
        has_gone_back := has_gone_back OR stored.origin <> fanfold.origin();
    END IF;
    IF has_gone_back THEN
        -- A restore makes the foreign keys last.
        IF NOT EXISTS (
            SELECT FROM pg_constraint WHERE conrelid = 'fanfold.posts'::regclass AND contype = 'f'
        ) THEN
            RAISE cannot_connect_now USING MESSAGE = 'this database is being restored';
        END IF;
        PERFORM fanfold.renew_cache_namespace(
            stored.cache_namespace, (SELECT max(ms) + 2 * interval_ms FROM unnest(times_ms) AS ms)
        );
    ELSIF is_new OR heartbeat IS NULL OR abs(fanfold.wall_ms() - heartbeat_ms) >= (CASE
        -- With no recent write, there is nothing to lose.
        WHEN (SELECT max(position) >> 20 FROM fanfold.jobs) > heartbeat_ms - 1000 THEN interval_ms
        ELSE 1000
    END) THEN
        -- It must outlast a crash, but need not wait for a standby.
        PERFORM set_config('synchronous_commit', 'local', true);
        INSERT INTO fanfold.heartbeats VALUES (coalesce(heartbeat, 0) + 1, fanfold.wall_ms())
        ON CONFLICT DO NOTHING;
        SELECT number, time_ms INTO heartbeat, heartbeat_ms
        FROM fanfold.heartbeats ORDER BY number DESC LIMIT 1;
        IF heartbeat % 100 = 0 THEN
            DELETE FROM fanfold.heartbeats WHERE number < heartbeat - 2 * kept;
        END IF;
    END IF;
    cache_namespace := stored.cache_namespace;
    incarnation := checked;
    IF is_new OR has_gone_back THEN
        SELECT installation.cache_namespace INTO cache_namespace FROM fanfold.installation;
        incarnation := fanfold.incarnation();
    END IF;
    IF cache_namespace <> in_use THEN
        INSERT INTO fanfold.former_namespaces (namespace) VALUES (in_use) ON CONFLICT DO NOTHING;
    END IF;
END
$$;

-- Reads the writers' locks and then the jobs, each in a snapshot of its own, after a tick of the
-- clock has committed. Losing it in a crash is harmless, so it does not wait for the disk.
CREATE FUNCTION fanfold.advance_watermark(ticked bigint, live_lanes text[])
RETURNS void LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    committed bigint;
BEGIN
    SELECT least(ticked, min((classid::bigint & x'ffff'::bigint) << 32 | objid::bigint)) << 20
    INTO committed FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ShareLock'
      AND classid::bigint >> 16 = x'4646'::bigint
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
    UPDATE fanfold.clock
    SET watermark = greatest(watermark, least(committed, (
        SELECT min(oldest.position)
        FROM unnest(live_lanes) AS lanes (lane), LATERAL (
            SELECT position FROM fanfold.jobs
            WHERE state = 'pending' AND lane = lanes.lane
            ORDER BY position + 0 LIMIT 1
        ) AS oldest
    )));
    PERFORM set_config('synchronous_commit', 'off', true);
END
$$;

-- The Redis primaries that are in use, by replication ID. One that may lack writes is in doubt.
DROP TABLE fanfold.redis_histories;
CREATE TABLE fanfold.redis_histories (
    history text PRIMARY KEY,
    -- It may lack what jobs did from this time on: -infinity if its keys must go. Null once healed.
    behind_since timestamptz,
    -- Those jobs are queued again. It has healed when all below this position are done.
    replayed_below bigint,
    -- The number of a heartbeat that it has held.
    heartbeat bigint NOT NULL DEFAULT 0,
    seen_time timestamptz NOT NULL DEFAULT now()
);

-- A process that is still starting may yet be refused, so the others ignore what it reaches.
ALTER TABLE fanfold.processes
    ADD has_joined boolean NOT NULL DEFAULT false,
    ADD report_time timestamptz NOT NULL DEFAULT now();
