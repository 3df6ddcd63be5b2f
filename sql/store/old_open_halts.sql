-- Grain: one row for each run with a halt from before $before that nothing had closed by then.
WITH old AS NOT MATERIALIZED (FROM stored.entries WHERE received < to_timestamp($before::DOUBLE))

SELECT DISTINCT run_id
FROM old
ANTI JOIN (SELECT run_id, unnest(closed) AS decision_id, position FROM old WHERE closed <> []) AS ending
    ON ending.run_id = old.run_id AND ending.decision_id = old.decision_id AND ending.position >= old.position
WHERE halts AND NOT held;
