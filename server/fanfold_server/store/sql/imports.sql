-- Each lookup is a scalar subquery, which is always one probe for each record. A join would be
-- planned from statistics that an import outgrows in seconds.

-- name: plan_for_growth
SET LOCAL enable_seqscan = off

-- name: recall
SELECT refusals FROM fanfold.import_batches WHERE import_id = $1 AND digest = $2

-- name: remember
INSERT INTO fanfold.import_batches (import_id, digest, refusals) VALUES ($1, $2, $3)
ON CONFLICT DO NOTHING

-- name: forget
DELETE FROM fanfold.import_batches WHERE import_id = $1

-- name: purge
DELETE FROM fanfold.import_batches WHERE (import_id, digest) IN (
    SELECT import_id, digest FROM fanfold.import_batches
    WHERE store_time < now() - interval '7 days' LIMIT $1 FOR UPDATE SKIP LOCKED
)

-- name: numbers
-- Negative for a deleted user.
SELECT ARRAY(
    SELECT (SELECT CASE WHEN deleted THEN -number ELSE number END FROM fanfold.users WHERE user_id = asked)
    FROM unnest($1::text[]) WITH ORDINALITY AS batch (asked, ordinal) ORDER BY ordinal
)

-- name: lock_users
SELECT count(*) FROM (
    SELECT FROM fanfold.users WHERE number = ANY ($1::integer[]) ORDER BY number FOR NO KEY UPDATE
) AS locked

-- name: add_users
WITH added AS (
    INSERT INTO fanfold.users (user_id, private, deleted, erased)
    SELECT user_id, private, deleted, deleted
    FROM unnest($1::text[], $2::boolean[], $3::boolean[]) AS batch (user_id, private, deleted)
    ORDER BY user_id COLLATE "C"
    ON CONFLICT DO NOTHING RETURNING user_id
)
SELECT ARRAY(SELECT user_id FROM added)

-- name: accounts
SELECT number, user_id, private, deleted, erased,
       (SELECT true FROM fanfold.privacy_changes WHERE account = number LIMIT 1) IS NOT NULL,
       (SELECT true FROM fanfold.posts WHERE author = number AND NOT posts.deleted LIMIT 1) IS NOT NULL
FROM fanfold.users WHERE user_id = ANY ($1::text[])

-- name: stop_posting
-- Unlike the usual lock, this one also waits for their posts in flight, and holds up new ones.
SELECT count(*) FROM (
    SELECT FROM fanfold.users WHERE user_id = ANY ($1::text[]) ORDER BY number FOR UPDATE
) AS locked

-- name: flip_privacy
UPDATE fanfold.users SET private = NOT private WHERE number = ANY ($1::integer[])

-- name: blocked
SELECT ARRAY(
    SELECT ordinal - 1
    FROM unnest($1::integer[], $2::integer[]) WITH ORDINALITY AS batch (one, other, ordinal)
    WHERE (SELECT true FROM fanfold.hides LIMIT 1) AND coalesce(
        (SELECT true FROM fanfold.hides WHERE (owner, target, kind) = (one, other, 'block')),
        (SELECT true FROM fanfold.hides WHERE (owner, target, kind) = (other, one, 'block'))
    )
)

-- name: follows
-- A microsecond a row keeps the batch's order as the order of the follows that have no time.
-- The uncorrelated subqueries run once, and spare the probes of a table that is empty.
WITH batch AS MATERIALIZED (
    SELECT one, other, one_id, new_affinity, new_close_friend, new_earned, requested, coalesce(
        timestamptz 'epoch' + microseconds * interval '1 microsecond',
        statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
    ) AS began
    FROM unnest(
        $1::integer[], $2::integer[], $3::text[], $4::bigint[], $5::real[], $6::boolean[], $7::real[],
        $8::boolean[]
    ) WITH ORDINALITY AS given (
        one, other, one_id, microseconds, new_affinity, new_close_friend, new_earned, requested, ordinal
    )
    WHERE (SELECT true FROM fanfold.follow_changes LIMIT 1) IS NULL OR (
        SELECT true FROM fanfold.follow_changes WHERE follower = one AND followee = other LIMIT 1
    ) IS NULL
), granted AS (
    DELETE FROM fanfold.follow_requests WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follow_requests WHERE follower = one AND followee = other)
        FROM batch WHERE NOT requested AND (SELECT true FROM fanfold.follow_requests LIMIT 1)
    ))
), asked AS (
    INSERT INTO fanfold.follow_requests (follower, followee, create_time)
    SELECT one, other, began FROM batch WHERE requested
        AND (SELECT true FROM fanfold.follows WHERE follower = one AND followee = other) IS NULL
    ON CONFLICT DO NOTHING RETURNING true
), added AS (
    INSERT INTO fanfold.follows (
        follower, followee, follower_id, create_time, affinity, close_friend, earned, earn_time
    )
    SELECT one, other, one_id, began, coalesce(new_affinity, 0), coalesce(new_close_friend, false),
           nullif(new_earned, 0), CASE WHEN new_earned > 0 THEN now() END
    FROM batch WHERE NOT requested ORDER BY one, other
    ON CONFLICT DO NOTHING RETURNING true
), changed AS (
    -- An upsert, for its one probe. The condition keeps it to follows that were there before.
    INSERT INTO fanfold.follows (follower, followee, follower_id, create_time, affinity, close_friend)
    SELECT one, other, one_id, began, wanted.affinity, wanted.close_friend
    FROM batch, LATERAL (
        SELECT coalesce(new_affinity, affinity), coalesce(new_close_friend, close_friend)
        FROM fanfold.follows WHERE follower = one AND followee = other
            AND (new_affinity <> affinity OR new_close_friend <> close_friend)
        LIMIT 1
    ) AS wanted (affinity, close_friend)
    WHERE NOT requested AND num_nonnulls(new_affinity, new_close_friend) > 0
    ON CONFLICT (follower, followee) DO UPDATE
    SET affinity = excluded.affinity, close_friend = excluded.close_friend
    RETURNING true
)
SELECT (SELECT count(*) FROM asked) + (SELECT count(*) FROM added) + (SELECT count(*) FROM changed)

