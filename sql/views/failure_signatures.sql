-- Grain: one row for each signature seen twice or more, those that hit most runs first, then the dearest.
-- Weeks count back from the newest event, so that a store of old logs has trends too. A period limits what is counted;
-- the trend and first_seen still look at all that came before it.
-- Answers: What keeps failing, what does it cost, and is it new?
-- Headlines: signature, example, runs, occurrences, cost_usd, trend, way_past, last_seen
-- Time: inside
-- Parameter: rank (runs, cost): What to rank failure signatures by.
-- Parameter: signature (text): Only the signature that starts with this.
-- Parameter: trend (new, returned, rising, steady, quiet): Only failure signatures with this trend.
CREATE VIEW failure_signatures AS
WITH weeks AS (
    SELECT max(time) - INTERVAL 168 HOURS AS last_week, max(time) - INTERVAL 336 HOURS AS week_before
    FROM stored.entries
    WHERE time < least(now(), stored.until())  -- one wrong clock must not make everything look old
),

active AS (
    SELECT
        count(DISTINCT run_id) FILTER (time > last_week) AS all_last_week,
        count(DISTINCT run_id) FILTER (time <= last_week) AS all_week_before
    FROM stored.entries, weeks
    WHERE time > week_before AND time <= last_week + INTERVAL 168 HOURS
),

all_failed AS MATERIALIZED (
    SELECT signature, cause, run_id, position, time, cost_usd, tokens, unpriced, way_past, project, model, tool
    FROM failures
),

history AS (
    SELECT
        signature,
        min(time) AS first_seen,
        count(DISTINCT run_id) FILTER (time > last_week) AS runs_last_week,
        count(DISTINCT run_id) FILTER (time > week_before AND time <= last_week) AS runs_week_before,
        min(time) FILTER (time > last_week) AS first_this_week,
        max(time) FILTER (time <= last_week) AS last_earlier
    FROM all_failed, weeks
    WHERE (time >= stored.until()) IS NOT true
    GROUP BY signature
    HAVING count(*) >= 2
),

failed AS (FROM all_failed WHERE stored.in_period(time)),

totals AS (
    SELECT
        signature,
        arg_min(cause, position) AS example,
        count(*) AS occurrences,
        count(DISTINCT run_id) AS runs,
        max(time) AS last_seen,
        arg_min(run_id, position) AS example_run_id,
        sum(cost_usd) AS cost_usd,
        try_cast(sum(tokens) AS BIGINT) AS tokens,
        count(*) FILTER (unpriced) AS unpriced_failures,
        count(*) - count(time) AS untimed_failures
    FROM failed
    GROUP BY signature
),

shares AS (
    SELECT signature, dimension, value, count(DISTINCT run_id) AS runs
    FROM failed UNPIVOT (value FOR dimension IN (project, model, tool))
    GROUP BY signature, dimension, value
),

spread AS (
    SELECT
        signature,
        list(value ORDER BY runs DESC, value) FILTER (dimension = 'project') AS projects,
        list(value ORDER BY runs DESC, value) FILTER (dimension = 'model') AS models,
        list(value ORDER BY runs DESC, value) FILTER (dimension = 'tool') AS tools
    FROM shares
    GROUP BY signature
),

-- Only a run's last failure with the signature shows what ended it.
ways AS (
    SELECT signature, way_past, count(*) AS runs
    FROM (SELECT signature, arg_max_null(way_past, position) AS way_past FROM failed GROUP BY signature, run_id)
    WHERE way_past IS NOT NULL
    GROUP BY signature, way_past
),

recovered AS (
    SELECT signature, sum(runs)::BIGINT AS runs_past, arg_min(way_past, (-runs, way_past)) AS way_past
    FROM ways
    GROUP BY signature
)

