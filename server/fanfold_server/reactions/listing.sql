-- name: page
-- The index orders a post's reactions within each kind, so this takes the newest of each and merges
-- them. It finds the kinds by skipping through the index, since some may no longer be in the settings.
WITH RECURSIVE kinds (each) AS (
    SELECT (SELECT kind FROM fanfold.reactions WHERE post = $1 AND kind >= $2 ORDER BY kind LIMIT 1)
    UNION ALL
    SELECT (SELECT kind FROM fanfold.reactions WHERE post = $1 AND kind > each ORDER BY kind LIMIT 1)
    FROM kinds WHERE each IS NOT NULL AND $2 = ''
)
SELECT (extract(epoch FROM create_time) * 1e6)::bigint, actor,
       (SELECT user_id FROM fanfold.users WHERE number = actor), kind
FROM (
    SELECT newest.* FROM kinds, LATERAL (
        SELECT create_time, actor, kind FROM fanfold.reactions
        WHERE post = $1 AND kind = each
          AND (create_time, actor) < (timestamptz 'epoch' + $3::bigint * interval '1 microsecond', $4)
        ORDER BY create_time DESC, actor DESC LIMIT $5
    ) AS newest
    WHERE $2 IN ('', each)
    ORDER BY create_time DESC, actor DESC LIMIT $5
) AS page
ORDER BY create_time DESC, actor DESC
