-- Grain: one row for each run of the task $task_id; six at most. The columns are those of named.sql.
SELECT DISTINCT 'run' AS subject, run_id AS id, run_id
FROM stored.entries
WHERE task_id = $task_id
ORDER BY id
LIMIT 6;
