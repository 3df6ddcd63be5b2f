-- Grain: one row. A run counts once, from its first episode on.
SELECT
    count(*) AS runs,
    count(*) FILTER (halted) AS halted,
    sum(calls_after) AS calls_after,
    if(count(*) = 0, 0, sum(cost_after)) AS cost_after,
    count(*) - count(cost_after) AS unpriced
FROM $wasted_runs
