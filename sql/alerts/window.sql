-- What a rule may look at. The bound on `received` lets DuckDB skip older segments.
-- An event without a time, or one that arrived long after it, is from a recording and alerts nobody.
CREATE OR REPLACE TEMP VIEW in_window AS
FROM stored.entries
WHERE kind = 'event' AND received >= to_timestamp($since) AND epoch(time) >= greatest($since, epoch(received) - 600);

-- Often only a run's first event names its project, so that is looked for a day further back.
CREATE OR REPLACE TEMP VIEW recent AS
SELECT
    in_window.* REPLACE (
        coalesce(in_window.project, run.project) AS project,
        coalesce(in_window.runtime, run.runtime) AS runtime,
        coalesce(in_window.model, run.model) AS model
    ),
    coalesce(agent_id, 'main') AS agent,
    run_id AS run
FROM in_window
LEFT JOIN (
    SELECT
        run_id,
        arg_min(project, position) AS project,
        arg_min(runtime, position) AS runtime,
        arg_min(model, position) AS model
    FROM stored.entries
    WHERE $needs_names AND received >= to_timestamp($since - 86400) AND coalesce(project, runtime, model) IS NOT NULL
    GROUP BY run_id
) AS run USING (run_id);

CREATE OR REPLACE TEMP VIEW recent_events AS
FROM events WHERE position >= (SELECT min(position) FROM in_window) AND position IN (SELECT position FROM in_window);

CREATE OR REPLACE TEMP VIEW recent_decisions AS
FROM decisions WHERE position >= (SELECT min(position) FROM in_window) AND position IN (SELECT position FROM in_window);
