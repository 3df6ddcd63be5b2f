-- Grain: one row for each repeated signature and each project, model or tool that it hit. Every dimension covers all
-- of a signature's failures, so sum within one dimension only.
-- Answers: Which projects, models and tools does a failure hit?
-- Headlines: example, dimension, value, runs, occurrences, cost_usd, signature
-- Time: inside
-- Parameter: signature (text): Only the signature that starts with this.
CREATE VIEW failure_spread AS
WITH failed AS MATERIALIZED (
    SELECT signature, cause, run_id, project, model, tool, cost_usd, unpriced, position
    FROM failures
    WHERE stored.in_period(time)
),

repeated AS (
    SELECT signature, arg_min(cause, position) AS example, count(DISTINCT run_id) AS all_runs
    FROM failed
    GROUP BY signature
    HAVING count(*) >= 2
),

parts AS (
    SELECT
        signature,
        dimension,
        value,
        count(DISTINCT run_id) AS runs,
        count(*) AS occurrences,
        sum(cost_usd) AS cost_usd,
        count(*) FILTER (unpriced) AS unpriced_failures
    FROM failed UNPIVOT INCLUDE NULLS (value FOR dimension IN (project, model, tool))
    GROUP BY signature, dimension, value
)

SELECT signature, example, dimension, value, runs, occurrences, cost_usd, unpriced_failures
FROM parts
JOIN repeated USING (signature)
ORDER BY all_runs DESC, signature, dimension, runs DESC, value;

COMMENT ON VIEW failure_spread IS 'One row for each repeated signature and each project, model or tool that it hit.';
COMMENT ON COLUMN failure_spread.signature IS 'Names the failure.';
COMMENT ON COLUMN failure_spread.example IS 'The line that it was first made from.';
COMMENT ON COLUMN failure_spread.dimension IS 'project, model or tool. Each covers all failures, so sum within one only.';
COMMENT ON COLUMN failure_spread.value IS 'The project, model or tool; NULL where none was named.';
COMMENT ON COLUMN failure_spread.runs IS 'Runs that met the signature there.';
COMMENT ON COLUMN failure_spread.occurrences IS 'Their failures with it.';
COMMENT ON COLUMN failure_spread.cost_usd IS 'US dollars spent on those; NULL if unknown for all.';
COMMENT ON COLUMN failure_spread.unpriced_failures IS 'Failures whose cost is unknown in whole or in part.';

-- Notes:
SELECT 'unpriced_failures', sum(unpriced_failures), 'failures have a cost that is unknown in whole or in part' FROM report
WHERE dimension = 'tool'
UNION ALL
SELECT 'no_time', count(*), 'failures have no time and are left out'
FROM stored.failures WHERE time IS NULL AND NOT stored.in_period(time);
