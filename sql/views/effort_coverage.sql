-- Grain: one row for each project, runtime and model, those with the most runs of unknown effort first.
-- Answers: How many runs show the effort that they used?
-- Headlines: runtime, model, runs, without_effort, project
-- Time: inside
CREATE VIEW effort_coverage AS
WITH known AS (
    SELECT run_id FROM stored.entries WHERE reported_effort IS NOT NULL
    UNION
    SELECT run_id FROM stored.derived_efforts
)

SELECT
    project, runtime, model,
    count(*) AS runs,
    count(known.run_id) AS with_effort,
    count(*) - count(known.run_id) AS without_effort
FROM stored.origins AS run
SEMI JOIN (SELECT run_id FROM stored.entries WHERE stored.in_period(time)) USING (run_id)
LEFT JOIN known ON known.run_id = run.run_id
GROUP BY project, runtime, model
ORDER BY without_effort DESC, runs DESC, project, runtime, model;

COMMENT ON VIEW effort_coverage IS 'One row for each project, runtime and model, with how many runs show the effort that they used.';
COMMENT ON COLUMN effort_coverage.project IS 'The project of the runs.';
COMMENT ON COLUMN effort_coverage.runtime IS 'Their runtime.';
COMMENT ON COLUMN effort_coverage.model IS 'Their first model.';
COMMENT ON COLUMN effort_coverage.runs IS 'How many runs there are.';
COMMENT ON COLUMN effort_coverage.with_effort IS 'Runs that state an effort, or show a reasoning level or model that the policy knows.';
COMMENT ON COLUMN effort_coverage.without_effort IS 'The others, whose effort in use cannot be judged.';

-- Notes:
SELECT 'no_time', count(*), 'runs have no time and are left out'
FROM (SELECT run_id FROM stored.entries WHERE kind = 'event' AND NOT stored.in_period(NULL) GROUP BY run_id HAVING count(time) = 0);
