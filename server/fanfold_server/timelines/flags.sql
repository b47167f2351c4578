-- name: update
UPDATE fanfold.flags SET
    celebrity_threshold = CASE WHEN 'celebrity_threshold' <> ALL ($3::text[])
                               THEN coalesce($1, celebrity_threshold) END,
    active_window_days = CASE WHEN 'active_window_days' <> ALL ($3::text[])
                              THEN coalesce($2, active_window_days) END
RETURNING celebrity_threshold, active_window_days

-- name: backpressure_threshold
SELECT relief_threshold FROM fanfold.flags

-- name: increase_backpressure
UPDATE fanfold.flags
SET relief_threshold = greatest($2, least(coalesce(celebrity_threshold, $1), relief_threshold) / 2),
    relief_time = now()
WHERE coalesce(celebrity_threshold, $1) > $2 AND relief_time < now() - make_interval(secs => $3)
RETURNING relief_threshold

-- name: end_backpressure
UPDATE fanfold.flags SET relief_threshold = NULL
WHERE relief_threshold IS NOT NULL AND relief_time < now() - make_interval(secs => $1)
RETURNING true
