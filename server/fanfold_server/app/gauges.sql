-- name: notification_lag
SELECT greatest(0, fanfold.wall_ms() - (SELECT time_ms FROM fanfold.new_acts ORDER BY id LIMIT 1))
    / 1000::float8
