-- One row for the webhook and one for the Kafka topic, from when each is first configured.
CREATE TABLE fanfold.destinations (
    name text PRIMARY KEY,
    -- It has had every event that it wants, up to this number.
    delivered bigint NOT NULL,
    -- The processes whose settings have this destination keep this a little in the future.
    configured_until timestamptz NOT NULL,
    -- The lease of the process that delivers, if one does.
    holder uuid,
    -- No process may take the lease before this: the end of a lease, or of the pause after a failure.
    free_time timestamptz NOT NULL DEFAULT '-infinity',
    -- Failures in a row, and the number of events in the batch that failed last.
    failures integer NOT NULL DEFAULT 0,
    failed_size integer
) WITH (fillfactor = 10);