-- name: hides
WITH added AS (
    INSERT INTO fanfold.hides (owner, target, kind, create_time)
    SELECT one, other, $4, coalesce(
        timestamptz 'epoch' + microseconds * interval '1 microsecond',
        statement_timestamp() + (ordinal - 1) * interval '1 microsecond'
    )
    FROM unnest($1::integer[], $2::integer[], $3::bigint[])
         WITH ORDINALITY AS batch (one, other, microseconds, ordinal)
    ORDER BY one, other
    ON CONFLICT DO NOTHING RETURNING owner, target, kind
), parted AS MATERIALIZED (
    SELECT one, other FROM added, LATERAL (VALUES (owner, target), (target, owner)) AS ways (one, other)
    WHERE kind = 'block'
), unfollowed AS (
    DELETE FROM fanfold.follows WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follows WHERE follower = one AND followee = other) FROM parted
    ))
), withdrawn AS (
    DELETE FROM fanfold.follow_requests WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.follow_requests WHERE follower = one AND followee = other)
        FROM parted
    ))
)
SELECT count(*) FROM added

-- name: known_posts
SELECT post_id, author, CASE WHEN is_repost THEN repost_of ELSE position END, CASE
    WHEN is_repost THEN (SELECT author FROM fanfold.posts WHERE position = named.repost_of) ELSE author
END
FROM fanfold.posts AS named WHERE post_id = ANY ($1::text[])

-- name: reposted
SELECT one, original FROM unnest($1::integer[], $2::bigint[]) AS batch (one, original) WHERE (
    SELECT true FROM fanfold.posts WHERE repost_of = original AND author = one AND is_repost AND NOT deleted
)

-- name: celebrities
SELECT ARRAY(
    SELECT author FROM unnest($1::integer[]) AS author, (
        SELECT least(coalesce(celebrity_threshold, $2), relief_threshold) AS threshold
        FROM fanfold.flags LIMIT 1
    ) AS flags
    WHERE (
        SELECT true FROM fanfold.follows WHERE followee = author
        ORDER BY create_time OFFSET threshold - 1 LIMIT 1
    )
)

-- name: posts
WITH added AS (
    INSERT INTO fanfold.posts (
        position, author, pulled, post_id, text, payload, attachments, reply_to, answers, repost_of,
        is_repost, deleted, restorable, edit_time
    )
    SELECT position, author, pulled, post_id, text, payload, attachments::jsonb, reply_to, answers,
           repost_of, is_repost, deleted, restorable,
           timestamptz 'epoch' + edited / 1000 * interval '1 millisecond'
    FROM unnest(
        $1::bigint[], $2::integer[], $3::boolean[], $4::text[], $5::text[], $6::bytea[], $7::text[],
        $8::bigint[], $9::integer[], $10::bigint[], $11::boolean[], $12::boolean[], $13::boolean[],
        $14::bigint[]
    ) AS batch (
        position, author, pulled, post_id, text, payload, attachments, reply_to, answers, repost_of,
        is_repost, deleted, restorable, edited
    )
    ORDER BY position
    RETURNING position, reply_to, repost_of, is_repost, deleted
), counted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, made_ms)
    SELECT post, counter, 1, position >> 20
    FROM added, fanfold.counted_in(reply_to, repost_of, is_repost) WHERE NOT deleted
    RETURNING post
)
SELECT ARRAY(SELECT DISTINCT post FROM counted)

-- name: join_pull_set
SELECT fanfold.join_pull_set(author) FROM unnest($1::integer[]) AS author

-- name: reactions
WITH added AS (
    INSERT INTO fanfold.reactions (actor, post, kind, create_time)
    SELECT actor, post, kind,
           coalesce(timestamptz 'epoch' + microseconds * interval '1 microsecond', statement_timestamp())
    FROM unnest($1::integer[], $2::bigint[], $3::text[], $4::bigint[])
         AS batch (actor, post, kind, microseconds)
    ORDER BY actor, post
    ON CONFLICT DO NOTHING RETURNING post, kind, create_time
), counted AS (
    INSERT INTO fanfold.count_deltas (post, counter, delta, made_ms)
    SELECT post, 'reaction:' || kind, 1, 1000 * extract(epoch FROM create_time) FROM added
)
SELECT count(*), coalesce(array_agg(DISTINCT post), '{}') FROM added

-- name: left_to_later_jobs
SELECT ARRAY(
    SELECT DISTINCT jsonb_array_elements(subject -> 'pushed_by')::integer FROM (
        SELECT subject FROM fanfold.jobs
        WHERE state = 'pending' AND lane = 'import' AND kind = 'imported_posts' AND attempts = 0
          AND position + 0 > $1
        ORDER BY position + 0 LIMIT $2
    ) AS later
)

-- name: following_any
SELECT ARRAY(
    SELECT user_id FROM fanfold.users WHERE user_id = ANY ($1::text[]) AND (
        SELECT true FROM fanfold.follows WHERE follower = number AND followee + 0 = ANY ($2::integer[])
        LIMIT 1
    )
)
