-- Grain: one row for each signature seen twice or more, those that hit most runs first.
CREATE VIEW failure_signatures AS
SELECT
    signature,
    arg_min(cause, position) AS example,
    count(*) AS occurrences,
    count(DISTINCT run_id) AS runs,
    min(time) AS first_seen,
    max(time) AS last_seen,
    arg_min(run_id, position) AS example_run_id
FROM events
WHERE signature IS NOT NULL
GROUP BY signature
HAVING occurrences >= 2
ORDER BY runs DESC, occurrences DESC, signature;

COMMENT ON VIEW failure_signatures IS 'One row for each failure signature seen twice or more.';
COMMENT ON COLUMN failure_signatures.signature IS 'Names the failure; equal across runs, machines and times.';
COMMENT ON COLUMN failure_signatures.example IS 'The line that it was first made from.';
COMMENT ON COLUMN failure_signatures.occurrences IS 'Failures with this signature.';
COMMENT ON COLUMN failure_signatures.runs IS 'Runs that met it.';
COMMENT ON COLUMN failure_signatures.first_seen IS 'The earliest of those failures that has a time.';
COMMENT ON COLUMN failure_signatures.last_seen IS 'The latest of them.';
COMMENT ON COLUMN failure_signatures.example_run_id IS 'The run that the example is from.';
