-- Grain: one row for each waste episode that began with a nudge or a de-escalation, with what came of it.
-- The macro takes the name of the episodes' table, so that a query which has them already need not find them again.
CREATE MACRO stored.warnings(episodes_table) AS TABLE
WITH episodes AS (
    SELECT
        *,
        hash(run_id, life, agent_id) AS agent,
        step + 3 AS heard_by,  -- calls already under way cannot show whether it was heard
        lead(step) OVER (PARTITION BY run_id, life, agent_id ORDER BY position) AS next_episode_step
    FROM query_table(episodes_table)
),

last_calls AS (
    SELECT hash(run_id, life, agent_id) AS agent, max(step) AS last_step FROM stored.calls GROUP BY agent
),

failed AS (
    SELECT hash(run_id, life, agent_id) AS agent, signature, step FROM stored.failures
)

SELECT
    run_id, position, time, rule, signal, told,
    CASE
        WHEN halted THEN 'halted'
        WHEN least(next_episode_step, again.step) <= episode.step + 10 THEN 'relapsed'
        WHEN last_step >= heard_by THEN 'worked'
        ELSE 'ended'
    END AS result
FROM episodes AS episode
ASOF LEFT JOIN failed AS again
    ON again.agent = episode.agent AND again.signature = episode.signature AND again.step >= heard_by
LEFT JOIN last_calls ON last_calls.agent = episode.agent
WHERE warned;

CREATE VIEW stored.warnings AS WITH found AS (FROM stored.episodes) FROM stored.warnings('found');

COMMENT ON VIEW stored.warnings IS 'One row for each warning about waste, with its result.';
