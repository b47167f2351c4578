-- On a reply, `root` is its thread's first post, and `root_author` is that post's author, or 0 if
-- that is the reply's own. `answers` is the nearest other author above it in the thread, or 0, so a
-- reply in two parts answers the same person twice. The triggers below fill in all three.
ALTER TABLE fanfold.posts ADD root bigint, ADD root_author integer NOT NULL DEFAULT 0;

-- It is a deleted post that stands in for one which an import named and did not hold.
ALTER TABLE fanfold.posts ADD placeholder boolean NOT NULL DEFAULT false;

-- Set on a post that an import has given as not public. It names a private account that nobody
-- follows, which then counts as the `root_author` of the post, and of a thread that the post begins.
-- That is worked out on reading, so a reply that commits at the same moment cannot be missed.
ALTER TABLE fanfold.posts ADD closed_by integer;

CREATE FUNCTION fanfold.thread_under(own_closer integer, top bigint, top_author integer)
RETURNS TABLE (root_author integer) LANGUAGE sql STABLE AS $$
    SELECT coalesce(own_closer, (SELECT closed_by FROM fanfold.posts WHERE position = top), top_author)
    -- Or the lookup would be made again for each use of the column.
    OFFSET 0
$$;

-- Those that decide who sees a thread: its first post, or the post which that quotes.
CREATE FUNCTION fanfold.placeholders_over(top bigint) RETURNS SETOF bigint LANGUAGE sql STABLE AS $$
    SELECT position FROM fanfold.posts
    WHERE position = ANY (ARRAY[top, (SELECT repost_of FROM fanfold.posts WHERE position = top)])
      AND placeholder
$$;

CREATE FUNCTION fanfold.place_under(parent fanfold.posts, reply_author integer)
RETURNS TABLE (root bigint, root_author integer, answers integer) LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(parent.root, parent.position),
           coalesce(nullif(coalesce(nullif(parent.root_author, 0), parent.author), reply_author), 0),
           coalesce(nullif(parent.author, reply_author), parent.answers, 0)
$$;

-- Gives a root to a stored reply and to those above it that lack one, from the top down.
CREATE FUNCTION fanfold.find_root(reply bigint) RETURNS void LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    above fanfold.posts;
    path bigint[] := '{}';
BEGIN
    LOOP
        SELECT * INTO above FROM fanfold.posts WHERE position = reply;
        EXIT WHEN above.reply_to IS NULL OR above.root IS NOT NULL;
        path := array_append(path, reply);
        reply := above.reply_to;
    END LOOP;
    FOR step IN REVERSE cardinality(path)..1 LOOP
        UPDATE fanfold.posts
        SET (root, root_author, answers) = (SELECT * FROM fanfold.place_under(above, author))
        WHERE position = path[step] RETURNING * INTO above;
    END LOOP;
END
$$;

CREATE FUNCTION fanfold.take_parents_root() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    parent fanfold.posts;
    top bigint;
BEGIN
    -- A write that changes a placeholder's thread must see this reply, or be seen by it. The lock is
    -- shared, and only that write conflicts with it.
    LOOP
        SELECT * INTO parent FROM fanfold.posts WHERE position = NEW.reply_to;
        EXIT WHEN coalesce(parent.reply_to, parent.repost_of) IS NULL
               OR top = coalesce(parent.root, parent.position);
        top := coalesce(parent.root, parent.position);
        PERFORM FROM fanfold.posts
        WHERE position = ANY (ARRAY(SELECT * FROM fanfold.placeholders_over(top))) FOR KEY SHARE;
    END LOOP;
    IF parent.position IS NOT NULL AND (parent.reply_to IS NULL OR parent.root IS NOT NULL) THEN
        SELECT * INTO NEW.root, NEW.root_author, NEW.answers FROM fanfold.place_under(parent, NEW.author);
    END IF;
    RETURN NEW;
END
$$;
CREATE TRIGGER posts_take_parents_root BEFORE INSERT ON fanfold.posts
    FOR EACH ROW WHEN (NEW.reply_to IS NOT NULL) EXECUTE FUNCTION fanfold.take_parents_root();

