-- name: stored
SELECT number, user_id, private, deleted, erased, payload, coalesce((
    SELECT (followers, follows, posts) FROM fanfold.user_counts WHERE account = number
), (0::bigint, 0::bigint, 0::bigint)), coalesce((
    SELECT fanfold.moderation_code(state, expire_ms) FROM fanfold.moderations WHERE subject = user_id AND kind = 'user'
), 0)
FROM fanfold.users WHERE user_id = ANY ((SELECT $1::text[])::text[])
