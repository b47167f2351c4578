-- name: newest
SELECT max(id) FROM fanfold.new_user_counts

-- name: lock
SELECT pg_advisory_xact_lock(x'46460006'::integer, 0)

-- name: compact
-- Takes about $2 of the changes up to row $1. A follow of a feed, or by a list, counts for nobody.
WITH taken AS (
    DELETE FROM fanfold.new_user_counts WHERE id = ANY (ARRAY(
        SELECT id FROM (
            SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier
            FROM (
                SELECT id, cardinality(accounts) AS size FROM fanfold.new_user_counts WHERE id <= $1 ORDER BY id LIMIT $2
            ) AS oldest
        ) AS sized WHERE earlier < $2
    ))
    RETURNING *
), sums AS (
    SELECT side.account, sum(delta * followers) AS followers, sum(delta * follows) AS follows, sum(delta * posts) AS posts
    FROM taken, unnest(accounts, followees) AS change (actor, followee), LATERAL (
        VALUES (actor, 0, (followee IS NOT NULL)::integer, (followee IS NULL)::integer), (followee, 1, 0, 0)
    ) AS side (account, followers, follows, posts)
    WHERE side.account IS NOT NULL AND (
        followee IS NULL OR NOT EXISTS (SELECT FROM fanfold.feeds)
        OR (SELECT true FROM fanfold.feeds WHERE number = ANY (ARRAY[actor, followee]) LIMIT 1) IS NULL
    )
    GROUP BY side.account
), counted AS (
    INSERT INTO fanfold.user_counts AS stored (account, followers, follows, posts)
    SELECT * FROM sums WHERE (followers, follows, posts) <> (0, 0, 0)
    ON CONFLICT (account) DO UPDATE SET followers = stored.followers + excluded.followers,
        follows = stored.follows + excluded.follows, posts = stored.posts + excluded.posts
    RETURNING account
)
SELECT (SELECT coalesce(sum(cardinality(accounts)), 0) FROM taken),
       ARRAY(SELECT user_id FROM fanfold.users WHERE number = ANY (ARRAY(SELECT account FROM counted)))
