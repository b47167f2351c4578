-- name: load
SELECT reader, type, number FROM fanfold.read_marks WHERE reader = ANY ($1::integer[])

-- name: store
INSERT INTO fanfold.read_marks (reader, type, number)
SELECT * FROM unnest($1::integer[], $2::smallint[], $3::bigint[])
ON CONFLICT (reader, type) DO UPDATE SET number = excluded.number
