-- Grain: one row for each live event in the window, with all that a built-in rule can be split by.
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
