-- name: log
INSERT INTO fanfold.new_events (size, events) SELECT * FROM unnest($1::integer[], $2::text[])

-- name: oldest_act
SELECT min(id) FROM fanfold.new_acts

-- name: newest_act
SELECT coalesce(max(id), 0) FROM fanfold.new_acts
