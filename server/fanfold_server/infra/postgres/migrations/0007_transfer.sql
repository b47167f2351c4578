-- When a write with no version last changed a thing in a way that an import must not undo. The
-- subject is the other account's number, a post's position, or 0 for the owner's privacy.
CREATE TABLE fanfold.live_writes (
    write_time timestamptz NOT NULL DEFAULT statement_timestamp(),
    subject bigint NOT NULL,
    owner integer NOT NULL,
    kind text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, kind, subject)
);
-- Nothing says who made these accounts private, so an import must leave them so. Nor does anything say
-- whom they have removed as followers: a `follow` with the subject 0 stands for all of those.
INSERT INTO fanfold.live_writes (owner, kind, subject)
SELECT number, kind, 0 FROM fanfold.users, unnest(ARRAY['privacy', 'follow']) AS kind
WHERE private AND NOT deleted;

-- What each unfinished import has given as private, as a request or as deleted. A later batch of
-- the same import cannot say otherwise.
CREATE TABLE fanfold.import_restrictions (
    store_time timestamptz NOT NULL DEFAULT now(),
    subject bigint NOT NULL,
    owner integer NOT NULL,
    kind text COLLATE "C" NOT NULL,
    import_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (import_id, owner, kind, subject)
);
CREATE INDEX import_restrictions_by_age ON fanfold.import_restrictions (store_time);

CREATE INDEX held_writes_by_age ON fanfold.held_writes (hold_ms);

-- Posts that an import could not load, and that may not be public.
CREATE TABLE fanfold.posts_in_doubt (post_id text COLLATE "C" PRIMARY KEY);

-- With posts_by_parent and posts_one_repost_each, these find every post that names another.
CREATE INDEX posts_deleted_replies ON fanfold.posts (reply_to) WHERE reply_to IS NOT NULL AND deleted;
CREATE INDEX posts_quotes_and_deleted_reposts ON fanfold.posts (repost_of)
    WHERE repost_of IS NOT NULL AND (deleted OR NOT is_repost);

CREATE FUNCTION fanfold.linking_to(named bigint)
RETURNS TABLE (post bigint, is_reply boolean) LANGUAGE sql STABLE AS $$
    SELECT position, true FROM fanfold.posts WHERE reply_to = named AND NOT deleted
    UNION ALL
    SELECT position, true FROM fanfold.posts WHERE reply_to = named AND deleted
    UNION ALL
    SELECT position, false FROM fanfold.posts WHERE repost_of = named AND is_repost AND NOT deleted
    UNION ALL
    SELECT position, false FROM fanfold.posts WHERE repost_of = named AND (deleted OR NOT is_repost)
$$;

-- These posts, those that name them, and the replies at any depth under those.
CREATE FUNCTION fanfold.with_posts_below(tops bigint[]) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    WITH RECURSIVE below (post, is_top) AS (
        SELECT unnest(tops), true
        UNION
        SELECT link.post, false FROM below, fanfold.linking_to(below.post) AS link
        WHERE is_top OR link.is_reply
    )
    SELECT ARRAY(SELECT post FROM below)
$$;

-- What a thing that has versions stands at, in a form that is the same on every installation. Export
-- files hold it, so it must never change.
CREATE FUNCTION fanfold.state_of(who integer, what text, which text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN left(encode(sha256(convert_to(coalesce(CASE
        WHEN what IN ('created', 'deleted') THEN
            (SELECT 'live' FROM fanfold.posts WHERE post_id = which AND NOT deleted)
        WHEN what = 'text' THEN (SELECT text FROM fanfold.posts WHERE post_id = which)
        WHEN what = 'payload' THEN
            (SELECT encode(payload, 'hex') FROM fanfold.posts WHERE post_id = which)
        WHEN what = 'attachments' THEN (
            SELECT nullif(jsonb_path_query_array(attachments, '$[*].url')::text, '[]')
            FROM fanfold.posts WHERE post_id = which
        )
        WHEN what IN ('reposted', 'unreposted') THEN (
            SELECT post_id FROM fanfold.posts
            WHERE repost_of = which::bigint AND author = who AND is_repost AND NOT deleted
        )
        WHEN what = 'reaction' THEN
            (SELECT kind FROM fanfold.reactions WHERE actor = who AND post = which::bigint)
        WHEN what = 'features' AND which = '0' THEN
            (SELECT features::text FROM fanfold.users WHERE number = who)
        WHEN what = 'features' THEN
            (SELECT features::text FROM fanfold.posts WHERE position = which::bigint)
        WHEN what IN ('block', 'mute') THEN
            (SELECT kind FROM fanfold.hides WHERE (owner, target, kind) = (who, which::integer, what))
        WHEN what = 'follow' THEN coalesce((
            SELECT concat(close_friend, ' ', affinity::numeric) FROM fanfold.follows
            WHERE follower = who AND followee = which::integer
        ), (
            SELECT 'requested' FROM fanfold.follow_requests
            WHERE follower = who AND followee = which::integer
        ))
        WHEN what = 'privacy' THEN (SELECT private::text FROM fanfold.users WHERE number = who)
    END, ''), 'UTF8')), 'hex'), 16);
END
$$;
