-- Grain: one row for each run and each path, as the run spelled it, that it changed or asked to change.
WITH endings AS (
    SELECT
        run_id,
        arg_min(project, position) AS project,
        arg_max(run_workspace, position) AS workspace,
        arg_max_null(outcome, position) FILTER (type = 'run.ended') AS outcome,
        max(position) FILTER (type = 'task.failed') AS task_failed_at,
        max(position) FILTER (decision_kind = 'waste' AND halts AND NOT held) AS looped_at,
        max(position) FILTER (type = 'tool.finished' AND call_kind = 'check' AND NOT ok) AS check_failed_at,
        max(position) FILTER (type = 'tool.finished' AND call_kind = 'check' AND ok) AS check_passed_at
    FROM stored.entries
    WHERE kind = 'event'
    GROUP BY run_id
),

changes AS (
    SELECT
        run_id,
        position,
        -- A halt for `high_risk` alone is left out, or a flagged path would stay flagged for having been flagged.
        coalesce(decision_kind = 'scope' AND halts AND NOT held AND signals <> ['high_risk'], false) AS escalated,
        unnest(if(type = 'change.proposed', named_paths, written_paths)) AS path
    FROM stored.entries
    WHERE type IN ('change.proposed', 'tool.requested', 'tool.finished')
)

SELECT
    run_id,
    project,
    workspace,
    path,
    -- A stated outcome wins over what went wrong on the way.
    coalesce(
        outcome = 'failed' OR (outcome IS DISTINCT FROM 'succeeded' AND min(position) <= greatest(
            task_failed_at, looped_at, if(check_failed_at > coalesce(check_passed_at, 0), check_failed_at, NULL)
        )),
        false
    ) AS failed,
    bool_or(escalated) AS escalated
FROM changes
JOIN endings USING (run_id)
WHERE path IS NOT NULL AND ($project::VARCHAR IS NULL OR project ILIKE $project::VARCHAR ESCAPE '\')
GROUP BY run_id, project, workspace, path, outcome, task_failed_at, looped_at, check_failed_at, check_passed_at
