-- Grain: one row for each run, with the first project, runtime and model that its events name.
CREATE VIEW stored.origins AS
SELECT
    run_id,
    arg_min(project, position) AS project,
    arg_min(runtime, position) AS runtime,
    arg_min(model, position) AS model
FROM stored.entries
WHERE kind = 'event'
GROUP BY run_id;

COMMENT ON VIEW stored.origins IS 'One row for each run, with its project, runtime and model.';
