-- The owner's row is locked throughout.

-- name: highest
SELECT ARRAY(
    SELECT coalesce(
        (SELECT version FROM fanfold.source_versions WHERE (owner, kind, subject) = (who, what, which)), $4
    )
    FROM unnest($1::integer[], $2::text[], $3::text[]) WITH ORDINALITY AS asked (who, what, which, ordinal)
    ORDER BY ordinal
)

-- name: store
-- A thing whose version is $5 is forgotten.
WITH batch AS (
    SELECT * FROM unnest($1::integer[], $2::text[], $3::text[], $4::bigint[]) AS batch (who, what, which, new)
), forgotten AS (
    DELETE FROM fanfold.source_versions WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM fanfold.source_versions WHERE (owner, kind, subject) = (who, what, which))
        FROM batch WHERE new = $5
    ))
)
INSERT INTO fanfold.source_versions (owner, kind, subject, version) SELECT * FROM batch WHERE new <> $5
ON CONFLICT (owner, kind, subject) DO UPDATE SET version = excluded.version

-- name: claimed
SELECT ARRAY(
    SELECT ordinal - 1
    FROM unnest($1::integer[], $2::text[], $3::text[]) WITH ORDINALITY AS asked (who, what, which, ordinal)
    WHERE EXISTS (SELECT FROM fanfold.source_versions WHERE (owner, kind, subject) = (who, what, which))
)

-- name: versioned
-- The uncorrelated subqueries run once, and spare the probes of a table that is empty.
SELECT who, which FROM unnest($1::integer[], $2::bigint[]) AS asked (who, which)
WHERE CASE $3::text
    WHEN 'follow' THEN (SELECT true FROM fanfold.follow_changes LIMIT 1) AND
        (SELECT true FROM fanfold.follow_changes WHERE follower = who AND followee = which LIMIT 1)
    WHEN 'privacy' THEN (SELECT true FROM fanfold.privacy_changes WHERE account = who LIMIT 1)
    ELSE (SELECT true FROM fanfold.source_versions LIMIT 1) AND
        (SELECT true FROM fanfold.source_versions WHERE (owner, kind, subject) = (who, $3, which::text))
END

-- name: states
SELECT who, what, which, fanfold.state_of(who, what, which), coalesce(CASE what
    WHEN 'follow' THEN
        (SELECT max(version) FROM fanfold.follow_changes WHERE follower = who AND followee = which::integer)
    WHEN 'privacy' THEN (SELECT max(version) FROM fanfold.privacy_changes WHERE account = who)
    ELSE (SELECT version FROM fanfold.source_versions WHERE (owner, kind, subject) = (who, what, which))
END, -2)
FROM unnest($1::integer[], $2::text[], $3::text[]) AS asked (who, what, which)

-- name: clear_histories
WITH things AS (
    SELECT * FROM unnest($1::integer[], $2::text[], $3::text[]) AS things (who, what, which)
), of_follows AS (
    DELETE FROM fanfold.follow_changes WHERE ctid = ANY (ARRAY(
        SELECT unnest(ARRAY(
            SELECT ctid FROM fanfold.follow_changes WHERE follower = who AND followee = which::integer
        ))
        FROM things WHERE what = 'follow'
    ))
)
DELETE FROM fanfold.privacy_changes WHERE account = ANY (ARRAY(SELECT who FROM things WHERE what = 'privacy'))

-- name: add_steps
WITH steps AS (
    SELECT * FROM unnest($1::integer[], $2::text[], $3::text[], $4::bigint[], $5::text[], $6::real[])
        AS steps (who, what, which, version, action, value)
), of_follows AS (
    INSERT INTO fanfold.follow_changes (follower, followee, version, kind, value)
    SELECT who, which::integer, version, action, value FROM steps WHERE what = 'follow'
), of_privacy AS (
    INSERT INTO fanfold.privacy_changes (account, version, private)
    SELECT who, version, value IS DISTINCT FROM 0 FROM steps WHERE what = 'privacy'
)
INSERT INTO fanfold.source_versions (owner, kind, subject, version)
SELECT who, what, which, max(version) FROM steps WHERE what NOT IN ('follow', 'privacy')
GROUP BY who, what, which
ON CONFLICT (owner, kind, subject) DO UPDATE SET version = excluded.version