SELECT
    signature, example, occurrences, runs, first_seen, last_seen, example_run_id,
    cost_usd,
    tokens,
    if(cost_usd IS NULL, NULL, rank() OVER (ORDER BY round(cost_usd, 9) DESC NULLS LAST)) AS cost_rank,
    unpriced_failures,
    untimed_failures,
    CASE
        WHEN last_seen IS NULL THEN NULL
        WHEN runs_last_week = 0 THEN 'quiet'
        WHEN last_earlier IS NULL THEN 'new'
        WHEN first_this_week - last_earlier >= INTERVAL 14 DAYS THEN 'returned'
        -- Shares of the active runs, so that a busier week is no rise.
        WHEN runs_last_week >= 3 AND runs_last_week > runs_week_before
            AND runs_last_week * all_week_before >= 2 * runs_week_before * all_last_week THEN 'rising'
        ELSE 'steady'
    END AS trend,
    if(last_seen IS NULL, NULL, runs_last_week) AS runs_last_week,
    if(last_seen IS NULL, NULL, runs_week_before) AS runs_week_before,
    coalesce(projects, []) AS projects,
    coalesce(models, []) AS models,
    coalesce(tools, []) AS tools,
    coalesce(runs_past, 0) AS runs_past,
    way_past
FROM totals
JOIN history USING (signature)
CROSS JOIN active
LEFT JOIN spread USING (signature)
LEFT JOIN recovered USING (signature)
QUALIFY coalesce(getvariable('checkrein_trend')::VARCHAR, trend) IS NOT DISTINCT FROM trend
ORDER BY
    if(getvariable('checkrein_rank')::VARCHAR = 'cost', cost_rank, 0) NULLS LAST,
    runs DESC, cost_rank NULLS LAST, occurrences DESC, signature;

COMMENT ON VIEW failure_signatures IS 'One row for each failure signature seen twice or more.';
COMMENT ON COLUMN failure_signatures.signature IS 'Names the failure; equal across runs, machines and times.';
COMMENT ON COLUMN failure_signatures.example IS 'The line that it was first made from.';
COMMENT ON COLUMN failure_signatures.occurrences IS 'Failures with this signature.';
COMMENT ON COLUMN failure_signatures.runs IS 'Runs that met it.';
COMMENT ON COLUMN failure_signatures.first_seen IS 'The earliest of those failures that has a time.';
COMMENT ON COLUMN failure_signatures.last_seen IS 'The latest of them.';
COMMENT ON COLUMN failure_signatures.example_run_id IS 'The run that the example is from.';
COMMENT ON COLUMN failure_signatures.cost_usd IS 'US dollars spent on its failures, each reply counted for one failure only; NULL if unknown for all.';
COMMENT ON COLUMN failure_signatures.tokens IS 'Input plus output tokens of those replies; NULL if unknown for all.';
COMMENT ON COLUMN failure_signatures.cost_rank IS 'Its place by cost_usd; 1 is the dearest.';
COMMENT ON COLUMN failure_signatures.unpriced_failures IS 'Failures whose cost is unknown in whole or in part.';
COMMENT ON COLUMN failure_signatures.untimed_failures IS 'Failures without a time, which the trend leaves out.';
COMMENT ON COLUMN failure_signatures.trend IS 'In the seven days up to the newest event: new, returned (after 14 days without it), rising, steady or quiet (not seen). NULL without times.';
COMMENT ON COLUMN failure_signatures.runs_last_week IS 'Runs that met it in those seven days.';
COMMENT ON COLUMN failure_signatures.runs_week_before IS 'Runs that met it in the seven days before those.';
COMMENT ON COLUMN failure_signatures.projects IS 'The projects that it hit, those with most runs first.';
COMMENT ON COLUMN failure_signatures.models IS 'The models of those runs, likewise.';
COMMENT ON COLUMN failure_signatures.tools IS 'The tools that failed, likewise.';
COMMENT ON COLUMN failure_signatures.runs_past IS 'Runs that got past their last failure with it.';
COMMENT ON COLUMN failure_signatures.way_past IS 'What most of those did.';

-- Notes:
SELECT 'unpriced_failures', sum(unpriced_failures), 'failures have a cost that is unknown in whole or in part' FROM report
UNION ALL
SELECT 'untimed_failures', sum(untimed_failures), 'failures have no time and are left out of the trend' FROM report
UNION ALL
SELECT 'no_time', count(*), 'failures have no time and are left out'
FROM stored.failures WHERE time IS NULL AND NOT stored.in_period(time);
