CREATE TABLE fanfold.uploads (
    upload_id text COLLATE "C" PRIMARY KEY,
    owner integer NOT NULL,
    -- Set once. The post's `attachments` hold a copy of what it shows, so reads never come here.
    post bigint,
    size_bytes bigint NOT NULL,
    -- When its presigned URL ends.
    expire_time timestamptz NOT NULL,
    -- When its time is up: to be attached, to be processed or, once deleted, to be remembered.
    due_time timestamptz NOT NULL,
    -- When it next needs a sweep job, if ever.
    sweep_time timestamptz,
    content_type text NOT NULL,
    state text NOT NULL DEFAULT 'waiting',
    failure text NOT NULL DEFAULT '',
    sha256 text NOT NULL DEFAULT '',
    rendition jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX uploads_by_owner ON fanfold.uploads (owner, post) WHERE state <> 'deleted';
CREATE INDEX uploads_to_sweep ON fanfold.uploads (sweep_time) WHERE sweep_time IS NOT NULL;

-- A job deletes the objects at once. The row stays for a second sweep, after anything that was on
-- its way to the bucket, from the uploader or from a worker, has arrived.
CREATE FUNCTION fanfold.discard_upload(id text) RETURNS void LANGUAGE sql VOLATILE AS $$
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

CREATE FUNCTION fanfold.discard_dropped_uploads() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM fanfold.discard_upload(upload_id) FROM (
        SELECT attachment ->> 'upload_id' FROM jsonb_array_elements(OLD.attachments) AS attachment
        EXCEPT
        SELECT attachment ->> 'upload_id' FROM jsonb_array_elements(NEW.attachments) AS attachment
    ) AS dropped (upload_id) WHERE upload_id IS NOT NULL;
    RETURN NULL;
END
$$;

-- A trigger, so that no way for an upload to leave a post can forget its objects: an edit, a
-- delete, a take-down or an erasure. Inserts and counts never fire it.
CREATE TRIGGER posts_discard_dropped_uploads AFTER UPDATE OF attachments ON fanfold.posts
    FOR EACH ROW WHEN (OLD.attachments @? '$[*].upload_id')
    EXECUTE FUNCTION fanfold.discard_dropped_uploads();
