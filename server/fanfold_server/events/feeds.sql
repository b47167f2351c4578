-- name: of
SELECT feed.* FROM unnest($1::text[]) AS asked, LATERAL (
    SELECT * FROM fanfold.named_feeds WHERE account_id = asked LIMIT 1
) AS feed
