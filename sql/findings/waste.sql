-- Grain: one row for each run in $run_ids that wasted, with its first halted episode or else its first.
WITH episodes AS (
    SELECT
        run_id,
        bool_or(action IN ('ask_user', 'handoff')) AS halted,
        arg_min(struct_pack(step, what, calls_after, cost_after), (action NOT IN ('ask_user', 'handoff'), step)) AS worst
    FROM waste
    WHERE run_id IN (SELECT unnest($run_ids))
    GROUP BY run_id
)

SELECT
    coalesce(task_id, run_id) AS run,
    worst.what AS what,
    halted,
    worst.calls_after AS calls_after,
    worst.cost_after AS cost_after
FROM episodes
JOIN runs USING (run_id)
ORDER BY halted DESC, calls_after DESC, run_id;
