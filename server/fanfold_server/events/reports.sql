-- name: oldest_act
SELECT min(id) FROM fanfold.new_acts

-- name: newest_act
SELECT coalesce(max(id), 0) FROM fanfold.new_acts
