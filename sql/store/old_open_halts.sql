-- Grain: one row for each run with a halt from before $before that nothing had closed by then.
WITH old AS NOT MATERIALIZED (FROM stored.entries WHERE received < to_timestamp($before::DOUBLE))

SELECT DISTINCT run_id
FROM old
ANTI JOIN (SELECT run_id, unnest(closed) AS decision_id FROM old WHERE closed <> []) USING (run_id, decision_id)
WHERE halts AND NOT held;
