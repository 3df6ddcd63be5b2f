-- Grain: one row for each checkpoint that a name may stand for: by its id, the id of a decision that it held,
-- its run's id, or the start of its id. Only the best of these ways counts. The newest comes first.
WITH held AS (
    SELECT halt_id FROM decisions WHERE held AND id = $name
),

named AS (
    SELECT
        *,
        CASE
            WHEN id = lower($name) OR id IN (FROM held) THEN 1
            WHEN run_id = $name THEN 2
            WHEN length($name) >= 4 AND starts_with(id, lower($name)) THEN 3
        END AS way
    FROM checkpoints
)

SELECT * EXCLUDE (way)
FROM named
WHERE way IS NOT NULL
QUALIFY way = min(way) OVER ()
ORDER BY position DESC;
