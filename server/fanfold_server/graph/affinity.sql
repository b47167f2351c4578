-- name: earn
-- What was done before a follow began earned nothing. A remainder under 1e-5 is rounding.
UPDATE fanfold.follows
SET earn_time = now(), earned = (
    SELECT CASE WHEN total < 1e-5 THEN 0 ELSE total END FROM (
        SELECT fanfold.decayed(earned, earn_time, $5) + sum(fanfold.decayed(amount, coalesce(made, now()), $5))
        FROM unnest(amounts, times) AS earnings (amount, made)
        WHERE create_time <= coalesce(made, 'infinity')
    ) AS sum (total)
)
FROM (
    SELECT (SELECT ctid FROM fanfold.follows WHERE follower = one AND followee = other),
           array_agg(amount), array_agg(made), max(coalesce(made, 'infinity'))
    FROM unnest($1::integer[], $2::integer[], $3::integer[], $4::bigint[]) AS batch (one, other, amount, microseconds),
         LATERAL (SELECT timestamptz 'epoch' + microseconds * interval '1 microsecond') AS earning (made)
    GROUP BY one, other
) AS by_pair (follow, amounts, times, latest)
-- Spelt so that the planner cannot take the time to an index.
WHERE ctid = follow AND (create_time <= latest) IS true
