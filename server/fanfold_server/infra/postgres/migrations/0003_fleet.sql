-- The Redis primaries that have been seen, by replication ID.
CREATE TABLE fanfold.redis_histories (
    history text PRIMARY KEY,
    -- It may lack what jobs did from this time on. Null if it began empty.
    behind_since timestamptz,
    -- Those jobs are no longer kept, so its keys must go, and then the posts from this position up
    -- count as having lapsed.
    drop_from bigint,
    seen_time timestamptz NOT NULL DEFAULT now()
);

-- The running processes, with the primaries that each can reach.
CREATE TABLE fanfold.processes (
    process uuid PRIMARY KEY,
    start_time timestamptz NOT NULL DEFAULT clock_timestamp(),
    expire_time timestamptz NOT NULL,
    feed_histories text[] NOT NULL,
    post_histories text[] NOT NULL
) WITH (fillfactor = 10);

-- Pairs of positions, ascending. A refresh token whose watermark is above the first of a pair, and
-- not above the second, may have stepped over posts that a failover had lost.
ALTER TABLE fanfold.clock ADD lapses bigint[] NOT NULL DEFAULT '{}';

-- A lower threshold that holds while fan-out is behind, and when that was last found to be so.
ALTER TABLE fanfold.flags
    ADD relief_threshold integer,
    ADD relief_time timestamptz NOT NULL DEFAULT '-infinity';

-- When the relay should next send a job to Kafka. The index's last condition is always true: it
-- keeps the planner from using it for any other query.
ALTER TABLE fanfold.jobs ADD relay_at timestamptz NOT NULL DEFAULT '-infinity';
CREATE INDEX jobs_to_relay ON fanfold.jobs (relay_at, position)
    WHERE state = 'pending' AND relay_at < 'infinity';

-- When each user last read their home feed, to within an hour.
CREATE TABLE fanfold.readers (
    reader integer PRIMARY KEY,
    read_time timestamptz NOT NULL
) WITH (fillfactor = 80);
