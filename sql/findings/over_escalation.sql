-- Grain: one row for each over-escalation of a run in $run_ids, or of no run in particular.
SELECT run_id AS run, pattern, detail
FROM over_escalation
WHERE run_id IS NULL OR run_id IN (SELECT unnest($run_ids));
