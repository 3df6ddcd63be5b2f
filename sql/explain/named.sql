-- Grain: one row for each run or decision whose id starts with $prefix, an exact match first; six at most.
FROM (
    SELECT DISTINCT 'run' AS subject, run_id AS id, run_id
    FROM stored.entries
    WHERE starts_with(run_id, $prefix) AND kind = 'event'
    UNION ALL
    SELECT 'decision', decision_id, run_id
    FROM stored.entries
    WHERE starts_with(decision_id, lower($prefix))
)
ORDER BY id <> $prefix, subject DESC, id
LIMIT 6;
