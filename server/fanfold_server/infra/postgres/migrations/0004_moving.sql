-- The highest `source_version` that has been applied to each thing of a user's.
CREATE TABLE fanfold.source_versions (
    version bigint NOT NULL,
    owner integer NOT NULL,
    kind text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, kind, subject)
);

-- What a follow comes to depends on more than its latest change, so these are kept, from the
-- latest that ended it.
CREATE TABLE fanfold.follow_changes (
    version bigint NOT NULL,
    follower integer NOT NULL,
    followee integer NOT NULL,
    value real,
    kind text COLLATE "C" NOT NULL,
    PRIMARY KEY (follower, followee, kind, version)
);
CREATE INDEX follow_changes_by_followee ON fanfold.follow_changes (followee, kind, version);

-- Version -1 is how the account stood before its first.
CREATE TABLE fanfold.privacy_changes (
    version bigint NOT NULL,
    account integer NOT NULL,
    private boolean NOT NULL,
    PRIMARY KEY (account, version)
);

-- Writes with a version that came ahead of a post that they name.
CREATE TABLE fanfold.held_writes (
    version bigint NOT NULL,
    hold_ms bigint NOT NULL DEFAULT fanfold.wall_ms(),
    actor integer NOT NULL,
    -- Rises each time that it is held again.
    turn integer NOT NULL DEFAULT 0,
    awaited text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    arguments jsonb NOT NULL,
    PRIMARY KEY (awaited, actor, kind, post_id, version)
);
CREATE INDEX held_writes_by_actor ON fanfold.held_writes (actor, post_id);

-- For a deleted post or, with a null ID, a deleted user. A create stays, since replies may wait for
-- its post, and keeps a mark in place of its content, so that a quote does not pass for a repost.
CREATE FUNCTION fanfold.empty_held_writes(author integer, id text, up_to bigint)
RETURNS void LANGUAGE sql VOLATILE AS $$
    DELETE FROM fanfold.held_writes
    WHERE actor = author AND (id IS NULL AND kind <> 'create'
                              OR post_id = id AND kind = 'edit' AND version <= up_to);
    UPDATE fanfold.held_writes
    SET arguments = arguments || '{"text": "-", "payload": "", "attachments": []}'
    WHERE actor = author AND kind = 'create' AND (id IS NULL OR post_id = id AND version <= up_to)
      AND (arguments ->> 'text', arguments ->> 'payload', arguments ->> 'attachments') <> ('', '', '[]');
$$;

-- It was deleted with a version, so a create with a higher one brings it back.
ALTER TABLE fanfold.posts ADD restorable boolean NOT NULL DEFAULT false;

-- The batches of unfinished imports, each with the reply that it got.
CREATE TABLE fanfold.import_batches (
    store_time timestamptz NOT NULL DEFAULT now(),
    import_id text COLLATE "C" NOT NULL,
    digest bytea NOT NULL,
    refusals jsonb NOT NULL,
    PRIMARY KEY (import_id, digest)
);
