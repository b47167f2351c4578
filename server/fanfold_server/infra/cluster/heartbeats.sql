-- name: check
SELECT * FROM fanfold.check_history($1, $2, $3, $4, $5)

-- name: claim_former
-- If the process that claims it dies, another starts over.
UPDATE fanfold.former_namespaces SET sweep_time = now() + interval '10 min'
WHERE namespace = (
    SELECT namespace FROM fanfold.former_namespaces
    WHERE sweep_time < now() AND namespace <> (SELECT cache_namespace FROM fanfold.installation)
    LIMIT 1 FOR UPDATE SKIP LOCKED
)
RETURNING namespace, fanfold.wall_ms()

-- name: forget_former
DELETE FROM fanfold.former_namespaces WHERE namespace = $1