-- For a reply that one statement stores ahead of its parent.
CREATE FUNCTION fanfold.find_root_afterwards() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM fanfold.find_root(NEW.position);
    RETURN NULL;
END
$$;
CREATE TRIGGER posts_find_root_afterwards AFTER INSERT ON fanfold.posts
    FOR EACH ROW WHEN (NEW.reply_to IS NOT NULL AND NEW.root IS NULL)
    EXECUTE FUNCTION fanfold.find_root_afterwards();

SELECT count(fanfold.find_root(position)) FROM fanfold.posts WHERE reply_to IS NOT NULL;

-- The replies whose cached copies say whether this author is private.
CREATE INDEX posts_by_root_author ON fanfold.posts (root_author, (position + 0))
    WHERE root_author <> 0 AND NOT deleted;

-- For each post that was created with an earlier time of its own, the position of that write.
CREATE TABLE fanfold.arrivals (
    post bigint PRIMARY KEY,
    arrival bigint NOT NULL
);
CREATE INDEX arrivals_by_age ON fanfold.arrivals (arrival) INCLUDE (post);

-- The one counter of a post's `counts` in which each person stands, for ranking. Only workers write
-- it: each row of `count_deltas` names a person to look at again.
CREATE TABLE fanfold.engagements (
    post bigint NOT NULL,
    actor integer NOT NULL,
    counter text COLLATE "C" NOT NULL,
    PRIMARY KEY (post, actor)
);
ALTER TABLE fanfold.count_deltas DROP made_ms, ADD actor integer NOT NULL DEFAULT 0;
ALTER TABLE fanfold.count_deltas ALTER actor DROP DEFAULT;

CREATE INDEX posts_by_replier ON fanfold.posts (author, reply_to)
    WHERE reply_to IS NOT NULL AND NOT deleted;
CREATE INDEX posts_by_reposter ON fanfold.posts (author, repost_of)
    WHERE repost_of IS NOT NULL AND NOT deleted;

-- A person counts for the most that they did: a reply, then a repost or quote, then a reaction. They
-- are early if they did anything in the post's first hour. It is null for the post's own author.
CREATE FUNCTION fanfold.engagement_of(subject bigint, person integer)
RETURNS TABLE (counter text) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN min(made_ms) - (subject >> 20) < 3600 * 1000 THEN 'early:' ELSE 'late:' END
           || (ARRAY['reaction', 'repost', 'reply'])[max(strength)]
    FROM (
        SELECT 1, (1000 * extract(epoch FROM create_time))::bigint
        FROM fanfold.reactions WHERE actor = person AND post = subject
        UNION ALL
        SELECT 2, position >> 20 FROM fanfold.posts
        WHERE author = person AND repost_of = subject AND NOT deleted
        UNION ALL
        SELECT 3, position >> 20 FROM fanfold.posts
        WHERE author = person AND reply_to = subject AND NOT deleted
    ) AS acts (strength, made_ms)
    WHERE person <> (SELECT author FROM fanfold.posts WHERE position = subject)
$$;

INSERT INTO fanfold.engagements (post, actor, counter)
SELECT post, actor, engagement.counter
FROM (
    SELECT post, actor FROM fanfold.reactions
    UNION
    SELECT post, author FROM fanfold.posts, fanfold.counted_in(reply_to, repost_of, is_repost)
    WHERE NOT deleted
) AS pairs, fanfold.engagement_of(post, actor) AS engagement
WHERE engagement.counter IS NOT NULL;

UPDATE fanfold.posts
SET counts = coalesce(counts, '{}') - '{early:reaction,early:reply,early:repost,early:quote}'::text[] || (
    SELECT coalesce(jsonb_object_agg(counter, people), '{}') FROM (
        SELECT counter, count(*) AS people FROM fanfold.engagements WHERE post = position GROUP BY counter
    ) AS sums
)
WHERE counts IS NOT NULL OR position IN (SELECT post FROM fanfold.engagements);
